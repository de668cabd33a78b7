package host

import (
	"context"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// pending returns the changes that a running or saved VM gets only when it is next started afresh from a definition.
func (c *Conn) pending(ctx context.Context, v *vm, definition *domainxml.Document, o SyncOptions) (diff.Report, error) {
	state, err := c.state(ctx, v)
	if state == nil {
		return nil, err
	}
	job, err := planning.Request{Live: state, Desired: definition, Ignore: o.Ignore, Prune: true,
		Libvirt: c.LibvirtVersion()}.Job()
	if err != nil {
		return nil, err
	}
	job.Mirror = true
	job.Ignored.Add(resolvedAtStart(tree.Root(state), job.Desired, false)...)
	// The result is only reported, so it does not matter whether libvirt would define it.
	plan, _ := job.Plan(tree.Root(state))
	return planning.Changes(plan, o.ShowSecrets), nil
}

// resolvedAtStart returns the parts in which a running domain differs from its definition, though
// no restart would change them. With live, a balloon that has moved counts, since it can be moved back.
func resolvedAtStart(running, definition *syntax.Node, live bool) (parts []match.Part) {
	// The record in a running domain says what was declared when it started. Without one, the differences are listed.
	atStart, _ := record.Read(running, desired.Job{Desired: definition})
	startedWith := func(in func(dom *syntax.Node) *syntax.Node) bool {
		return slices.ContainsFunc(append(atStart.Others, atStart.Own), func(d desired.Declaration) bool {
			then, now := in(d.Domain), in(definition)
			return then != nil && now != nil && match.Equal(match.Of(then, match.Meaning), match.Of(now, match.Meaning))
		})
	}
	// The balloon shows what the guest has given back so far.
	balloon := func(dom *syntax.Node) *syntax.Node { return dom.Child("currentMemory") }
	unmoved := libvirt.BytesOf(balloon(running)) == libvirt.BytesOf(running.Child("memory"))
	if startedWith(balloon) && (!live || unmoved) {
		parts = append(parts, match.Part{Node: balloon(running)})
	}
	// libvirt turns a required CPU feature off if QEMU cannot give it, unless the CPU has check='full'.
	for feature := range running.Child("cpu").Named(syntax.Plain("feature")) {
		namesake := func(dom *syntax.Node) *syntax.Node { return domain.CPUFeature(dom, feature.Get("name")) }
		if feature.Get("policy") == "disable" && startedWith(namesake) {
			parts = append(parts, match.Part{Node: feature, Attr: syntax.Plain("policy")})
		}
	}
	// Before 9.2, libvirt chooses the firmware's files at each start, and shows them in the place of what was asked for.
	features := func(dom *syntax.Node) *syntax.Node { return dom.Child("os").Child("firmware") }
	if chosen := domain.ChosenFirmware(running, definition); features(definition) == nil || startedWith(features) {
		for _, n := range chosen {
			parts = append(parts, match.Part{Node: n})
		}
	}
	return parts
}

// state returns the domain that a VM runs with, or that its managed save resumes with. It is nil if the VM has neither.
func (c *Conn) state(ctx context.Context, v *vm) (*domainxml.Document, error) {
	switch {
	case v.Running:
		running, err := c.dump(ctx, v.VM, Active, withSecrets)
		// A VM may have stopped since it was listed. The dump of a network or a pool does not show that.
		if err != nil || c.kind == KindDomain && !domain.Kind.Running(tree.Root(running)) {
			return nil, err
		}
		return running, nil
	case v.Saved:
		saved, err := c.dump(ctx, v.VM, Saved, withSecrets)
		if err != nil {
			return nil, err
		}
		// A saved image has all that libvirt adds at a start, and an id marks a dump as that of a running domain.
		return saved, tree.Root(saved).Set("id", "0")
	}
	return nil, nil
}
