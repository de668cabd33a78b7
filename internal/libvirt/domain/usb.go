package domain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// OnUSB reports whether a device takes a USB port, or brings a controller that does.
func OnUSB(device *syntax.Node) bool {
	return device.Is("hub") || device.Child("address").Get("type") == "usb" ||
		device.Is("controller") && device.Get("type") == "ccid" ||
		slices.Contains(implies(device), "hub") && device.Child("address").Get("type") != "ccid"
}

// LacksUSBPorts reports whether the USB devices do not fit as they are addressed. libvirt
// adds a hub only by the count of those without an address (qemuDomainUSBAddressAddHubs).
func LacksUSBPorts(domain *syntax.Node) bool {
	const hubPorts = 8
	devices := slices.Collect(domain.Child("devices").Children())
	ports, free := map[string]uint64{}, 0 // The keys are a bus and the path to a controller or a hub.
	for _, n := range devices {
		if address := n.Child("address"); n.Is("hub") {
			ports[address.Get("bus")+" "+address.Get("port")], free = hubPorts, free+hubPorts
		} else if count := usbPorts(n); count > 0 {
			ports[n.Get("index")+" "], free = count, free+int(count)
		}
	}
	for _, n := range slices.DeleteFunc(devices, func(n *syntax.Node) bool { return !OnUSB(n) }) {
		address := n.Child("address")
		path := address.Get("port")
		dot := strings.LastIndexByte(path, '.')
		port, _ := libvirt.Decimal.Number(path[dot+1:]) // A device without a port gives 0.
		free--
		if free < 0 || port > ports[address.Get("bus")+" "+path[:max(dot, 0)]] {
			return true
		}
	}
	return false
}

// usbPorts returns the ports of a USB controller, and 0 for any other device
// (virDomainUSBAddressControllerModelToPorts).
func usbPorts(n *syntax.Node) uint64 {
	stated, _ := libvirt.Decimal.Number(n.Get("ports"))
	switch model := n.Get("model"); {
	case !n.Is("controller") || n.Get("type") != "usb" || libvirt.MatchesAny("none|ich9-uhci*", model):
		return 0
	case libvirt.MatchesAny("*ehci*", model):
		return 6
	case model == "pci-ohci":
		return 3
	case libvirt.MatchesAny("*xhci", model):
		return min(cmp.Or(stated, 4), 255)
	}
	return 2
}

// Serves reports whether a device is on a controller, other than one for PCI.
func Serves(controller, device *syntax.Node) bool {
	kind, address := controller.Get("type"), device.Child("address")
	index := func(n *syntax.Node, attr string) string { return cmp.Or(n.Get(attr), "0") }
	return controller.Is("controller") &&
		(kind == "usb" && OnUSB(device) && index(address, "bus") == index(controller, "index") ||
			slices.Contains(implies(device), kind) && index(address, "controller") == index(controller, "index"))
}

// IsCompanion reports whether a device is one of the USB controllers that share an index, and together make one bus.
func IsCompanion(device *syntax.Node) bool {
	return device.Is("controller") && strings.HasPrefix(device.Get("model"), "ich9-")
}
