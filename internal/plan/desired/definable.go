package desired

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/plan/ports"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

// baseline is what held for the live domain before it was edited.
type baseline struct {
	layout   *pci.Layout // nil if there is no prediction
	refusals domain.Faults
}

func baselineOf(live *syntax.Node, v libvirt.Version) baseline {
	layout, _ := pci.Predict(live, v)
	return baseline{layout, domain.Refusals(live, v)}
}

// makeDefinable deals with what only the mixture of the two domains brings about. An address that
// libvirt chose gives way to a declared one, new ports go where they renumber nothing, and
// anything else that libvirt would refuse, though it takes either domain, is an error.
func (p *planner) makeDefinable(live *syntax.Node, before baseline) error {
	if err := p.yieldAddresses(live).Apply(live); err != nil {
		return err
	}
	if before.layout != nil {
		if err := cmp.Or(p.yieldPCIAddresses(live), before.layout.KeepPlaces(live)); err != nil {
			return err
		}
	}
	refusals := domain.Refusals(live, p.Libvirt).Beyond(before.refusals, domain.Refusals(p.Desired, p.Libvirt))
	if len(refusals) == 0 {
		return nil
	}
	first := slices.MinFunc(slices.Collect(maps.Keys(refusals)), func(a, b *libvirt.Cause) int {
		return cmp.Compare(a.Why, b.Why)
	})
	return fmt.Errorf("%s: libvirt would refuse the result, since the live domain has settings that the desired one does not know of: %s; "+
		"declare those too, or remove them with the previous domain or by pruning", locate.Path(refusals[first]), first.Why)
}

// chosenAddress returns the address of a device if the desired domain leaves that to libvirt, and else nil.
func (p *planner) chosenAddress(device *syntax.Node) *syntax.Node {
	if address := device.Find(libvirt.Address); address != nil && p.undeclaredPart(libvirt.ElementAt(address)) {
		return address
	}
	return nil
}

func (p *planner) yieldAddresses(live *syntax.Node) *patch.Plan {
	plan, declared := new(patch.Plan), map[string]bool{}
	crowded := domain.LacksUSBPorts(live)
	for _, chosen := range [...]bool{false, true} {
		for device := range live.Find(libvirt.Devices).Children() {
			place, address := domain.AddressOf(device), p.chosenAddress(device)
			if !chosen && address == nil && place != "" {
				declared[place] = true
			} else if chosen && address != nil && (declared[place] || crowded && domain.OnUSB(device)) {
				plan.Remove(address)
			}
		}
	}
	return plan
}

func (p *planner) yieldPCIAddresses(live *syntax.Node) error {
	if _, own := pci.Predict(p.Desired, p.Libvirt); own != nil && !errors.Is(own, pci.ErrNotPCIe) {
		return nil // The fault is in the desired domain, and libvirt will name it at the define.
	}
	for {
		_, fault := pci.Predict(live, p.Libvirt)
		blamed := slices.DeleteFunc(pci.Blamed(fault),
			func(device *syntax.Node) bool { return p.chosenAddress(device) == nil })
		if fault == nil || errors.Is(fault, pci.ErrNotPCIe) {
			return nil
		} else if len(blamed) == 0 {
			return fmt.Errorf("beside what the VM keeps, %w", fault)
		}
		plan := new(patch.Plan)
		plan.Remove(p.chosenAddress(blamed[0]))
		if err := plan.Apply(live); err != nil {
			return err
		}
	}
}

// keepPortsFree adds hotplug ports until a domain has FreePorts empty ones.
func (s *session) keepPortsFree(root *syntax.Node) error {
	if s.FreePorts == 0 {
		return nil
	}
	layout, err := pci.Predict(root, s.Libvirt)
	if err = cmp.Or(pci.NeedExpress(root, s.Libvirt), err); err == nil {
		err = ports.Reserve(root, layout, s.FreePorts)
	}
	if err != nil {
		return fmt.Errorf("dk:free-ports cannot be followed: %w", err)
	}
	return nil
}
