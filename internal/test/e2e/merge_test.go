//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// untried matches the changes on which libvirt 9.0 corrupts its heap, and a second <features>, which its schema forbids.
var untried = regexp.MustCompile(`distances|features\[1\] doubled`)

// editSome makes some changes that libvirt takes, in the parts of a domain that mine selects.
func editSome(t *testing.T, libvirt *libvirttest.Driver, r *rand.Rand, xml []byte, mine func(what string) bool) (_ []byte, made []string) {
	for range 1 + r.IntN(3) {
		var whats []string
		var changes []func() []byte
		for what, change := range singleChanges(t, xml) {
			// Removals and new values are rarer than additions, and clash more often.
			if mine(what) && !untried.MatchString(what) && (!strings.Contains(what, " gains ") || r.IntN(4) == 0) {
				whats, changes = append(whats, what), append(changes, change)
			}
		}
		for _, i := range r.Perm(len(changes))[:min(len(changes), 8)] {
			if _, err := libvirt.Dump(t, changes[i]()); err == nil {
				xml, made = changes[i](), append(made, whats[i])
				break
			}
		}
	}
	return xml, made
}

// Each domain gets some branches that libvirt defines, and each two of those are merged.
func TestLibvirtDefinesEveryCleanMerge(t *testing.T) {
	t.Parallel()
	libvirt, r := libvirttest.Start(t), rand.New(rand.NewPCG(26, 3))
	count := map[bool]int{false: 12, true: 36}[All()]
	var clean, conflicts int
	for _, file := range slices.Concat(Files(t, Path("testdata/abi")), People(t)) {
		base := bytes.ReplaceAll(emulated(file.Data), []byte("DIR"), []byte(libvirt.Dir))
		if _, err := libvirt.Dump(t, base); err != nil {
			continue
		}
		branches, made := make([][]byte, count), make([][]string, count)
		for i := range branches {
			// Half of the branches leave the devices alone, which would otherwise get nearly all changes.
			branches[i], made[i] = editSome(t, libvirt, r, base, func(what string) bool { return strings.Contains(what, "/devices") == (i%2 == 0) })
			for j := range i {
				what := fmt.Sprintf("%s: %s + %s", file.Name, made[i], made[j])
				m, err := reconcile.Merge(Parse(t, base), Parse(t, branches[i]), Parse(t, branches[j]), reconcile.MergeOptions{})
				Must(t, err)
				swapped, err := reconcile.Merge(Parse(t, base), Parse(t, branches[j]), Parse(t, branches[i]), reconcile.MergeOptions{})
				Must(t, err)
				Same(t, fmt.Sprint(what, len(swapped.Conflicts), diff.Compare(m.Document, swapped.Theirs)), fmt.Sprint(what, len(m.Conflicts), diff.Report{}))
				if m.Conflicts != nil {
					conflicts++
				} else if _, err := libvirt.Dump(t, m.Marked); err != nil {
					t.Errorf("%s: %s", err.Error()[strings.LastIndex(err.Error(), "error: "):], what)
				} else {
					clean++
				}
			}
		}
	}
	t.Logf("FIGURE libvirt %s defined %d clean merges; %d other pairs of branches were in conflict", libvirt.Version, clean, conflicts)
	Same(t, clean > 1000, true)
}
