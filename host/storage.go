package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/tree"
)

// snapshots returns the XML of a VM's external snapshots.
func (c *Conn) snapshots(ctx context.Context, v *vm) ([]string, error) {
	texts, err := callOptional(ctx, c, func(b SnapshotLister) ([]string, error) { return b.ExternalSnapshots(v.VM) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	return texts, err
}

// bases returns, for each overlay that a snapshot of the VM made, the image below it.
func (c *Conn) bases(ctx context.Context, v *vm) (map[string]string, error) {
	texts, err := c.snapshots(ctx, v)
	bases := map[string]string{}
	for i := 0; err == nil && i < len(texts); i++ {
		var snapshot *domainxml.Document
		snapshot, err = domainxml.ParseAny([]byte(texts[i]))
		domain.Overlays(tree.Root(snapshot), bases)
	}
	return bases, err
}

// countSnapshots returns the number of a VM's snapshots, or 0 if none could give it another image.
func (c *Conn) countSnapshots(ctx context.Context, v *vm) int {
	if v == nil || !slices.ContainsFunc(slices.Collect(domain.Devices(tree.Root(v.definition))), domain.Writable) {
		return 0
	}
	texts, _ := c.snapshots(ctx, v) // A connection that has failed also fails the calls around this one.
	return len(texts)
}

// readLedger returns what the desired domains claim, and what the declared VMs have now. A VM with sync's record
// counts as declared: its file may be in another folder, or unreadable, or have been given another <name>.
func (p *pass) readLedger(ctx context.Context) (*domain.Ledger, error) {
	ledger := new(domain.Ledger)
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.listed)), maps.Keys(p.declared))
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	has := make([][]domain.Claim, len(names))
	err := inParallel(ctx, len(names), func(ctx context.Context, i int) (err error) {
		has[i], err = p.claimsOnHost(ctx, names[i])
		return err
	})
	add := func(name string, claims []domain.Claim) {
		for _, claim := range claims {
			ledger.Add(name, []domain.Claim{p.resolve(ctx, claim)})
		}
	}
	// The VMs that hold a resource come first, so that a report names its holder and not another VM that wants it.
	for i, name := range names {
		add(name, has[i])
	}
	for _, name := range names {
		for _, d := range p.declared[name] {
			add(name, domain.AllClaims(tree.Root(d)))
		}
	}
	return ledger, err
}

// claimsOnHost returns what the VM of a name has, if there is one and it is declared.
func (p *pass) claimsOnHost(ctx context.Context, name string) ([]domain.Claim, error) {
	if name == "" {
		return nil, nil
	}
	v, err := p.readAssumed(ctx, name)
	if v == nil || p.declared[name] == nil && libvirt.RecordIn(tree.Root(v.definition)) == nil {
		return nil, err
	}
	claims := domain.AllClaims(tree.Root(v.definition))
	if !v.onHost() {
		return claims, nil
	}
	bases, err := p.bases(ctx, v)
	for _, base := range bases {
		claims = append(claims, domain.Claim{Resource: domain.Resource{Kind: domain.DiskImage, Value: base},
			Use: domain.Backing})
	}
	return claims, err
}

// resolve turns a claim to a pool's volume into one to its path, by which another VM may name it.
// It leaves the claim as it is if the host does not have the volume.
func (c *Conn) resolve(ctx context.Context, claim domain.Claim) domain.Claim {
	poolName, volumeName, isVolume := domain.VolumeAt(claim.Value)
	if !isVolume {
		return claim
	}
	path, _ := callOptional(ctx, c, func(b VolumeResolver) (string, error) { return b.VolumePath(poolName, volumeName) })
	claim.Value = cmp.Or(path, claim.Value)
	return claim
}
