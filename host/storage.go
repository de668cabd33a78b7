package host

import (
	"cmp"
	"context"
	"maps"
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

// readLedger returns what the desired domains claim, and what the declared VMs have now. A VM with sync's record
// counts as declared: its file may be in another folder, or unreadable, or have been given another <name>.
func (p *pass) readLedger(ctx context.Context) (*schema.Ledger, error) {
	ledger := new(schema.Ledger)
	names, err := p.Names(ctx)
	if err != nil {
		return ledger, err
	}
	names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(names, maps.Keys(p.declared)))))
	has := make([][]schema.Claim, len(names))
	err = inParallel(ctx, len(names), func(ctx context.Context, i int) (err error) {
		has[i], err = p.claimsOnHost(ctx, names[i])
		return err
	})
	add := func(name string, claims []schema.Claim) {
		for _, claim := range claims {
			ledger.Add(name, []schema.Claim{p.resolve(ctx, claim)})
		}
	}
	// The VMs that have a thing come first, since a report had better name them than those that only want it.
	for i, name := range names {
		add(name, has[i])
	}
	for _, name := range names {
		for _, d := range p.declared[name] {
			add(name, schema.AllClaims(rootOf(d)))
		}
	}
	return ledger, err
}

// claimsOnHost returns what the VM of a name has, if there is one and it is declared.
func (p *pass) claimsOnHost(ctx context.Context, name string) ([]schema.Claim, error) {
	if name == "" {
		return nil, nil
	}
	v, err := p.readAssumed(ctx, name)
	if v == nil || p.declared[name] == nil && schema.RecordIn(rootOf(v.definition)) == nil {
		return nil, err
	}
	claims := schema.AllClaims(rootOf(v.definition))
	if !v.onHost() {
		return claims, nil
	}
	bases, err := p.bases(ctx, v)
	for _, base := range bases {
		claims = append(claims, schema.Claim{Resource: schema.Resource{Kind: schema.DiskImage, Value: base}, Use: schema.Backing})
	}
	return claims, err
}

// resolve turns a claim to a pool's volume into one to its path, by which another VM may name it.
// It leaves the claim as it is if the host does not have the volume.
func (c *Conn) resolve(ctx context.Context, claim schema.Claim) schema.Claim {
	poolName, volumeName, isVolume := schema.VolumeAt(claim.Value)
	if !isVolume {
		return claim
	}
	path, _ := call(ctx, c, func(rpc *libvirt.Libvirt) (string, error) {
		pool, err := rpc.StoragePoolLookupByName(poolName)
		if err != nil {
			return "", err
		}
		volume, err := rpc.StorageVolLookupByName(pool, volumeName)
		if err != nil {
			return "", err
		}
		return rpc.StorageVolGetPath(volume)
	})
	claim.Value = cmp.Or(path, claim.Value)
	return claim
}
