package domain

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// controllerElements are controllers and USB hubs. Package pci predicts where libvirt puts them.
var controllerElements = []libvirt.Element{
	{
		Path:     "devices/controller",
		Order:    libvirt.OrderedIfUnaddressed,
		Class:    "type",
		Variant:  variant("type", "model", "target"),
		Keys:     keys{key("@type @index"), key("@type @index @model"), byAlias, byPCIAddress},
		Children: "model target driver pcihole64 alias master acpi address",
		Derived: []libvirt.Derivation{
			{Values: "model target master", From: "@model"},
		},
		Facts: []fact{
			{If: "@type=pci", Added: always},
			{If: "@type={$implied}", When: isNeededController, Added: always},
			{If: "@index=0 @type=usb $machine=q35|i440fx|pseries|other", Added: always},
			// libvirt 12.8 dumps a controller that is none.
			{If: "@index=0 @type=usb @model=none $machine=s390", Since: 12_00, Added: always},
			{If: "@index=0 @type=sata $machine=q35", Added: always},
			{When: hasTakenIndex, Refused: always,
				Why: because("another controller of its type has this index", "give each its own")},
			{At: "@model", If: "@type=pci", Added: always},
			{At: "@model", If: "@type=usb $machine!=q35", Added: "piix3-uhci"},
			{At: "@model", If: "@type=usb", When: isDeclaredController, Added: "piix3-uhci"},
			{At: "@model", If: "@type=usb $machine!=i440fx|q35", Added: "qemu-xhci"},
			{At: "@model", If: "@type=usb $machine=q35", Unless: isDeclaredController, Added: "qemu-xhci"},
			{At: "@model", If: "@type=usb $machine=s390|other", Added: "none|pci-ohci"},
			{At: "@model", If: "@type=scsi $machine=q35|i440fx|other", Added: "lsilogic"},
			{At: "@model", If: "@type=scsi $machine=arm-virt|riscv-virt|loongarch-virt", Before: 12_00,
				Added: "lsilogic"},
			{At: "@model", If: "@type=scsi $machine=pseries", Added: "ibmvscsi"},
			{At: "@model", If: "@type=scsi $machine!=q35|i440fx", Added: "virtio-scsi"},
			{At: "@model", If: "@type=scsi", Added: "{/devices/controller/@model}"},
			{At: "@model", If: "$machine=other", Added: "ncr53c90"},
			{At: "@model", Replaced: "auto"},
			{At: "@model", If: "@type=usb", When: isBesideUSB, Refused: "none", Why: usbIsOff},
			{At: "@model", If: "@type=pci $machine=q35|arm-virt|riscv-virt", Refused: "pci-root", Why: otherRootBus},
			{At: "@model", If: "@type=pci $machine=i440fx|pseries|s390", Refused: "pcie-root", Why: otherRootBus},
			{At: "@type @index", Added: always},
			{At: "@type", If: "$machine=q35", Refused: "ide", Why: noIDE},
			{At: "address master", If: "../@model=none", Dropped: always, Why: noSuchDevice},
			{At: "address", If: "../@type=usb !../@model $machine=s390", Since: 12_00, Dropped: always,
				Why: noSuchDevice},
			{At: "address/@*", If: "../@model=none", Unparsed: always},
			{At: "driver/@cmd_per_lun driver/@max_sectors", Omitted: "0", Unchecked: always},
			{At: "driver/@iothread", When: namesMissingIOThread, Refused: always, Why: noSuchIOThread},
			{At: "driver/@queues", Unchecked: always},
			{At: "master", If: "../@model=ich9-uhci*", Added: always},
			{At: "master/@startport", Added: always},
			{At: "model target", If: "../@type=pci", Added: always, Redundant: always},
			{At: "model target master pcihole64 serial", Unchecked: always},
			{At: "model/@name", Added: always},
			{At: "model/@name", If: "../@type=pci", Redundant: "{../@model}"},
			{At: "model/@name", When: isRedundant, Unseen: always},
			{At: "model/@name", If: "../@model=pcie-root-port", Refused: "pci-bridge|pcie-pci-bridge|i82801b11-bridge",
				Why: modelOfOtherType},
			{At: "model/@name", If: "../@model ../@model!=pcie-root-port", Refused: "pcie-root-port|ioh3420",
				Why: modelOfOtherType},
			{At: "pcihole64/@unit", If: "!.", Omitted: always},
			{At: "serial", If: "../@type=nvme", Added: always},
			{At: "serial/.", Added: "{/devices/disk/serial}"},
			{At: "target/@chassis target/@chassisNr target/@port target/@busNr target/@index", Added: always},
			{At: "target/@chassis target/@chassisNr", If: "$machine!=pseries", Redundant: "{../@index}"},
			{At: "target/@chassis target/@chassisNr target/@port", When: isRedundant, Unseen: always},
			{At: "target/@port", If: "../@model=pcie-root-port", When: hasPortOfAddress, Redundant: always},
			{If: "@type=scsi", Pluggable: always},
		},
	},
	{
		Path:  "devices/hub",
		Alias: "hub",
		Facts: []fact{
			{If: "$implied=hub", When: isUsedHub, Added: always},
			{Needs: "@type"},
			{At: "@type", Added: "usb"},
			{At: "@type", If: "/devices/controller/@model=none", Refused: "usb", Why: usbIsOff},
		},
	},
}

var (
	usbIsOff     = because("USB is turned off", "give the USB controller a model")
	otherRootBus = because("it is the root bus of another machine type",
		"remove the PCI controllers and addresses, and libvirt chooses them")
	noSuchDevice     = because("there is no such device in the guest", "remove it, or choose a model")
	modelOfOtherType = because("it is the model of another type", "remove it, and libvirt chooses one")
)

// hasTakenIndex leaves out USB and PCI controllers, which have rules of their own.
func hasTakenIndex(_, n *syntax.Node) bool {
	return n.Get("index") != "" && !libvirt.MatchesAny("usb|pci", n.Get("type")) &&
		follows(n, func(earlier *syntax.Node) bool {
			return earlier.Is("controller") && earlier.Get("type") == n.Get("type") && earlier.Get("index") == n.Get("index")
		})
}

func isDeclaredController(dom, n *syntax.Node) bool {
	return hasChild(dom.Child("devices"), func(declared *syntax.Node) bool {
		return declared.Is("controller") && declared.Get("type") == n.Get("type") &&
			(declared.Get("index") == "" || number(declared, "index") == number(n, "index"))
	})
}

// isNeededController reports whether libvirt adds a controller. It adds them up to the highest that an address names.
func isNeededController(_, n *syntax.Node) bool {
	return number(n, "index") == 0 || hasChild(n.Parent(), func(device *syntax.Node) bool {
		address := device.Child("address")
		return slices.Contains(implies(device), n.Get("type")) &&
			(address.Get("controller") == "" || number(address, "controller") >= number(n, "index"))
	})
}

func isBesideUSB(_, n *syntax.Node) bool {
	return hasChild(n.Parent(), func(other *syntax.Node) bool {
		return other != n && other.Is("controller") && other.Get("type") == "usb"
	})
}

func isUsedHub(_, hub *syntax.Node) bool {
	own := hub.Child("address")
	return hasChild(hub.Parent(), func(device *syntax.Node) bool {
		address := device.Child("address")
		return address.Get("bus") == own.Get("bus") && strings.HasPrefix(address.Get("port"), own.Get("port")+".")
	})
}

// isRedundant reports whether libvirt would put back all values of n as they are.
func isRedundant(dom, n *syntax.Node) bool {
	return libvirt.AllValues(n, libvirt.ReaderOf(dom, 0).IsRedundant)
}

// hasPortOfAddress reports whether a root port has the number that libvirt makes of its slot and function.
func hasPortOfAddress(_, target *syntax.Node) bool {
	address := target.Parent().Child("address")
	return address != nil && cNumber(target, "port") == cNumber(address, "slot")<<3+cNumber(address, "function")
}
