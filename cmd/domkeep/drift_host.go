package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/lint"
)

func (a *app) driftOfHost(paths []string, flags reconcileFlags) error {
	if flags.previous != "" {
		return errors.New("with -c, each VM's record says what was declared before; leave --previous out")
	}
	declared, err := a.loadDeclaration(paths)
	if err != nil {
		return err
	}
	conn, err := a.host.open()
	if err != nil {
		return err
	}
	results, err := conn.Drift(context.Background(), declared.domains, a.syncOptions(flags, true))
	if err != nil {
		return declared.explain(err)
	}
	if slices.ContainsFunc(results, isRedacted) {
		a.warnReadOnly()
	}
	var audits []audit
	for _, file := range declared.bad {
		audits = append(audits, audit{file: file.path, name: file.name, err: file.err})
	}
	for i, r := range results {
		audits = append(audits, auditOf(declared.usable[i].path, r))
	}
	whole := slices.ContainsFunc(paths, isFolder)
	if whole {
		names, err := conn.Names(context.Background())
		if err != nil {
			return err
		}
		for _, name := range names {
			if !slices.ContainsFunc(audits, func(au audit) bool { return au.name == name }) {
				audits = append(audits, audit{name: name, unmanaged: true})
			}
		}
	}
	a.summarize(a.printAudits(a.stdout, audits, false).ofHost(whole))
	return nil
}

func isRedacted(r host.Result) bool {
	return slices.ContainsFunc(r.Warnings, func(f lint.Finding) bool { return f.Rule == host.ReadOnlyRule })
}

func auditOf(path string, r host.Result) audit {
	au := audit{file: path, name: r.Name, changes: r.Changes, err: about(r.Name, r.Err), partial: !r.Pruned || isRedacted(r)}
	for _, c := range r.Live {
		c.Summary = "to match its definition, the running VM needs: " + c.Summary
		au.changes = append(au.changes, c)
	}
	if r.Action == host.Defined {
		au.err = fmt.Errorf("%s %w: it is missing from the host", r.Name, errNoPartner)
	}
	return au
}

// ofHost words the tally of a host's drift. whole says that the host's other VMs have been counted.
func (t tally) ofHost(whole bool) string {
	summary := count(t.files, "file") + ":"
	if t.clean > 0 {
		summary += fmt.Sprintf(" %d clean,", t.clean)
	}
	if t.partial > 0 {
		summary += fmt.Sprintf(" %d right as far as compared,", t.partial)
	}
	summary += fmt.Sprintf(" %d with findings, %d unreadable, %d missing from the host", t.flagged, t.failed, t.unpaired)
	if whole {
		summary += fmt.Sprintf("; %d on the host without a file", t.unmanaged)
	}
	return summary
}
