package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/reconcile"
)

// Action is what was done to a VM, or would be in a dry run.
type Action string

// The values of Action.
const (
	Unchanged Action = "unchanged"
	Failed    Action = "failed"  // the Result's Err says why
	Defined   Action = "defined" // the host did not have it
	Updated   Action = "updated"
	Recorded  Action = "recorded" // it was right already, and only the record of what is declared was written
)

// Result is the outcome for one VM.
type Result struct {
	Name string
	// Action is Failed if there is an error.
	Action Action
	// Changes are those of the definition. For [Conn.Drift] they are its drift.
	Changes diff.Report
	// Running says that the VM runs, and Pending what it gets only when it is next started afresh.
	// A VM with a managed save has that too.
	Running bool
	Pending diff.Report
	// Warnings are the settings of the desired domain that libvirt is known to drop.
	Warnings []lint.Finding
	// Err says why the VM was left as it was.
	Err error
}

// SyncOptions say what Sync removes, and whether it writes.
type SyncOptions struct {
	// DryRun plans and writes nothing. It cannot tell whether libvirt would refuse the result.
	DryRun bool
	// Prune, Ignore and ShowSecrets are as in [reconcile.Options].
	Prune       bool
	Ignore      domainxml.Selector
	ShowSecrets bool
	// Progress, if it is set, is called as each VM is done, never twice at once.
	Progress func(done, total int)
}

// Sync makes the host's definitions match the desired domains, as [reconcile.Apply] does. It defines
// what is missing, writes nothing to a VM that is right, and leaves other VMs alone.
//
// It records in each VM's <metadata> what was declared, without secrets, and removes what a later desired
// domain no longer has. A VM without a record is adopted, and nothing is removed from it unless Prune is set.
//
// There is a Result for each desired domain, in order, and one VM's error does not stop the others.
// Sync itself fails if two domains are for one VM, before it writes anything, or if the connection does.
func (c *Conn) Sync(ctx context.Context, desired []*domainxml.Document, o SyncOptions) ([]Result, error) {
	return c.each(ctx, desired, o, c.syncOne)
}

// Drift reports, as [reconcile.Drift] does, what Sync would revert, and writes nothing.
// The Action is what Sync would do: Defined for a VM that is missing, and Updated for one with drift.
func (c *Conn) Drift(ctx context.Context, desired []*domainxml.Document, o SyncOptions) ([]Result, error) {
	return c.each(ctx, desired, o, c.driftOne)
}

type job func(context.Context, *domainxml.Document, SyncOptions) (Result, error)

// each does a job for every VM. Results come with an error only if the connection has failed.
func (c *Conn) each(ctx context.Context, desired []*domainxml.Document, o SyncOptions, do job) ([]Result, error) {
	if err := distinct(desired); err != nil {
		return nil, prefixed(err)
	}
	const callsAtOnce = 4 // libvirt's max_client_requests is 5
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(callsAtOnce)
	results, done := make([]Result, len(desired)), 0
	var counting sync.Mutex
	for i, d := range desired {
		workers.Go(func() error {
			err := needNamedDomain(d)
			if err == nil {
				results[i], err = do(working, d, o)
			}
			if err != nil {
				results[i] = Result{Action: Failed, Err: prefixed(err)}
			}
			results[i].Name = nameOf(d)
			counting.Lock()
			if o.Progress != nil {
				done++
				o.Progress(done, len(desired))
			}
			counting.Unlock()
			if errors.Is(err, ErrConnection) {
				return err
			}
			return nil
		})
	}
	return results, prefixed(cmp.Or(workers.Wait(), context.Cause(ctx)))
}

func needNamedDomain(d *domainxml.Document) error {
	if err := schema.NeedDomain(rootOf(d)); err != nil || nameOf(d) != "" {
		return err
	}
	return errors.New("the domain has no <name>, by which to find its VM; add one")
}

// DuplicateError says that two desired domains are for one VM, by their names or their UUIDs.
type DuplicateError struct {
	First, Second int // their indexes
	Name          string
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("the desired domains %d and %d have one name or UUID, that of %q; remove or change one",
		e.First, e.Second, e.Name)
}

func distinct(desired []*domainxml.Document) error {
	first := map[[2]string]int{}
	for i, d := range desired {
		uuid := rootOf(d).Find(schema.UUIDName)
		for _, key := range [...][2]string{{"name", nameOf(d)}, {"uuid", schema.Root().Child(schema.UUIDName).Canonical(uuid, "", uuid.Text())}} {
			if other, taken := first[key]; taken && key[1] != "" {
				return &DuplicateError{other, i, nameOf(desired[other])}
			}
			first[key] = i
		}
	}
	return nil
}

func (c *Conn) syncOne(ctx context.Context, desired *domainxml.Document, o SyncOptions) (r Result, err error) {
	warnings := c.discards(desired)
	if err := refusal(slices.DeleteFunc(slices.Clone(warnings), func(f lint.Finding) bool { return !slices.Contains(ignoredBlocks, f.Rule) })); err != nil {
		return r, err
	}
	declared, err := record.Of(rootOf(desired))
	if err != nil {
		return r, err
	}
	var options reconcile.Options
	var next *domainxml.Document
	now, err := c.rewrite(ctx, nameOf(desired), o.ShowSecrets, func(old *vm) (_ *domainxml.Document, err error) {
		r = (Result{Action: Defined, Warnings: warnings})
		if old == nil {
			next = desired.Clone()
		} else if next, options, err = c.plan(old.definition, desired, declared, o, &r); next == nil || err != nil {
			return nil, err
		}
		if o.DryRun {
			return nil, c.needDefinition(ctx, old)
		}
		return next, record.Write(rootOf(next), declared)
	})
	if err != nil || now == nil {
		return r, err
	}
	r.Running = now.running()
	if r.Running {
		r.Pending, err = c.pending(ctx, now, desired, cmp.Or(next, now.definition), o, options)
	} else if r.Action == Updated && c.isSaved(ctx, now) {
		r.Pending = r.Changes
	}
	return r, err
}

// plan returns the definition that a VM is to have, or nil if it has it, and fills in the action and the changes.
func (c *Conn) plan(live, desired *domainxml.Document, declared string, o SyncOptions, r *Result) (*domainxml.Document, reconcile.Options, error) {
	options, recorded, err := c.reconciling(live, desired, o)
	if err != nil {
		return nil, options, err
	}
	if schema.OtherVM(rootOf(live), rootOf(desired), nil) != "" && o.Ignore == nil {
		return nil, options, errors.New("the host's VM of this name has another UUID, which libvirt cannot change; " +
			"correct or remove the <uuid>, or undefine that VM")
	}
	next := live.Clone()
	r.Changes, err = reconcile.Apply(next, desired, options)
	switch {
	case errors.Is(err, domainxml.ErrAmbiguous):
		return nil, options, fmt.Errorf("%w. That is in sync's record, so instead remove the one that is to go by hand, then %s", err, record.Forget)
	case err != nil:
		return nil, options, err
	case len(r.Changes) > 0:
		r.Action = Updated
	case recorded != declared:
		r.Action = Recorded
	default:
		r.Action, next = Unchanged, nil
	}
	return next, options, nil
}

// reconciling returns the options for a dump, with what its record declares as the previous domain, and that record.
func (c *Conn) reconciling(live, desired *domainxml.Document, o SyncOptions) (options reconcile.Options, recorded string, err error) {
	options = reconcile.Options{Prune: o.Prune, Ignore: o.Ignore, ShowSecrets: o.ShowSecrets, Libvirt: c.LibvirtVersion()}
	recorded, err = record.Read(rootOf(live))
	if recorded == "" {
		return options, "", err
	}
	if options.Previous, err = domainxml.Parse([]byte(recorded)); err != nil {
		return options, "", err
	}
	// Pruning removes all that the withheld value might be.
	if err := record.Recall(rootOf(options.Previous), rootOf(live), rootOf(desired)); err != nil && !o.Prune {
		return options, "", err
	}
	return options, recorded, nil
}

func (c *Conn) driftOne(ctx context.Context, desired *domainxml.Document, o SyncOptions) (Result, error) {
	v, err := c.readIfAny(ctx, nameOf(desired))
	if v == nil {
		return Result{Action: Defined}, err
	}
	options, _, err := c.reconciling(v.definition, desired, o)
	if err := cmp.Or(err, options.Validate(v.definition, desired)); err != nil {
		return Result{}, err
	}
	r := Result{Action: Unchanged, Running: v.running(), Changes: reconcile.Drift(v.definition, desired, options)}
	if len(r.Changes) > 0 {
		r.Action = Updated
	}
	return r, nil
}
