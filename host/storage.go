package host

import (
	"context"
	"slices"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/schema"
)

// bases returns, for each overlay that a snapshot of the VM made, the image below it.
func (c *Conn) bases(ctx context.Context, v *vm) (map[string]string, error) {
	snapshots, err := call(ctx, c, func(rpc *libvirt.Libvirt) ([]libvirt.DomainSnapshot, error) {
		snapshots, _, err := rpc.DomainListAllSnapshots(v.handle, 1, uint32(libvirt.DomainSnapshotListExternal))
		return snapshots, err
	})
	if unsupported(err) {
		return nil, nil
	}
	bases := map[string]string{}
	for i := 0; err == nil && i < len(snapshots); i++ {
		var snapshot *domainxml.Document
		snapshot, err = c.document(ctx, func(rpc *libvirt.Libvirt) (string, error) { return rpc.DomainSnapshotGetXMLDesc(snapshots[i], 0) })
		schema.Overlays(rootOf(snapshot), bases)
	}
	return bases, err
}

// countSnapshots returns the number of a VM's snapshots, or 0 if none could give it another image.
func (c *Conn) countSnapshots(ctx context.Context, v *vm) int32 {
	if v == nil || !slices.ContainsFunc(slices.Collect(schema.DevicesOf(rootOf(v.definition))), schema.Writable) {
		return 0
	}
	count, _ := call(ctx, c, func(rpc *libvirt.Libvirt) (int32, error) { // not every driver has snapshots
		return rpc.DomainSnapshotNum(v.handle, uint32(libvirt.DomainSnapshotListExternal))
	})
	return count
}

// ledgerOf returns what the desired domains claim, and what their VMs have now.
func (c *Conn) ledgerOf(ctx context.Context, desired []*domainxml.Document) (*schema.Ledger, error) {
	groups := byVM(desired)
	live := make([]*vm, len(groups))
	err := inParallel(ctx, len(groups), func(ctx context.Context, i int) (err error) {
		if name := nameOf(desired[groups[i][0]]); name != "" {
			live[i], err = c.readIfAny(ctx, name)
		}
		return err
	})
	ledger := new(schema.Ledger)
	for _, v := range live {
		if v != nil {
			ledger.Add(v.handle.Name, schema.AllClaims(rootOf(v.definition)))
		}
	}
	for _, d := range desired {
		ledger.Add(nameOf(d), schema.AllClaims(rootOf(d)))
	}
	return ledger, err
}
