package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/diff"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// Nothing here connects.
func TestTheURIAndItsSocketAreChosenAsVirshDoes(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_RUNTIME_DIR", dir)
	chosen := func(uri string) (string, string) {
		parsed, err := parseURI(uri)
		Must(t, err)
		return parsed.String(), withSocket(parsed).Query().Get("socket")
	}
	t.Setenv("LIBVIRT_DEFAULT_URI", "")
	uri, _ := chosen("")
	Same(t, uri, map[bool]string{true: "qemu:///system", false: "qemu:///session"}[os.Geteuid() == 0])

	t.Setenv("LIBVIRT_DEFAULT_URI", "qemu+ssh://me@far/system")
	uri, socket := chosen("")
	Same(t, uri+socket, "qemu+ssh://me@far/system")
	_, socket = chosen("qemu+unix:///system?socket=/a")
	Same(t, socket, "/a")
	_, socket = chosen("qemu:///session")
	Same(t, socket, filepath.Join(dir, "libvirt", "libvirt-sock"))

	modular := filepath.Join(dir, "libvirt", "virtqemud-sock")
	Must(t, os.Mkdir(filepath.Dir(modular), 0o700))
	Must(t, os.WriteFile(modular, nil, 0o600))
	_, socket = chosen("qemu:///session")
	Same(t, socket, modular)

	for _, bad := range []string{"system", "qemu:system", "qemu://host", "qemu+ssh://me:hunter2@%zz/system"} {
		_, err := parseURI(bad)
		Fails(t, err, "such as qemu:///system")
		Same(t, strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestAFightIsToldFromAPersonsTries(t *testing.T) {
	now := time.Unix(1e9, 0)
	holds := func(v *watched, gap time.Duration, changes ...string) (seconds []int) {
		for _, change := range changes {
			now = now.Add(gap + v.hold)
			_, hold := v.note(Result{Action: Updated, Changes: diff.Report{{Summary: change}}}, now, false)
			seconds = append(seconds, int(hold.Seconds()))
		}
		return seconds
	}
	fought := new(watched)
	Same(t, [11]int(holds(fought, time.Second, strings.Fields("a a a a a a a a a a a")...)), [...]int{0, 0, 0, 0, 2, 4, 8, 16, 32, 60, 60})
	Same(t, [6]int(holds(fought, time.Minute, "a", "a", "a", "a", "a", "a")), [6]int{})
	Same(t, [20]int(holds(new(watched), time.Second, strings.Split("abcdefghijklmnopqrst", "")...)), [20]int{19: 2})
}
