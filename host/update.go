package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/lint"
)

// UpdateOptions change what Update accepts, and how it reports.
type UpdateOptions struct {
	// Policy says which changes are refused. The zero value refuses what [diff.Check] does.
	Policy diff.Policy
	// ShowSecrets leaves passwords and inline payloads readable in reports.
	ShowSecrets bool
	// Live and Patience are as in [SyncOptions]. A device that the edit removes is unplugged.
	Live     bool
	Patience time.Duration
}

// Update edits a VM's definition: it dumps that, calls edit, checks that nothing was lost, defines
// the result and reads it back. The changes are those that libvirt has then. If another writer
// changes the VM meanwhile, edit is called again on the new definition. edit must not itself write
// the VM through c.
//
// On an error the VM has its old definition, unless the error says otherwise. It may be edit's own,
// or wrap a [*diff.LossError], [ErrNotFound], [ErrNotKept], [ErrRace] or [ErrConnection].
func (c *Conn) Update(ctx context.Context, name string, edit func(*domainxml.Document) error,
	o UpdateOptions) (Result, error) {
	return c.UpdateDefinition(ctx, KindDomain, name, edit, o)
}

// UpdateDefinition is [Conn.Update] for any kind.
func (c *Conn) UpdateDefinition(ctx context.Context, kind Kind, name string, edit func(*domainxml.Document) error,
	o UpdateOptions) (Result, error) {
	r, err := c.of(kind).update(ctx, name, edit, o)
	r.Kind = kind
	return r, err
}

func (c *Conn) update(ctx context.Context, name string, edit func(*domainxml.Document) error,
	o UpdateOptions) (Result, error) {
	var before *domainxml.Document
	var editErr error
	reporting := diff.Options{ShowSecrets: o.ShowSecrets}
	t, err := c.takeTurn(ctx, name, o.ShowSecrets)
	if err != nil {
		return Result{Name: name, Action: Failed, Err: prefixed(err)}, prefixed(err)
	}
	defer t.release()
	now, err := t.rewrite(ctx, func(old *vm) (*domainxml.Document, error) {
		if old == nil {
			return nil, fmt.Errorf("%w; define it first", missingError{c.kind})
		}
		before = old.definition
		after := before.Clone()
		editErr = edit(after)
		if editErr != nil || after.String() == before.String() {
			return nil, editErr
		}
		policy := o.Policy
		policy.ShowSecrets = reporting.ShowSecrets
		if lost := policy.Violations(before, after); len(lost) > 0 {
			return nil, &diff.LossError{Lost: lost}
		}
		return after, c.checkEdit(before, after)
	})
	switch {
	case editErr != nil:
		return Result{Name: name, Action: Failed, Err: editErr}, editErr
	case err != nil:
		return Result{Name: name, Action: Failed, Err: prefixed(err)}, prefixed(err)
	}
	r := Result{Name: name, Action: Unchanged, Running: now.Running,
		Changes: reporting.Compare(withoutMeasures(before), withoutMeasures(now.definition))}
	if now.definition.String() != before.String() {
		r.Action = Updated
	}
	if o.Live && r.Running {
		removed := deviceSet{}
		for _, device := range removablesOf(tree.Root(before)) {
			removed[identityOf(device)] = true
		}
		for _, device := range removablesOf(tree.Root(now.definition)) {
			delete(removed, identityOf(device))
		}
		live := SyncOptions{Patience: o.Patience, ShowSecrets: o.ShowSecrets}
		run := &liveRun{Conn: c, SyncOptions: live, vm: now, ours: removed, before: tree.Root(before)}
		if err := run.follow(ctx, &r); err != nil {
			r.Action, r.Err = Failed, prefixed(err)
		}
		return r, r.Err
	}
	if r.Running || r.Action == Updated && now.Saved {
		r.Pending = slices.Clone(r.Changes)
	}
	if c.kind == KindPool && before.Root().Attr("type") == "dir" {
		r.leaveToFolder()
	}
	return r, nil
}

// withoutMeasures returns a copy of a definition without what libvirt has measured. It forgets a pool's sizes at a define.
func withoutMeasures(d *domainxml.Document) *domainxml.Document {
	d = d.Clone()
	facts := libvirt.ReaderOf(tree.Root(d), 0)
	for _, n := range slices.Collect(tree.Root(d).Children()) {
		if facts.IsState(libvirt.ElementAt(n)) {
			n.Remove()
		}
	}
	return d
}

// checkEdit refuses an edit that would define another VM, or that libvirt is known to drop.
func (c *Conn) checkEdit(before, after *domainxml.Document) error {
	if nameOf(after) != nameOf(before) || domain.OtherVM(tree.Root(before), tree.Root(after), nil) != "" {
		return fmt.Errorf("the edit changes the name or the UUID, and so would define another %s; for a VM, use virsh domrename",
			c.kind.noun())
	}
	if libvirt.RecordIn(tree.Root(before)) != nil && libvirt.RecordIn(tree.Root(after)) == nil {
		return errors.New("the edit drops sync's record, without which removals do not stick; if you mean that, " + record.Forget)
	}
	if n := policy.First(tree.Root(after)); n != nil {
		return fmt.Errorf("%s has an attribute of domkeep's policy, which libvirt would misread; sync the domain, or leave that out", locate.Path(n))
	}
	return refusal(ErrNotKept, only(beyond(c.lint(after), c.lint(before)), func(f lint.Finding) bool {
		return isDiscard(f) && (f.Severity != lint.Hint || !c.session.Load().newerThanKnown)
	}))
}
