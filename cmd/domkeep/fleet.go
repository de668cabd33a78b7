package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/lint"
)

var errNoPartner = errors.New("has no partner")

// audit is the outcome for one file of many.
type audit struct {
	file     string
	name     string              // of the domain, where that is what pairs
	domain   *domainxml.Document // for lint
	changes  diff.Report
	findings []lint.Finding
	err      error
	// partial says that some of the VM was not looked at, and unmanaged that the host's VM has no file.
	partial, unmanaged bool
}

// tally counts audits by their outcomes.
type tally struct{ files, clean, partial, flagged, unpaired, failed, unmanaged int }

func (t tally) ofLint() string {
	return fmt.Sprintf("%s: %d clean, %d with findings, %d unreadable", count(t.files, "file"), t.clean, t.flagged,
		t.failed)
}

func (t tally) ofPairs() string {
	return fmt.Sprintf("%s, %d without a partner", t.ofLint(), t.unpaired)
}

// auditAll examines files in parallel and returns the outcomes in order.
func (a *app) auditAll(files []string, examine func(*audit)) []audit {
	audits := make([]audit, len(files))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		if len(files) > 1 && i%(len(files)/100+1) == 0 {
			a.stderr.progress(fmt.Sprintf("%d/%d files", i, len(files)))
		}
		audits[i].file = file
		workers.Go(func() error {
			examine(&audits[i])
			return nil
		})
	}
	_ = workers.Wait() // No worker fails, since each audit holds its own error.
	a.stderr.progress("")
	return audits
}

// The JSON of many files is one list: an item for each change, finding or file in trouble.
type (
	changeItem struct {
		File string `json:"file"`
		Name string `json:"name,omitempty"`
		*diff.Change
		Unmanaged bool   `json:"unmanaged,omitempty"`
		Error     string `json:"error,omitempty"`
	}
	findingItem struct {
		File string `json:"file"`
		*lint.Finding
		Error string `json:"error,omitempty"`
	}
)

// printAudits reports the outcomes, sets the exit status, and counts them.
func (a *app) printAudits(s *stream, audits []audit, ofLint bool) (t tally) {
	changes, findings := []changeItem{}, []findingItem{}
	for _, au := range audits {
		switch {
		case au.unmanaged:
			t.unmanaged++
			if changes = append(changes, changeItem{Name: au.name, Unmanaged: true}); !a.json {
				s.line(yellow, au.name+" has no file, so it was not looked at; domkeep pull writes one")
			}
		case errors.Is(au.err, errNoPartner):
			t.unpaired++
			a.found()
			if !a.json {
				s.line(red, au.err.Error())
			}
		case au.err != nil:
			t.failed++
			a.trouble(au.err)
		case len(au.changes) > 0 || serious(au.findings):
			t.flagged++
			a.found()
		case au.partial:
			t.partial++
		default:
			t.clean++
		}
		if !a.json {
			printChanges(s, cmp.Or(au.name, au.file)+": ", au.changes)
			printFindings(s, au.file+": ", au.findings)
			continue
		}
		if au.err != nil {
			changes = append(changes, changeItem{File: au.file, Name: au.name, Error: withoutPackage(au.err)})
			findings = append(findings, findingItem{File: au.file, Error: withoutPackage(au.err)})
		}
		for i := range au.changes {
			changes = append(changes, changeItem{File: au.file, Name: au.name, Change: &au.changes[i]})
		}
		for i := range au.findings {
			findings = append(findings, findingItem{File: au.file, Finding: &au.findings[i]})
		}
	}
	if a.json && ofLint {
		printJSON(s, findings)
	} else if a.json {
		printJSON(s, changes)
	}
	t.files = len(audits) - t.unmanaged
	return t
}
