package abi

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// sortedByKind lists the devices that libvirt sorts within each kind: disks of a bus, and controllers of a type.
var sortedByKind = []string{"disk", "controller"}

// kindsIn returns the kinds that a domain has of one of sortedByKind, with the controllers that its disks imply.
func kindsIn(dom *syntax.Node, name string) []string {
	if name == "disk" {
		return busesInOrder(dom)
	}
	return slices.Concat(controllerTypes(dom), busesInOrder(dom))
}

// mostKinds keeps the lists of kinds short. libvirt knows a dozen.
const mostKinds = 64

func controllerTypes(dom *syntax.Node) (kinds []string) {
	for n := range dom.Child("devices").Named(syntax.Plain("controller")) {
		if kind := n.Get("type"); len(kinds) < mostKinds && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// busesInOrder returns the bus of each run of disks in libvirt's list. That keeps those of
// one stated bus together, by name.
func busesInOrder(dom *syntax.Node) (buses []string) {
	disks, group := slices.Collect(dom.Child("devices").Named(syntax.Plain("disk"))), map[string]int{}
	for _, disk := range disks {
		if bus := disk.Child("target").Get("bus"); group[bus] == 0 {
			group[bus] = len(group) + 1
		}
	}
	slices.SortStableFunc(disks, func(a, b *syntax.Node) int {
		x, y := a.Child("target"), b.Child("target")
		return cmp.Or(group[x.Get("bus")]-group[y.Get("bus")], domain.DiskIndex(x.Get("dev"))-domain.DiskIndex(y.Get("dev")))
	})
	for _, disk := range disks {
		buses = append(buses, domain.DiskBus(disk))
	}
	buses = slices.Compact(buses)
	return buses[:min(len(buses), mostKinds)]
}

// kindsInOrder returns the kinds of one of sortedByKind as libvirt compares them, with all
// that it might add behind them.
func kindsInOrder(dom *syntax.Node, name string) []string {
	if name == "disk" {
		return busesInOrder(dom)
	}
	kinds, machine := controllerTypes(dom), domain.MachineOf(dom, 0)
	implied := []string{"usb", "pci", "scsi", "fdc", "ide", "sata", "virtio-serial", "ccid"}
	if machine == domain.Q35 {
		implied = slices.Insert(implied, 1, "sata")
	}
	for _, kind := range implied {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	// For a migration libvirt leaves out the USB and PCI controllers that every i440fx has
	// (qemuDomainDefFormatBufInternal).
	return slices.DeleteFunc(kinds, func(kind string) bool {
		special := func(n *syntax.Node) bool {
			plain := domain.UserAlias(n) == "" && n.Child("pcihole64") == nil &&
				libvirt.MatchesAny("|piix3-uhci|pci-root", n.Get("model"))
			return n.Get("type") == kind && (!plain || !libvirt.MatchesAny("|0", n.Get("index")))
		}
		builtIn := machine == domain.I440FX && libvirt.MatchesAny("usb|pci", kind)
		return builtIn && !slices.ContainsFunc(slices.Collect(dom.Child("devices").Named(syntax.Plain(name))), special)
	})
}

// comparedInOrder reports whether libvirt's check of a guest's ABI takes n and its namesakes as they come.
func comparedInOrder(n *syntax.Node) bool {
	if n.Is("input") && n.Get("type") == "keyboard" && n.Get("bus") == "ps2" {
		return false // A migration leaves the PS/2 keyboard out.
	}
	return domain.IsDevice(n) && !n.Is("disk") && !n.Is("controller") && !n.Is("crypto") ||
		n.Is("timer") || n.Is("sysinfo") || n.Is("feature") && n.Parent().Is("cpu")
}
