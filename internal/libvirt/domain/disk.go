package domain

import (
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// diskElements are disks, their images and their limits. libvirt sorts disks by their targets, so
// their order means nothing.
var diskElements = []libvirt.Element{
	{Path: "source/host", Order: libvirt.Ordered, Atomic: true},
	{
		Path:    "devices/disk",
		Variant: variant("type", "source"),
		Keys: keys{
			key("target/@dev"), byAlias, key("serial"), key("wwn"), key("source/@file"), key("source/@dev"),
			key("source/@pool source/@volume"), key("source/@protocol source/@name"), byPCIAddress,
		},
		Children: `driver auth source backingStore geometry blockio mirror target throttlefilters iotune readonly
			shareable transient serial wwn vendor product encryption boot alias acpi address`,
		Derived: []libvirt.Derivation{
			{Values: "backingStore mirror", From: "@type source driver/@type", Always: true},
			{Values: "driver/@type", From: "@type"},
			{Values: "@model", From: "@device target/@bus"},
			{Values: "target/@bus address?@type=drive", From: "target/@dev"},
		},
		Facts: []fact{
			{Needs: "target/@dev"},
			{If: "@device!=cdrom|floppy", Needs: "source"},
			{If: "@device=cdrom", Gets: "readonly"},
			{At: "@device", Added: "disk", Assumed: "disk"},
			{At: "@device", If: "@type=file", Refused: "lun",
				Why: because("a LUN must be a block device or an iSCSI target", "use device='disk'")},
			{At: "@model", Added: "usb-storage|usb-bot"},
			{At: "@snapshot", If: "readonly", Added: "no", Omitted: "no"},
			{At: "@snapshot", If: "@type=vhostuser", Added: "no"},
			{At: "@snapshot", If: "@device=cdrom", Omitted: "no"},
			{At: "@snapshot @rawio @sgio", Unseen: always},
			{At: "@type", Added: "file", Unchecked: always},
			{At: "@type", If: "!source/@file !source/@dev !source/@dir !source/@protocol !source/@pool !source/@type",
				Replaced: always, Becomes: "file"},
			{At: "@type", If: "@type!=vhostuser", Unseen: always},
			{At: "address/@type", If: "../target/@bus=ide|sata|scsi|fdc", Refused: "pci|ccw|usb|virtio-mmio",
				Why: addressOfOtherBus},
			{At: "address/@type", If: "../target/@bus=virtio", Refused: "drive|usb", Why: addressOfOtherBus},
			{At: "address/@type", If: "../target/@bus=usb", Refused: "drive|pci", Why: addressOfOtherBus},
			// A SCSI disk without a serial shows the guest its alias, in the device_id.
			{At: "alias", If: "@name!=ua-*", Unseen: always},
			{At: "alias", If: "../serial/.", Unseen: always},
			{At: "alias", If: "../@device=lun", Unseen: always},
			{At: "alias geometry blockio vendor product", Unchecked: always},
			{At: "auth", Needs: "@username secret"},
			{At: "backingStore", Flag: always, Unseen: always},
			{At: "backingStore", If: "@type", Needs: "format/@type source"},
			{At: "blockio/@*", Omitted: "0"},
			{At: "driver", Added: always, Redundant: always},
			{At: "driver/@cache", Omitted: "default", Unseen: always},
			{At: "driver/@error_policy driver/@rerror_policy driver/@io driver/@copy_on_read", Unseen: always},
			{At: "driver/@discard driver/@detect_zeroes driver/@discard_no_unref", Unseen: always},
			{At: "driver/@io", If: "@cache!=none|directsync", Refused: "native",
				Why: because("io='native' needs the cache mode none or directsync", "add cache='none'")},
			{At: "driver/@iothread", When: namesMissingIOThread, Refused: always, Why: noSuchIOThread},
			{At: "driver/@name", Added: "qemu", Unseen: always},
			{At: "driver/@name driver/@type", If: "@name=qemu @type=raw !* ../@type=file|block",
				When: hasTwoAttributes, Redundant: always},
			{At: "driver/@queue_size", Omitted: "0"},
			{At: "driver/@queues driver/@iothread", If: "../target/@bus=ide|sata|scsi|usb @queues!=0 @iothread!=0",
				Refused: always,
				Why:     because("only a virtio disk can have it", "for a SCSI disk, set it on the controller")},
			{At: "driver/@type", Added: "raw", Unseen: always},
			{At: "driver/@type",
				If:      "../@device=cdrom|floppy !../source/@file !../source/@dev !../source/@dir !../source/@protocol !../source/@pool",
				Omitted: always},
			{At: "encryption", Needs: "@format"},
			{At: "geometry", If: "!@cyls", Dropped: always, Why: notForThisDisk},
			{At: "geometry", If: "!@heads", Dropped: always, Why: notForThisDisk},
			{At: "geometry", If: "!@secs", Dropped: always, Why: notForThisDisk},
			{At: "iotune/*/.", Omitted: "0"},
			{At: "iotune/read_bytes_sec iotune/write_bytes_sec",
				If: ". .!=0 ../total_bytes_sec/. ../total_bytes_sec/.!=0", Refused: always, Why: besideTotal},
			{At: "iotune/read_bytes_sec/.", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "iotune/read_bytes_sec_max iotune/write_bytes_sec_max",
				If: ". .!=0 ../total_bytes_sec_max/. ../total_bytes_sec_max/.!=0", Refused: always, Why: besideTotal},
			{At: "iotune/read_iops_sec iotune/write_iops_sec", If: ". .!=0 ../total_iops_sec/. ../total_iops_sec/.!=0",
				Refused: always, Why: besideTotal},
			{At: "iotune/read_iops_sec/.", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "iotune/read_iops_sec_max iotune/write_iops_sec_max",
				If: ". .!=0 ../total_iops_sec_max/. ../total_iops_sec_max/.!=0", Refused: always, Why: besideTotal},
			{At: "iotune/total_bytes_sec/.", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "iotune/total_iops_sec/.", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "iotune/write_bytes_sec/.", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "iotune/write_iops_sec/.", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "mirror", AddedAtStart: always, Omitted: always},
			{At: "mirror/@*", AddedAtStart: always},
			{At: "mirror/*", AddedAtStart: always},
			{At: "mirror/*/@*", AddedAtStart: always},
			{At: "readonly", If: "../@device=cdrom", Added: always},
			{At: "readonly", If: "../@device!=cdrom ../target/@bus=ide|sata", Refused: always,
				Why: because("an IDE or SATA disk cannot be read-only", "use the bus virtio or scsi")},
			{At: "shareable", If: "../driver/@type=qcow2|qcow|qed|vmdk !../readonly ../@device!=cdrom",
				Refused: always, Why: because("this format cannot be shared for writing", "use a raw image")},
			{At: "source auth encryption iotune throttlefilters shareable driver/metadata_cache", Unseen: always},
			{At: "driver/statistics", Unseen: always},
			{At: "source", If: "../@device!=cdrom|floppy ../@type=file", Needs: "@file"},
			{At: "source", If: "../@device!=cdrom|floppy ../@type=block|vhostvdpa", Needs: "@dev"},
			{At: "source", If: "../@device!=cdrom|floppy ../@type=volume", Needs: "@pool @volume"},
			{At: "source", If: "../@type=network", Needs: "@protocol"},
			{At: "source", If: "../@type=network @protocol @protocol!=nbd", Needs: "@name"},
			{At: "source", If: "../@type=nvme", Needs: "@type @namespace address"},
			{At: "source", If: "../@type=vhostuser", Needs: "@type @path"},
			{At: "source/readahead source/timeout", If: "../@protocol!=http*|ftp*", Dropped: always,
				Why: notForThisDisk},
			{At: "target/@bus", When: hasBusOfName, Added: always},
			{At: "target/@bus", If: "$machine=q35", Refused: "ide", Why: noIDE},
			{At: "target/@bus", If: "../@device=cdrom", Refused: "virtio", Why: virtioCDROM},
			{At: "target/@dev", Unique: always},
			{At: "target/@dev", If: "!@bus $machine=q35", Refused: "hd*", Why: noIDE},
			{At: "target/@dev", If: "!@bus ../@device=cdrom", Refused: "vd*", Why: virtioCDROM},
			{At: "target/@dev", When: namesPartition, Refused: always,
				Why: because("it names a partition", "leave the digits out")},
			{At: "target/@removable target/@dpofua", Unchecked: always},
			{At: "target/@removable", If: "@bus!=usb", Before: 12_00, Dropped: always, Why: notForThisDisk},
			{At: "target/@rotation_rate", Omitted: "0"},
			{At: "target/@rotation_rate", If: "@bus=virtio|usb @rotation_rate!=0", Refused: always, Why: notOnThisBus},
			{At: "target/@tray", Omitted: "closed", Unseen: always},
			{At: "transient", Flag: always},
			// With shareBacking, libvirt plugs the disk in after the start.
			{At: "transient", If: "@shareBacking!=yes", Unseen: always},
			{At: "transient/@shareBacking", Omitted: "no"},
			{At: "wwn vendor", If: ". ../target/@bus=virtio|usb", Refused: always, Why: notOnThisBus},
			{If: "target/@bus=virtio|scsi|usb", Pluggable: always},
			{At: "@type", If: "@device=cdrom|floppy", Live: libvirt.UpdateDevice},
			{At: "source backingStore driver/@type", When: isInRemovableDrive, Live: libvirt.UpdateDevice},
			{At: "source", If: "../@device=cdrom|floppy", AddedAtStart: always}, // An ejected medium leaves an empty one.
			{At: "iotune", Live: libvirt.SetIOTune},
			{At: "iotune iotune/group_name", AddedAtStart: always},
			{At: "iotune/group_name/.", AddedAtStart: "drive-*|libvirt-*"},
		},
	},
	{
		Path: "disk/source",
		Derived: []libvirt.Derivation{
			{Values: "host/@port", From: "@protocol"},
		},
	},
	{
		Path:     "*/backingStore",
		Variant:  variant("type", "source", "device"),
		Children: "format source backingStore",
		Facts: []fact{
			{AddedAtStart: always},
			{At: "@index", State: always},
			{At: "@type", Added: "file", AddedAtStart: always},
			{At: "*", If: "!../@type", Dropped: always,
				Why: because("a <backingStore> without a type ends the chain", "add type='file'")},
			{At: "backingStore", Flag: always},
			{At: "backingStore", If: "@type", Needs: "format/@type source"},
			{At: "format source", AddedAtStart: always},
			{At: "format/@type", AddedAtStart: always},
			{At: "source", If: "../@type=network", Needs: "@protocol"},
			{At: "source", If: "../@type=network @protocol @protocol!=nbd", Needs: "@name"},
			{At: "source/@file source/@dev", AddedAtStart: always},
		},
	},
	{
		Path:      "domain/blkiotune",
		Container: true,
		Children:  "weight device",
		Facts: []fact{
			{Unseen: always},
			{At: "device", Needs: "path/."},
			{At: "device/*/.", Omitted: "0"},
			{At: "weight/.", Omitted: "0", Unparsed: always},
		},
	},
	{
		Path:     "blkiotune/device",
		Keys:     keys{key("path")},
		Children: "path weight read_iops_sec write_iops_sec read_bytes_sec write_bytes_sec",
	},
	{
		Path:      "domain/throttlegroups",
		Container: true,
		Facts: []fact{
			{Unseen: always},
			{At: "throttlegroup/*/.", Omitted: "0"},
		},
	},
	{Path: "throttlegroups/throttlegroup", Keys: keys{key("group_name")}},
	{
		Path: "*/iotune throttlegroups/throttlegroup",
		Children: `total_bytes_sec read_bytes_sec write_bytes_sec total_iops_sec read_iops_sec write_iops_sec
			total_bytes_sec_max read_bytes_sec_max write_bytes_sec_max total_iops_sec_max read_iops_sec_max
			write_iops_sec_max size_iops_sec group_name total_bytes_sec_max_length
			read_bytes_sec_max_length write_bytes_sec_max_length total_iops_sec_max_length
			read_iops_sec_max_length write_iops_sec_max_length`,
	},
	{Path: "*/auth", Facts: []fact{{At: "secret", If: "!@uuid", Needs: "@usage"}}},
	{
		Path: "*/encryption",
		Facts: []fact{
			{At: "@engine", Added: "qemu"},
			{At: "secret", If: "!@uuid", Needs: "@usage"},
			{At: "secret", Needs: "@type"},
		},
	},
	{Path: "*/secret", Keys: keys{key("@uuid"), key("@usage")}},
	{Path: "cookies/cookie", Keys: keys{key("@name")}, Facts: []fact{{At: ". @value", Secret: always}}},
	{Path: "*/cookies", Facts: []fact{{At: "cookie", Needs: "@name ."}}},
	{Path: "throttlefilters/throttlefilter", Order: libvirt.Ordered, Atomic: true, Keys: keys{key("@group")}},
	{Path: "statistics/statistic", Keys: keys{key("@interval")}},
	{Path: "statistics/latency-histogram", Keys: keys{key("@type")}},
	{Path: "latency-histogram/bin", Keys: keys{key("@start")}},
	{Path: "metadata_cache/max_size", Size: &libvirt.Size{DefaultUnit: 1, Granule: 1}},
	{
		Path: "*/max_size",
		Facts: []fact{
			{At: ".", Omitted: "0"},
			{At: "@unit", Omitted: always},
		},
	},
	{
		Path:     "devices/lease",
		Keys:     keys{key("lockspace key")},
		Children: "lockspace key target",
		Facts: []fact{
			{Unseen: always},
			{Needs: "key/. target/@path"},
			{At: "target/@offset", Omitted: "0"},
		},
	},
}

var (
	addressOfOtherBus = because("this kind of address is for another bus",
		"remove the <address>, and libvirt chooses one")
	noSuchIOThread = because("the domain has no such I/O thread", "add <iothreads>, and count from 1")
	notForThisDisk = because("it does not apply to this disk as it is written", "remove it")
	besideTotal    = because("a limit on reads or writes cannot stand beside one on their total",
		"keep one of the two ways")
	spaceAfterNumber = because("libvirt does not read a number that has space after it",
		"put the end tag right after the number")
	noIDE       = because("a q35 machine has no IDE", "use bus='sata'")
	virtioCDROM = because("a virtio disk cannot be a CD-ROM",
		"use the bus sata or scsi, and a name such as sda")
	notOnThisBus = because("a disk on this bus cannot have it", "use bus='scsi', or remove it")
)

func hasBusOfName(_, target *syntax.Node) bool {
	return target.Get("bus") == busByName(target.Parent())
}

func hasTwoAttributes(_, n *syntax.Node) bool { return len(libvirt.ValuesOf(n)) == 2 }

func namesPartition(_, target *syntax.Node) bool {
	return libvirt.MatchesAny("hd*|sd*|vd*", target.Get("dev")) && strings.ContainsAny(target.Get("dev"), "123456789")
}

func spellingInSource(source *syntax.Node, attr string, usual libvirt.Spelling) libvirt.Spelling {
	if attr == "name" && source.Get("protocol") == "iscsi" {
		return libvirt.ISCSIName
	}
	return usual
}

// SaysNone reports whether n declares, by being empty, that there is no such thing.
// A backing chain ends at <backingStore/>.
func SaysNone(n *syntax.Node) bool { return n.Is("backingStore") && n.First() == nil && !n.HasAttrs() }

func isInRemovableDrive(_, n *syntax.Node) bool {
	return libvirt.MatchesAny("cdrom|floppy", deviceOf(n).Get("device"))
}
