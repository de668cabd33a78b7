package pcie

import (
	"encoding/hex"
	"errors"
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
	if err := reserve(root, before, added); err != nil {
		return 0, fmt.Errorf("pcie: %w", err)
	}
	return added, nil
}

func reserve(root *syntax.Node, before *pci.Layout, count int) error {
	planned, err := plan(before, root, count)
	if err != nil {
		return err
	}
	controllers := make([]pci.Device, len(planned))
	for i, c := range planned {
		controllers[i] = pci.NewController(c.index, c.model, c.address)
	}
	// The model runs again on the outcome, so that no flaw in the plan can move a device.
	const remedy = "give the devices addresses, as virsh dumpxml does"
	after, err := before.With(controllers)
	if err != nil {
		return err
	}
	if moved := before.Moved(after); moved != nil {
		return fmt.Errorf("%w: adding ports would move %s; %s", ErrFull, moved.Label(), remedy)
	}
	if after.Free() != before.Free()+count {
		return fmt.Errorf("%w: libvirt would leave %d ports free; %s", ErrFull, after.Free(), remedy)
	}
	return write(root, before, planned)
}

// write cannot fail on its own ASCII, two levels below the root.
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
	lines := make([]byte, 0, 160*len(controllers))
	for _, c := range controllers {
		lines = c.appendLines(lines)
	}
	err = devices.InsertLines(lines, after)
	for _, d := range before.Devices {
		// With the bridge written out, libvirt would no longer correct the address.
		if d.Bumped() {
			err = errors.Join(err, d.Node.Child("address").Set("bus", string(appendHex(nil, d.Address.Bus))))
		}
	}
	return err
}

func (c controller) appendLines(xml []byte) []byte {
	xml = append(xml, "\n<controller type='pci' index='"...)
	xml = append(strconv.AppendInt(xml, int64(c.index), 10), "' model='"...)
	xml = append(append(xml, c.model...), "'>"...)
	if c.chassis != c.index {
		xml = append(strconv.AppendInt(append(xml, "\n\t<target chassis='"...), int64(c.chassis), 10), "'/>"...)
	}
	xml = appendHex(append(xml, "\n\t<address type='pci' domain='0x0000' bus='"...), c.address.Bus)
	xml = appendHex(append(xml, "' slot='"...), c.address.Slot)
	xml = append(append(xml, "' function='0x"...), '0'+c.address.Function)
	if c.multifunction {
		xml = append(xml, "' multifunction='on"...)
	}
	return append(xml, "'/>\n</controller>"...)
}

func appendHex(out []byte, number uint8) []byte {
	return hex.AppendEncode(append(out, "0x"...), []byte{number})
}
