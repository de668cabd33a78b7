//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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

// process prepares the command as a program of its own.
func process(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), "BE_DOMKEEP=1")
	return cmd
}

func TestWritersAtOnceLoseNoEdit(t *testing.T) {
	file := write(t, t.TempDir(), "node.xml", readFile(t, node))
	var writers []*exec.Cmd
	for i := range 12 {
		writers = append(writers, process("qemu", "add", file, "-w", "--env", fmt.Sprintf("V%d=1", i)))
		Must(t, writers[i].Start())
	}
	succeeded := 0
	for _, writer := range writers {
		if writer.Wait() == nil {
			succeeded++
		}
	}
	Same(t, strings.Count(readFile(t, file), "<qemu:env"), succeeded)
	Same(t, succeeded == len(writers) || runtime.GOOS != "linux", true)
}

func TestAReadOnlyFileIsNotReplaced(t *testing.T) {
	file := write(t, t.TempDir(), "node.xml", readFile(t, node))
	Must(t, os.Chmod(file, 0o444))
	domkeep("", "ports", "reserve", "3", file, "-w").is(t, 2, "read-only")
	domkeep("", "ports", "reserve", "1", file, "-w").is(t, 0)
	Same(t, readFile(t, file), readFile(t, node))
}

func TestASignalLeavesNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	file := write(t, dir, "node.xml", Domain("<title>"+strings.Repeat("x", 8<<20)+"</title>"))
	writer := process("qemu", "add", file, "-w", "--", "-S")
	Must(t, writer.Start())
	ended := make(chan error, 1)
	go func() { ended <- writer.Wait() }()
	files := func() int {
		entries, err := os.ReadDir(dir)
		Must(t, err)
		return len(entries)
	}
	for files() == 1 && len(ended) == 0 {
		runtime.Gosched()
	}
	_ = writer.Process.Signal(syscall.SIGTERM) // it may have ended
	<-ended
	Same(t, files(), 1)
	Contains(t, readFile(t, file)[8<<20:], "'-S'")
}

func TestAFolderIsReadThroughASymbolicLink(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "real/a.xml", Domain("<qemu:x/>"))
	Must(t, errors.Join(os.Symlink("real", filepath.Join(dir, "link")), os.Symlink("..", filepath.Join(dir, "real/loop"))))
	domkeep("", "lint", filepath.Join(dir, "link")).is(t, 1, "1 file: 0 clean, 1 with findings")

	for side, current := range map[string]string{"a": "v1", "b": "v2"} {
		write(t, dir, side+"/v1/a.xml", Domain(Args("-S")))
		write(t, dir, side+"/v2/a.xml", Domain())
		Must(t, os.Symlink(current, filepath.Join(dir, side, "current")))
	}
	domkeep("", "check", filepath.Join(dir, "a"), filepath.Join(dir, "b")).is(t, 1, "current/a.xml: ! LOST", "3 files: 2 clean")
}

func TestFuzzJudgesAnyProgram(t *testing.T) {
	fuzz := func(args ...string) result { return domkeep("", append([]string{"fuzz", "--time", "1s"}, args...)...) }
	fuzz("--", "cat").is(t, 0, "nothing lost")
	fuzz("--time", "1m", "--strict", "--", "sed", "/<catchup /d").is(t, 1, "lost /domain/clock/timer/catchup", "<domain")
	fuzz("--strict", "--allow", "//catchup", "--", "sed", "s/<catchup [^>]*\\/>//").is(t, 0)
	fuzz("--", "false").is(t, 2, "refused all")
	fuzz("--", "sh", "-c", `d=$(cat); case $d in *'<hub'*) kill -KILL $$; esac; echo "$d"`).is(t, 1, "the rewrite crashed", "signal: killed", "<hub")
	onHub := func(action string) result {
		return fuzz("--", "sh", "-c", `d=$(cat); case $d in *'<hub'*) `+action+`;; esac; printf %s "$d"`)
	}
	onHub(`sh -c 'kill -SEGV $$'; exit`).is(t, 1, "the rewrite crashed", "exit status 139", "<hub")
	onHub("exit 2").is(t, 0, "refused /domain/devices/hub\n", "1 path could not be tested")
	fuzz("--time", "1ns", "--strict", "--", "sed", "/<catchup /d").is(t, 1, "lost /domain/clock/timer/catchup")
	fuzz("--time", "1ns", "--json", "--", "cat").is(t, 0, `"swept": true`)

	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("the rest needs the go command, which the root with libvirt 11.3 lacks")
	}
	source := filepath.Join(t.TempDir(), "panics.go")
	Must(t, os.WriteFile(source, []byte(`package main; import ("bytes"; "io"; "os")
		func main() { d, _ := io.ReadAll(os.Stdin); os.Stderr.Write(d); println(); if bytes.Contains(d, []byte("<hub")) { _ = d[len(d)] }; os.Stdout.Write(d) }`), 0o600))
	Must(t, exec.Command("go", "build", "-o", source+".exe", source).Run())
	fuzz("--", source+".exe").is(t, 1, "the rewrite crashed", "panic: runtime error: index out of range", "<hub")
	fuzz("--", "sh", "-c", `"$0" 2>"$0.log" || { cat "$0.log"; exit 2; }`, source+".exe").is(t, 1, "the rewrite crashed")
	fuzz("--", "/nonexistent").is(t, 2, "cannot run")
	fuzz("--timeout", "100ms", "--", "sleep", "600").is(t, 2, "hung")
}
