package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/lint"
)

func (a *app) lintCommand() *cobra.Command {
	var fix bool
	cmd := command("lint FILE...", `Find what libvirt would silently drop or refuse, or QEMU refuse at start.

A FILE may be a folder of *.xml files. Errors and warnings give the exit status 1,
hints 0. With --fix the command edits: it mends what has a single reading, and
reports the rest on standard error.`,
		`  domkeep lint node.xml
  domkeep lint dumps/ --json
  domkeep lint --fix -w node.xml`,
		func(args []string) error {
			files := a.expandFolders(args, readHidden)
			switch {
			case len(files) == 0:
				return errors.New("no *.xml files found; dump each domain to NAME.xml")
			case len(files) > 1 && slices.Contains(files, "-"):
				return errors.New("standard input cannot be one of several files; lint it by itself")
			case fix:
				return a.fixAll(files)
			case a.write || a.preview:
				return errors.New("-w and --diff go with --fix; add that")
			}
			audits := a.auditAll(files, func(au *audit) {
				au.err = a.view(au.file, func(d *domainxml.Document) (err error) {
					au.findings, err = a.lint(d)
					au.domain = d
					return err
				})
			})
			addShared(audits)
			if summary := a.printAudits(a.stdout, audits, true).ofLint(); len(args) > 1 || isFolder(args[0]) {
				a.summarize(summary)
			}
			return nil
		})
	cmd.Flags().BoolVar(&fix, "fix", false, "mend the findings that have a single reading")
	return a.edits(a.versioned(cmd, "any of them"))
}

func (a *app) lint(d *domainxml.Document) ([]lint.Finding, error) {
	if err := mustHold(d, d.Definitions()); err != nil {
		return nil, err
	}
	return lint.Options{Libvirt: string(a.libvirt)}.Check(d)
}

// addShared adds the findings that only show between files.
func addShared(audits []audit) {
	domains := make([]*domainxml.Document, len(audits))
	for i, au := range audits {
		domains[i] = au.domain
	}
	for i, shared := range lint.Shared(domains) {
		audits[i].findings = append(audits[i].findings, shared...)
	}
}

func (a *app) fixAll(files []string) error {
	if len(files) > 1 && !a.write && (!a.preview || a.json) {
		return errors.New("only one result can be printed; add -w, or give one file")
	}
	audits := make([]audit, len(files))
	for i, file := range files {
		audits[i].file = file
		audits[i].err = a.editDocument(file, func(d *domainxml.Document) (err error) {
			for _, f := range lint.Fix(d) {
				if !a.json {
					a.stderr.line(green, file+": fixed: "+f.String())
				}
			}
			audits[i].findings, err = a.lint(d)
			audits[i].domain = d
			return err
		})
	}
	addShared(audits)
	if summary := a.printAudits(a.stderr, audits, true).ofLint(); len(files) > 1 && !a.json {
		a.stderr.text(summary)
	}
	return nil
}

func serious(findings []lint.Finding) bool {
	return slices.ContainsFunc(findings, func(f lint.Finding) bool { return f.Severity != lint.Hint })
}

func printFindings(s *stream, prefix string, findings []lint.Finding) {
	colours := map[lint.Severity]colour{lint.Error: boldRed, lint.Warning: yellow, lint.Hint: cyan}
	for _, f := range findings[:min(len(findings), maxLines)] {
		s.line(colours[f.Severity], prefix+f.String())
	}
	s.rest(prefix, len(findings), "finding")
}
