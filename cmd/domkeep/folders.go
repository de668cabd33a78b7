package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.IsDir()
}

// expandFolders puts the *.xml files below each folder in its place.
func (a *app) expandFolders(args []string) []string {
	var files []string
	for _, arg := range args {
		if !isFolder(arg) {
			files = append(files, arg)
			continue
		}
		for _, name := range a.listDomains(arg) {
			files = append(files, filepath.Join(arg, name))
		}
	}
	return files
}

// listDomains returns the paths, relative to folder, of the *.xml files below it. A part that cannot be read is
// reported and passed over. Symbolic links are followed last, and only to a folder that has not been read yet.
func (a *app) listDomains(folder string) (names []string) {
	read := map[string]bool{}
	for pending := []string{"."}; len(pending) > 0; {
		dir := pending[0]
		pending = pending[1:]
		resolved, _ := filepath.Abs(filepath.Join(folder, dir)) // ReadDir reports what these two would
		if resolved, _ = filepath.EvalSymlinks(resolved); read[resolved] && resolved != "" {
			continue
		}
		read[resolved] = true
		entries, err := os.ReadDir(filepath.Join(folder, dir))
		if err != nil {
			a.trouble(about(filepath.Join(folder, dir), err))
		}
		for _, entry := range entries {
			switch name, link := filepath.Join(dir, entry.Name()), entry.Type() == fs.ModeSymlink; {
			case entry.IsDir():
				pending = slices.Insert(pending, 0, name)
			case link && isFolder(filepath.Join(folder, name)):
				pending = append(pending, name)
			case (link || entry.Type().IsRegular()) && strings.EqualFold(filepath.Ext(name), ".xml"):
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}
