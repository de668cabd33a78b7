package domain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// addressFields gives the attributes that tell two addresses of a type apart.
var addressFields = map[string][]string{
	"pci": {"domain", "bus", "slot", "function"}, "drive": {"controller", "bus",
		"target", "unit"}, "virtio-serial": {"controller", "bus", "port"},
	"usb": {"bus", "port"}, "ccw": {"ssid", "devno"}, "ccid": {"controller",
		"slot"}, "dimm": {"slot"}, "spapr-vio": {"reg"},
}

// AddressOf is equal for the devices that are in one place, and "" for a device that states none.
func AddressOf(device *syntax.Node) string {
	address := device.Child("address")
	kind := address.Get("type")
	place := []string{kind}
	for _, field := range addressFields[kind] {
		place = append(place, libvirt.ValueAt(address, field, cmp.Or(address.Get(field), "0")).Canonical())
	}
	switch {
	case len(place) == 1, kind == "pci" && !statesPlace(address),
		slices.Contains(addressFields[kind], "port") && address.Get("port") == "":
		return ""
	case kind == "virtio-serial" && place[len(place)-1] == "0": // libvirt takes port 0 for none, and chooses one.
		return ""
	case kind == "spapr-vio" && address.Get("reg") == "", kind == "ccw" && address.Get("devno") == "":
		return ""
	case kind == "drive" && device.Is("disk"):
		place[0] = DiskBus(device)
	case kind == "drive":
		place[0] = "scsi"
	}
	return strings.Join(place, " ")
}

// statesPlace reports whether a PCI address is more than a request for one.
func statesPlace(address *syntax.Node) bool {
	return cNumber(address, "bus") != 0 || cNumber(address, "slot") != 0
}

// FillsIn reports whether libvirt may make the address full of the address partial, which is not on PCI.
// A field that is left out is 0, but a port is libvirt's to choose, and with it a channel's bus.
func FillsIn(partial, full *syntax.Node) bool {
	kind := partial.Get("type")
	if kind == "" || kind == "pci" || kind != full.Get("type") {
		return false
	}
	open := map[string]bool{"port": partial.Get("port") == "",
		"reg": partial.Get("reg") == "", "base": partial.Get("base") == ""}
	open["bus"] = open["port"] && kind == "virtio-serial"
	for _, address := range [...]*syntax.Node{partial, full} {
		for name := range address.Props() {
			field := func(n *syntax.Node) string { return libvirt.RuleOf(n).Canonical(n, name, cmp.Or(n.Get(name), "0")) }
			if !open[name] && field(partial) != field(full) {
				return false
			}
		}
	}
	return true
}

// Placing reports whether a child of <domain> has a say in where the devices are.
func Placing(name syntax.Name) bool { return name == libvirt.Devices || name == syntax.Plain("os") }

// busOf returns a name for the kind of address that a device needs.
func busOf(device *syntax.Node) string {
	model := device.Get("model") + device.Child("model").Get("type")
	switch device.Tag() {
	case "disk":
		return DiskBus(device)
	case "serial", "console", "channel":
		return device.Child("target").Get("type")
	case "input", "hostdev":
		return device.Get("bus") + device.Get("type")
	case "controller", "panic", "tpm", "iommu", "memory":
		if device.Get("type") == "usb" && model == "" {
			return "piix3-uhci"
		}
		if libvirt.MatchesAny("virtio*|lsi*|buslogic|vmpvscsi|am53c974|dc390|*-xhci", model) && !device.Is("iommu") &&
			!device.Is("memory") {
			return ""
		}
		return model
	}
	if libvirt.MatchesAny("none|ramfb|usb*|sb16|pcspk|ib700|itco|diag288|spapr-*|xen", model) {
		return model
	}
	return "" // The device is on PCI, or on what the machine has in its place.
}

// isUnaddressed reports whether libvirt gives an element its address, index or port, which it does in document order.
func isUnaddressed(n *syntax.Node) bool {
	if n.Is("controller") {
		return n.Get("index") == ""
	}
	if address := n.Child("address"); address != nil {
		return address.Get("type") == "pci" && !statesPlace(address)
	}
	switch n.Tag() {
	case "cell":
		return n.Get("id") == ""
	case "input":
		return n.Get("bus") == "usb" || n.Get("bus") == "virtio"
	}
	return n.Child("target").Get("port") == ""
}

// fillsInPlace reports whether a PCI address only asks libvirt for a place.
func fillsInPlace(_ *libvirt.Defaults, declared, _ libvirt.Setting) bool {
	return !statesPlace(declared.Node)
}

func isOnChipsetSATA(dom, address *syntax.Node) bool {
	return MachineOf(dom, 0) == Q35 && !address.Parent().Is("controller") && AddressOf(address.Parent()) == "pci 0 0 31 2"
}

// spellingInAddress knows that only PCI and a few rare kinds of address take hexadecimal numbers.
func spellingInAddress(address *syntax.Node, _ string, usual libvirt.Spelling) libvirt.Spelling {
	if usual == libvirt.CNumber && libvirt.MatchesAny("drive|virtio-serial|ccid|usb|dimm", address.Get("type")) {
		return libvirt.Decimal
	}
	return usual
}
