package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// lockedFile is a file that no other domkeep writes, from before it is read until it is replaced.
type lockedFile struct {
	hide bool   // The new content is for the owner's eyes only.
	path string // with symbolic links resolved
	info fs.FileInfo
	lock *os.File
	// unwritable says why it cannot be replaced. That is no trouble to an edit that changes nothing.
	unwritable error
}

func lockFile(name string) *lockedFile {
	f := &lockedFile{}
	f.path, f.unwritable = filepath.EvalSymlinks(name)
	for f.unwritable == nil && f.lock == nil {
		f.unwritable = f.tryLock()
	}
	return f
}

// tryLock leaves the file unlocked if the writer that it waited for has put another in its place.
func (f *lockedFile) tryLock() (err error) {
	f.info, err = os.Stat(f.path)
	switch {
	case err != nil:
		return err
	case !f.info.Mode().IsRegular():
		return errors.New("it is not a regular file; give one")
	case f.info.Mode().Perm()&0o222 == 0:
		// The missing permission would not stop root, nor the rename that replaces the file.
		return errors.New("it is read-only; make it writable")
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("it is read-only to you (%w); run as a user who may write it", errors.Unwrap(err))
	}
	waitForLock(file)
	locked, err := file.Stat()
	if now, _ := os.Stat(f.path); err != nil || !os.SameFile(locked, now) {
		return errors.Join(err, file.Close())
	}
	f.lock, f.info = file, locked
	return nil
}

func (f *lockedFile) unlock() { _ = f.lock.Close() } // nothing was written to it

// replace gives the file new content, all or nothing, if it still has the old. Its mode, its
// owner and any symbolic link to it stay.
func (f *lockedFile) replace(old, data []byte) error {
	if f.unwritable != nil {
		return f.unwritable
	}
	defer holdSignals()()
	temp, err := os.CreateTemp(filepath.Dir(f.path), ".domkeep-*")
	if err != nil {
		return fmt.Errorf("no file can be made beside it (%w); make its folder writable", errors.Unwrap(err))
	}
	_, err = temp.Write(data)
	mode := f.info.Mode()
	if f.hide {
		mode &^= 0o077
	}
	// The owner goes first, since changing it clears the set-id bits.
	err = errors.Join(err, copyOwner(temp, f.info), temp.Chmod(mode), temp.Sync(), temp.Close())
	if now, _ := os.ReadFile(f.path); err == nil && !bytes.Equal(now, old) {
		err = errors.New("another program changed it meanwhile; run the command again")
	}
	if err == nil {
		beforeRename(f.lock)
		err = os.Rename(temp.Name(), f.path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

// createFile makes a new file, all or nothing. It fails if the name is taken.
func createFile(path string, data []byte, mode fs.FileMode) error {
	defer holdSignals()()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// holdSignals delays those that would end the program until release is called, so that no temporary file is left.
func holdSignals() (release func()) {
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	return func() {
		signal.Stop(held)
		if len(held) == 0 {
			return
		}
		if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(<-held) == nil {
			time.Sleep(time.Second) // The signal arrives on another thread, and ends the process meanwhile.
		}
	}
}
