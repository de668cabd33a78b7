package pci

import (
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// statement is what a child of <devices> says by itself. Elements that are spelled
// alike make one statement, as long as the machine and the version are the same.
type statement struct {
	device   Device // without its Node, and not yet placed
	drive    Drive  // likewise; see isDrive
	virtio   bool   // it could use virtio-mmio instead of PCI
	badIndex bool
}

// statedAddress is a device's <address>.
type statedAddress struct {
	Address
	kind      addressKind
	single    bool
	malformed bool
}

type addressKind uint8

const (
	noAddress addressKind = iota
	pciAddress
	mmioAddress
	otherAddress
)

// interpret fills in s from an element.
func (l *Layout) interpret(s *statement, n *syntax.Node) {
	*s = statement{}
	d := &s.device
	switch n.Tag() {
	case "controller":
		s.badIndex = !d.readController(n)
	case "disk":
		s.drive.read(n)
		d.stage, s.virtio = disks, s.drive.Bus == "virtio"
		if s.virtio {
			d.plug = virtioPlug(n.Get("model"))
		}
	default:
		d.stage, d.plug, s.virtio = l.classify(n)
	}
	if address := n.Child("address"); address != nil {
		d.stated, _ = readAddress(address)
	}
}

// readController reports whether the index, if there is one, is a number.
func (d *Device) readController(n *syntax.Node) bool {
	d.Index, d.stage, d.plug = noIndex, controllers, legacy // see settle
	for name, value := range n.Props() {
		switch name {
		case "type":
			d.Type = value
		case "model":
			d.Model = value
		case "index":
			index, ok := schema.Decimal.Number(value)
			if !ok || index >= 1<<31 {
				return false
			}
			d.Index = int(index)
		}
	}
	if d.Type == "pci" {
		d.stage, d.hotplugOff = buses, n.Child("target").Get("hotplug") == "off"
	}
	return true
}

// readAddress also returns the name of the last attribute that would be malformed in a PCI address.
func readAddress(n *syntax.Node) (a statedAddress, malformed string) {
	a.kind = otherAddress
	var domain uint8
	for name, value := range n.Props() {
		var field *uint8
		var limit uint64
		switch name {
		case "type":
			a.kind = addressKindOf(value)
		case "multifunction":
			a.single = value == "off"
		case "domain":
			field, limit = &domain, 1
		case "bus":
			field, limit = &a.Bus, MaxBuses
		case "slot":
			field, limit = &a.Slot, Slots
		case "function":
			field, limit = &a.Function, Functions
		}
		if field != nil {
			number, ok := schema.CNumber.Number(value)
			*field = uint8(number)
			if !ok || number >= limit {
				a.malformed, malformed = true, name
			}
		}
	}
	return a, malformed
}

func addressKindOf(addressType string) addressKind {
	switch addressType {
	case "pci":
		return pciAddress
	case "virtio-mmio":
		return mmioAddress
	}
	return otherAddress
}
