package pci

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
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
	devices, err := xmledit.Ensure(root, syntax.Plain("devices"))
	if err != nil {
		return err
	}
	after := libvirt.Place(devices, syntax.Plain("controller"))
	for n := after; n != nil; n = n.Prev() {
		if n.Is("controller") && n.Get("type") == "pci" {
			after = n
			break
		}
	}
	for _, c := range controllers {
		if after, err = c.insert(devices, after); err != nil {
			return err
		}
	}
	for _, d := range l.Devices {
		// With the bridge written out, libvirt would no longer correct the address.
		if d.bumped() {
			err = errors.Join(err, d.Node.Child("address").Set("bus", hexByte(d.Address.Bus)))
		}
	}
	return err
}

// insert writes the controller into devices, behind after, and returns its element.
func (c Controller) insert(devices, after *syntax.Node) (*syntax.Node, error) {
	n, err := syntax.Template(syntax.Plain("controller"), "",
		xmledit.Attrs("type", "pci", "index", strconv.Itoa(c.Index), "model", c.Model)...)
	if err == nil && c.Chassis != c.Index {
		_, err = xmledit.Add(n, syntax.Plain("target"), "chassis", strconv.Itoa(c.Chassis))
	}
	if err == nil {
		_, err = xmledit.Add(n, libvirt.Address, c.Address.attrs(c.Multifunction)...)
	}
	if err != nil {
		return nil, err
	}
	return xmledit.Insert(devices, n, after)
}

// attrs returns the attributes of an <address> as libvirt writes them: name, value, name, value.
func (a Address) attrs(multifunction bool) []string {
	attrs := []string{"type", "pci", "domain", "0x0000", "bus", hexByte(a.Bus), "slot", hexByte(a.Slot),
		"function", fmt.Sprintf("0x%x", a.Function)}
	if multifunction {
		attrs = append(attrs, "multifunction", "on")
	}
	return attrs
}

func hexByte(number uint8) string { return fmt.Sprintf("0x%02x", number) }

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
	address, err := xmledit.Ensure(n, syntax.Plain("address"))
	if err != nil {
		return err
	}
	return address.EditAttrs(xmledit.Attrs(d.Address.attrs(l.Multifunction(d.Address) && !d.Single)...), nil)
}

// declare returns the element of d, with its index and model.
func (l *Layout) declare(root *syntax.Node, d *Device) (n *syntax.Node, err error) {
	n = d.Node
	if n == nil {
		devices, err := xmledit.Ensure(root, syntax.Plain("devices"))
		if err != nil {
			return nil, err
		}
		if n, err = xmledit.Add(devices, syntax.Plain(d.Element())); err != nil {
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
	return n, n.EditAttrs(xmledit.Attrs(attrs...), nil)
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
