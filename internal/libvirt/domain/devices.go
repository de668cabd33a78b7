package domain

import (
	"iter"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// devicesElements are <devices>, and the parts that many kinds of device have.
// A device that states no keys and no order has those of devices/*.
var devicesElements = []libvirt.Element{
	{
		Path:      "domain/devices",
		Container: true,
		Merged:    true,
		Children: `emulator disk controller lease filesystem interface smartcard serial parallel console channel
			input tpm graphics sound audio video hostdev redirdev redirfilter hub watchdog memballoon rng
			nvram panic shmem memory iommu vsock crypto pstore`,
		Derived: []libvirt.Derivation{
			{Values: "audio", From: "graphics/@type"},
			{Values: "console", From: "serial"},
			{Values: "serial/target/@port", From: "serial/@type"},
			{Values: "serial", From: "console"},
			{Values: "video/model/@primary", From: "video/model/@primary video/model/@type"},
			{Values: "watchdog", From: "watchdog/@action"},
			{Values: `controller/@index?@model=ich9-* controller/master?../@model=ich9-*
			controller/address?../@model=ich9-*`,
				From: "controller/@model?@type=usb"},
		},
		Facts: []fact{{Added: always}},
	},
	{
		Path:  "devices/*",
		Order: libvirt.OrderedIfUnaddressed,
		Keys:  keys{byAlias, byPCIAddress},
		Derived: []libvirt.Derivation{
			{Values: "address", FromFunc: busOf, Always: true},
		},
		Facts: []fact{
			{At: "address", Added: always},
			{At: "address", If: "@type=usb|spapr-vio|ccw", Unchecked: always},
			{At: "address", If: "../@model!=none", Needs: "@type"},
			{At: "address", If: "@type=ccw @devno", Needs: "@cssid @ssid @devno"},
			{At: "address", If: "@type=ccw @ssid", Needs: "@devno"},
			{At: "address/@multifunction", Added: always, Unseen: "off", Unchecked: always},
			{At: "address/@slot", If: "@type=pci", When: isOnChipsetSATA, Refused: "0x1f",
				Why: because("the chipset's SATA controller is there", "choose another slot")},
			{At: "address/@target", If: "@type=drive", Unchecked: always},
			{At: "address/@domain address/@bus address/@slot address/@function", If: "@type=pci", Assumed: "0"},
			{At: "address/@controller address/@bus address/@target address/@unit", If: "@type=drive", Assumed: "0"},
			{At: "address/@type address/@domain address/@bus address/@slot address/@function", Added: always},
			{At: "address/@controller address/@target address/@unit address/@port address/@cssid", Added: always},
			{At: "address/@ssid address/@devno address/@reg address/@base", Added: always},
			{At: "alias/@name", If: "../@type!=usb|pty !../target/@type=serial", Unique: "ua-*"},
			{At: "boot", Needs: "@order"},
			{At: "boot", If: "/os/boot", Refused: always,
				Why: because("the boot order is given in <os> too", "keep one of the two ways")},
			{At: "boot/@order", Unique: always},
			{At: "boot/@order", Refused: "0", Why: because("the boot order counts from 1", "raise it")},
			{Unless: isNoDevice, Flag: always},
			{At: "address/@bus address/@slot address/@function", If: "@type=pci", Rewrites: fillsInPlace},
		},
	},
	{Path: "*/zpci", Facts: []fact{{Unchecked: always}}},
	{
		Path:       "*/address",
		Variant:    variant("type"),
		Spellings:  spellings{"iobase": libvirt.CNumber, "irq": libvirt.CNumber, "port": libvirt.Decimal},
		SpellingIn: spellingInAddress,
		Facts: []fact{
			{At: "zpci", Added: always},
			{At: "zpci/@uid zpci/@fid", Added: always},
		},
	},
	{
		Path: "*/alias",
		Facts: []fact{
			{If: "@name!=ua-*", State: always},
			{If: "!../@model=dimm|nvdimm|virtio-pmem|virtio-mem|sgx-epc ../target/@bus!=scsi", Unseen: always},
			{At: "@name", If: "@name!=ua-*", State: always},
		},
	},
	{Path: "*/boot", Spellings: spellings{"loadparm": libvirt.Caseless}, Facts: []fact{{Unseen: always}}},
	{
		Path:     "*/driver",
		Children: "host guest",
		Facts: []fact{
			{At: "@event_idx", Unchecked: always},
			{At: "@ioeventfd @iommufd", Unseen: always},
			{At: "@iothread", Omitted: "0", Unseen: always},
			{At: "@queues", Omitted: "0"},
			{At: "iothreads", Unseen: always},
		},
	},
	{
		Path:       "*/source",
		SpellingIn: spellingInSource,
		Children: `host snapshot config identity knownHosts address reconnect initiator ssl cookies readahead
			timeout slices seclabel auth encryption reservations dataStore`,
		Facts: []fact{
			{At: "@index", State: always},
			{At: "@managed", If: "../@type=nvme", Added: "yes"},
			{At: "@protocol", BeyondSchema: "ssh"},
			{At: "address/@domain address/@bus address/@slot address/@function", Added: "0"},
			{At: "address/@multifunction", Dropped: always, Why: because("this address is the host's",
				"put it on the <address> beside <source>, which is the guest's")},
			{At: "auth", Needs: "@username secret"},
			{At: "clipboard", Needs: "@copypaste"},
			{At: "clipboard mouse", If: "../../@type!=qemu-vdagent", Dropped: always, Why: otherChardevType},
			{At: "encryption", Needs: "@format"},
			{At: "host", If: "@transport!=unix", Needs: "@name"},
			{At: "host", If: "@transport=unix", Needs: "@socket"},
			{At: "host/@port", Added: "80|443|21|990|69|22|3260|7000|9999|10809|24007", Omitted: "0"},
			{At: "host/@transport", Omitted: "tcp"},
			{At: "mouse", Needs: "@mode"},
			{At: "reconnect", If: "@enabled=yes", Needs: "@timeout"},
			{At: "reconnect/@timeout", If: "@enabled=no", Dropped: always, Why: featureIsOff},
			{At: "reservations", Needs: "@managed"},
			{At: "seclabel", If: "@labelskip", Omitted: always},
			{At: "seclabel/@labelskip", State: always},
			{At: "vendor product", Needs: "@id"},
		},
	},
	{
		Path:   "devices/emulator",
		Single: true,
		Facts: []fact{
			{Added: always, Redundant: always, Unseen: always},
			{At: ".", Added: always},
			{At: ".", If: "/os/type/@arch=x86_64", Redundant: "/usr/bin/qemu-system-x86_64"},
			{At: ".", If: "/os/type/@arch=aarch64", Redundant: "/usr/bin/qemu-system-aarch64"},
		},
	},
	{
		Path: "*/rom",
		Facts: []fact{
			{Unchecked: always},
			{At: "@bar @file", If: "../address/@type ../address/@type!=pci|unassigned|none", Refused: always,
				Why: because("only a PCI device has an option ROM", "remove it, or give the device a PCI address")},
		},
	},
	{Path: "*/privateData", Facts: []fact{{Unseen: always}}},
	{Path: "*/backenddomain", Facts: []fact{{Unseen: always}}},
}

var (
	otherChardevType = because("it belongs to another type of character device", "correct the type, or remove it")
)

// IsDevice reports whether n is a child of the domain's <devices>.
func IsDevice(n *syntax.Node) bool {
	devices := n.Parent()
	return devices.Is("devices") && devices.Parent() != nil && devices.Parent().Parent() == nil
}

// Devices yields the children of all the <devices> of a domain, which may be nil.
func Devices(dom *syntax.Node) iter.Seq[*syntax.Node] {
	return func(yield func(*syntax.Node) bool) {
		for devices := range dom.Named(libvirt.Devices) {
			for device := range devices.Children() {
				if !yield(device) {
					return
				}
			}
		}
	}
}

// deviceOf returns the device that n is, or is in; or nil.
func deviceOf(n *syntax.Node) *syntax.Node {
	for n != nil && !IsDevice(n) {
		n = n.Parent()
	}
	return n
}

// isNoDevice reports whether a child of <devices> gives the guest nothing by itself.
func isNoDevice(_, n *syntax.Node) bool { return n.Is("redirfilter") || n.Is("emulator") }

func isInSoleDevice(dom, n *syntax.Node) bool { return isSole(dom, deviceOf(n)) }

// impliedKinds returns the kinds of device that libvirt may add to a domain for those that it declares.
func impliedKinds(r *libvirt.Reader) (kinds []string) {
	for n := range Devices(r.Declared) {
		for _, kind := range implies(n) {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	if vcpuCount(r.Declared) > 255 {
		kinds = append(kinds, "iommu")
	}
	return kinds
}

// DefaultsAmongOthers is [libvirt.DefaultsFor] for a dump that may hold other writers'
// devices. Those need their controllers too.
func DefaultsAmongOthers(declared, dump *syntax.Node, v libvirt.Version) *libvirt.Defaults {
	d := libvirt.DefaultsFor(declared, dump, v)
	isTwin := func(kind string) bool { return kind == "serial" || kind == "console" }
	theirs := slices.DeleteFunc(impliedKinds(libvirt.ReaderOf(dump, v)), isTwin)
	d.SetVariable("$implied", append(theirs, d.Variable("$implied")...))
	return d
}

// implies returns the kinds of device that libvirt may add for n.
func implies(n *syntax.Node) []string {
	target := n.Child("target").Get("type")
	switch {
	case n.Is("disk") && DiskBus(n) == "usb", n.Is("hostdev") && n.Get("type") == "usb", target == "usb-serial",
		n.Is("input") && n.Get("bus") != "ps2" && n.Get("bus") != "virtio",
		n.Is("redirdev"), n.Is("sound") && n.Get("model") == "usb":
		return []string{"hub"}
	case n.Is("disk") && DiskBus(n) == "xen":
		return []string{"xenbus"}
	case n.Is("disk"):
		return []string{DiskBus(n)}
	case n.Is("hostdev") && n.Get("type") == "scsi":
		return []string{"scsi"}
	case n.Is("smartcard"):
		return []string{"ccid", "hub"}
	case n.Is("serial"):
		return []string{"console"}
	case target == "virtio":
		return []string{"virtio-serial"}
	case n.Is("console"):
		return []string{"serial"}
	}
	return nil
}
