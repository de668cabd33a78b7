package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/tree"
)

// pass is one run over the desired documents of one kind.
type pass struct {
	*Conn
	SyncOptions
	// declared holds all desired domains by their names, though the pass may sync only some.
	declared map[string][]*domainxml.Document
	// listed holds the host's VMs by their names, as they were when the round began.
	listed map[string]VM
	// redactable says that the pass writes nothing, and so can do without passwords if the connection is read-only.
	redactable bool
	inventory  *inventory
	// ledger holds the claims of all declared VMs. It costs a read of each, so it is made only if a
	// plan claims something new.
	ledger func() (*domain.Ledger, error)
	// assumed holds, by name, each *vm as it would be if a dry run had written it.
	assumed sync.Map
}

func (c *Conn) newPass(declared []*domainxml.Document, o SyncOptions) *pass {
	p := &pass{Conn: c, SyncOptions: o, declared: map[string][]*domainxml.Document{}}
	for _, d := range declared {
		if kindOf(d) == c.kind {
			p.declared[nameOf(d)] = append(p.declared[nameOf(d)], d)
		}
	}
	return p
}

type job func(*vmSync, context.Context, *domainxml.Document) (Result, error)

// task is a desired domain with what has come of it so far.
type task struct {
	index  int // among the desired domains
	wanted *domainxml.Document
	result Result
	// waits says that another domain's write may clear this one's way. It may take a disk that another VM
	// gives up, or a value that another owner changes too, or declare too little of a VM that is yet to be made.
	waits bool
}

func tasksFor(desired []*domainxml.Document) (tasks []*task) {
	for i, d := range desired {
		tasks = append(tasks, &task{index: i, wanted: d})
	}
	return tasks
}

// byVM groups tasks by the names of their domains. One without a name stands alone.
func byVM(tasks []*task) (groups [][]*task) {
	place := map[object]int{}
	for _, t := range tasks {
		name := objectOf(t.wanted)
		g, known := place[name]
		if !known || name.name == "" {
			g, groups = len(groups), append(groups, nil)
		}
		place[name], groups[g] = g, append(groups[g], t)
	}
	return groups
}

// request is a job to be done for some of the desired documents.
type request struct {
	SyncOptions
	declared, due []*domainxml.Document
	do            job
	redactable    bool // see pass
}

// run does the job, kind by kind. Results come with an error only if the connection has failed.
func (c *Conn) run(ctx context.Context, r request) (_ []Result, err error) {
	if err := distinct(r.due); err != nil {
		return nil, prefixed(err)
	}
	tasks, done := tasksFor(r.due), 0
	for _, kind := range inOrderOfNeed {
		p := c.of(kind).newPass(r.declared, r.SyncOptions)
		p.redactable, p.inventory = r.redactable, c.newInventory(ctx, r.declared)
		if r.Progress != nil {
			p.Progress = func(more, _ int) { r.Progress(done+more, len(tasks)) }
		}
		own := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return kindOf(t.wanted) != kind })
		err, done = cmp.Or(err, p.run(ctx, own, r.do)), done+len(own)
	}
	results := make([]Result, len(tasks))
	for i, t := range tasks {
		results[i] = t.result
	}
	return results, prefixed(cmp.Or(err, context.Cause(ctx)))
}

// run does the tasks that wait again for as long as others write, so the order of the domains does not matter.
func (p *pass) run(ctx context.Context, tasks []*task, do job) error {
	due := tasks
	wrote, err := p.round(ctx, due, do, p.Progress)
	for round := 1; wrote && err == nil && round < len(tasks); round++ {
		due = slices.DeleteFunc(slices.Clone(due), func(t *task) bool { return !t.waits })
		wrote, err = p.round(ctx, due, do, nil)
	}
	return err
}

// round does each task once, and reports whether any wrote. progress may be nil.
func (p *pass) round(ctx context.Context, tasks []*task, do job, progress func(done, total int)) (wrote bool, _ error) {
	if len(tasks) == 0 {
		return false, nil
	}
	if err := p.list(ctx); err != nil {
		for _, t := range tasks {
			t.finish(Result{}, err, p.DryRun)
		}
		if p.kind != KindDomain && !errors.Is(err, ErrConnection) {
			return false, nil // A host without the driver for networks or pools still gets its VMs.
		}
		return false, err
	}
	p.ledger = sync.OnceValues(func() (*domain.Ledger, error) { return p.readLedger(ctx) })
	groups, done := byVM(tasks), 0
	var counting sync.Mutex
	err := inParallel(ctx, len(groups), func(ctx context.Context, g int) error {
		written, lost := p.runVM(ctx, groups[g], do)
		counting.Lock()
		defer counting.Unlock()
		wrote = wrote || written
		if done += len(groups[g]); progress != nil {
			progress(done, len(tasks))
		}
		return lost
	})
	return wrote, err
}

func (p *pass) list(ctx context.Context) error {
	vms, err := call(ctx, p.Conn, Binding.List)
	p.listed = make(map[string]VM, len(vms))
	for _, vm := range vms {
		p.listed[vm.Name] = vm
	}
	return err
}

// runVM does the tasks of one VM. It fails only if the connection does.
func (p *pass) runVM(ctx context.Context, tasks []*task, do job) (wrote bool, lost error) {
	s, unread := p.begin(ctx, tasks[0].wanted)
	if s != nil {
		defer s.turn.release()
	}
	for _, t := range tasks {
		r, err := Result{}, unread
		if err == nil {
			r, err = do(s, ctx, t.wanted)
			tooEarly := s.current == nil && len(tasks) > 1
			t.waits = tooEarly || slices.ContainsFunc(r.Held, func(c diff.Change) bool { return c.Harm == diff.HarmClash })
			wrote = wrote || s.wrote
		}
		t.finish(r, err, p.DryRun)
		if errors.Is(err, ErrConnection) {
			lost = err
		}
	}
	return wrote, lost
}

func (p *pass) begin(ctx context.Context, d *domainxml.Document) (s *vmSync, err error) {
	if err := kinds.Need(tree.Root(d)); err != nil {
		return nil, err
	}
	if nameOf(d) == "" {
		return nil, fmt.Errorf("the %s has no <name>, by which to find it on the host; add one", p.kind)
	}
	s = &vmSync{pass: p, SyncOptions: p.SyncOptions}
	if s.turn, err = p.takeTurn(ctx, nameOf(d), p.ShowSecrets); err != nil {
		return nil, err
	}
	s.current, err = p.readAssumed(ctx, nameOf(d))
	return s, err
}

// readAssumed returns a VM as it is, or as it would be by now in a dry run. It is nil if the host lacks it.
func (p *pass) readAssumed(ctx context.Context, name string) (*vm, error) {
	if v, assumed := p.assumed.Load(name); assumed {
		return v.(*vm), nil
	}
	v, err := p.readListed(ctx, name, secrecy(p.redactable && p.session.Load().readOnly.Load()))
	if p.redactable && errors.Is(err, ErrReadOnly) {
		return p.readListed(ctx, name, redacted)
	}
	return v, err
}

// readListed returns the VM that the list has under a name, or nil.
func (p *pass) readListed(ctx context.Context, name string, s secrecy) (*vm, error) {
	known, listed := p.listed[name]
	if !listed {
		return nil, nil
	}
	v, err := p.readKnown(ctx, known, s)
	if errors.Is(err, ErrNotFound) { // The name may have gone to another VM since the list was made.
		return ifAny(p.read(ctx, name, s))
	}
	return v, err
}

// finish makes the outcome of a job the task's result, along with what earlier rounds wrote.
func (t *task) finish(r Result, err error, dryRun bool) {
	if earlier := t.result; slices.Contains([]Action{Defined, Updated, Recorded}, earlier.Action) {
		earlier.took(cmp.Or(r.Action, earlier.Action), r.Changes)
		r.Action, r.Changes = earlier.Action, earlier.Changes
	}
	if !dryRun { // A dry run plans the same live changes in each round.
		r.Live = append(t.result.Live, r.Live...)
	}
	switch {
	case errors.Is(err, ErrNotLive):
		r.Action, r.Err = Failed, prefixed(err)
	case err != nil:
		r = Result{Action: Failed, Live: r.Live, Err: prefixed(err)}
	case len(r.Held) > 0 && (r.Action == "" || r.Action == Recorded):
		r.Action = Held
	}
	r.Name, r.Owner, r.Action = nameOf(t.wanted), policy.Owner(tree.Root(t.wanted)), cmp.Or(r.Action, Unchanged)
	r.Kind = kindOf(t.wanted)
	t.result = r
}
