//go:build !linux

package main

import "os"

// waitForLock takes no lock here. Of two writers, replace fails the one that finds the file changed.
func waitForLock(*os.File) {}

// beforeRename closes the file, since Windows does not replace an open one.
func beforeRename(file *os.File) { _ = file.Close() }
