package pci

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
)

// placeChipset puts the devices that are part of the board where the board has them.
func (a *allocator) placeChipset() error {
	switch a.Machine {
	case domain.Q35:
		return a.placeQ35()
	case domain.I440FX:
		return a.placeI440FX()
	}
	return nil
}

func (a *allocator) placeQ35() error {
	for _, d := range a.Devices {
		switch {
		case d.Placed || d.stage != buses && d.stage != controllers:
			continue
		case d.Type == "sata" && d.Index == 0:
			if err := a.pin(d, Address{0, 0x1f, 2}); err != nil {
				return err
			}
		case d.Model == "ich9-uhci1":
			a.pinIfFree(d, 0x1d, 0x1a)
		case d.Model == DMIBridge:
			a.pinIfFree(d, 0x1e)
		}
	}
	a.Buses[0].functions[0x1f] |= 1<<0 | 1<<3 // These functions are the ISA bridge and the SMBus controller.
	if err := a.placePrimaryVideo(1); err != nil {
		return err
	}
	for _, d := range a.staged(sounds) {
		if d.Node.Get("model") == "ich9" {
			a.pinIfFree(d, 0x1b)
		}
	}
	return nil
}

func (a *allocator) placeI440FX() error {
	for _, d := range a.staged(controllers) {
		function := map[string]uint8{"ide": 1, "usb": 2}[d.Type]
		if !d.Placed && d.Index == 0 && (d.Type == "ide" || d.Model == "piix3-uhci") {
			if err := a.pin(d, Address{0, 1, function}); err != nil {
				return err
			}
		}
	}
	a.Buses[0].functions[1] |= 1<<0 | 1<<3 // These functions are the ISA bridge and power management.
	if err := a.placePrimaryVideo(2); err != nil {
		return err
	}
	// libvirt keeps a slot to spare for a bridge, unless the domain's addresses fill them all.
	if a.rehearsing && slices.ContainsFunc(a.Buses,
		func(b Bus) bool { return slices.Contains(b.functions[b.socket.first:], 0) }) {
		_, err := a.firstFit(&Device{Type: "pci", Model: "pci-bridge", Index: len(a.Buses), plug: legacy})
		return err
	}
	return nil
}

// placePrimaryVideo gives the first video device its slot. If that is taken, it still goes ahead of the others.
func (a *allocator) placePrimaryVideo(slot uint8) error {
	all := a.staged(videos)
	if len(all) == 0 {
		return nil
	}
	a.pinIfFree(all[0], slot)
	return a.place(all[0])
}

// pinIfFree gives d the first of the slots that is empty, if one is.
func (a *allocator) pinIfFree(d *Device, slots ...uint8) {
	for _, slot := range slots {
		if root := &a.Buses[0]; !d.Placed && d.plug != noPlug && root.functions[slot] == 0 {
			d.Address, d.Placed, root.functions[slot] = Address{Slot: slot}, true, 1
		}
	}
}
