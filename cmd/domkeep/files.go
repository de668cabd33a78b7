package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
)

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
	return fmt.Errorf("%s: %w", domainxml.Printable(name), err)
}

// read returns a file, or just enough of an endless one to show that it is past the limit.
func (a *app) read(name string) ([]byte, error) {
	input := a.stdin
	switch {
	case a.regularOnly && exists(name) && !isRegular(name):
		return nil, errors.New("it is no regular file, and so cannot be read again and again; give a file or a folder")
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
	return io.ReadAll(io.LimitReader(input, domainxml.MaxSize+1))
}

// load reads any XML document.
func (a *app) load(name string) (*domainxml.Document, error) {
	if a.isOnHost(name) {
		d, err := a.loadVM(name)
		return d, about(name, err)
	}
	data, err := a.read(name)
	if err != nil {
		return nil, about(name, err)
	}
	d, err := domainxml.ParseAny(data)
	return d, about(name, err)
}

// view runs a command that reads one document.
func (a *app) view(name string, show func(*domainxml.Document) error) error {
	d, err := a.load(name)
	if err != nil {
		return err
	}
	return about(name, show(d))
}

// edit runs a command that edits each domain in a file.
func (a *app) edit(name string, change func(*domainxml.Document) error) error {
	return a.editDocument(name, func(d *domainxml.Document) error { return eachDomain(d, change) })
}

// editDocument runs a command that edits one document, and delivers the result as the flags say.
func (a *app) editDocument(name string, change func(*domainxml.Document) error) error {
	if a.live && (!a.write || !a.isOnHost(name)) {
		return errors.New("--live changes a running VM, so it needs -w and vm:NAME")
	}
	var file *lockedFile
	if a.write {
		if a.isOnHost(name) {
			return about(name, a.editVM(name, change))
		}
		if name == "-" {
			return errors.New("-w cannot replace standard input; leave it out, and the domain is printed")
		}
		file = lockFile(name)
		defer file.unlock()
	}
	return a.view(name, func(d *domainxml.Document) error {
		before := d.Clone()
		if err := change(d); err != nil {
			return err
		}
		after := d.Bytes()
		if err := withinLimits(after); err != nil {
			return err
		}
		if old := before.Bytes(); a.write && !bytes.Equal(old, after) {
			if err := file.replace(old, after); err != nil {
				return fmt.Errorf("not changed: %w; or leave out -w, and the result is printed", err)
			}
		}
		if a.preview {
			a.printPreview(a.compare(before, d))
		} else if !a.write {
			a.stdout.raw(after)
		}
		return nil
	})
}

// withinLimits refuses a result that domkeep could not read again.
func withinLimits(result []byte) error {
	if len(result) > domainxml.MaxSize {
		return errors.New("the result would be larger than 16 MiB; keep large payloads in files")
	}
	if _, err := domainxml.ParseAny(result); err != nil {
		return fmt.Errorf("the result could not be read again: %w", err)
	}
	return nil
}

func (a *app) compare(before, after *domainxml.Document) diff.Report {
	return diff.Options{ShowSecrets: a.showSecrets}.Compare(before, after)
}
