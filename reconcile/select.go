package reconcile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

var errNothingSelected = errors.New("reconcile: nothing in the original is selected; try the XPath with domkeep get")

func needDomains(documents ...*domainxml.Document) error {
	for _, d := range documents {
		if err := schema.NeedDomain(rootOf(d)); err != nil {
			return fmt.Errorf("reconcile: %w", err)
		}
	}
	return nil
}

func rootOf(d *domainxml.Document) *syntax.Node { return (*syntax.Node)(d.Root()) }

// selectIn adds what a selector, which may be nil, picks in d.
func selectIn(selection match.Selection, selector domainxml.Selector, d *domainxml.Document) error {
	if selector == nil || d.Root() == nil {
		return nil
	}
	nodes, err := selector.Select(d)
	for i := 0; err == nil && i < len(nodes); i++ {
		part := match.Part{Node: (*syntax.Node)(nodes[i].Element)}
		if nodes[i].Attr != "" {
			part.Attr, err = schema.ParseName(nodes[i].Attr)
		}
		selection[part] = true
	}
	if err != nil {
		return fmt.Errorf("reconcile: %w", err)
	}
	return nil
}

// cloneSelected returns a copy of d, and selects in it what is selected in d. The selector itself
// might pick other parts there: the copy of a snapshot's domain has no snapshot around it.
func cloneSelected(selection match.Selection, d *domainxml.Document) *domainxml.Document {
	clone := d.Clone()
	if len(selection) == 0 {
		return clone
	}
	copies, inOrder := map[*syntax.Node]*syntax.Node{}, slices.Collect(rootOf(clone).Walk())
	for n := range rootOf(d).Walk() {
		copies[n], inOrder = inOrder[0], inOrder[1:]
	}
	for _, part := range slices.Collect(maps.Keys(selection)) {
		if twin := copies[part.Node]; twin != nil {
			selection[match.Part{Node: twin, Attr: part.Attr}] = true
		}
	}
	return clone
}

func reportOf(changes []report.Change) (r diff.Report) {
	for _, c := range changes {
		r = append(r, diff.Change{Kind: diff.Kind(c.Kind), Loss: diff.Loss(c.Loss),
			Path: c.Path, Line: c.Line, Old: c.Old, New: c.New, Summary: c.Summary})
	}
	return r
}
