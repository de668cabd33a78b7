package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/lint"
)

// vmPlan is what one desired domain makes of its VM.
type vmPlan struct {
	*desired.Result
	// definition is the VM's as it is to be, with its record. It is nil if the whole plan is held.
	definition *domainxml.Document
	// record is the text that the record is to have, if the VM's is another. A pool never has one.
	record string
}

// plan works out what a VM, which is nil if the host lacks it, must become. With an error the plan
// may still be fit for a report.
func (s *vmSync) plan(ctx context.Context, current *vm, wanted *domainxml.Document,
	force domainxml.Selector) (_ vmPlan, err error) {
	if current == nil {
		if err := s.needFreeUUID(wanted); err != nil {
			return vmPlan{}, err
		}
	}
	request := planning.Request{Live: current.document(), Desired: wanted,
		Ignore: s.Ignore, Force: force, Prune: s.Prune, Libvirt: s.LibvirtVersion()}
	if files := s.declared[nameOf(wanted)]; len(files) > 1 {
		request.Peers = files
	}
	live := tree.Root(request.Live)
	job, unsupplied := request.Job()
	if unsupplied != nil && !errors.Is(unsupplied, policy.ErrNoPassword) {
		return vmPlan{}, unsupplied
	}
	if domain.OtherVM(live, job.Desired, nil) != "" && !job.Ignored.Has(live.Find(libvirt.UUIDName), syntax.Name{}) {
		return vmPlan{}, fmt.Errorf("the host's %s of this name has another UUID, which libvirt cannot change; "+
			"correct or remove the <uuid>, or undefine that %[1]s", s.kind.noun())
	}
	history, err := planning.Recall(&job, live, s.Ignore)
	if err != nil {
		return vmPlan{}, err
	}
	var hostErr error
	job.Host = s.hostFacts(ctx, current, nameOf(wanted), &hostErr)
	result, err := job.Plan(live)
	if hostErr != nil {
		return vmPlan{}, hostErr
	}
	plan := vmPlan{Result: result}
	if err = cmp.Or(unsupplied, err); err != nil || result.HeldWhole() {
		return plan, err
	}
	if plan.record, err = recordFor(result, result.Root); err != nil {
		return plan, err
	}
	if plan.definition = request.Live; result.Edited {
		if plan.record != "" {
			if err := record.Write(result.Root, plan.record); err != nil {
				return plan, err
			}
		}
		plan.definition, err = domainxml.ParseAny([]byte(result.Root.String()))
	} else if plan.record == history.Text {
		plan.record = ""
	}
	return plan, err
}

// needFreeUUID refuses a new VM whose UUID the host has under another name. A define would refuse it too, but
// a dry run would not, and the clashes with that other VM would be reported first.
func (p *pass) needFreeUUID(wanted *domainxml.Document) error {
	uuid, stated := domain.UUIDOf(tree.Root(wanted))
	for name, holder := range p.listed {
		if stated && holder.UUID == uuid && name != nameOf(wanted) {
			return fmt.Errorf("the %s %q has this UUID, and sync renames nothing; "+
				"give the two one name or, if the file is a copy, remove its <uuid>", p.kind.noun(), name)
		}
	}
	return nil
}

// recordFor returns the text of the record for a plan, whose result libvirt has as dump.
func recordFor(plan *desired.Result, dump *syntax.Node) (string, error) {
	if !record.Fits(dump) {
		return "", nil
	}
	declarations, err := plan.Declarations(dump)
	if err != nil {
		return "", err
	}
	return record.Text(declarations, dump)
}

// hostFacts answers a plan's questions about the host, and leaves the first error in failed.
func (p *pass) hostFacts(ctx context.Context, current *vm, name string, failed *error) *desired.Host {
	facts := &desired.Host{Rival: func(claim domain.Claim) string {
		ledger, err := p.ledger()
		*failed = cmp.Or(*failed, err)
		return ledger.Rival(name, p.resolve(ctx, claim))
	}}
	if current.onHost() && p.kind == KindDomain {
		facts.Bases = sync.OnceValue(func() map[string]string {
			bases, err := p.bases(ctx, current)
			*failed = cmp.Or(*failed, err)
			return bases
		})
	}
	return facts
}

// vmSync is the work on one VM, which several owners may declare.
type vmSync struct {
	*pass
	// SyncOptions are those of the pass, with what the policy of the desired domain in hand adds to them.
	SyncOptions
	turn *turn
	// current is the VM as it was last read, or in a dry run as it would be by now. It is nil if the host lacks it.
	current *vm
	// wrote says that the VM was written, or would have been in a dry run.
	wrote bool
}

func (s *vmSync) followPolicy(wanted *domainxml.Document, reporting bool) {
	s.SyncOptions = s.pass.SyncOptions
	request := planning.Request{Desired: wanted, Prune: s.Prune, Ignore: s.Ignore, Reporting: reporting}.WithPolicy()
	s.Prune, s.Ignore = request.Prune, request.Ignore
}

// sync makes the VM follow one desired domain.
func (s *vmSync) sync(ctx context.Context, wanted *domainxml.Document) (r Result, err error) {
	s.followPolicy(wanted, false)
	findings, before := s.lint(wanted), s.current.document()
	for {
		if r, err = s.converge(ctx, wanted, findings, r); !s.turn.mayRetry(err) {
			break
		}
		if s.current, err = ifAny(s.read(ctx, s.turn.name, withSecrets)); err != nil {
			break
		}
	}
	r.Warnings, r.Pruned = slices.Concat(only(findings, isDiscard), s.inventory.missing(wanted), r.Warnings), s.Prune
	if s.kind == KindNetwork && s.current != nil {
		// Another writer's host may be left outside a subnet that has changed.
		isUnserved := func(f lint.Finding) bool { return f.Rule == "dhcp-address" }
		r.Warnings = append(r.Warnings, only(s.lint(s.current.definition), isUnserved)...)
	}
	if err == nil && !isHeldWhole(r.Held) {
		err = s.followAutostart(context.WithoutCancel(ctx), wanted, &r)
	}
	if err == nil && r.Action == Defined && s.kind != KindDomain && !s.DryRun {
		err = s.bringUp(context.WithoutCancel(ctx), wanted)
	}
	if errors.Is(err, ErrConnection) && r.Action != "" && !s.DryRun {
		return r, fmt.Errorf("it was written, but not checked to the end: %w", err)
	}
	if err != nil || !s.current.onHost() {
		return r, err
	}
	// The list is as old as the round, so the VM may have been started or resumed since.
	if r.Action == Updated && !s.DryRun || s.current.Saved {
		if s.current.VM, err = s.lookup(context.WithoutCancel(ctx), s.turn.name); err != nil {
			return r, fmt.Errorf("it is as declared, but whether it runs is not known: %w", err)
		}
	}
	if r.Running = s.current.Running; s.Live && r.Running {
		err = s.liveRun(s.current, before, wanted).follow(ctx, &r)
	} else {
		r.Pending, err = s.pending(ctx, s.current, s.current.definition, s.SyncOptions)
	}
	if s.kind == KindPool && wanted.Root().Attr("type") == "dir" {
		r.leaveToFolder()
	}
	return r, err
}

func isHeldWhole(held diff.Report) bool {
	return slices.ContainsFunc(held, func(c diff.Change) bool { return c.Harm == diff.HarmWholesale })
}

// liveRun returns the work on a running VM. before, which may be nil, is its definition as this sync found it.
func (s *vmSync) liveRun(v *vm, before, wanted *domainxml.Document) *liveRun {
	return &liveRun{Conn: s.Conn, SyncOptions: s.SyncOptions, vm: v, ours: declaredIn(tree.Root(before)),
		before:      tree.Root(before),
		followsFile: true, preview: s.DryRun && s.wrote, sparePorts: policy.FreePorts(tree.Root(wanted)) > 0}
}

// converge writes until a plan is empty, which shows that the next sync will write nothing. One define nearly always
// does, but libvirt may derive from it a value that the desired domain rules out. r holds what earlier attempts wrote.
func (s *vmSync) converge(ctx context.Context, wanted *domainxml.Document, findings []lint.Finding,
	r Result) (Result, error) {
	const rounds = 4
	// In a later round a positional XPath could select another device, so only the first is forced.
	original, force := s.current, s.Force
	for round := 0; ; round, force = round+1, nil {
		plan, err := s.plan(ctx, s.current, wanted, force)
		if round == 0 {
			err = cmp.Or(s.needSound(findings, s.current.document(), cmp.Or(plan.definition, wanted)), err)
		}
		if err != nil {
			return r, err
		}
		changes := planning.Changes(plan.Result, s.ShowSecrets)
		r.Held, r.Warnings = changes.Held(), lingering(plan.Result)
		action := actionOf(plan, s.current)
		switch {
		case action == Unchanged:
			return r, nil
		case round == rounds && s.turn.disturbed:
			return r, errOtherWriter
		case round == rounds:
			return r, s.turn.undo(ctx, original, s.current, cmp.Or(strings.TrimSuffix(changes.String(), "\n"), "sync's record"))
		case s.DryRun:
			warnings, err := s.assume(ctx, plan)
			r.Action, r.Changes, s.wrote = action, changes.Made(), s.wrote || err == nil
			r.Warnings = append(r.Warnings, warnings...)
			return r, err
		}
		if err := s.write(ctx, plan, func() { r.took(action, changes.Made()) }); err != nil {
			return r, err
		}
		s.wrote = true
		ctx = context.WithoutCancel(ctx) // A write must be read back even if the caller gives up.
	}
}

func actionOf(plan vmPlan, current *vm) Action {
	switch {
	case plan.definition == nil || plan.record == "" && !plan.Edited:
		return Unchanged
	case current == nil:
		return Defined
	case len(plan.Changes) > 0 && !plan.Changes[0].IsHeld():
		return Updated
	}
	return Recorded
}

// write carries a plan out, and calls written as soon as the host has it.
func (s *vmSync) write(ctx context.Context, plan vmPlan, written func()) error {
	text := plan.record
	if plan.Edited {
		now, err := s.turn.replace(ctx, s.current, plan.definition)
		if err != nil {
			return err
		}
		s.current = now
		written()
		// Only now has libvirt chosen the MACs and addresses, by which the record binds the new devices.
		if text, err = recordFor(plan.Result, tree.Root(now.definition)); err != nil || text == plan.record {
			return err
		}
		ctx, written = context.WithoutCancel(ctx), func() {}
	} else if err := needDefinable(s.current, plan.definition); err != nil {
		return err
	}
	now, err := s.turn.writeRecord(ctx, s.current, text)
	if err == nil {
		s.current = now
		written()
	}
	return err
}

// assume asks libvirt whether it would take a plan, and then goes on as if it had.
func (s *vmSync) assume(ctx context.Context, plan vmPlan) (warnings []lint.Finding, err error) {
	definition := plan.definition
	if plan.Edited {
		warnings, err = s.rehearse(ctx, s.current, definition)
	} else {
		definition = definition.Clone()
		err = cmp.Or(needDefinable(s.current, definition), record.Write(tree.Root(definition), plan.record))
	}
	if err == nil {
		assumed := *cmp.Or(s.current, &vm{assumed: true})
		assumed.definition, s.current = definition, &assumed
		s.assumed.Store(s.turn.name, s.current)
	}
	return warnings, err
}

// lingering warns a named owner of declarations without an owner, which no later sync of theirs will remove.
func lingering(plan *desired.Result) []lint.Finding {
	if plan.Previous.Domain != nil ||
		!slices.ContainsFunc(plan.Others, func(d desired.Declaration) bool { return d.Owner == "" }) {
		return nil
	}
	return []lint.Finding{{Rule: "unnamed-owner", Severity: lint.Warning, Line: 1, Path: "/" + plan.Desired.Tag(),
		Message: "a file without dk:owner has declared this VM too, and what it declared stays",
		Remedy:  fmt.Sprintf("if that was this file, %s", record.Forget)}}
}

// drift reports what sync would revert or hold.
func (s *vmSync) drift(ctx context.Context, wanted *domainxml.Document) (Result, error) {
	if s.current == nil {
		return Result{Action: Defined}, nil
	}
	s.followPolicy(wanted, true)
	r, current, findings := Result{Running: s.current.Running, Pruned: s.Prune}, *s.current, s.lint(wanted)
	if current.secrecy == redacted {
		var err error
		if current.definition, wanted, err = planning.Unredacted(current.definition, wanted); err != nil {
			return Result{}, err
		}
		r.Warnings = []lint.Finding{{Rule: ReadOnlyRule, Severity: lint.Warning, Line: 1, Path: "/domain",
			Message: "the connection is read-only, so passwords and cookies could not be compared",
			Remedy:  "use the read-write socket to compare them too"}}
	}
	plan, err := s.plan(ctx, &current, wanted, nil)
	if err := s.needSound(findings, current.definition, cmp.Or(plan.definition, wanted)); err != nil {
		return Result{}, err
	}
	if plan.Result == nil {
		return Result{}, err
	}
	if s.Live && r.Running {
		run := s.liveRun(&current, nil, wanted)
		run.DryRun = true
		if err := run.follow(ctx, &r); err != nil {
			return Result{}, err
		}
		r.Live, r.Pending = append(r.Live, r.Pending...), nil
	}
	autostart, unread := s.autostartDrift(ctx, wanted)
	if unread != nil {
		return Result{}, unread
	}
	r.Warnings = append(r.Warnings, s.inventory.missing(wanted)...)
	if r.Changes = append(planning.Drift(plan.Result, s.ShowSecrets), autostart...); len(r.Changes) == 0 {
		return r, err
	}
	r.Action = Updated
	return r, nil // The drift is reported even if no plan can revert it.
}
