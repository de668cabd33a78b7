// Package reconcile puts domains right: [Restore] brings back what a rewrite lost,
// [Drift] finds where a live domain departs from the desired one, and [Apply] reverts that.
//
// The desired domain declares only what its writer cares for. Whatever else the
// live domain holds belongs to libvirt or to other writers, and stays unless
// [Options] say otherwise. Two things are owned whole: an application's element in
// <metadata>, and a list that makes one setting, such as the boot order.
//
// The functions work on documents. Dumping and defining the domain is the caller's part.
package reconcile

import (
	"cmp"
	"fmt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	plan "github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Options say what Drift reports and Apply removes, beyond what the desired domain declares.
type Options struct {
	// Previous is the desired domain that this writer applied last. What it
	// declared, and the desired domain no longer does, is removed.
	Previous *domainxml.Document
	// Prune removes all that the desired domain does not declare, other writers'
	// content included. It spares what libvirt adds by itself, and what no domain
	// can do without: its type, name, memory and OS type.
	Prune bool
	// ShowSecrets leaves passwords and inline payloads readable in the report.
	ShowSecrets bool
	// Libvirt is the version that dumped the live domain, such as "9.0". A setting that
	// it does not have yet is then no drift. Without it, libvirt is taken to have them all.
	Libvirt string
	// Ignore selects what another tool owns, in any of the domains. That is neither reported nor changed.
	Ignore domainxml.Selector
}

// Validate returns the error that [Apply] would give for an unknown version, a selector that fails, or a
// document that is no domain. [Drift] returns no error and ignores an invalid option, so call this first.
func (o Options) Validate(live, desired *domainxml.Document) error {
	_, err := o.job(live, desired)
	return cmp.Or(needDomains(live, desired), err)
}

// job is fit for use even with an error.
func (o Options) job(live, desired *domainxml.Document) (job plan.Job, err error) {
	job = plan.Job{Prune: o.Prune, Ignored: match.Selection{}}
	job.Libvirt, err = schema.ParseVersion(o.Libvirt)
	if err != nil {
		err = fmt.Errorf("reconcile: %w", err)
	}
	normal := func(d *domainxml.Document) *syntax.Node {
		held := rootOf(d).Embedded()
		if held {
			err = cmp.Or(err, selectIn(job.Ignored, o.Ignore, d))
		}
		if schema.NeedsNormalizing(rootOf(d)) {
			d = cloneSelected(job.Ignored, d)
			err = cmp.Or(err, schema.Normalize(rootOf(d)))
		}
		if !held {
			err = cmp.Or(err, selectIn(job.Ignored, o.Ignore, d))
		}
		return rootOf(d)
	}
	job.Desired, job.Previous = normal(desired), normal(o.Previous)
	return job, cmp.Or(err, selectIn(job.Ignored, o.Ignore, live))
}

// Drift reports where live departs from desired: what [Apply] would revert. In each
// change Old is what should be and New is what is, so that a setting which live
// lacks is Removed. Paths select in live as Apply would leave it, or for an Added
// change in live as it is; only that has a Line.
//
// What libvirt adds, drops or respells by itself, in an inactive or a live dump, is no
// drift. Drift changes neither document.
func Drift(live, desired *domainxml.Document, o Options) diff.Report {
	wanted := desired
	if needDomains(live, desired) == nil {
		job, _ := o.job(live, desired)
		if job.Settled(rootOf(live)) {
			return nil
		}
		wanted = cloneSelected(job.Ignored, live)
		if job.Settle(rootOf(wanted)) != nil && wanted.String() == live.String() {
			wanted = desired // what cannot be applied is drift all the same
		}
	}
	return reportOf(report.Options{Secrets: o.ShowSecrets}.DescribeDrift(rootOf(wanted), rootOf(live)))
}

// Apply edits live so that no drift remains, and returns the changes that it made.
// A second call changes no byte.
//
// Defining the result gives what defining desired afresh would, apart from what a VM keeps
// (its UUID, MACs, addresses and NVRAM file) and what other writers added. So what libvirt
// derived from a value that changes goes too, such as a disk's backing chain with its source.
// No device moves in the guest unless the change demands it, and then the report has a loss.
//
// It refuses a live domain with another name or UUID, unless Previous has the live one. If
// several live devices fit a declaration that Previous retracts, the error wraps
// [domainxml.ErrAmbiguous]. On any error live is unchanged.
func Apply(live, desired *domainxml.Document, o Options) (diff.Report, error) {
	root := rootOf(live)
	if err := needDomains(live, desired, cmp.Or(o.Previous, live)); err != nil {
		return nil, err
	}
	for n := range rootOf(desired).Walk() {
		if prefix := n.UnboundPrefix(); prefix != "" {
			return nil, fmt.Errorf("reconcile: the desired domain does not declare the prefix %.40q, so libvirt would ignore %s; run lint --fix on it", prefix, locate.Path(n))
		}
	}
	before := live.Clone()
	if desired == live {
		desired = before
	}
	if o.Previous == live {
		o.Previous = before
	}
	job, err := o.job(live, desired)
	if err != nil {
		return nil, err
	}
	if name := schema.OtherVM(root, job.Desired, job.Previous); name != "" && !job.Ignored.Has(root.Child(name), syntax.Name{}) {
		return nil, fmt.Errorf("reconcile: the live domain has the %s %.80q and the desired one %.80q, so they may be two VMs; "+
			"check the files or, to change it, give the old desired domain as the previous one", name, root.Child(name).Text(), job.Desired.Child(name).Text())
	}
	if err := syntax.Atomically(root, func() error { return job.Settle(root) }); err != nil {
		return nil, fmt.Errorf("reconcile: %w", err)
	}
	return diff.Options{ShowSecrets: o.ShowSecrets}.Compare(before, live), nil
}
