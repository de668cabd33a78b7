package domain

import "github.com/domkeep/domkeep/internal/libvirt"

// featuresElements are the switches of the machine, and its clock.
var featuresElements = []libvirt.Element{
	{
		Path:      "domain/features",
		Container: true,
		Merged:    true,
		Children: `acpi apic pae hap viridian privnet hyperv kvm pvspinlock capabilities pmu vmport gic smm ioapic
			hpt vmcoreinfo htm nested-hv msrs ccf-assist xen cfpc sbbc ibs tcg async-teardown ras ps2 aia`,
		Facts: []fact{
			{Added: always},
			{At: "acpi", If: "/os/type/@arch=aarch64 /os/@firmware!=efi /os/loader/@type!=pflash", Refused: always,
				Why: because("ACPI needs UEFI on this architecture", "write <os firmware='efi'>, or remove it")},
			{At: "apic hap hyperv kvm xen pvspinlock pmu vmport gic smm vmcoreinfo", Flag: always},
			{At: "async-teardown/@enabled", Added: "yes"},
			{At: "capabilities/* async-teardown", Flag: always, Unseen: always},
			{At: "capabilities/*/@state", Added: "on"},
			{At: "gic", If: "$machine=arm-virt", Added: always},
			{At: "gic/@version", If: "../../@type=qemu", Added: "2"},
			{At: "gic/@version", If: "../../@type!=qemu", Added: always}, // unmeasured
			{At: "gic/@version", ReplacedAtStart: "host"},
			{At: "hap/@state", Added: "on", Assumed: "on"},
			{At: "hpt/maxpagesize/.", Omitted: "0"},
			{At: "hpt/maxpagesize/@unit", Omitted: always},
			{At: "hyperv/@mode", Added: "custom", Assumed: "custom"},
			{At: "hyperv/*", If: "../@mode=passthrough", Before: 9_01, BeyondSchema: always},
			{At: "hyperv/* kvm/* hyperv/stimer/direct", Needs: "@state"},
			{At: "hyperv/*/@value hyperv/*/@retries", If: "@state=off", Dropped: always, Why: featureIsOff},
			{At: "hyperv/spinlocks", If: "@state=on", Needs: "@retries"},
			{At: "hyperv/stimer/direct/@state", Omitted: "off"},
			{At: "hyperv/tlbflush/*", Unchecked: always},
			{At: "hyperv/tlbflush/*/@state", Omitted: "off"},
			{At: "hyperv/vendor_id", If: "@state=on", Needs: "@value"},
			{At: "ioapic", If: "$implied=iommu", Added: always},
			{At: "ioapic", If: "/devices/iommu/driver/@intremap=on", Added: always},
			{At: "ioapic/@driver", If: "$implied=iommu", Added: "qemu"},
			{At: "ioapic/@driver", If: "/devices/iommu/driver/@intremap=on", Added: "qemu"},
			{At: "kvm/dirty-ring", If: "@state=on", Needs: "@size"},
			{At: "kvm/dirty-ring/@size", If: "@state=off", Dropped: always, Why: featureIsOff},
			{At: "msrs tcg", Unseen: always},
			{At: "pmu/@state", Added: "on", Assumed: "on"},
			{At: "pvspinlock/@state", Added: "on", Assumed: "on"},
			{At: "smm", If: "../../os/loader/@secure=yes", Added: always},
			{At: "smm", If: "../../os/@firmware=efi ../../os/loader/.", Added: always},
			{At: "smm/@state", Added: "on", Assumed: "on"},
			{At: "smm/tseg hyperv/stimer/direct hyperv/tlbflush/*", If: "../@state=off", Dropped: always,
				Why: featureIsOff},
			{At: "smm/tseg/@unit", Added: always},
			{At: "tcg/tb-cache/.", Omitted: "0"},
			{At: "tcg/tb-cache/@unit", Omitted: always},
			{At: "vmcoreinfo/@state", Added: "on", Assumed: "on"},
			{At: "vmport/@state", Added: "on", Assumed: "on"},
		},
	},
	{
		Path: "features/hyperv",
		Children: `relaxed vapic spinlocks vpindex runtime synic stimer reset vendor_id frequencies
			reenlightenment tlbflush ipi evmcs avic`,
	},
	{Path: "features/kvm", Children: "hidden hint-dedicated poll-control pv-ipi dirty-ring"},
	{
		Path:    "domain/clock",
		Variant: variant("offset"),
		Facts: []fact{
			{Added: always, Redundant: always},
			{If: "@offset=timezone", Needs: "@timezone"},
			{If: "@offset=absolute", Needs: "@start"},
			{At: "@*", Unseen: always},
			{At: "@adjustment", Added: "0", Unparsed: always},
			{At: "@adjustment", If: "@basis=localtime", ReplacedAtStart: always},
			{At: "@basis", Added: "utc|{/clock/@offset}"},
			{At: "@basis", ReplacedAtStart: "localtime", Becomes: "utc"},
			{At: "@offset", Added: "utc"},
			{At: "@offset", If: "@adjustment @adjustment!=reset", Replaced: "utc|localtime", Becomes: "variable"},
			{At: "@offset", If: "!*", Redundant: "utc"},
			{At: "timer", Needs: "@name"},
			{At: "timer/@frequency", Omitted: "0"},
			{At: "timer/@frequency timer/@mode", If: "@name!=tsc", Unchecked: always},
			{At: "timer/@track timer/@tickpolicy", Unseen: always},
			{At: "timer/catchup", Unseen: always},
			{At: "timer/catchup/@*", Omitted: "0"},
		},
	},
	{Path: "clock/timer", Keys: keys{key("@name")}},
	{Path: "hyperv/spinlocks", Spellings: spellings{"retries": libvirt.CNumber}},
	{Path: "smm/tseg", Size: &libvirt.Size{DefaultUnit: libvirt.MiB, Granule: 1}},
}

var (
	featureIsOff = because("the feature is off", "turn the feature on, or remove the setting")
)
