//go:build linux

package e2e

import (
	"hash/crc32"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// leavesSandbox matches the changes with which QEMU might open a port, or a path outside the test's folder.
var leavesSandbox = regexp.MustCompile(`/dev/null|/graphics|(serial|console|channel|interface)\[\d\] (type=|gains source)`)

// A migration with --xml gives the target a changed domain, and QEMU then has to load the source's state into it.
func TestRealMigrationsJudgeTheABICheck(t *testing.T) {
	t.Parallel()
	every := map[bool]uint32{false: 300, true: 20}[All()]
	source, target := libvirttest.StartDaemon(t), libvirttest.StartDaemon(t)
	source.BecomeOwnHost(t)
	target.BecomeOwnHost(t)
	source.Write(t, "a.img", make([]byte, 1<<16))
	source.Write(t, "b.img", make([]byte, 1<<16))
	file, err := os.ReadFile(Path("testdata/abi/q35.xml"))
	Must(t, err)
	source.Define(t, strings.ReplaceAll(string(file), "DIR", source.Dir))
	source.Must(t, "start", "q35", "--paused")
	before := []byte(source.Must(t, "dumpxml", "--migratable", "q35"))
	var migrated, refused, stricter, unusable int
	for what, change := range singleChanges(t, before) {
		if crc32.ChecksumIEEE([]byte(what))%every != 0 || leavesSandbox.MatchString(what) {
			continue
		}
		after := change()
		passes := diff.Policy{ABI: true}.Check(before, after) == nil
		switch err := source.Migrate("q35", target, "--xml", source.Write(t, "new.xml", after)); {
		case err == nil:
			target.Must(t, "destroy", "q35")
			source.Must(t, "start", "q35", "--paused")
			if passes {
				migrated++
			} else {
				stricter++
				t.Logf("%s: only check --abi refuses it", what)
			}
		case !abiRefusal.MatchString(err.Error()) && !strings.Contains(err.Error(), "load of migration failed"):
			unusable++ // It is no domain at all, or this host cannot start it.
		case passes:
			t.Errorf("%s: PASSES, but the migration fails: %v", what, err)
		default:
			refused++
		}
	}
	t.Logf("FIGURE of changed domains, libvirt %s migrates to %d that pass check --abi and refuses %d that fail it; %d more fail only here, and %d cannot be started",
		source.Version, migrated, refused, stricter, unusable)
	Same(t, migrated > 1 && refused > 1, true)
}
