//go:build linux

// Package libvirttest runs a private libvirt, with QEMU under software emulation, for tests.
package libvirttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/test/testkit"
)

// nobody is the user that a test run as root drops to: libvirt's root driver is not private.
const nobody = 65534

// Sandbox is the home of a private libvirt.
type Sandbox struct {
	// Dir is a directory that libvirt and QEMU can read and write.
	Dir string
	// Version is libvirt's, such as "11.3.0".
	Version string

	env   []string
	enter []string // nsenter's options, if the sandbox has namespaces
}

// newSandbox makes a home with a qemu.conf in the folder conf. It skips the test if a program is missing.
func newSandbox(t testing.TB, conf string, programs ...string) Sandbox {
	t.Helper()
	for _, program := range append(programs, "virsh", "qemu-system-x86_64", "qemu-system-aarch64", "qemu-system-s390x") {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Missing(t, program+" (see CONTRIBUTING.md)")
		}
	}
	// t.TempDir would not do. Sockets below the folder must fit in 108 bytes, and another user must reach it.
	dir, err := os.MkdirTemp("/tmp", "dk")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.RemoveAll(dir)) })
	s := Sandbox{Dir: dir}
	s.makeDir(t, conf)
	s.Write(t, conf+"/qemu.conf", []byte("stdio_handler = \"file\"\n"))
	version, err := s.Command("virsh", "--version").Output()
	testkit.Must(t, err)
	s.Version = strings.TrimSpace(string(version))
	if _, err := libvirt.ParseVersion(s.Version); err != nil {
		testkit.Missing(t, "another libvirt: "+err.Error())
	}
	return s
}

// Since reports whether libvirt is at least of a version that domkeep knows.
func (s Sandbox) Since(version string) bool {
	own, _ := libvirt.ParseVersion(s.Version)
	other, _ := libvirt.ParseVersion(version)
	return own >= other
}

// Command prepares a program to run in Dir, unprivileged, with a private home; but see [StartSystem].
func (s Sandbox) Command(name string, args ...string) *exec.Cmd {
	if s.enter != nil {
		cmd := exec.Command("nsenter", slices.Concat(s.enter, []string{name}, args)...)
		cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "LC_ALL=C", "TERM=dumb", "LIBVIRT_LOG_OUTPUTS=3:file:" + s.Dir + "/log"}
		return cmd
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = s.Dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir, "XDG_RUNTIME_DIR=" + s.Dir, "LC_ALL=C", "TERM=dumb", "COLUMNS=1000",
		"LIBVIRT_LOG_OUTPUTS=3:file:" + s.Dir + "/log", "LIBVIRT_AUTOSTART=0",
	}
	cmd.Env = append(cmd.Env, s.env...)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

// makeDir makes a folder in Dir, and hands over the whole path to it.
func (s Sandbox) makeDir(t testing.TB, name string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Join(s.Dir, name), 0o750))
	for path := filepath.Join(s.Dir, name); path != filepath.Dir(s.Dir); path = filepath.Dir(path) {
		testkit.Must(t, handOver(path))
	}
}

// Write makes a file in Dir and returns its path.
func (s Sandbox) Write(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(s.Dir, name)
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	testkit.Must(t, handOver(path))
	return path
}
