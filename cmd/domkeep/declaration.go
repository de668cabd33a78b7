package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/reconcile"
)

// declaration is what the operands of sync declare.
type declaration struct {
	usable, bad []namedFile
	domains     []*domainxml.Document // of usable
}

func (a *app) loadDeclaration(paths []string) (declaration, error) {
	files := a.loadNamed(paths, a.loadDeclared)
	if files == nil {
		return declaration{}, errors.New("no *.xml files found; write each VM's domain to NAME.xml, or run domkeep pull")
	}
	return a.declarationOf(files), nil
}

// declarationOf sorts files. One that may be for the same VM as a broken one is not used either.
func (a *app) declarationOf(files []namedFile) (d declaration) {
	for _, bad := range slices.DeleteFunc(slices.Clone(files), func(f namedFile) bool { return f.err == nil }) {
		mayDeclare := a.declaredBy(bad.path)
		for i, file := range files {
			if file.err == nil && mayDeclare(file) {
				files[i].err = fmt.Errorf("%s may be a stale copy, since %s cannot be read and may be for the same VM; "+
					"mend or remove that file", file.path, bad.path)
			}
		}
	}
	for _, file := range files {
		if file.err != nil {
			d.bad = append(d.bad, file)
			continue
		}
		domains := file.domain.Definitions() // In a snapshot, the persistent domain is the last one.
		d.usable, d.domains = append(d.usable, file), append(d.domains, domains[len(domains)-1])
	}
	return d
}

var (
	nameElement = regexp.MustCompile(`<name>([^<]+)</name>`)
	rootTag     = regexp.MustCompile(`</?(domain|network|pool)`)
)

// declaredBy returns the test for a file whose VM a broken file may be for. It goes by the tags
// and the names in what is left of the broken one or, if there is no name, by the names of the files.
func (a *app) declaredBy(broken string) func(namedFile) bool {
	var data []byte
	if isRegular(broken) {
		data, _ = a.read(broken) // The caller has reported that the file is unreadable.
	}
	// The decoder replaces bytes that it cannot read.
	text, _, _ := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	names, tags := nameElement.FindAllStringSubmatch(text, -1), rootTag.FindAllStringSubmatch(text, -1)
	stem := func(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
	return func(f namedFile) bool {
		if tags != nil && !slices.ContainsFunc(tags, func(match []string) bool { return match[1] == string(f.kind) }) {
			return false
		}
		if names != nil {
			return slices.ContainsFunc(names, func(match []string) bool {
				unreadable := strings.ContainsRune(match[1], utf8.RuneError)
				return match[1] == f.name || unreadable && utf8.RuneCountInString(f.name) < len(f.name)
			})
		}
		// web.orig.xml may be a copy of web.xml, but not if it is named after a VM of its own.
		return stem(broken) == f.name || stem(f.path) != f.name && strings.HasPrefix(stem(f.path), stem(broken))
	}
}

// loadDeclared reads a desired domain. A relative dk:passwd='file:PATH' in it starts at the file's folder.
func (a *app) loadDeclared(path string) (*domainxml.Document, error) {
	d, err := a.loadDefinitions(path)
	if err != nil {
		return nil, err
	}
	return d, eachDefinition(d, func(domain *domainxml.Document) error { return reconcile.Anchor(domain, filepath.Dir(path)) })
}

// explain names the files that an error of sync knows only by their places.
func (d declaration) explain(err error) error {
	if twice := new(host.DuplicateError); errors.As(err, &twice) {
		return fmt.Errorf("%s and %s %w, %q, by name or UUID; remove or change one, or give each a dk:owner",
			d.usable[twice.First].path, d.usable[twice.Second].path, errSameName, twice.Name)
	}
	return err
}

// keep has the last good version of each file that has gone bad stand in for it.
func (d *declaration) keep(earlier declaration) {
	for i, old := range earlier.usable {
		if slices.ContainsFunc(d.bad, func(f namedFile) bool { return f.path == old.path }) {
			d.usable, d.domains = append(d.usable, old), append(d.domains, earlier.domains[i])
		}
	}
}
