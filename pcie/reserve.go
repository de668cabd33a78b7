package pcie

import (
	"fmt"
	"strconv"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Reserve makes sure that, once libvirt has defined the domain, at least free
// ports are empty and hot-pluggable. It returns how many it added; if there are
// enough already, it changes nothing.
//
// Every device stays where it would have been, in the XML and in the guest's bus
// numbering. To that end Reserve also writes out the PCI controllers that libvirt
// would have added; they are not counted. New ports go on bus 0.
//
// The error wraps [ErrNotPCIe] for other machines. It wraps [ErrFull] if the ports
// do not fit, and then says how many would and which device is in the way, if one
// is. On any error the document is unchanged.
func Reserve(d *domainxml.Document, free int) (added int, err error) {
	if free < 0 {
		return 0, fmt.Errorf("pcie: cannot reserve %d ports; ask for 0 or more", free)
	}
	before, err := predict(d)
	if err != nil {
		return 0, err
	}
	added = free - before.Free()
	if added <= 0 {
		return 0, nil
	}
	root := (*syntax.Node)(d.Root())
	controllers, err := plan(before, root, added)
	if err == nil {
		err = syntax.Atomically(root, func() error {
			if err := write(root, before, controllers); err != nil {
				return err
			}
			return verify(root, before, free)
		})
	}
	if err != nil {
		return 0, fmt.Errorf("pcie: %w", err)
	}
	return added, nil
}

func write(root *syntax.Node, before *pci.Layout, controllers []controller) error {
	devices, err := schema.Ensure(root, syntax.Plain("devices"))
	if err != nil {
		return err
	}
	after := schema.Place(devices, syntax.Plain("controller"))
	for n := after; n != nil; n = n.Prev() {
		if n.Is("controller") && n.Get("type") == "pci" {
			after = n
			break
		}
	}
	for _, d := range before.Devices {
		// libvirt moves a legacy device up by one bus to make room for its bridge.
		// With the bridge written out, the address has to say so.
		if address := d.Node.Child("address"); !d.Written && d.Address.Bus > 1 && statesBus(address, d.Address.Bus-1) {
			if err := address.Set("bus", hex(d.Address.Bus, 2)); err != nil {
				return err
			}
		}
	}
	for _, c := range controllers {
		src, err := syntax.ParseElement(c.xml(), nil)
		if err == nil {
			after, err = schema.Insert(devices, src, after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func statesBus(address *syntax.Node, bus uint8) bool {
	number, ok := schema.CNumber.Number(address.Get("bus"))
	return ok && number == uint64(bus)
}

func (c controller) xml() string {
	xml := "<controller type='pci' index='" + strconv.Itoa(c.index) + "' model='" + c.model + "'>"
	if c.chassis != c.index {
		xml += "<target chassis='" + strconv.Itoa(c.chassis) + "'/>"
	}
	xml += "<address type='pci' domain='0x0000' bus='" + hex(c.address.Bus, 2) + "' slot='" + hex(c.address.Slot, 2) + "' function='" + hex(c.address.Function, 1) + "'"
	if c.multifunction {
		xml += " multifunction='on'"
	}
	return xml + "/></controller>"
}

func hex(number uint8, digits int) string {
	text := strconv.FormatUint(uint64(number), 16)
	if len(text) < digits {
		return "0x0" + text
	}
	return "0x" + text
}

// verify predicts the edited domain afresh, so that no flaw in the plan can move a device.
func verify(root *syntax.Node, before *pci.Layout, free int) error {
	after, err := pci.Predict(root)
	if err != nil {
		return err
	}
	was, now := before.Endpoints(), after.Endpoints()
	for i, d := range was {
		from, _ := before.Guest(d) // a prediction knows every placed device
		if to, _ := after.Guest(now[i]); from != to || d.Address != now[i].Address {
			return fmt.Errorf("%w: adding ports would move %s from %s to %s; give the devices addresses, as virsh dumpxml does", ErrFull, d.Label(), from, to)
		}
	}
	if after.Free() != free {
		return fmt.Errorf("%w: libvirt would leave %d ports free; give the devices addresses, as virsh dumpxml does", ErrFull, after.Free())
	}
	return nil
}
