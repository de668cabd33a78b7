package host

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/libvirt/pool"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/lint"
)

// inventory knows the networks and pools that a pass's VMs may use. It asks the host only if a VM names one.
type inventory struct {
	declared map[object]bool
	onHost   map[Kind]func() ([]VM, error)
}

func (c *Conn) newInventory(ctx context.Context, declared []*domainxml.Document) *inventory {
	inv := &inventory{map[object]bool{}, map[Kind]func() ([]VM, error){}}
	for _, d := range declared {
		inv.declared[objectOf(d)] = true
	}
	for _, kind := range [...]Kind{KindNetwork, KindPool} {
		inv.onHost[kind] = sync.OnceValues(func() ([]VM, error) { return call(ctx, c.of(kind), Binding.List) })
	}
	return inv
}

// need is a network or a pool that a device names.
type need struct {
	object
	device         *syntax.Node
	exists, active bool
}

// needsOf returns what a domain needs. It leaves out a kind that the host cannot list.
func (inv *inventory) needsOf(d *domainxml.Document) (needs []need) {
	for device := range domain.Devices(tree.Root(d)) {
		for _, named := range [...]object{{KindNetwork, network.NamedBy(device)}, {KindPool, pool.NamedBy(device)}} {
			if named.name == "" {
				continue
			}
			if all, err := inv.onHost[named.kind](); err == nil {
				i := slices.IndexFunc(all, func(one VM) bool { return one.Name == named.name })
				needs = append(needs, need{named, device, i >= 0, i >= 0 && all[i].Running})
			}
		}
	}
	return needs
}

// missing warns of each network and pool that a domain names, and that is neither declared nor on the host.
func (inv *inventory) missing(d *domainxml.Document) (warnings []lint.Finding) {
	var places locate.Locator
	for _, n := range inv.needsOf(d) {
		if !n.exists && !inv.declared[n.object] {
			warnings = append(warnings, lint.Finding{Rule: "missing-" + string(n.kind), Severity: lint.Warning,
				Line: places.Line(n.device), Path: places.Path(n.device),
				Message: fmt.Sprintf("neither the files nor the host have the %s %.80q, so the VM will not start", n.kind, n.name),
				Remedy:  "add its file, or correct the name"})
		}
	}
	return warnings
}

// explains reports whether an error of libvirt's names a network or a pool that a domain needs, and that is not active.
func (inv *inventory) explains(refusal error, d *domainxml.Document) bool {
	return slices.ContainsFunc(inv.needsOf(d), func(n need) bool {
		return !n.active && strings.Contains(refusal.Error(), "'"+n.name+"'")
	})
}
