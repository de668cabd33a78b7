package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/diff"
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
		audits = append(audits, audit{file: file.path, name: file.String(), err: file.err})
	}
	for i, r := range results {
		if !a.json {
			printFindings(a.stderr, declared.usable[i].path+": ", slices.DeleteFunc(slices.Clone(r.Warnings), isReadOnly))
		}
		audits = append(audits, auditOf(declared.usable[i].path, r))
	}
	whole := slices.ContainsFunc(paths, isFolder)
	if whole {
		if audits, err = withUnmanaged(audits, conn); err != nil {
			a.trouble(err)
			whole = false
		}
	}
	a.summarize(a.printAudits(a.stdout, audits, false).ofHost(whole))
	return nil
}

// withUnmanaged adds an audit for each network, pool and VM of the host that has none. On an error it returns those so far.
func withUnmanaged(audits []audit, conn *host.Conn) ([]audit, error) {
	for _, kind := range []host.Kind{host.KindNetwork, host.KindPool, host.KindDomain} {
		names, err := conn.NamesOf(context.Background(), kind)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) { // A host without the driver has none of the kind.
			return audits, err
		}
		for _, name := range names {
			name := object{kind, name}.String()
			if !slices.ContainsFunc(audits, func(au audit) bool { return au.name == name }) {
				audits = append(audits, audit{name: name, unmanaged: true})
			}
		}
	}
	return audits, nil
}

func isReadOnly(f lint.Finding) bool { return f.Rule == host.ReadOnlyRule }
func isRedacted(r host.Result) bool  { return slices.ContainsFunc(r.Warnings, isReadOnly) }

func auditOf(path string, r host.Result) audit {
	name := object{r.Kind, r.Name}.String()
	au := audit{file: path, name: name, changes: r.Changes, err: about(name, r.Err), partial: !r.Pruned || isRedacted(r)}
	for _, c := range r.Live {
		c.Loss, c.Summary = diff.LossNone, "to match its definition, the running "+nouns[r.Kind]+" needs: "+c.Summary
		au.changes = append(au.changes, c)
	}
	if r.Action == host.Defined {
		au.err = fmt.Errorf("%s %w: it is missing from the host", name, errNoPartner)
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
