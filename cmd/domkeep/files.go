package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/syntax"
)

func rootOf(d *domainxml.Document) *syntax.Node { return (*syntax.Node)(d.Root()) }

// about puts a file's name in front of an error.
func about(name string, err error) error {
	if err == nil {
		return nil
	}
	if name == "-" {
		name = "standard input"
	}
	var pathError *fs.PathError
	if errors.As(err, &pathError) && pathError.Path == name {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", syntax.Printable(name), err)
}

// read returns a file, or just enough of an endless one to show that it is past the limit.
func (a *app) read(name string) ([]byte, error) {
	input := a.stdin
	switch {
	case name != "-":
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close() //nolint:errcheck // only read
		input = file
	case a.stdinUsed:
		return nil, errors.New("it can be read only once; give the other input as a file")
	default:
		a.stdinUsed = true
	}
	return io.ReadAll(io.LimitReader(input, syntax.MaxSize+1))
}

func (a *app) load(name string) (*domainxml.Document, error) {
	data, err := a.read(name)
	if err != nil {
		return nil, about(name, err)
	}
	d, err := domainxml.Parse(data)
	return d, about(name, err)
}

// view runs a command that reads one domain.
func (a *app) view(name string, show func(*domainxml.Document) error) error {
	d, err := a.load(name)
	if err != nil {
		return err
	}
	return about(name, show(d))
}

// edit runs a command that edits one domain, and delivers the result as the flags say.
func (a *app) edit(name string, change func(*domainxml.Document) error) error {
	if a.write && name == "-" {
		return errors.New("-w cannot replace standard input; leave it out, and the domain is printed")
	}
	return a.view(name, func(d *domainxml.Document) error {
		before := d.Clone()
		if err := change(d); err != nil {
			return err
		}
		after := d.Bytes()
		if len(after) > syntax.MaxSize {
			return errors.New("the result would be larger than 16 MiB; keep large payloads in files")
		}
		if a.write && !bytes.Equal(before.Bytes(), after) {
			if err := replaceFile(name, after); err != nil {
				return err
			}
		}
		if a.preview {
			a.printReport(a.stdout, a.compare(before, d))
		} else if !a.write {
			a.stdout.raw(after)
		}
		return nil
	})
}

func (a *app) compare(before, after *domainxml.Document) diff.Report {
	return diff.Options{ShowSecrets: a.showSecrets}.Compare(before, after)
}

// replaceFile gives a file new content, all or nothing, and keeps its mode, its
// owner and any symbolic link to it.
func replaceFile(name string, data []byte) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("not changed: %w; leave out -w to print the domain", err)
		}
	}()
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	temp, err := os.CreateTemp(filepath.Dir(target), ".domkeep-*")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	// The owner goes first, since changing it clears the set-id bits.
	if err = errors.Join(err, copyOwner(temp, info), temp.Chmod(info.Mode()), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
