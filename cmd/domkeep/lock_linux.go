package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// waitForLock takes a lock that lasts until the file is closed. It is not flock(2), which
// would wait for ever under flock(1). On a file system without locks, replace still compares.
func waitForLock(file *os.File) {
	for errors.Is(unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK}), unix.EINTR) {
		continue
	}
}

func beforeRename(*os.File) {}
