package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/schema"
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
	// Warnings are the settings of the desired domain that libvirt is known to drop, and what a dry run could not settle.
	Warnings []lint.Finding
	// Err says why the VM was left as it was or, if it wraps [ErrRace], what to check in it.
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
// There is a Result for each desired domain, in order, and one VM's error does not stop the others. Sync itself
// fails if the connection does, or, before it writes anything, if two domains of one owner are for one VM.
func (c *Conn) Sync(ctx context.Context, desired []*domainxml.Document, o SyncOptions) ([]Result, error) {
	return c.newPass(ctx, desired, o).run(ctx, desired, (*vmSync).sync)
}

// Drift reports, as reconcile.Drift does, what Sync would revert or hold, and writes nothing.
// The Action is Defined for a VM that is missing, and Updated for one with drift.
func (c *Conn) Drift(ctx context.Context, desired []*domainxml.Document, o SyncOptions) ([]Result, error) {
	return c.newPass(ctx, desired, o).run(ctx, desired, (*vmSync).drift)
}

// pass is one run over desired domains.
type pass struct {
	*Conn
	SyncOptions
	// ledger holds the claims of all declared VMs. It costs a read of each, so it is made only if a plan claims something new.
	ledger func() (*schema.Ledger, error)
}

func (c *Conn) newPass(ctx context.Context, declared []*domainxml.Document, o SyncOptions) *pass {
	return &pass{c, o, sync.OnceValues(func() (*schema.Ledger, error) { return c.ledgerOf(ctx, declared) })}
}

type job func(*vmSync, context.Context, *domainxml.Document) (Result, error)

// run does a job for each desired domain. Results come with an error only if the connection has failed.
func (p *pass) run(ctx context.Context, desired []*domainxml.Document, do job) ([]Result, error) {
	if err := distinct(desired); err != nil {
		return nil, prefixed(err)
	}
	results, groups, done := make([]Result, len(desired)), byVM(desired), 0
	var counting sync.Mutex
	err := inParallel(ctx, len(groups), func(ctx context.Context, g int) error {
		lost := p.runVM(ctx, desired, groups[g], results, do)
		counting.Lock()
		defer counting.Unlock()
		if done += len(groups[g]); p.Progress != nil {
			p.Progress(done, len(desired))
		}
		return lost
	})
	return results, prefixed(cmp.Or(err, context.Cause(ctx)))
}

// runVM fills in the results of the desired domains at the indexes, which are one VM's. It fails only if the connection does.
func (p *pass) runVM(ctx context.Context, desired []*domainxml.Document, indexes []int, results []Result, do job) (lost error) {
	attempt := func(s *vmSync, i int, err error) {
		var r Result
		if err == nil {
			r, err = do(s, ctx, desired[i])
		}
		results[i] = finished(r, desired[i], err)
		if errors.Is(err, ErrConnection) {
			lost = err
		}
	}
	s, err := p.begin(ctx, desired[indexes[0]])
	if s != nil {
		defer s.turn.release()
	}
	var tooEarly []int
	for _, i := range indexes {
		if attempt(s, i, err); err == nil && s.current == nil {
			tooEarly = append(tooEarly, i)
		}
	}
	// An owner who declares too little for a define can follow the one who has made the VM since.
	for _, i := range tooEarly {
		if s.current != nil {
			attempt(s, i, nil)
		}
	}
	return lost
}

func (p *pass) begin(ctx context.Context, d *domainxml.Document) (s *vmSync, err error) {
	if err := schema.NeedDomain(rootOf(d)); err != nil {
		return nil, err
	}
	if nameOf(d) == "" {
		return nil, errors.New("the domain has no <name>, by which to find its VM; add one")
	}
	s = &vmSync{pass: p}
	if s.turn, err = p.takeTurn(ctx, nameOf(d), p.ShowSecrets); err != nil {
		return nil, err
	}
	s.current, err = p.readIfAny(ctx, nameOf(d))
	return s, err
}

func finished(r Result, d *domainxml.Document, err error) Result {
	switch {
	case err != nil:
		r = Result{Action: Failed, Err: prefixed(err)}
	case len(r.Held) > 0 && (r.Action == "" || r.Action == Recorded):
		r.Action = Held
	}
	r.Name, r.Owner, r.Action = nameOf(d), policy.Owner(rootOf(d)), cmp.Or(r.Action, Unchanged)
	return r
}

// inParallel calls do for each number below count. After the first error, the context of the others ends.
func inParallel(ctx context.Context, count int, do func(context.Context, int) error) error {
	const callsAtOnce = 4 // libvirt's max_client_requests is 5
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(callsAtOnce)
	for i := range count {
		workers.Go(func() error { return do(working, i) })
	}
	return workers.Wait()
}

// byVM groups the indexes of the desired domains by their names. One without a name stands alone.
func byVM(desired []*domainxml.Document) (groups [][]int) {
	place := map[string]int{}
	for i, d := range desired {
		g, known := place[nameOf(d)]
		if !known || nameOf(d) == "" {
			g, groups = len(groups), append(groups, nil)
		}
		place[nameOf(d)], groups[g] = g, append(groups[g], i)
	}
	return groups
}

// DuplicateError says that two desired domains are for one VM, by their names or their UUIDs, and do not name two owners.
type DuplicateError struct {
	First, Second int // their indexes
	Name          string
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("the desired domains %d and %d have one name or UUID, that of %q; remove or change one, or give each a dk:owner",
		e.First, e.Second, e.Name)
}

func distinct(desired []*domainxml.Document) error {
	for _, group := range byVM(desired) {
		for k, i := range group {
			for _, other := range group[:k] {
				if a, b := policy.Owner(rootOf(desired[other])), policy.Owner(rootOf(desired[i])); a == b || a == "" || b == "" {
					return &DuplicateError{other, i, nameOf(desired[i])}
				}
			}
		}
	}
	byUUID := map[[16]byte]int{}
	for i, d := range desired {
		if uuid, stated := schema.UUIDOf(rootOf(d)); stated {
			if other, taken := byUUID[uuid]; taken && nameOf(desired[other]) != nameOf(d) {
				return &DuplicateError{other, i, nameOf(desired[other])}
			}
			byUUID[uuid] = i
		}
	}
	return nil
}
