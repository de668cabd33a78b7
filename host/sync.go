package host

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/lint"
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
	Held      Action = "held"     // every change that it needs is held
)

// Result is the outcome for one desired domain.
type Result struct {
	// Name is the VM's, and Owner the domain's dk:owner.
	Name, Owner string
	Kind        Kind
	// Action is Failed if there is an error.
	Action Action
	// Changes are those of the definition. For [Conn.Drift] they are its drift.
	Changes diff.Report
	// Held are the changes that were not made, because of their [diff.Harm].
	Held diff.Report
	// Running says that the VM runs, and Pending what it gets only when it is next started afresh.
	// A VM with a managed save has that too. As in Changes, Old is what the VM has and New what it gets.
	Running bool
	Pending diff.Report
	// Live are the changes that were made in the running VM, with the option Live. Pending then has each Waits set.
	// For [Conn.Drift] they are all that Sync would make or list as waiting.
	Live diff.Report
	// Pruned says that what the desired domain does not declare was looked at too, by Prune or by its dk:undeclared.
	Pruned bool
	// Warnings are the settings of the desired domain that libvirt is known to drop, and what a dry run
	// or a read-only connection could not decide.
	Warnings []lint.Finding
	// Err says why the VM was left as it was. If it wraps [ErrRace] or [ErrConnection], it says
	// whether the VM may have been written. See also [ErrNotLive].
	Err error
}

// took notes a write. The first that changes a setting gives the action.
func (r *Result) took(action Action, changes diff.Report) {
	if r.Action == "" || r.Action == Recorded {
		r.Action = action
	}
	r.Changes = append(r.Changes, changes...)
}

// SyncOptions say what Sync removes, and whether it writes.
type SyncOptions struct {
	// DryRun writes nothing, and asks libvirt whether it would take each definition.
	DryRun bool
	// Live also makes each running VM follow its definition, as far as [reconcile.Hotplug] can. It unplugs only devices
	// that were declared and no longer are, or that are forced; with Prune also any other that is no disk.
	Live bool
	// Patience is how long a guest gets to give a device or memory back. The default is 10 seconds.
	Patience time.Duration
	// Prune, Ignore, Force and ShowSecrets are as in reconcile.Options.
	Prune       bool
	Ignore      domainxml.Selector
	Force       domainxml.Selector
	ShowSecrets bool
	// Progress, if it is set, is called as each desired domain is done, never twice at once.
	Progress func(done, total int)
}

// Sync makes the host's definitions match the desired domains, as reconcile.Apply does. It defines
// what is missing, writes nothing to a VM that is right, and leaves other VMs alone.
//
// It records in each VM's <metadata> what was declared, without secrets, and removes what a later desired
// domain no longer has. A VM without a record is adopted, and nothing is removed from it unless Prune is set.
// A change that can do [diff.Harm] is held, unless the record shows that the author asked for it or it is forced.
//
// Networks and pools are written first. A pool has no record, so nothing is removed from it unless Prune is set. A new
// network or pool with dk:autostart='yes' is started, and a new directory pool gets its folder.
//
// There is a Result for each desired domain, in order, and one VM's error does not stop the others. Sync itself
// fails if the connection does, or, before it writes anything, if two domains of one owner are for one VM.
func (c *Conn) Sync(ctx context.Context, desired []*domainxml.Document, o SyncOptions) ([]Result, error) {
	return c.run(ctx, request{SyncOptions: o, declared: desired, due: desired, do: (*vmSync).sync})
}

// Drift reports, as reconcile.Drift does, what Sync would revert or hold, and writes nothing.
// The Action is Defined for a VM that is missing, and Updated for one with drift.
// On a read-only connection it cannot compare passwords, and each VM has a warning of the rule [ReadOnlyRule].
func (c *Conn) Drift(ctx context.Context, desired []*domainxml.Document, o SyncOptions) ([]Result, error) {
	return c.run(ctx, request{SyncOptions: o, declared: desired, due: desired, do: (*vmSync).drift, redactable: true})
}

// ReadOnlyRule is the Rule of the warning that [Conn.Drift] could not compare passwords.
const ReadOnlyRule = "read-only"

// inFlight is the number of VMs that are worked on at once. The daemon works on only five calls of a client
// (max_client_requests), but the others wait in its socket, and no longer for the network.
const inFlight = 64

// inParallel calls do for each number below count. After the first error, the context of the others ends.
func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(inFlight)
	for i := range count {
		workers.Go(func() error { return do(working, i) })
	}
	return workers.Wait()
}

// DuplicateError says that two desired domains are for one VM, by their names or their UUIDs, and
// do not name two owners. A pool has no record of its owners, and so can have only one.
type DuplicateError struct {
	First, Second int // their indexes
	Name          string
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("the desired domains %d and %d have one name or UUID, that of %q; remove or change one, or give each a dk:owner",
		e.First, e.Second, e.Name)
}

func distinct(desired []*domainxml.Document) error {
	for _, group := range byVM(tasksFor(desired)) {
		for k, t := range group {
			for _, other := range group[:k] {
				if a, b := policy.Owner(tree.Root(other.wanted)), policy.Owner(tree.Root(t.wanted)); a == b || a == "" || b == "" ||
					kindOf(t.wanted) == KindPool {
					return &DuplicateError{other.index, t.index, nameOf(t.wanted)}
				}
			}
		}
	}
	byUUID := map[object]int{}
	for i, d := range desired {
		if uuid, stated := domain.UUIDOf(tree.Root(d)); stated {
			key := object{kindOf(d), string(uuid[:])}
			if other, taken := byUUID[key]; taken && nameOf(desired[other]) != nameOf(d) {
				return &DuplicateError{other, i, nameOf(desired[other])}
			}
			byUUID[key] = i
		}
	}
	return nil
}
