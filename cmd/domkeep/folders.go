package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
)

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.IsDir()
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func isRegular(name string) bool {
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.Mode().IsRegular()
}

// visibility says what becomes of names that begin with a dot. An editor's lock file, or .git, declares no VM.
type visibility bool

const (
	readHidden visibility = true
	skipHidden visibility = false
)

// expandFolders puts the *.xml files below each folder in its place.
func (a *app) expandFolders(args []string, hidden visibility) []string {
	var files []string
	for _, arg := range args {
		if !isFolder(arg) {
			files = append(files, arg)
			continue
		}
		for _, name := range a.listDomains(arg, hidden) {
			files = append(files, filepath.Join(arg, name))
		}
	}
	return files
}

// listDomains returns the paths, relative to folder, of the *.xml files below it. A part that cannot be read is
// reported and passed over. Symbolic links are followed, but not to a folder that they are inside of.
func (a *app) listDomains(folder string, hidden visibility) (names []string) {
	var list func(dir string, around []fs.FileInfo)
	list = func(dir string, around []fs.FileInfo) {
		path := filepath.Join(folder, dir)
		info, _ := os.Stat(path) // ReadDir reports any error that Stat meets.
		if slices.ContainsFunc(around, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
			return
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			a.trouble(about(path, err))
		}
		for _, entry := range entries {
			switch name, link := filepath.Join(dir, entry.Name()), entry.Type() == fs.ModeSymlink; {
			case hidden == skipHidden && strings.HasPrefix(entry.Name(), "."):
				continue
			case entry.IsDir(), link && isFolder(filepath.Join(folder, name)):
				list(name, append(around, info))
			case !strings.EqualFold(filepath.Ext(name), ".xml"):
				continue
			case link && (isRegular(filepath.Join(folder, name)) || !exists(filepath.Join(folder, name))),
				entry.Type().IsRegular():
				// A link that leads nowhere is listed, so that reading it reports the missing file.
				names = append(names, name)
			}
		}
	}
	list(".", nil)
	slices.Sort(names)
	return names
}

// namedFile is a file with the domain in it. err says why the domain cannot be used.
type namedFile struct {
	path string
	object
	domain *domainxml.Document
	err    error
}

var errSameName = errors.New("hold the same domain")

// loadNamed reads the domains in files and folders, each file once.
func (a *app) loadNamed(paths []string, load loader) (files []namedFile) {
	read := map[string]bool{}
	for _, path := range a.expandFolders(paths, skipHidden) {
		resolved, _ := filepath.EvalSymlinks(path) // Reading the file reports any error that is met here.
		resolved = cmp.Or(resolved, path)
		if read[resolved] {
			continue
		}
		read[resolved] = true
		f := namedFile{path: path}
		f.domain, f.err = load(path)
		if f.err == nil {
			first := f.domain.Definitions()[0]
			f.object = object{host.Kind(first.Kind()), first.Root().Child("name").Text()}
		}
		if f.err == nil && f.name == "" {
			f.err = about(path, fmt.Errorf("the %s has no <name>, by which to find it on a host; add one", f.kind))
		}
		files = append(files, f)
	}
	return files
}

// loadByName reads the domains in a folder. A file that cannot be used stands under its path.
func (a *app) loadByName(folder string) map[string]namedFile {
	byName := map[string]namedFile{}
	for _, f := range a.loadNamed([]string{folder}, a.loadDeclared) {
		if other, taken := byName[f.String()]; taken {
			f.err = fmt.Errorf("%s and %s %w, %q; remove or rename one", other.path, f.path, errSameName, f.object)
		}
		byName[cmp.Or(f.String(), f.path)] = f
	}
	return byName
}
