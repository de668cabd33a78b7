package domain

import (
	"cmp"
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// peripheralsElements are the devices that belong to no other family.
var peripheralsElements = []libvirt.Element{
	{Path: "devices/nvram", Single: true, Facts: []fact{{Unchecked: always}}},
	{
		Path:     "devices/tpm",
		Order:    libvirt.OrderedIfUnaddressed,
		Sole:     true,
		Keys:     keys{byAlias, byPCIAddress},
		Alias:    "tpm",
		Children: "backend alias acpi address",
		Derived: []libvirt.Derivation{
			{Values: "backend/@version", From: "@model backend/@type"},
		},
		Facts: []fact{
			{Needs: "backend/@type"},
			{At: "@model", Added: "tpm-tis|tpm-spapr"},
			{At: "@model", If: "$machine=q35|i440fx", Assumed: "tpm-tis"},
			{At: "backend/@debug", Omitted: "0", Unseen: always},
			{At: "backend/@persistent_state", Omitted: "no", Unseen: always},
			{At: "backend/@version", Added: "1.2|2.0"},
			{At: "backend/@version", If: "@type=passthrough", Dropped: always,
				Why: because("the host's TPM has its own version", "remove it")},
			{At: "backend/device", Added: always, Unseen: always},
			{At: "backend/device/@path", Added: "/dev/tpm0"},
			{At: "backend/encryption backend/source backend/profile", Unseen: always},
			{At: "backend/profile/@name", State: always},
		},
	},
	{Path: "tpm/backend", Variant: variant("type", "source", "device")},
	{
		Path:  "devices/watchdog",
		Order: libvirt.OrderedIfUnaddressed,
		Keys:  keys{byAlias, weak("@model"), byPCIAddress},
		Alias: "watchdog",
		Facts: []fact{
			{If: "@model=itco $machine=q35", Added: always},
			{Redundant: always},
			{If: "@model=itco $machine=q35 @action!=none|shutdown|poweroff|pause|dump|inject-nmi", Unseen: always},
			{Needs: "@model"},
			{When: hasOtherAction, Refused: always,
				Why: because("all watchdogs must have one action", "give them the same")},
			{At: "@action", Added: "reset", Unseen: always},
			{At: "@action", If: "@model=itco", Added: "{/devices/watchdog/@action}"},
			{At: "@model", Added: "itco"},
			{At: "@model @action", If: "$machine=q35 @model=itco @action=reset !*", When: isSole, Redundant: always},
			{At: "@model", If: "$machine=i440fx", Refused: "itco", Why: needsQ35},
			{At: "address/@type", If: "../@model=ib700|itco|diag288", Refused: "pci",
				Why: because("this model is no PCI device", "remove the <address>")},
		},
	},
	{
		Path:     "devices/rng",
		Alias:    "rng",
		Children: "rate backend driver alias acpi address",
		Facts: []fact{
			{Needs: "@model backend/@model"},
			{At: "backend rate", Unseen: always},
			{At: "backend", If: "@type=dev|file|pipe|unix", Needs: "source/@path"},
			{At: "backend", If: "@type=tcp", Needs: "source/@host source/@service"},
			{At: "backend", If: "@type=spiceport", Needs: "source/@channel"},
			{At: "backend", If: "@model=egd", Needs: "@type"},
			{At: "backend/.", Added: "/dev/random"},
			{Pluggable: always},
		},
	},
	{Path: "rng/backend", Variant: variant("model", "source", "protocol")},
	{
		Path: "devices/panic",
		Keys: keys{weak("@model"), byAlias},
		Facts: []fact{
			{If: "@model=pseries|s390", Added: always},
			{At: "@model", Added: "isa|pseries|s390"},
			{At: "@model", If: "$machine!=q35|i440fx", Added: "pvpanic"},
			{At: "@model", If: "$machine=q35|i440fx", Assumed: "isa"},
		},
	},
	{
		Path:     "devices/shmem",
		Order:    libvirt.OrderedIfUnaddressed,
		Keys:     keys{key("@name"), byAlias, byPCIAddress},
		Alias:    "shmem",
		Children: "model size server msi alias acpi address",
		Derived: []libvirt.Derivation{
			{Values: "size msi", From: "model/@type server"},
		},
		Facts: []fact{
			{Needs: "@name"},
			{Gets: "model/@type=ivshmem"},
			{At: "@name", Unseen: always},
			{At: "model size", Added: always},
			{At: "model/@type", Added: "ivshmem"},
			{At: "msi", Added: always, Flag: always},
			{At: "msi/@ioeventfd", Added: "on", Assumed: "on"},
			{At: "msi/@vectors", Omitted: "0"},
			{At: "server", Flag: always},
			{At: "server/@path", Unseen: always},
			{At: "size/.", Added: "4"},
			{At: "size/@unit", Added: always},
			{At: "size/@unit", If: "!.", Omitted: always},
			{At: "size/.", Rounds: toWholeMebibytes,
				Why: because("9.0 cuts the size down to whole mebibytes, and later versions refuse it",
					"write a power of two, with unit='M'")},
		},
	},
	{Path: "shmem/size", Size: &libvirt.Size{DefaultUnit: 1, Granule: 1}},
	{
		Path:  "devices/iommu",
		Order: libvirt.OrderedIfUnaddressed,
		Class: "model",
		Keys:  keys{byAlias, key("@model driver/@pciBus")},
		Facts: []fact{
			{If: "$implied=iommu", Added: always},
			{Needs: "@model"},
			{At: "@model", If: "$implied=iommu", Added: "intel"},
			{At: "@model", If: "$machine=i440fx", Refused: "intel", Why: needsQ35},
			{At: "driver", If: "$implied=iommu", Added: always},
			{At: "driver/@aw_bits", Omitted: "0"},
			{At: "driver/@intremap driver/@eim", If: "$implied=iommu", Added: "on"},
			{At: "driver/@xtsup driver/@passthrough driver/@pciBus driver/@accel driver/@ats", Unchecked: always},
			{At: "driver/@ril driver/@ssidsize driver/@oas driver/@cmdqv", Unchecked: always},
			{At: "driver/granule", Unchecked: always},
		},
	},
	{
		Path:     "devices/vsock",
		Single:   true,
		Alias:    "vsock",
		Children: "stats cid alias acpi address driver",
		Facts: []fact{
			{At: "@model", Added: "virtio", Assumed: "virtio"},
			{At: "cid", Added: always, Unchecked: always},
			{At: "cid", If: "@auto=yes", Unseen: always},
			{At: "cid/@address", AddedAtStart: always},
			{At: "cid/@auto", If: "!@address", Added: "yes"},
			{At: "cid/@auto", If: "@address", Added: "no"},
			{At: "cid/@auto", AddedAtStart: always, Unseen: always},
		},
	},
	{
		Path:     "devices/crypto",
		Alias:    "crypto",
		Children: "backend alias acpi address",
		Facts: []fact{
			{Unchecked: always},
			{At: "backend/@model", Unseen: always},
		},
	},
	{
		Path:   "devices/pstore",
		Single: true,
		Facts: []fact{
			{Unchecked: always},
			{At: "path", Added: always, Unseen: always},
			{At: "path/.", Added: "*_PSTORE.raw"},
		},
	},
}

var (
	needsQ35 = because("it needs a q35 machine", "change the machine type, or remove it")
)

func hasOtherAction(_, watchdog *syntax.Node) bool {
	first := watchdog.Parent().Child("watchdog")
	return cmp.Or(watchdog.Get("action"), "reset") != cmp.Or(first.Get("action"), "reset")
}

func toWholeMebibytes(s libvirt.Setting) (string, bool) {
	size := libvirt.BytesOf(s.Node)
	return strconv.FormatUint(size/libvirt.MiB*libvirt.MiB, 10), size%libvirt.MiB != 0
}
