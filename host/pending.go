package host

import (
	"context"
	"slices"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/syntax"
)

// pending returns the changes that a running or saved VM gets only when it is next started afresh from a definition.
func (c *Conn) pending(ctx context.Context, v *vm, definition *domainxml.Document, o SyncOptions) (diff.Report, error) {
	state, err := c.state(ctx, v)
	if state == nil {
		return nil, err
	}
	job, err := planning.Request{Live: state, Desired: definition, Ignore: o.Ignore, Prune: true, Libvirt: c.LibvirtVersion()}.Job()
	if err != nil {
		return nil, err
	}
	job.Mirror = true
	if balloonLags(rootOf(state), job.Desired) {
		job.Ignored.Add(match.Part{Node: rootOf(state).Child("currentMemory")})
	}
	// The result is only reported, so it does not matter whether libvirt would define it.
	plan, _ := job.Plan(rootOf(state))
	return planning.Changes(plan, o.ShowSecrets), nil
}

// balloonLags reports whether a running domain was started with the <currentMemory> that its definition has.
// Its dump shows what the guest has given back so far, which no restart would change.
func balloonLags(running, definition *syntax.Node) bool {
	atStart, _ := record.Read(running, definition, "") // without a record, the difference is listed
	return slices.ContainsFunc(append(atStart.Others, atStart.Own), func(d desired.Declaration) bool {
		then, now := d.Domain.Child("currentMemory"), definition.Child("currentMemory")
		return then != nil && now != nil && match.Equal(match.Of(then, match.Meaning), match.Of(now, match.Meaning))
	})
}

// state returns the domain that a VM runs with, or that its managed save resumes with. It is nil if the VM has neither.
func (c *Conn) state(ctx context.Context, v *vm) (*domainxml.Document, error) {
	switch {
	case v.running():
		return c.dump(ctx, v.handle, 0)
	case c.isSaved(ctx, v):
		return c.document(ctx, func(rpc *libvirt.Libvirt) (string, error) {
			return rpc.DomainManagedSaveGetXMLDesc(v.handle, libvirt.DomainXMLSecure)
		})
	}
	return nil, nil
}

// isSaved reports whether the VM's next start resumes a managed save, which has the old definition.
func (c *Conn) isSaved(ctx context.Context, v *vm) bool {
	saved, _ := call(ctx, c, func(rpc *libvirt.Libvirt) (int32, error) { // not every driver has the call
		return rpc.DomainHasManagedSaveImage(v.handle, 0)
	})
	return saved == 1
}
