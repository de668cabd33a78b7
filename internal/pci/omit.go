package pci

import (
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Omissions returns sets of elements that libvirt might put back just as they are, the largest
// first: addresses, and the controllers and the balloon that it adds. Fingerprint tells if it would.
func Omissions(root *syntax.Node) (sets [][]*syntax.Node) {
	l, err := Predict(root, 0)
	if err != nil {
		return nil
	}
	var addresses, balloon, portAddresses, driveAddresses []*syntax.Node
	implied := map[*syntax.Node]bool{} // These are the controllers that libvirt might add by itself.
	for _, d := range l.Devices {
		address := d.Node.Child("address")
		plainAddress := address == nil ||
			d.Written && holdsOnly(address, "type", "domain", "bus", "slot", "function", "multifunction") &&
				address.First() == nil && address.Get("multifunction") == map[bool]string{true: "on"}[l.Multifunction(d.Address)]
		// Only the host knows where libvirt would put a host device.
		if d.Node == nil || !plainAddress || d.Node.HasComments() || d.Node.Is("hostdev") || d.Node.Get("type") == "hostdev" {
			continue
		}
		plain := d.Node.First() == address && d.Node.Last() == address && holdsOnly(d.Node, "type", "index", "model")
		switch {
		case plain && libvirt.MatchesAny("pci|usb|sata|ide|virtio-serial", d.Type):
			implied[d.Node] = true
		case plain && d.stage == balloons && d.Node.Get("model") == "virtio":
			balloon = append(balloon, d.Node)
		}
		if address != nil && d.Type == "pci" {
			portAddresses = append(portAddresses, address)
		} else if address != nil {
			addresses = append(addresses, address)
		}
	}
	for _, d := range l.Drives {
		if address := d.Node.Child("address"); address != nil && d.Node.Is("disk") && !address.HasComments() {
			driveAddresses = append(driveAddresses, address)
		}
	}
	tails := tailsOf(root, implied)
	for _, tail := range tails {
		sets = append(sets, slices.Concat(addresses, portAddresses, tail))
	}
	return slices.Concat(sets, [][]*syntax.Node{slices.Concat(addresses, portAddresses), addresses},
		tails, [][]*syntax.Node{portAddresses, driveAddresses, balloon})
}

// ControllersOf returns the controllers of a domain in libvirt's order, with those that libvirt adds.
func ControllersOf(root *syntax.Node) domain.ControllerOrder {
	var added []domain.ControllerID
	if l, err := Predict(root, 0); err == nil { // Without a prediction, Omissions offers nothing to leave out.
		for index := range l.Buses {
			added = append(added, domain.ControllerID{Type: "pci", Index: index})
		}
		for _, d := range l.Devices {
			if d.Node == nil && d.Type != "" && d.Type != "pci" {
				added = append(added, domain.ControllerID{Type: d.Type, Index: d.Index})
			}
		}
	}
	return domain.OrderControllers(root, added)
}

// tailsOf returns the ends of a domain's list of controllers that hold only implied ones, the longest first.
// libvirt appends the controllers that it adds, so no others can go without a change of the order.
func tailsOf(root *syntax.Node, implied map[*syntax.Node]bool) (tails [][]*syntax.Node) {
	const most = 8 // Each try takes a prediction for each version of libvirt.
	all := slices.DeleteFunc(slices.Collect(domain.Devices(root)),
		func(n *syntax.Node) bool { return !n.Is("controller") })
	for i := len(all) - 1; i >= 0 && implied[all[i]] && len(tails) < most; i-- {
		if i == 0 || all[i-1].Get("type") != all[i].Get("type") || all[i-1].Get("index") == "0" {
			tails = append(tails, all[i:])
		}
	}
	slices.Reverse(tails)
	return tails
}

func holdsOnly(n *syntax.Node, names ...string) bool {
	for name := range n.Props() {
		if !slices.Contains(names, name) {
			return false
		}
	}
	return true
}

// Fingerprint is where each known version of libvirt puts each device and drive of a domain.
type Fingerprint map[place]bool

type place struct {
	version libvirt.Version
	device  Identity
	model   string
	address Address
	drive   Drive
}

// FingerprintOf returns the Fingerprint of a domain.
func FingerprintOf(root *syntax.Node) Fingerprint {
	places := Fingerprint{}
	for _, v := range libvirt.Versions() {
		l, err := Predict(root, v)
		if err != nil {
			continue
		}
		for _, d := range l.Devices {
			if d.Type != "pci" || d.Index > 0 {
				places[place{version: v, device: l.Identity(d), model: d.Model, address: d.Address}] = true
			}
		}
		for _, d := range l.Drives {
			places[place{version: v, drive: d}] = true
		}
	}
	return places
}

// Equal reports whether all is in the same places.
func (f Fingerprint) Equal(other Fingerprint) bool { return maps.Equal(f, other) }
