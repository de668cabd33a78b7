//go:build unix

package remote

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

// command prepares a program so that Ctrl-C does not reach it, since a write that has begun must be read back.
// When ctx ends it gets SIGTERM, which lets an ssh that is asking for a password turn the terminal's echo on again.
func command(ctx context.Context, mayPrompt bool, path string, args []string) *exec.Cmd {
	if mayPrompt && hasTerminal() {
		// Only the terminal's own process group can prompt there. ssh leaves a signal alone that it finds ignored.
		cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `trap '' INT; exec "$@"`, "sh", path}, args...)...)
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		return cmd
	}
	// In a session of its own, ssh can be ended together with a ProxyCommand that hangs.
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	return err == nil && terminal.Close() == nil
}
