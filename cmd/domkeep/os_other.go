//go:build !unix

package main

import (
	"io/fs"
	"os"
	"os/exec"
)

// copyOwner has nothing to do where a new file takes its access rights from its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }

// endWithChildren cannot do that here: cancellation ends the command alone.
func endWithChildren(*exec.Cmd) {}
