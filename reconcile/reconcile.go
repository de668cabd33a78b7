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
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/locate"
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
	// Apply refuses a version that domkeep does not know, and Drift does without it.
	Libvirt string
}

func rootOf(d *domainxml.Document) *syntax.Node { return (*syntax.Node)(d.Root()) }

var errNoDocument = errors.New("reconcile: no document; get one from domainxml.Parse")

// Drift reports where live departs from desired: what [Apply] would revert. In each
// change Old is what should be and New is what is, so that a setting which live
// lacks is Removed. Paths select in live as Apply would leave it, or for an Added
// change in live as it is; only that has a Line.
//
// What libvirt adds or respells by itself, in an inactive or a live dump, is no
// drift. Drift changes neither document.
func Drift(live, desired *domainxml.Document, o Options) diff.Report {
	compare := diff.Options{ShowSecrets: o.ShowSecrets}.Compare
	if live.Root() == nil || desired.Root() == nil {
		return compare(desired, live)
	}
	target := live.Clone()
	err := overlay(rootOf(target), rootOf(desired), o)
	report := compare(target, live)
	if err != nil && len(report) == 0 {
		report = compare(desired, live) // what cannot be applied is drift all the same
	}
	for i := range report {
		if report[i].Kind != diff.Added {
			report[i].Line = 0
		}
	}
	return report
}

// Apply edits live so that no drift remains, and returns the changes that it made.
// A second call changes no byte. What libvirt derived from a value that changes,
// such as a disk's address from its bus, goes too.
//
// If several live devices fit a declaration that Previous retracts, the error wraps
// [domainxml.ErrAmbiguous]. On any error live is unchanged.
func Apply(live, desired *domainxml.Document, o Options) (diff.Report, error) {
	root := rootOf(live)
	if root == nil || desired.Root() == nil {
		return nil, errNoDocument
	}
	if _, err := schema.ParseVersion(o.Libvirt); err != nil {
		return nil, fmt.Errorf("reconcile: %w", err)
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
	if err := syntax.Atomically(root, func() error { return overlay(root, rootOf(desired), o) }); err != nil {
		return nil, fmt.Errorf("reconcile: %w", err)
	}
	return diff.Options{ShowSecrets: o.ShowSecrets}.Compare(before, live), nil
}
