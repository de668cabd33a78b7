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

var (
	// crashesLibvirt matches the changes on which libvirt 9.0 corrupts its heap.
	crashesLibvirt = regexp.MustCompile(`distances`)
	topElement     = regexp.MustCompile(`^/domain/(devices\[1\]/)?\w+`)
)

// Each side is one change of a domain that libvirt defines. Changes of one element clash most often, so half of the pairs are such.
func TestLibvirtDefinesEveryCleanMerge(t *testing.T) {
	t.Parallel()
	libvirt, r := libvirttest.Start(t), rand.New(rand.NewPCG(26, 3))
	type side struct {
		what string
		xml  []byte
	}
	changes, pairs := 40, 100
	if All() {
		changes, pairs = 250, 1500
	}
	var clean, conflicts int
	for _, file := range slices.Concat(Files(t, Path("testdata/abi")), People(t)) {
		base := bytes.ReplaceAll(file.Data, []byte("DIR"), []byte(libvirt.Dir))
		if _, err := libvirt.Dump(t, base); err != nil {
			continue
		}
		var all []func() side
		for what, change := range singleChanges(t, base) {
			all = append(all, func() side { return side{what, change()} })
		}
		var sides []side
		for _, i := range r.Perm(len(all))[:min(len(all), changes)] {
			if s := all[i](); !crashesLibvirt.MatchString(s.what) {
				if _, err := libvirt.Dump(t, s.xml); err == nil {
					sides = append(sides, s)
				}
			}
		}
		slices.SortFunc(sides, func(a, b side) int { return strings.Compare(a.what, b.what) })
		for k := range pairs {
			i, j := r.IntN(len(sides)), r.IntN(len(sides))
			if near := min(i+1+r.IntN(4), len(sides)-1); k%2 == 0 && topElement.FindString(sides[i].what) == topElement.FindString(sides[near].what) {
				j = near
			}
			what := fmt.Sprintf("%s: %s + %s", file.Name, sides[i].what, sides[j].what)
			m, err := reconcile.Merge(Parse(t, base), Parse(t, sides[i].xml), Parse(t, sides[j].xml), reconcile.MergeOptions{})
			Must(t, err)
			swapped, err := reconcile.Merge(Parse(t, base), Parse(t, sides[j].xml), Parse(t, sides[i].xml), reconcile.MergeOptions{})
			Must(t, err)
			Same(t, fmt.Sprint(what, len(swapped.Conflicts), diff.Compare(m.Document, swapped.Theirs)), fmt.Sprint(what, len(m.Conflicts), diff.Report{}))
			if m.Conflicts != nil {
				conflicts++
				continue
			}
			clean++
			if _, err := libvirt.Dump(t, m.Marked); err != nil {
				t.Errorf("%s: %s", what, err.Error()[strings.LastIndex(err.Error(), "error: "):])
			}
		}
	}
	t.Logf("FIGURE libvirt %s defined %d clean merges; %d other pairs of changes were in conflict", libvirt.Version, clean, conflicts)
	Same(t, clean > 1000, true)
}
