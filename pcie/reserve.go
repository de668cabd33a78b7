package pcie

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/plan/ports"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/tree"
)

// Reserve is [Options.Reserve] for the default libvirt.
func Reserve(d *domainxml.Document, free int) (added int, err error) {
	return Options{}.Reserve(d, free)
}

// Reserve makes sure that, once libvirt has defined the domain, at least free
// ports are empty and hot-pluggable. It returns how many it added; if there are
// enough already, it changes nothing.
//
// Every device stays where it would have been, in the XML and in the guest's bus
// numbering. To that end Reserve also writes out the PCI controllers that libvirt
// would have added; they are not counted. New ports go on bus 0.
//
// The ports are free on every known version of libvirt. Where the versions would lay
// the domain out differently, and no set of controllers suits them all, Reserve also
// writes the models and addresses that make them all follow the one named.
//
// The error wraps [ErrNotPCIe] for other machines. It wraps [ErrFull] if the ports
// do not fit, and then says how many would and which device is in the way, if one
// is. On any error the document is unchanged.
func (o Options) Reserve(d *domainxml.Document, free int) (added int, err error) {
	if free < 0 {
		return 0, fmt.Errorf("pcie: cannot reserve %d ports; ask for 0 or more", free)
	}
	before, err := o.predict(d, true)
	if err != nil {
		return 0, err
	}
	if err := ports.Reserve(tree.Root(d), before, free); err != nil {
		return 0, fmt.Errorf("pcie: %w", err)
	}
	return max(0, free-before.Free()), nil
}

// ReserveSlots is [Options.ReserveSlots] for the default libvirt.
func ReserveSlots(d *domainxml.Document, free int) error { return Options{}.ReserveSlots(d, free) }

// ReserveSlots makes sure that at least free conventional PCI devices, such as an rtl8139 or an e1000, can be
// hot-plugged. A root port takes none of those. If there are too few slots, it adds a pcie-to-pci-bridge, which
// has 31, on a port of its own. The free ports stay free, and all else is as for [Options.Reserve].
func (o Options) ReserveSlots(d *domainxml.Document, free int) error {
	if free < 0 {
		return fmt.Errorf("pcie: cannot reserve %d slots; ask for 0 or more", free)
	}
	layout, err := o.predict(d, true)
	if err != nil {
		return err
	}
	if err := ports.ReserveSlots(tree.Root(d), layout, free); err != nil {
		return fmt.Errorf("pcie: %w", err)
	}
	return nil
}
