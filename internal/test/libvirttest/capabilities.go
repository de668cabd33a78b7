//go:build linux

package libvirttest

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Where libvirt keeps what it has learnt of each QEMU, in a Sandbox.
const (
	driverCache = "e/cache/qemu/capabilities"
	daemonCache = ".cache/libvirt/qemu/capabilities"
)

var probed struct {
	sync.Mutex
	files []testkit.File
}

// seedCapabilities fills libvirt's cache. A new libvirt starts every installed QEMU to ask what it
// can do, which takes seconds, so only the first in a process does that. libvirt checks that the answers are current.
func (s Sandbox) seedCapabilities(t testing.TB, cache string) {
	t.Helper()
	probed.Lock()
	defer probed.Unlock()
	if probed.files == nil {
		first := newSandbox(t, "e/etc").startDriver(t)
		_, err := first.Run("capabilities")
		testkit.Must(t, err)
		probed.files = testkit.Files(t, filepath.Join(first.Dir, driverCache))
	}
	s.makeDir(t, cache)
	for _, file := range probed.files {
		s.Write(t, filepath.Join(cache, file.Name), file.Data)
	}
}
