package domain

import (
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// UserAlias returns the alias that a person gave to a device, or "". libvirt drops any other.
func UserAlias(device *syntax.Node) string {
	if alias := device.Child("alias").Get("name"); strings.HasPrefix(alias, "ua-") {
		return alias
	}
	return ""
}

// Aliases returns the elements of a domain by the ids that they have in QEMU. It lacks
// what libvirt adds by itself, and disks whose id comes from a drive address.
func Aliases(domain *syntax.Node) map[string]*syntax.Node {
	aliases, counts := map[string]*syntax.Node{}, map[string]int{}
	for devices := range domain.Named(syntax.Plain("devices")) {
		for n := range devices.Children() {
			alias := UserAlias(n)
			if alias == "" {
				alias = generatedAlias(n, counts)
			}
			if alias != "" && aliases[alias] == nil {
				aliases[alias] = n
			}
		}
	}
	const most = 1024 // libvirt has no limit on I/O threads, but no host has more.
	count, _ := libvirt.Decimal.Number(domain.Child("iothreads").Text())
	for id := range min(count, most) {
		aliases["iothread"+strconv.FormatUint(id+1, 10)] = domain.Child("iothreads")
	}
	for thread := range domain.Child("iothreadids").Children() {
		aliases["iothread"+thread.Get("id")] = thread
	}
	return aliases
}

// generatedAlias follows qemu_alias.c, which numbers the devices of each kind in document order.
func generatedAlias(n *syntax.Node, counts map[string]int) string {
	kind, prefix := n.Get("type"), libvirt.RuleOf(n).Alias
	switch {
	case n.Is("disk") && (DiskBus(n) == "virtio" || DiskBus(n) == "usb"):
		return DiskBus(n) + "-disk" + strconv.Itoa(DiskIndex(n.Child("target").Get("dev")))
	case n.Is("audio"):
		return "audio" + n.Get("id")
	case n.Is("controller"):
		index, stated := n.Prop("index")
		if !stated {
			index = strconv.Itoa(counts[kind])
		}
		counts[kind]++
		if kind == "pci" {
			return "pci." + index
		} else if index == "0" && (kind == "usb" || kind == "ide") {
			return kind
		}
		return kind + index
	case n.Is("interface") && kind == "hostdev":
		prefix = "hostdev"
	case prefix == "":
		return ""
	}
	counts[prefix]++
	return prefix + strconv.Itoa(counts[prefix]-1)
}

// ImpliedAlias reports whether libvirt may give the id to a device that the domain does not declare.
func ImpliedAlias(id string) bool {
	return libvirt.MatchesAny("pci.*|usb|ide|sata0|audio1|balloon0|video0|serial0|console0|input0|input1|watchdog0|virtio-serial0|scsi0", id)
}

// BoardOf returns the machine that alone has a device of QEMU, or "".
func BoardOf(driver string) Machine {
	return map[string]Machine{
		"ICH9-LPC": Q35, "mch": Q35, "q35-pcihost": Q35, "PIIX4_PM": I440FX, "i440FX-pcihost": I440FX,
	}[driver]
}

// UnderQEMU reports whether libvirt's QEMU driver may get the domain.
func UnderQEMU(domain *syntax.Node) bool {
	return libvirt.MatchesAny("|qemu|kvm|kqemu|hvf", domain.Get("type"))
}
