// Package planning stands between the API and the planner for desired domains. It turns documents and options
// into a job, and the job's changes into reports, in the same way for package reconcile and package host.
package planning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/plan/normal"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Request holds the inputs of a job. Live is nil for a new VM, and Previous if there is no history.
type Request struct {
	Live, Desired, Previous *domainxml.Document
	// Peers are the desired domains of other owners that are synced in the same run.
	Peers         []*domainxml.Document
	Ignore, Force domainxml.Selector
	Prune         bool
	Libvirt       string
	// Reporting says that the job is only for a report of drift.
	Reporting bool
}

// WithPolicy returns the request with what the desired document's dk:undeclared and dk:ignore add to it.
func (r Request) WithPolicy() Request {
	undeclared := policy.UndeclaredIn(tree.Root(r.Desired))
	r.Prune = r.Prune || undeclared == policy.Remove || undeclared == policy.Report && r.Reporting
	if expression := policy.Ignore(tree.Root(r.Desired)); expression != "" {
		r.Ignore = selectors{r.Ignore, xpath.Selector(expression)}
	}
	return r
}

// selectors selects what any of them does. A nil one selects nothing.
type selectors []domainxml.Selector

func (s selectors) Select(d *domainxml.Document) (all []domainxml.Node, _ error) {
	for _, selector := range slices.DeleteFunc(slices.Clone(s), func(one domainxml.Selector) bool { return one == nil }) {
		nodes, err := selector.Select(d)
		if all = append(all, nodes...); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Job returns the job, and changes no document. If the only fault is a missing
// password, the error wraps policy.ErrNoPassword, and the job can still report drift.
func (r Request) Job() (job desired.Job, err error) {
	if faults := policy.Faults(tree.Root(r.Desired)); faults != nil {
		return desired.Job{Desired: tree.Root(r.Desired)}, faults[0]
	}
	r = r.WithPolicy()
	job = desired.Job{Prune: r.Prune, Ignored: match.Selection{}, Forced: match.Selection{}}
	job.Libvirt, err = libvirt.ParseVersion(r.Libvirt)
	job.Previous.Owner, job.FreePorts = policy.Owner(tree.Root(r.Desired)), policy.FreePorts(tree.Root(r.Desired))
	job.Autostart = policy.Autostart(tree.Root(r.Desired))
	job.Whole = policy.UndeclaredIn(tree.Root(r.Desired)) != policy.Keep
	selectIn := func(d *domainxml.Document) {
		err = cmp.Or(err, Select(job.Ignored, r.Ignore, d), Select(job.Forced, r.Force, d))
	}
	var unsupplied error
	declared := func(d *domainxml.Document, supply func(*syntax.Node)) *syntax.Node {
		// The selector must see the original domain, since a copy has no snapshot around it.
		embedded, hasPolicy := tree.Root(d).Embedded(), policy.First(tree.Root(d)) != nil
		if embedded {
			selectIn(d)
		}
		if hasPolicy || normal.Needed(tree.Root(d)) {
			d = cloneSelected(d, job.Ignored, job.Forced)
			supply(tree.Root(d))
			err = cmp.Or(err, policy.Strip(tree.Root(d)), normal.Run(tree.Root(d)))
		}
		if !embedded {
			selectIn(d)
		}
		return tree.Root(d)
	}
	job.Desired = declared(r.Desired, func(root *syntax.Node) { unsupplied = policy.Supply(root, tree.Root(r.Live)) })
	job.Previous.Domain = declared(r.Previous, func(root *syntax.Node) { policy.Recall(root, tree.Root(r.Live)) })
	selectIn(r.Live)
	job.Peers = map[string]*syntax.Node{}
	for _, d := range r.Peers {
		// A fault in another owner's domain is reported when that domain is synced.
		if peer, _ := (Request{Live: r.Live, Desired: d}).Job(); policy.Owner(tree.Root(d)) != job.Previous.Owner {
			job.Peers[policy.Owner(tree.Root(d))] = peer.Desired
		}
	}
	return job, cmp.Or(err, unsupplied)
}

// NeedBoundPrefixes refuses a desired domain with content that libvirt would ignore for want of a declaration.
func NeedBoundPrefixes(d *domainxml.Document) error {
	for n := range tree.Root(d).Walk() {
		if prefix := n.UnboundPrefix(); prefix != "" {
			return fmt.Errorf("the desired domain does not declare the prefix %.40q, so libvirt would ignore %s; run lint --fix on it",
				prefix, locate.Path(n))
		}
	}
	return nil
}

// Unredacted returns copies of a live domain that was dumped without its secrets and of
// a desired one, which agree in those secrets. They are fit only for a report.
func Unredacted(live, desired *domainxml.Document) (_, _ *domainxml.Document, _ error) {
	live, desired = live.Clone(), desired.Clone()
	return live, desired, policy.Unredact(tree.Root(live), tree.Root(desired))
}

// Select adds to a selection what a selector, which may be nil, picks in d.
func Select(selection match.Selection, selector domainxml.Selector, d *domainxml.Document) error {
	if selector == nil || d.Root() == nil {
		return nil
	}
	nodes, err := selector.Select(d)
	for i := 0; err == nil && i < len(nodes); i++ {
		part := match.Part{Node: (*syntax.Node)(nodes[i].Element)}
		if nodes[i].Attr != "" {
			part.Attr, err = libvirt.ParseName(nodes[i].Attr)
		}
		selection[part] = true
	}
	return err
}

// cloneSelected returns a copy of d, and selects in it what is selected in d.
func cloneSelected(d *domainxml.Document, selections ...match.Selection) *domainxml.Document {
	clone := d.Clone()
	copies := syntax.Trace(tree.Root(d), tree.Root(clone))
	for _, selection := range selections {
		for _, part := range slices.Collect(maps.Keys(selection)) {
			if twin := copies[part.Node]; twin != nil {
				selection.Add(match.Part{Node: twin, Attr: part.Attr})
			}
		}
	}
	return clone
}

// Standalone returns the tree of a copy of a document, with its prolog and its encoding. It has no root for nil.
func Standalone(d *domainxml.Document) syntax.Document {
	parsed, _ := syntax.Parse(d.Bytes()) // Only a nil document prints what cannot be parsed.
	if parsed.Root != nil {
		kinds.Classify(parsed.Root)
	}
	return parsed
}

// Changes reports what a plan writes, and then what it holds.
func Changes(plan *desired.Result, showSecrets bool) diff.Report {
	return Report(report.Options{Secrets: showSecrets}.DescribeChanges(plan.Changes))
}

// Drift reports where the live domain departs from what a plan wants it to be.
func Drift(plan *desired.Result, showSecrets bool) diff.Report {
	return Report(report.Options{Secrets: showSecrets, WholeDump: plan.Host != nil}.DescribeDrift(plan.Drift()))
}

// Report returns worded changes as the API has them.
func Report(changes []report.Worded) (r diff.Report) {
	for _, w := range changes {
		r = append(r, diff.Change(w))
	}
	return r
}
