package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/tree"
)

// autostart returns whether a VM starts with the host, as dk:autostart says it.
func (c *Conn) autostart(ctx context.Context, v *vm) (string, error) {
	if !v.onHost() {
		return "no", nil
	}
	on, err := callOptional(ctx, c, func(b Autostarter) (bool, error) { return b.Autostart(v.VM) })
	if err != nil {
		return "", fmt.Errorf("its autostart cannot be read: %w", err)
	}
	return map[bool]string{true: "yes", false: "no"}[on], nil
}

// autostartChange returns the change that gives the VM a desired domain's dk:autostart, or nil.
func (s *vmSync) autostartChange(ctx context.Context, wanted *domainxml.Document) (diff.Report, error) {
	should := policy.Autostart(tree.Root(wanted))
	if should == "" || s.current == nil {
		return nil, nil
	}
	is, err := s.autostart(ctx, s.current)
	if is == should || err != nil {
		return nil, err
	}
	return diff.Report{{
		Kind: diff.Modified, Loss: diff.LossNone, Why: diff.Declared, Old: is, New: should,
		Path:    "/" + string(s.kind) + "/@*[local-name()='autostart']",
		Summary: "autostart changed from " + is + " to " + should,
	}}, nil
}

// autostartDrift is autostartChange as a report of drift has it.
func (s *vmSync) autostartDrift(ctx context.Context, wanted *domainxml.Document) (diff.Report, error) {
	changes, err := s.autostartChange(ctx, wanted)
	for i, c := range changes {
		changes[i].Old, changes[i].New, changes[i].Why = c.New, c.Old, diff.Reverted
		changes[i].Summary = "autostart is " + c.Old + ", and should be " + c.New
	}
	return changes, err
}

// followAutostart sets a desired domain's dk:autostart, and notes that in r.
func (s *vmSync) followAutostart(ctx context.Context, wanted *domainxml.Document, r *Result) error {
	changes, err := s.autostartChange(ctx, wanted)
	if changes == nil {
		return err
	}
	should, owner := changes[0].New, policy.Owner(tree.Root(wanted))
	// The record has just been read for the plan, so it is sound.
	history, _ := record.Read(tree.Root(s.current.definition),
		desired.Job{Desired: tree.Root(wanted), Previous: desired.Declaration{Owner: owner}})
	if slices.ContainsFunc(history.Others,
		func(d desired.Declaration) bool { return cmp.Or(d.Autostart, should) != should }) {
		changes[0].Held, changes[0].Harm = true, diff.HarmClash
		changes[0].Summary += "; held, since another owner declares it otherwise; declare it in only one of the files"
		r.Held = append(r.Held, changes...)
		return nil
	}
	if !s.DryRun {
		err = doOptional(ctx, s.Conn, func(b Autostarter) error { return b.SetAutostart(s.current.VM, should == "yes") })
	}
	if err != nil {
		return fmt.Errorf("it is defined as declared, but its autostart is not set: %w", err)
	}
	r.took(Updated, changes)
	return nil
}

// bringUp readies a network or a pool that has just been defined. It starts one that has
// dk:autostart='yes', and makes a directory pool's folder.
func (s *vmSync) bringUp(ctx context.Context, wanted *domainxml.Document) (err error) {
	start := func() error { return doOptional(ctx, s.Conn, func(b Starter) error { return b.Start(s.current.VM) }) }
	starts := policy.Autostart(tree.Root(wanted)) == "yes"
	// A pool that starts has its folder already, and to build it would change that folder's owner and mode.
	if starts {
		err = start()
	}
	if wanted.Root().Attr("type") == "dir" && (!starts || err != nil) {
		if err := doOptional(ctx, s.Conn, func(b FolderMaker) error { return b.MakeFolder(s.current.VM) }); err != nil {
			return fmt.Errorf("it is defined, but has no folder: %w; mend that, and run virsh pool-build", err)
		}
		if starts {
			err = start()
		}
	}
	if err != nil {
		return fmt.Errorf("it is defined, but does not start: %w; mend that, and run virsh %s", err, s.kind.virsh("start"))
	}
	s.current.Running = starts
	return nil
}
