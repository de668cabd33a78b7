//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

func copyOwner(to *os.File, from fs.FileInfo) error {
	stat, ok := from.Sys().(*syscall.Stat_t)
	if !ok {
		return nil
	}
	if err := to.Chown(int(stat.Uid), int(stat.Gid)); err != nil {
		return fmt.Errorf("its owner and group, %d:%d, cannot be kept (%w); run as that user or as root",
			stat.Uid, stat.Gid, errors.Unwrap(err))
	}
	return nil
}

// endWithChildren has the cancellation of a command end all that it has started.
func endWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
