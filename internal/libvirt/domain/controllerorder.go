package domain

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/syntax"
)

// ControllerOrder is a list of controllers as libvirt keeps it. Its check of a guest's ABI compares them in that order.
type ControllerOrder []ControllerID

// ControllerID names a controller by its type and index.
type ControllerID struct {
	Type  string
	Index int
}

// statedControllers returns the controllers that a domain states, in its order.
func statedControllers(domain *syntax.Node) (order ControllerOrder) {
	for n := range Devices(domain) {
		if n.Is("controller") {
			index, _ := strconv.Atoi(n.Get("index")) // A controller without an index counts as 0.
			order = append(order, ControllerID{n.Get("type"), index})
		}
	}
	return order
}

// asParsed returns the order that libvirt reads the list in: by the first of each kind, and then
// by index (virDomainControllerInsertPreAlloced).
func (o ControllerOrder) asParsed() ControllerOrder {
	first := map[string]int{}
	for i, c := range slices.Backward(o) {
		first[c.Type] = i
	}
	return slices.SortedStableFunc(slices.Values(o),
		func(a, b ControllerID) int { return cmp.Or(first[a.Type]-first[b.Type], a.Index-b.Index) })
}

// OrderControllers returns the order that libvirt gives all of a domain's controllers, of which
// the domain may state only some.
// libvirt appends those that it adds.
func OrderControllers(domain *syntax.Node, all []ControllerID) ControllerOrder {
	stated := statedControllers(domain)
	isStated := map[ControllerID]bool{}
	for _, c := range stated {
		isStated[c] = true
	}
	// The machine's own controllers come first, then those that devices imply, and last the PCI ports that all of these
	// need.
	q35 := MachineOf(domain, 0) == Q35
	rank := func(c ControllerID) int {
		switch {
		case c.Type == "pci" && c.Index > 0:
			return 100
		case c.Type == "sata" && c.Index == 0 && q35:
			return 1
		}
		return 2 * slices.Index([]string{"usb", "pci", "scsi", "fdc", "ide", "sata", "virtio-serial", "ccid"}, c.Type)
	}
	added := slices.DeleteFunc(slices.Clone(all), func(c ControllerID) bool { return isStated[c] })
	slices.SortStableFunc(added, func(a, b ControllerID) int { return cmp.Or(rank(a)-rank(b), a.Index-b.Index) })
	return append(stated.asParsed(), added...)
}

// ComesBackFrom reports whether a domain that states fewer of these controllers still gets them in this order.
func (o ControllerOrder) ComesBackFrom(domain *syntax.Node) bool {
	return slices.Equal(OrderControllers(domain, o), o)
}
