package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/syntax"
)

// ControllerOrder is a list of controllers as libvirt keeps it. Its check of a guest's ABI compares them in that order.
type ControllerOrder []controllerID

type controllerID struct {
	kind  string
	index int
}

// ControllersOf returns the controllers that a domain states, in its order.
func ControllersOf(domain *syntax.Node) (order ControllerOrder) {
	for n := range DevicesOf(domain) {
		if n.Is("controller") {
			index, _ := strconv.Atoi(n.Get("index")) // 0 if there is none
			order = append(order, controllerID{n.Get("type"), index})
		}
	}
	return order
}

// asParsed returns the order that libvirt reads the list in: by the first of each kind, and then by index (virDomainControllerInsertPreAlloced).
func (o ControllerOrder) asParsed() ControllerOrder {
	first := map[string]int{}
	for i, c := range slices.Backward(o) {
		first[c.kind] = i
	}
	return slices.SortedStableFunc(slices.Values(o), func(a, b controllerID) int { return cmp.Or(first[a.kind]-first[b.kind], a.index-b.index) })
}

// ComesBackFrom reports whether a domain that states only some of the controllers gets them all in this
// order, or in the one that libvirt would make of it. libvirt appends those that it adds.
func (o ControllerOrder) ComesBackFrom(domain *syntax.Node) bool {
	stated := ControllersOf(domain)
	isStated := map[controllerID]bool{}
	for _, c := range stated {
		isStated[c] = true
	}
	// The machine's own come first, then those that devices imply, and last the PCI ports that all these need.
	q35 := MachineOf(domain, 0) == Q35
	rank := func(c controllerID) int {
		switch {
		case c.kind == "pci" && c.index > 0:
			return 100
		case c.kind == "sata" && c.index == 0 && q35:
			return 1
		}
		return 2 * slices.Index([]string{"usb", "pci", "scsi", "fdc", "ide", "sata", "virtio-serial", "ccid"}, c.kind)
	}
	added := slices.DeleteFunc(slices.Clone(o), func(c controllerID) bool { return isStated[c] })
	slices.SortStableFunc(added, func(a, b controllerID) int { return cmp.Or(rank(a)-rank(b), a.index-b.index) })
	result := append(stated.asParsed(), added...)
	return slices.Equal(result, o) || slices.Equal(result, o.asParsed())
}
