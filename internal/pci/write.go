package pci

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Controller is a PCI controller to be written.
type Controller struct {
	Index, Chassis int
	Model          string
	Address        Address
	Multifunction  bool
}

// AddControllers writes PCI controllers behind those that the domain of l has.
func (l *Layout) AddControllers(root *syntax.Node, controllers []Controller) error {
	if len(controllers) == 0 {
		return nil
	}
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
	for _, d := range l.Devices {
		// With the bridge written out, libvirt would no longer correct the address.
		if d.bumped() {
			err = errors.Join(err, d.Node.Child("address").Set("bus", string(appendHex(nil, d.Address.Bus))))
		}
	}
	return err
}

func (c Controller) appendLines(xml []byte) []byte {
	xml = append(xml, "\n<controller type='pci' index='"...)
	xml = append(strconv.AppendInt(xml, int64(c.Index), 10), "' model='"...)
	xml = append(append(xml, c.Model...), "'>"...)
	if c.Chassis != c.Index {
		xml = append(strconv.AppendInt(append(xml, "\n\t<target chassis='"...), int64(c.Chassis), 10), "'/>"...)
	}
	xml = appendHex(append(xml, "\n\t<address type='pci' domain='0x0000' bus='"...), c.Address.Bus)
	xml = appendHex(append(xml, "' slot='"...), c.Address.Slot)
	xml = append(append(xml, "' function='0x"...), '0'+c.Address.Function)
	if c.Multifunction {
		xml = append(xml, "' multifunction='on"...)
	}
	return append(xml, "'/>\n</controller>"...)
}

func appendHex(out []byte, number uint8) []byte {
	return hex.AppendEncode(append(out, "0x"...), []byte{number})
}

// Multifunction reports whether a device at this address shares its slot, and must say so.
func (l *Layout) Multifunction(at Address) bool {
	return at.Function == 0 && l.Buses[at.Bus].functions[at.Slot] > 1
}

// Pin writes out what libvirt would choose for a device of l: its element if
// libvirt adds that, a controller's index and model, and its PCI address.
// From then on d has a Node.
func (l *Layout) Pin(root *syntax.Node, d *Device) error {
	n, err := l.declare(root, d)
	if err != nil || !d.Placed || d.Written {
		return err
	}
	address, err := schema.Ensure(n, syntax.Plain("address"))
	if err != nil {
		return err
	}
	attrs := []string{"type", "pci", "domain", "0x0000", "bus", fmt.Sprintf("%#02x", d.Address.Bus),
		"slot", fmt.Sprintf("%#02x", d.Address.Slot), "function", fmt.Sprintf("%#x", d.Address.Function)}
	if l.Multifunction(d.Address) && !d.Single {
		attrs = append(attrs, "multifunction", "on")
	}
	return address.EditAttrs(schema.Attrs(attrs...), nil)
}

// declare returns the element of d, with its index and model.
func (l *Layout) declare(root *syntax.Node, d *Device) (n *syntax.Node, err error) {
	n = d.Node
	if n == nil {
		devices, err := schema.Ensure(root, syntax.Plain("devices"))
		if err != nil {
			return nil, err
		}
		if n, err = schema.Add(devices, syntax.Plain(d.Element())); err != nil {
			return nil, err
		}
		d.Node = n
	}
	var attrs []string
	switch {
	case d.Type != "":
		attrs = []string{"type", d.Type}
		if n.Get("index") == "" {
			attrs = append(attrs, "index", strconv.Itoa(d.Index))
		}
		if d.Model != "" {
			attrs = append(attrs, "model", d.Model)
		}
	case d.stage == balloons && n.Get("model") == "":
		attrs = []string{"model", "virtio"}
	}
	return n, n.EditAttrs(schema.Attrs(attrs...), nil)
}

// Identity is equal for the devices that are one in two layouts of a domain, also
// when one of them has been written out in between.
type Identity struct {
	node  *syntax.Node
	kind  string
	index int
}

// Identity returns the device's identity in l.
func (l *Layout) Identity(d *Device) Identity {
	_, companion := companionFunction(d)
	switch {
	case d.Type != "" && !companion:
		return Identity{kind: d.Type, index: d.Index}
	case d.stage == balloons, d.stage == videos && l.staged(videos)[0] == d:
		return Identity{kind: d.Element()}
	}
	return Identity{node: d.Node}
}
