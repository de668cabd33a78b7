package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// ErrNotKept says that libvirt drops or changes a part of what it was to define. The VM has
// its old definition, and a new VM is not defined.
var ErrNotKept = errors.New("libvirt does not keep the definition as it was given")

var (
	errUndone      = fmt.Errorf("%w, so the write was undone", ErrNotKept)
	errOtherWriter = errors.New("another writer keeps changing the definition; try again when it has finished")
	errUnreadable  = errors.New("libvirt cannot dump it")
)

// turn is the right to write one VM. The calls on one connection take turns.
type turn struct {
	*Conn
	name        string
	showSecrets bool
	release     func()

	retries   int  // how often another writer has got in between
	disturbed bool // the VM may hold a write of another's that came during this turn
}

// planner returns the definition that a VM is to have, or nil to leave it as it is. current is nil
// if the host lacks the VM.
type planner func(current *vm) (*domainxml.Document, error)

func (c *Conn) takeTurn(ctx context.Context, name string, showSecrets bool) (*turn, error) {
	for mine := make(chan struct{}); ; {
		theirs, busy := c.writing.LoadOrStore(object{c.kind, name}, mine)
		if !busy {
			return &turn{Conn: c, name: name, showSecrets: showSecrets,
				release: func() { c.writing.Delete(object{c.kind, name}); close(mine) }}, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// mayRetry reports whether an error calls for another attempt, and whether one is left.
func (t *turn) mayRetry(err error) bool {
	const most = 8
	if !errors.Is(err, errOtherWriter) {
		return false
	}
	t.retries, t.disturbed = t.retries+1, true
	return t.retries < most
}

// rewrite defines what plan makes of the VM, and returns the VM afterwards. If another writer gets
// in between, plan is asked again.
func (t *turn) rewrite(ctx context.Context, plan planner) (*vm, error) {
	for {
		current, err := ifAny(t.read(ctx, t.name, withSecrets))
		if err != nil {
			return nil, err
		}
		next, err := plan(current)
		if next == nil || err != nil {
			return current, err
		}
		if now, err := t.replace(ctx, current, next); !t.mayRetry(err) {
			return now, err
		}
	}
}

// replace defines next in the place of old, and undoes that if libvirt does not keep it.
func (t *turn) replace(ctx context.Context, old *vm, next *domainxml.Document) (*vm, error) {
	if err := needDefinable(old, next); err != nil {
		return nil, err
	}
	first, dropped, err := t.swap(ctx, old, next)
	ctx = context.WithoutCancel(ctx) // A write must be read back even if the caller gives up.
	if errors.Is(err, errUnreadable) {
		return nil, t.undo(ctx, old, first, err.Error())
	}
	if err != nil || dropped == nil {
		return first, err
	}
	// Either libvirt has dropped something, or a writer that sends no event came before the read-back. A second define
	// tells which, since only libvirt drops the same again.
	again := next.Clone()
	if err := setUUID(again, first.definition); err != nil {
		return nil, err
	}
	second, dropped, err := t.swap(ctx, first, again)
	switch {
	case err != nil:
		return nil, err
	case dropped != nil:
		return nil, t.undo(ctx, old, second, strings.TrimSuffix(dropped.String(), "\n"))
	}
	t.disturbed = true
	now, _, err := t.swap(ctx, second, first.definition)
	return now, err
}

// needDefinable refuses what libvirt would define, to the VM's harm.
func needDefinable(old *vm, next *domainxml.Document) error {
	if size := domain.DumpSize(tree.Root(next)); size > domain.RPCLimit {
		return fmt.Errorf("libvirt's dump of the domain would have about %d KiB, and its RPC carries 4 MiB; move inline payloads into files", size>>10)
	}
	if old != nil && old.Transient {
		return fmt.Errorf("the %s is transient, so it has no definition to change; stop it, or define it yourself first",
			kindOf(next).noun())
	}
	return nil
}

// reread returns the VM as it is now, or nil. old is the VM as it was, or nil.
func (t *turn) reread(ctx context.Context, old *vm) (*vm, error) {
	if old == nil {
		return ifAny(t.read(ctx, t.name, withSecrets))
	}
	return ifAny(t.readKnown(ctx, old.VM, withSecrets))
}

// definesAtOnce bounds the defines that wait at the daemon, since each waits between its check and its write.
const definesAtOnce = 16

// defineIfUnchanged defines r.given, and fills r.seen. It fails with errOtherWriter unless the VM is still as old was.
func (t *turn) defineIfUnchanged(ctx context.Context, old *vm, r *race, w *witness) error {
	select {
	case t.defining <- struct{}{}:
		defer func() { <-t.defining }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	latest, err := t.reread(ctx, old)
	switch {
	case err != nil:
		return err
	case (latest == nil) != (old == nil), old != nil && latest.definition.String() != old.definition.String():
		return errOtherWriter
	}
	ctx = context.WithoutCancel(ctx)
	r.seen = w.during(func() {
		err = do(ctx, t.Conn, func(b Binding) error { return b.Define(r.given.String()) })
	}, func() (*domainxml.Document, error) {
		if old == nil {
			return nil, ErrNotFound
		}
		return t.dump(ctx, old.VM, Inactive, withSecrets)
	})
	return unanswered(err)
}

// unanswered words the error of a write whose answer may have been lost, though libvirt carried it out.
func unanswered(err error) error {
	if errors.Is(err, ErrConnection) && !errors.Is(err, ErrReadOnly) {
		return fmt.Errorf("it may have been written, and was not read back: %w", err)
	}
	return err
}

// swap defines next if the VM is still as old was, and deals with the writers that race it.
// It returns the VM afterwards, and what that lacks of next for no known reason.
func (t *turn) swap(ctx context.Context, old *vm, next *domainxml.Document) (now *vm, dropped diff.Report, _ error) {
	w, err := t.witness(ctx, t.name)
	if err != nil {
		return nil, nil, err
	}
	defer w.stop()
	snapshots := t.countSnapshots(ctx, old)
	r := race{old: old.document(), given: next}
	if err := t.defineIfUnchanged(ctx, old, &r, w); err != nil {
		return nil, nil, err
	}
	ctx = context.WithoutCancel(ctx)
	w.await(rest)
	if now, err = t.readBack(ctx, old); err != nil {
		return now, nil, err
	}
	if t.countSnapshots(ctx, old) > snapshots {
		w.note(rest) // A snapshot sends no event, and may have given a disk another image.
	}
	r.now, r.writes = now.definition, w.others(rest)
	return t.afterRace(ctx, r, now)
}

// readBack returns the VM that has just been defined in the place of old. With errUnreadable it has no definition.
func (t *turn) readBack(ctx context.Context, old *vm) (now *vm, err error) {
	now = new(vm)
	if old != nil {
		now.VM = old.VM
	} else if now.VM, err = t.lookup(ctx, t.name); err != nil {
		return nil, fmt.Errorf("it was defined, but not read back: %w", err)
	}
	now.definition, err = t.dump(ctx, now.VM, Inactive, withSecrets)
	switch {
	case errors.Is(err, ErrConnection), errors.Is(err, ErrNotFound):
		return nil, fmt.Errorf("it was defined, but not read back: %w", err)
	case err != nil:
		return now, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return now, nil
}

func (t *turn) afterRace(ctx context.Context, r race, now *vm) (_ *vm, dropped diff.Report, err error) {
	t.disturbed = t.disturbed || len(r.writes) > 0
	expected := r.given.Clone()
	for p := range r.writes {
		if p != rest {
			err = errors.Join(err, p.copyTo(expected, r.now))
		}
	}
	v := r.judge(func() bool { return t.differences(expected, r.now, true) != nil })
	if !slices.Contains(v.later, rest) {
		dropped = t.differences(expected, r.now, false)
	} else if !r.hasOurs(r.now) && v.lost == nil && v.unseen == nil {
		return nil, nil, errOtherWriter // The other writer has overwritten our define.
	}
	if err == nil {
		now, err = t.recover(ctx, r, v, now)
	}
	return now, dropped, err
}

// differences returns what a dump lacks of the domain that was defined, beyond what libvirt is known
// to drop or respell. With prune, it also returns what the dump has that libvirt would not have added.
func (t *turn) differences(given, dump *domainxml.Document, prune bool) diff.Report {
	// Only a selector or a policy attribute can fail the job, and this request has neither.
	job, _ := planning.Request{Live: dump, Desired: given, Prune: prune, Libvirt: t.LibvirtVersion()}.Job()
	plan, _ := job.Plan(tree.Root(dump)) // A plan lists the drift even if it fails.
	found := planning.Drift(plan, t.showSecrets)
	if given := libvirt.RecordIn(tree.Root(given)); given != nil &&
		given.Text() != libvirt.RecordIn(tree.Root(dump)).Text() {
		found = append(found, diff.Change{Kind: diff.Removed, Loss: diff.LossNamespace,
			Path:    "/" + string(t.kind) + "/metadata",
			Summary: "missing: sync's record"})
	}
	return found
}

// undo gives the VM its old definition again, or undefines it if it is new. what says what libvirt did not keep.
func (t *turn) undo(ctx context.Context, old, now *vm, what string) (err error) {
	switch {
	case old == nil:
		err = do(ctx, t.Conn, func(b Binding) error { return b.Undefine(now.VM) })
	case now.definition == nil:
		err = do(ctx, t.Conn, func(b Binding) error { return b.Define(old.definition.String()) })
	default:
		_, _, err = t.swap(ctx, now, old.definition)
	}
	if err != nil {
		return fmt.Errorf("libvirt did not keep all of the new definition, and the write could not be undone (%w); mend these by hand:\n%s", err, what)
	}
	return fmt.Errorf("%w; correct or remove these:\n%s", errUndone, what)
}

// writeRecord changes the record alone, under libvirt's own lock, so that only another sync can be overwritten.
func (t *turn) writeRecord(ctx context.Context, old *vm, text string) (*vm, error) {
	element, err := record.Element(text)
	if err != nil {
		return nil, err
	}
	w, err := t.witness(ctx, t.name)
	if err != nil {
		return nil, err
	}
	defer w.stop()
	if latest, err := t.reread(ctx, old); err != nil {
		return nil, err
	} else if latest == nil || !recordPart.same(old.definition, latest.definition) {
		return nil, errOtherWriter
	}
	ctx = context.WithoutCancel(ctx)
	err = doOptional(ctx, t.Conn, func(b MetadataSetter) error {
		return b.SetMetadata(old.VM, element, record.Prefix, libvirt.RecordSpace)
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return t.defineRecord(ctx, old, text)
	} else if err != nil {
		return nil, unanswered(err)
	}
	w.await(recordPart)
	now, err := t.readKnown(ctx, old.VM, withSecrets)
	if err == nil && w.others(recordPart)[recordPart] > 0 {
		return nil, raceError{recordPart}
	}
	return now, err
}

// defineRecord changes the record on a connection that cannot set metadata.
func (t *turn) defineRecord(ctx context.Context, old *vm, text string) (*vm, error) {
	next := old.definition.Clone()
	if err := record.Write(tree.Root(next), text); err != nil {
		return nil, err
	}
	return t.replace(ctx, old, next)
}

// setUUID gives d the UUID of another domain, without which libvirt does not define a name a second time.
func setUUID(d, from *domainxml.Document) error {
	uuid, err := xmledit.Ensure(tree.Root(d), libvirt.UUIDName)
	if err != nil {
		return err
	}
	return uuid.SetText(tree.Root(from).Find(libvirt.UUIDName).Text())
}
