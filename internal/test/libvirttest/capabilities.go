//go:build linux

package libvirttest

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"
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
// can do, which takes half a minute.
func (s Sandbox) seedCapabilities(t testing.TB, cache string) {
	t.Helper()
	probed.Lock()
	defer probed.Unlock()
	if probed.files == nil {
		probed.files = probe(t, s.Version)
	}
	s.fill(t, cache, probed.files)
}

func (s Sandbox) fill(t testing.TB, folder string, files []testkit.File) {
	t.Helper()
	s.makeDir(t, folder)
	for _, file := range files {
		s.Write(t, filepath.Join(folder, file.Name), file.Data)
	}
}

// probe returns libvirt's answers, and keeps them in the user's cache for other test processes.
// libvirt asks again where an answer is damaged or out of date.
func probe(t testing.TB, version string) []testkit.File {
	t.Helper()
	userCache, err := os.UserCacheDir()
	testkit.Must(t, err)
	kept := filepath.Join(userCache, "domkeep-capabilities", version)
	testkit.Must(t, os.MkdirAll(kept, 0o750))
	lock, err := os.Open(kept)
	testkit.Must(t, err)
	defer func() { testkit.Must(t, lock.Close()) }()
	testkit.Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	s := newSandbox(t, "e/etc")
	if entries, _ := os.ReadDir(kept); len(entries) > 0 {
		s.fill(t, driverCache, testkit.Files(t, kept))
	}
	_, err = s.startDriver(t).Run("capabilities")
	testkit.Must(t, err)
	files := testkit.Files(t, filepath.Join(s.Dir, driverCache))
	for _, file := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(kept, file.Name), file.Data, 0o600))
	}
	return files
}
