package domain

import (
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
)

// hostdevElements are the host's devices that a guest is given, and the filter for USB redirection.
var hostdevElements = []libvirt.Element{
	{
		Path:    "devices/hostdev",
		Order:   libvirt.OrderedIfUnaddressed,
		Class:   "type",
		Variant: variant("type", "source"),
		Keys: keys{
			byAlias, key("source/address/@bus source/address/@slot source/address/@function"),
			key("source/address/@uuid"), key("source/address/@bus source/address/@device"),
			key("source/vendor/@id source/product/@id"),
			key("source/adapter/@name source/address/@bus source/address/@target source/address/@unit"),
			key("source/@name"), byPCIAddress,
			key("source/address/@domain source/address/@bus source/address/@slot source/address/@function"),
		},
		Alias:    "hostdev",
		Children: "driver source readonly shareable teaming boot alias rom acpi address",
		Facts: []fact{
			{Needs: "@type source"},
			{If: "@type=mdev", Needs: "@model source/address/@uuid"},
			{If: "@type=scsi source/@protocol!=iscsi",
				Needs: "source/adapter/@name source/address/@bus source/address/@target source/address/@unit"},
			{At: "@display", Added: "off", Unchecked: always},
			{At: "@display @ramfb", If: "@type=pci", Before: 9_01, Dropped: always, Why: notForThisHostdev},
			{At: "@managed", Added: "no", Unseen: always},
			{At: "@mode", Added: "subsystem", Assumed: "subsystem"},
			{At: "@model", If: "@model=vfio-pci", Unseen: always},
			{At: "@ramfb @model", Unchecked: always},
			{At: "@sgio @rawio", Unseen: always},
			{At: "driver source/address", AddedAtStart: always}, // unmeasured
			{At: "driver/@name", AddedAtStart: "vfio"},          // unmeasured
			{At: "driver/@name driver/@model", Unseen: always},
			{At: "readonly shareable", If: "../@type!=scsi", Dropped: always, Why: notForThisHostdev},
			{At: "source", If: "!vendor", Unseen: always},
			{At: "source readonly", Unchecked: always},
			{At: "source", If: "@protocol=iscsi", Needs: "@name host"},
			{At: "source", If: "../@type=scsi_host", Needs: "@protocol @wwpn"},
			{At: "source", If: "../@type=usb vendor", Needs: "product"},
			{At: "source", If: "../@type=usb product", Needs: "vendor"},
			{At: "source/@*", Unseen: always},
			{At: "source/@protocol", Omitted: "adapter"},
			{At: "source/adapter/@type", Omitted: "scsi_host"},
			{At: "source/address shareable ip route", Unseen: always},
			{At: "source/address", If: "../../@type=usb", Needs: "@bus @device"},
			{At: "source/address/@bus source/address/@device", If: "../vendor", AddedAtStart: always}, // unmeasured
			{If: "@mode!=capabilities", Pluggable: always},
		},
	},
	{Path: "hostdev/source", Children: "vendor product adapter address host auth initiator"},
	{
		Path:   "devices/redirfilter",
		Single: true,
		Facts: []fact{
			{At: "usbdev", Needs: "@allow"},
			{At: "usbdev/@class usbdev/@vendor usbdev/@product usbdev/@version", Omitted: "-1"},
			{At: "usbdev/@version", Rewrites: padsVersion},
		},
	},
	{Path: "redirfilter/usbdev", Order: libvirt.Ordered, Atomic: true},
}

var (
	notForThisHostdev = because("this type of host device has no such setting", "remove it")
)

// padsVersion reports whether libvirt has written the version of a USB device with two decimals: 9.4 is 9.40.
func padsVersion(_ *libvirt.Defaults, declared, dumped libvirt.Setting) bool {
	return strings.TrimLeft(declared.Value, "0")+"0" == strings.TrimLeft(dumped.Value, "0")
}
