package domain

import (
	"cmp"
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// characterDevices are the elements that have a character device as their backend.
const characterDevices = `devices/serial devices/console devices/channel devices/parallel devices/redirdev
	devices/smartcard */backend`

// chardevElements are serial ports, consoles, channels, and the other devices with such a backend.
var chardevElements = []libvirt.Element{
	{
		Path:    "devices/serial",
		Order:   libvirt.Ordered,
		Variant: variant("type", "source", "protocol"),
		Keys:    keys{key("target/@port"), byAlias, weak("source/@path")},
		Alias:   "serial",
		Facts: []fact{
			{If: "$machine=q35|i440fx", Gets: "target/@type=isa-serial"},
			{If: "$machine=arm-virt|riscv-virt", Gets: "target/@type=system-serial"},
			{If: "$machine=pseries", Gets: "target/@type=spapr-vio-serial"},
			{If: "$machine=s390", Gets: "target/@type=sclp-serial"},
			{At: "target target/model", If: "$machine=q35|i440fx", Redundant: always},
			{At: "target", If: "@type=system-serial $machine=arm-virt", Gets: "model/@name=pl011"},
			{At: "target", If: "@type=system-serial $machine=riscv-virt", Gets: "model/@name=16550a"},
			{At: "target", If: "@type=spapr-vio-serial", Gets: "model/@name=spapr-vty"},
			{At: "target", If: "@type=sclp-serial", Gets: "model/@name=sclpconsole"},
			{At: "target", If: "@type=isa-serial", Gets: "model/@name=isa-serial"},
			{At: "target", If: "@type=usb-serial", Gets: "model/@name=usb-serial"},
			{At: "target", If: "@type=pci-serial", Gets: "model/@name=pci-serial"},
			{At: "target/@port", If: "../../serial ../@type=pty", When: isInSoleDevice, Redundant: "0"},
			{At: "target/@type", Added: "isa-serial|spapr-vio-serial|system-serial|sclp-serial"},
			{At: "target/@type", Replaced: "isa-serial", Becomes: "system-serial|spapr-vio-serial|sclp-serial"},
			{At: "target/@type", If: "$machine=q35|i440fx !../address", Redundant: "isa-serial"},
			{At: "target/model", Added: always},
			{At: "target/model/@name", Added: always, Redundant: "isa-serial"},
			{At: "target/model/@name", If: "../@type=usb-serial|pci-serial", Refused: "isa-serial",
				Why: modelOfOtherType},
			{At: "target/model/@name", If: "../@type=isa-serial", Refused: "usb-serial|pci-serial",
				Why: modelOfOtherType},
		},
	},
	{
		Path: "devices/serial devices/console devices/parallel",
		Facts: []fact{
			{At: "target", Added: always},
			{At: "target/@port", Added: always},
		},
	},
	{
		Path:     "devices/serial devices/parallel devices/console devices/channel",
		Children: "source protocol log target alias acpi address",
	},
	{
		Path:  "devices/serial devices/parallel devices/console devices/smartcard",
		Facts: []fact{{At: "@type", Unseen: always}},
	},
	{
		Path:  "devices/serial devices/parallel devices/console devices/channel devices/redirdev devices/smartcard",
		Facts: []fact{{At: "source", Unseen: always}},
	},
	{
		Path: characterDevices,
		Facts: []fact{
			{At: "@type", Added: "pty"},
			{At: "source", AddedAtStart: always},
			{At: "source/@append", If: "../@type!=file", Dropped: always, Why: otherChardevType},
			{At: "source/@channel", If: "../@type!=spiceport|dbus", Dropped: always, Why: otherChardevType},
			{At: "source/@host source/@service", If: "../@type!=tcp|udp", Dropped: always, Why: otherChardevType},
			{At: "source/@master source/@slave", If: "../@type!=nmdm", Dropped: always, Why: otherChardevType},
			{At: "source/@mode", Added: "connect", AddedAtStart: always},
			{At: "source/@mode", If: "../@type!=tcp|udp|unix|external", Dropped: always, Why: otherChardevType},
			{At: "source/@path", If: "../@type=pty", State: always},
			{At: "source/@path", AddedAtStart: always},
			{At: "source/@path", If: "../@type=tcp|udp|null|stdio|vc|spicevmc|spiceport|qemu-vdagent|dbus",
				Dropped: always, Why: otherChardevType},
			{At: "source/@tls", If: "../@type!=tcp", Dropped: always, Why: otherChardevType},
		},
	},
	{
		Path: "serial/target",
		Derived: []libvirt.Derivation{
			{Values: "@type model", From: "@type model/@name"},
		},
	},
	{
		Path:      "serial/target console/target parallel/target channel/target",
		Spellings: spellings{"port": libvirt.Decimal},
	},
	{
		Path:  "devices/serial devices/parallel devices/redirdev devices/smartcard",
		Facts: []fact{{If: "@type=dev|file|pipe|unix", Needs: "source/@path"}},
	},
	{
		Path: "devices/serial devices/parallel devices/channel devices/redirdev devices/smartcard",
		Facts: []fact{
			{If: "@type=tcp", Needs: "source/@host source/@service"},
			{If: "@type=spiceport", Needs: "source/@channel"},
		},
	},
	{
		Path: `serial/source console/source channel/source parallel/source redirdev/source
			smartcard/source backend/source`,
		Single: true,
		Class:  "mode",
		Keys:   keys{weak("@mode")},
	},
	{
		Path:    "devices/console",
		Order:   libvirt.Ordered,
		Variant: variant("type", "source", "protocol"),
		Keys:    keys{weak("target/@type target/@port"), byAlias, weak("source/@path")},
		Alias:   "console",
		Facts: []fact{
			{If: "/devices/serial", Redundant: always},
			{When: IsOverriddenConsole, Dropped: always,
				Why: because("the first console only shows the first serial port, which says otherwise",
					"make the change in <serial>")},
			{At: "@type", When: isInPlainConsole, Redundant: always},
			{At: "*", If: "!../@type", BeyondSchema: always},
			{At: "target", If: "/devices/serial", Redundant: always},
			{At: "target/@port", If: "/devices/serial", Replaced: always},
			{At: "target/@port", Replaced: always, Becomes: "0|1"},
			{At: "target/@type", Added: "serial"},
			{At: "target/@type target/@port", When: isInPlainConsole, Redundant: always},
		},
	},
	{Path: "devices/console devices/serial devices/parallel", Facts: []fact{{At: "@tty", State: always}}},
	{
		Path:    "devices/channel",
		Order:   libvirt.OrderedIfUnaddressed,
		Variant: variant("type", "source", "protocol"),
		Keys: keys{
			defining("target/@name"), byAlias, key("target/@address target/@port"), weak("source/@path"),
		},
		Alias: "channel",
		Facts: []fact{
			{If: "@type=dev|file|pipe", Needs: "source/@path"},
			{Needs: "target/@type"},
			{At: "@type", If: "@type!=spicevmc", Unseen: always},
			{At: "@type", If: "target/@name", Unseen: always},
			{At: "address", When: hasPortsInOrder, Redundant: always},
			{At: "address/@bus", If: "!@port", Replaced: always, Becomes: "0"},
			{At: "address/@type address/@controller address/@bus address/@port", When: hasPortsInOrder,
				Redundant: always},
			{At: "source/@mode", If: "../@type=unix !@path", Omitted: always},
			{At: "source/@mode", If: "@path=*/qemu/channel/*", Omitted: always},
			{At: "source/@path", State: "*/qemu/channel/*"},
			{At: "target", If: "@type=guestfwd", Needs: "@address @port"},
			{At: "target/@state", State: always},
			{If: "target/@type=virtio", Pluggable: always},
		},
	},
	{
		Path: "devices/channel devices/redirdev devices/smartcard",
		Facts: []fact{
			{At: "@type", If: "!/devices/graphics/@type=spice", Refused: "spicevmc", Why: needsSpice},
		},
	},
	{Path: "channel/source", Children: "clipboard mouse"},
	{
		Path:    "devices/parallel",
		Order:   libvirt.Ordered,
		Variant: variant("type", "source", "protocol"),
		Keys:    keys{key("target/@port"), byAlias, weak("source/@path")},
		Alias:   "parallel",
	},
	{
		Path:     "devices/redirdev",
		Order:    libvirt.OrderedIfUnaddressed,
		Variant:  variant("type", "source", "protocol"),
		Keys:     keys{byAlias},
		Alias:    "redir",
		Children: "source protocol log boot alias address",
		Facts: []fact{
			{Needs: "@type"},
			{At: "@bus", Added: "usb", Assumed: "usb"},
			{At: "source", If: "../@type=dbus", Added: always},
			{At: "source/@channel", Added: "org.qemu.usbredir"},
		},
	},
	{
		Path:     "devices/smartcard",
		Alias:    "smartcard",
		Children: "source protocol certificate database alias address",
		Facts: []fact{
			{Needs: "@mode"},
			{If: "@mode=passthrough", Needs: "@type"},
			{At: "@mode", Unchecked: always},
			{At: "certificate database", Unseen: always},
		},
	},
	{Path: "smartcard/alias", Holds: "@name"},
	{Path: "smartcard/certificate", Order: libvirt.Ordered, Atomic: true},
	{Path: "*/backend", Children: "source protocol"},
	{
		Path: "*/protocol",
		Facts: []fact{
			{Added: always},
			{At: "@type", Added: "raw", Omitted: "raw"},
			{At: "@type", If: "../@type!=tcp", Dropped: "telnet|telnets|tls", Why: otherChardevType},
		},
	},
	{Path: "*/protocol */log", Facts: []fact{{Unseen: always}}},
}

// ChardevType returns the type of a character device.
func ChardevType(n *syntax.Node) string { return cmp.Or(n.Get("type"), "pty") }

// IsOverriddenConsole reports whether n is a console that stands for the first serial
// port, and says something else than that port does. libvirt goes by the port.
func IsOverriddenConsole(_, n *syntax.Node) bool {
	serial, target := n.Parent().Child("serial"), n.Child("target").Get("type")
	if !n.Is("console") || n.Parent().Child("console") != n || serial == nil || target != "" && target != "serial" {
		return false
	}
	differs := func(child string) bool {
		return !libvirt.AllValues(n.Child(child),
			func(s libvirt.Setting) bool { return serial.Child(child).Get(s.Attr) == s.Value })
	}
	return ChardevType(n) != ChardevType(serial) || ChardevType(n) != "pty" && differs("source") || differs("log")
}

// copiesTwin reports whether n is part of a serial port that libvirt copies from a console, or the reverse.
func copiesTwin(d *libvirt.Defaults, n *syntax.Node) bool {
	for ; n != nil && !IsDevice(n); n = n.Parent() {
		if n.Is("target") && n.Parent().Is("serial") {
			return false // A console does not show the target of its serial port.
		}
	}
	if !n.Is("serial") && !n.Is("console") || n.Parent().Child(n.Tag()) != n || !d.Holds("$implied="+n.Tag(), n) {
		return false
	}
	if n.Is("serial") {
		return d.Declared.Child("devices").Child("serial") == nil
	}
	return n.Child("target").Get("type") == "serial"
}

// isInPlainConsole reports whether n is part of the console that libvirt adds for a serial port on a pty.
func isInPlainConsole(dom, n *syntax.Node) bool {
	console := deviceOf(n)
	return isSole(dom, console) && spelled(console) == "port=0 type=pty type=serial" &&
		console.Get("type") == "pty" && console.Parent().Child("serial").Get("type") == "pty"
}

// hasPortsInOrder reports whether all virtio channels have the ports that libvirt would give them.
func hasPortsInOrder(_, address *syntax.Node) bool {
	port := 0
	for device := range deviceOf(address).Parent().Children() {
		if device.Child("target").Get("type") == "virtio" {
			port++
			want := "bus=0 controller=0 port=" + strconv.Itoa(port) + " type=virtio-serial"
			if !device.Is("channel") || spelled(device.Child("address")) != want {
				return false
			}
		}
	}
	return address.Get("type") == "virtio-serial"
}
