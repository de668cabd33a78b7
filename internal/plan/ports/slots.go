package ports

import (
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

// ReserveSlots makes sure that at least free slots for conventional PCI devices are empty. On an
// error root is unchanged.
func ReserveSlots(root *syntax.Node, layout *pci.Layout, free int) error {
	return syntax.Atomically(root, func() (err error) {
		for err == nil && freeSlots(layout) < free {
			layout, err = addBridge(root, layout)
		}
		return err
	})
}

func freeSlots(layout *pci.Layout) (free int) {
	for i := range layout.Buses {
		free += layout.Buses[i].FreeSlots()
	}
	return free
}

// addBridge adds a port with a pcie-to-pci-bridge on it, and returns the new layout.
func addBridge(root *syntax.Node, before *pci.Layout) (*pci.Layout, error) {
	if err := Reserve(root, before, before.Free()+1); err != nil {
		return nil, err
	}
	withPort, err := pci.Predict(root, before.Version())
	if err != nil {
		return nil, err
	}
	all := append([]*pci.Layout{withPort}, withPort.Elsewhere(root)...)
	// The bridge takes a bus number in the guest. The new port is the last one, so no bus comes after it.
	last := len(withPort.Buses) - 1
	bridge := pci.Controller{Index: last + 1, Chassis: last + 1, Model: "pcie-to-pci-bridge",
		Address: pci.Address{Bus: uint8(last)}}
	if err := withPort.AddControllers(root, []pci.Controller{bridge}); err != nil {
		return nil, err
	}
	r := reservation{root: root, free: before.Free()}
	if err := r.verify(all, func(own *pci.Layout) *pci.Layout { return own }); err != nil {
		return nil, err
	}
	return pci.Predict(root, before.Version())
}
