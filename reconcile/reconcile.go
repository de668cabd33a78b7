// Package reconcile puts domains right: [Restore] brings back what a rewrite lost,
// [Drift] finds where a live domain departs from the desired one, and [Apply] reverts that.
//
// [Merge] joins two edits, and [Pull] takes a host's changes into a file. All take a network or a
// storage pool, from domainxml.ParseAny, as they take a domain.
//
// The desired domain declares only what its writer cares for. Whatever else the
// live domain holds belongs to libvirt or to other writers, and stays unless
// [Options] say otherwise. Two things are owned whole: an application's element in
// <metadata>, and a list that makes one setting, such as the boot order.
//
// The functions work on documents. Dumping and defining the domain is the caller's part.
// They read the environment or a file only where a desired domain's dk:passwd names one, so
// remove that attribute from a domain that you do not trust with your process's secrets.
package reconcile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	plan "github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Options say what Drift reports and Apply removes, beyond what the desired domain declares.
// Its own dk:undeclared and dk:ignore add to Prune and Ignore.
type Options struct {
	// Previous is the desired domain that this writer applied last. What it
	// declared, and the desired domain no longer does, is removed.
	Previous *domainxml.Document
	// Prune removes all that the desired domain does not declare, other writers' content included.
	// It spares what libvirt adds by itself, what no domain can do without (its type, name,
	// memory and OS type), and what is the VM's own: its NVRAM file and its displays' passwords.
	Prune bool
	// ShowSecrets leaves passwords and inline payloads readable in the report.
	ShowSecrets bool
	// Libvirt is the version that dumped the live domain, such as "9.0". A setting that
	// it does not have yet is then no drift. Without it, libvirt is taken to have them all.
	Libvirt string
	// Ignore selects what another tool owns, in any of the domains. That is neither reported nor changed.
	// A disk's source stands for its format and its backing chain too.
	Ignore domainxml.Selector
	// Force selects, in the live or the desired domain, what is to change whatever the [diff.Harm].
	Force domainxml.Selector
	// OnHost says that the result will replace a VM's definition. Harm is then held even without
	// Previous, and so is the whole plan if it would leave the VM with no disk.
	OnHost bool
	// Redacted says that the live domain was dumped without --security-info, as on a read-only
	// connection. Drift then compares no passwords and no cookies, and Apply is refused.
	Redacted bool
}

func (o Options) job(live, desired *domainxml.Document, reporting bool) (plan.Job, error) {
	job, err := planning.Request{Live: live, Desired: desired, Previous: o.Previous,
		Ignore: o.Ignore, Force: o.Force, Prune: o.Prune, Libvirt: o.Libvirt, Reporting: reporting}.Job()
	if o.OnHost {
		job.Host = new(plan.Host)
	}
	return job, err
}

// Drift reports where live departs from desired: what [Apply] would revert or hold. In each
// change Old is what should be and New is what is, so that a setting which live
// lacks is Removed. Paths select in live as Apply would leave it, or for an Added
// change in live as it is; only that has a Line.
//
// What libvirt adds, drops or respells by itself, in an inactive or a live dump, is no
// drift, and neither is an overlay on a declared image. Drift changes neither document.
//
// It fails for an unknown version, a selector that fails, a password that cannot be read, or a
// document that is no domain.
func Drift(live, desired *domainxml.Document, o Options) (diff.Report, error) {
	if err := needOneKind(live, desired, cmp.Or(o.Previous, live)); err != nil {
		return nil, err
	}
	if o.Redacted {
		var err error
		if live, desired, err = planning.Unredacted(live, desired); err != nil {
			return nil, prefixed(err)
		}
	}
	job, err := o.job(live, desired, true)
	// A password that has gone from the VM is drift, and no error.
	if err != nil && !errors.Is(err, policy.ErrNoPassword) {
		return nil, prefixed(err)
	}
	planned, err := job.Plan(tree.Root(live))
	if drift := planning.Drift(planned, o.ShowSecrets); err == nil || drift != nil {
		return drift, nil // The drift is reported even if no plan can revert it.
	}
	return nil, prefixed(err)
}

// Apply edits live so that no drift remains but what is held, and returns the changes that it
// made, followed by those that it held. A second call changes no byte.
//
// Defining the result gives what defining desired afresh would, apart from what a VM keeps
// (its UUID, MACs, addresses, NVRAM file and passwords) and what other writers added. So what libvirt
// derived from a value that changes goes too, such as a disk's backing chain with its source.
// No device moves in the guest unless the change demands it, and then the report has a loss.
//
// A change that can do [diff.Harm] is made if Previous shows that the author asked for it, or if it is
// forced. Otherwise it is held, which is no error: see [diff.Report.Held]. With neither Previous
// nor OnHost it is made and reported as a loss, unless it would leave a display without its password.
//
// It refuses a live domain with another name or UUID, unless Previous has the live one. If a
// change depends on which of several live devices a declaration stands for, the error wraps
// [domainxml.ErrAmbiguous]. On any error live is unchanged.
func Apply(live, desired *domainxml.Document, o Options) (diff.Report, error) {
	root := tree.Root(live)
	if err := needOneKind(live, desired, cmp.Or(o.Previous, live)); err != nil {
		return nil, err
	}
	if o.Redacted {
		return nil, errors.New("reconcile: defining a redacted domain would take the VM's passwords; dump it with --security-info")
	}
	if tree.Root(desired) == root {
		desired = live.Clone()
	}
	if tree.Root(o.Previous) == root {
		o.Previous = live.Clone()
	}
	job, err := o.job(live, desired, false)
	if err := cmp.Or(planning.NeedBoundPrefixes(desired), err); err != nil {
		return nil, prefixed(err)
	}
	if name := domain.OtherVM(root, job.Desired, job.Previous.Domain); name != "" &&
		!job.Ignored.Has(root.Child(name), syntax.Name{}) {
		return nil, fmt.Errorf("reconcile: the live domain has the %s %.80q and the desired one %.80q, so they may be two VMs; "+
			"check the files or, to change it, give the old desired domain as the previous one", name, root.Child(name).Text(), job.Desired.Child(name).Text())
	}
	planned, err := job.Plan(root)
	if err := cmp.Or(planning.NeedSpelling(desired, planned), err); err != nil {
		return nil, prefixed(err)
	}
	changes := planning.Changes(planned, o.ShowSecrets)
	if err := planned.Apply(); err != nil {
		return nil, prefixed(err)
	}
	return changes, nil
}

func needOneKind(documents ...*domainxml.Document) error {
	var roots []*syntax.Node
	for _, d := range documents {
		roots = append(roots, tree.Root(d))
	}
	return prefixed(kinds.Need(roots...))
}

func prefixed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reconcile: %w", err)
}

// Owner returns the dk:owner of a desired domain, or "".
func Owner(desired *domainxml.Document) string { return policy.Owner(tree.Root(desired)) }

// Anchor makes each relative dk:passwd='file:PATH' in a desired domain start at a folder, such as that of its file.
func Anchor(desired *domainxml.Document, folder string) error {
	if err := cmp.Or(kinds.Need(tree.Root(desired)), policy.Anchor(tree.Root(desired), folder)); err != nil {
		return fmt.Errorf("reconcile: %w", err)
	}
	return nil
}
