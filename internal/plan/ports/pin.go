package ports

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Pin writes out all that libvirt would choose of the layout. On an error root is unchanged.
func Pin(root *syntax.Node, layout *pci.Layout) error {
	others := layout.Elsewhere(root)
	return syntax.Atomically(root, func() error {
		for _, device := range layout.Devices {
			if device.Placed || device.Type == "pci" {
				if err := layout.Pin(root, device); err != nil {
					return err
				}
			}
		}
		return holdEverywhere(root, layout, others)
	})
}

// holdEverywhere writes out as much as it takes for the versions of the other layouts
// to put each device where wanted has it.
func holdEverywhere(root *syntax.Node, wanted *pci.Layout, others []*pci.Layout) error {
	err := pinMoved(root, wanted, others)
	if err != nil && wanted.Dropped != nil {
		return fmt.Errorf("%w: libvirt %s drops <%s>, and the versions that keep it cannot put the other devices in the same places; remove it, or name a newer libvirt",
			pci.ErrFull, wanted.Version(), wanted.Dropped.Tag())
	}
	return err
}

func pinMoved(root *syntax.Node, wanted *pci.Layout, others []*pci.Layout) error {
	pinned := map[pci.Identity]bool{}
	// Pinning one device can displace another, so this goes on until no device has moved.
	for stable := false; !stable; {
		stable = true
		for _, other := range others {
			now, err := pci.Predict(root, other.Version())
			if err != nil {
				return fmt.Errorf("in libvirt %s, %w", other.Version(), err)
			}
			moved, unwanted := compare(wanted, now)
			// The balloon is the one device that only some versions add.
			if unwanted != nil && unwanted.Node == nil && unwanted.Element() == "memballoon" {
				if _, err := xmledit.Add(root.Child("devices"), syntax.Plain("memballoon"), "model", "none"); err != nil {
					return err
				}
				stable = false
				continue
			}
			for _, d := range moved {
				if pinned[wanted.Identity(d)] {
					return fmt.Errorf("%w: libvirt %s would move %s; %s", pci.ErrFull, other.Version(), d.Label(), giveAddresses)
				}
				if err := wanted.Pin(root, d); err != nil {
					return err
				}
				pinned[wanted.Identity(d)], stable = true, false
			}
		}
	}
	return nil
}

// compare returns the devices of before that are elsewhere in after, or of another model,
// and a device that only after has. PCI controllers that libvirt adds do not count.
func compare(before, after *pci.Layout) (moved []*pci.Device, extra *pci.Device) {
	now := make(map[pci.Identity]*pci.Device, len(after.Devices))
	for _, d := range after.Devices {
		now[after.Identity(d)] = d
	}
	for _, d := range before.Devices {
		other := now[before.Identity(d)]
		delete(now, before.Identity(d))
		switch {
		case d.Type == "pci" && d.Node == nil, other == nil && d.Node != nil:
			// A declared device is also passed over if that version of libvirt drops it.
			continue
		case other == nil || other.Address != d.Address || other.Model != d.Model:
			moved = append(moved, d)
		case d.Type != "pci" && guestBus(before, d) != guestBus(after, other):
			moved = append(moved, d)
		}
	}
	// A port may change places with another, as long as nothing behind it notices.
	if !slices.ContainsFunc(moved, func(d *pci.Device) bool { return d.Type != "pci" || d.Model == pci.DMIBridge }) {
		moved = nil
	}
	for _, d := range after.Endpoints() {
		if now[after.Identity(d)] != nil && (extra == nil || d.Node == nil) {
			extra = d
		}
	}
	return moved, extra
}

func guestBus(l *pci.Layout, d *pci.Device) int { return l.Buses[d.Address.Bus].Guest }
