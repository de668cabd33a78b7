package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/reconcile"
)

type mergeFlags struct {
	path       string
	markerSize int
}

func (a *app) mergeCommand() *cobra.Command {
	var flags mergeFlags
	cmd := command("merge BASE OURS THEIRS", `Join two edits of one file by their meaning.

It prints OURS with the changes that THEIRS has made to BASE. Changes to different
things merge wherever their lines are. Changes that libvirt or QEMU would refuse
together are a conflict, though their lines be far apart.

A conflict is explained on standard error, and gets git's markers around the element
concerned. The exit status is then 1. With -w it is a merge driver for git. A file that
is no libvirt XML, or is malformed, is merged as text by git merge-file.`,
		`  domkeep merge base.xml ours.xml theirs.xml
  domkeep merge base.xml ours.xml theirs.xml -w --path vms/web.xml --marker-size 7`,
		func(args []string) error { return a.merge([3]string(args), flags) })
	cmd.Flags().BoolVarP(&a.write, "write", "w", false, "replace OURS atomically, instead of printing the result")
	cmd.Flags().StringVar(&flags.path, "path", "", "the `NAME` by which messages call the file (default: OURS)")
	cmd.Flags().IntVar(&flags.markerSize, "marker-size", 7, "the `LENGTH` of a conflict's markers")
	return a.reports(a.versioned(cmd, "any of them"))
}

func (a *app) merge(names [3]string, flags mergeFlags) (err error) {
	oursName := names[1]
	var file *lockedFile
	switch {
	case flags.markerSize < 1 || flags.markerSize > 1000:
		return errors.New("--marker-size is no length of a marker; give a number such as 7")
	case a.write && (oursName == "-" || a.isOnHost(oursName)):
		return errors.New("-w replaces OURS, so that must be a file")
	case a.write:
		file = lockFile(oursName)
		defer file.unlock()
	}
	var texts [3][]byte
	for i, name := range names {
		if texts[i], err = a.readWhole(name); err != nil {
			return about(name, err)
		}
	}
	label := cmp.Or(flags.path, oursName)
	result, err := a.mergeTexts(texts, label, flags.markerSize)
	switch {
	case err != nil:
		return about(label, err)
	case !a.write:
		a.stdout.raw(result)
	case !bytes.Equal(result, texts[1]):
		return about(oursName, file.replace(texts[1], result))
	}
	return nil
}

// mergeTexts merges by meaning if it can, and else as git would.
func (a *app) mergeTexts(texts [3][]byte, label string, markerSize int) ([]byte, error) {
	var documents [3]*domainxml.Document
	var unfit error
	for i, text := range texts {
		if i > 0 || len(text) > 0 { // git gives an empty base for a file that both sides have added.
			var err error
			documents[i], err = domainxml.ParseAny(text)
			unfit = cmp.Or(unfit, about([...]string{"the base", "ours", "theirs"}[i], err))
		}
	}
	if unfit == nil {
		o := reconcile.MergeOptions{ShowSecrets: a.showSecrets, Libvirt: string(a.libvirt), MarkerSize: markerSize}
		merged, err := reconcile.Merge(documents[0], documents[1], documents[2], o)
		if err == nil {
			a.printConflicts(label, merged.Conflicts, "ours", "theirs")
			return merged.Marked, nil
		}
		unfit = err
	}
	if !a.json && !errors.Is(unfit, reconcile.ErrNotMergeable) {
		a.stderr.line(yellow, fmt.Sprintf("note: %s is merged as text: %s", label, withoutPackage(unfit)))
	}
	result, conflicts, err := mergeAsText(texts, markerSize)
	var listed []reconcile.Conflict
	if conflicts {
		listed = []reconcile.Conflict{{Kind: "text", Path: "/", Summary: "the two sides change the same lines"}}
	}
	if err == nil {
		a.printConflicts(label, listed, "ours", "theirs")
	}
	return result, err
}

// printConflicts explains conflicts on standard error, and makes them findings.
func (a *app) printConflicts(label string, conflicts []reconcile.Conflict, ours, theirs string) {
	if len(conflicts) > 0 {
		a.found()
	}
	if a.json {
		printJSON(a.stderr, append([]reconcile.Conflict{}, conflicts...))
		return
	}
	for _, c := range conflicts[:min(len(conflicts), maxLines)] {
		a.stderr.line(boldRed, fmt.Sprintf("%s: conflict at %s: %s", label, c.Path, c.Summary))
		for _, change := range c.Ours {
			a.stderr.line(plain, "  "+ours+": "+change.Summary)
		}
		for _, change := range c.Theirs {
			a.stderr.line(plain, "  "+theirs+": "+change.Summary)
		}
	}
	a.stderr.rest(label+": ", len(conflicts), "conflict")
}

// readWhole returns a file's bytes, or the definition of an operand such as vm:NAME. It never returns a part.
func (a *app) readWhole(name string) ([]byte, error) {
	if a.isOnHost(name) {
		d, err := a.loadVM(name)
		return d.Bytes(), err
	}
	data, err := a.read(name)
	if len(data) > domainxml.MaxSize {
		return nil, errors.New("it is larger than 16 MiB; leave such a file to git, by not naming it in .gitattributes")
	}
	return data, err
}
