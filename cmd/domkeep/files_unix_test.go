//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_DOMKEEP") != "" {
		main()
	}
	os.Exit(m.Run())
}

func TestWriteKeepsModeOwnerAndLink(t *testing.T) {
	dir := t.TempDir()
	file, link := write(t, dir, "real/node.xml", readFile(t, node)), filepath.Join(dir, "link.xml")
	owner := os.Geteuid()
	if owner == 0 {
		owner = 4321
	}
	Must(t, errors.Join(os.Symlink("real/node.xml", link), os.Chown(file, owner, -1), os.Chmod(file, 0o640)))
	stat := func() *syscall.Stat_t {
		info, err := os.Lstat(file)
		Must(t, err)
		Same(t, info.Mode(), 0o640)
		return info.Sys().(*syscall.Stat_t)
	}

	Same(t, domkeep("", "ports", "reserve", "3", link, "-w"), result{})
	Same(t, readFile(t, file), domkeep("", "ports", "reserve", "3", node).stdout)
	written := stat()
	Same(t, int(written.Uid), owner)
	target, err := os.Readlink(link)
	Must(t, err)
	Same(t, target, "real/node.xml")

	domkeep("", "ports", "reserve", "3", link, "-w").is(t, 0)
	domkeep("", "ports", "reserve", "9", link, "--diff").is(t, 0, "+ controller pci")
	Same(t, stat().Ino, written.Ino)
}

func TestAFailedWriteLeavesTheFileWhole(t *testing.T) {
	dir := t.TempDir()
	file := write(t, dir, "node.xml", readFile(t, node))
	// The limit on file size stands for a full disk.
	cmd := exec.Command("sh", "-c", `trap '' XFSZ; ulimit -f 1; exec "$0" ports reserve 9 "$1" -w`, os.Args[0], file)
	cmd.Env = append(os.Environ(), "BE_DOMKEEP=1")
	out, err := cmd.CombinedOutput()
	Fails(t, err, "exit status 2")
	Contains(t, string(out), "not changed", "too large")
	Same(t, readFile(t, file), readFile(t, node))
	entries, err := os.ReadDir(dir)
	Must(t, err)
	Same(t, len(entries), 1)
}
