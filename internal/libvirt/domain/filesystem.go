package domain

import "github.com/domkeep/domkeep/internal/libvirt"

// filesystemElements are the folders that a host shares with its guest.
var filesystemElements = []libvirt.Element{
	{
		Path:     "devices/filesystem",
		Order:    libvirt.OrderedIfUnaddressed,
		Variant:  variant("type", "source"),
		Keys:     keys{key("target/@dir"), byAlias, key("source/@dir"), byPCIAddress},
		Alias:    "fs",
		Children: "driver binary idmap source target readonly boot alias acpi address",
		Facts: []fact{
			{If: "!source/@socket", Needs: "target/@dir"},
			{If: "@type=mount !source/@socket", Needs: "source/@dir"},
			{At: "@accessmode", Added: "passthrough", Unseen: always},
			{At: "@fmode @dmode", Unseen: always},
			{At: "@multidevs", Omitted: "default", Unseen: always},
			{At: "@type", Added: "mount", Unseen: always},
			{At: "binary idmap", If: "../driver/@type!=virtiofs", Dropped: always, Why: otherFilesystemDriver},
			{At: "driver/@format driver/@wrpolicy", Unseen: always},
			{At: "driver/@format driver/@wrpolicy", If: "!@type", Dropped: always, Why: otherFilesystemDriver},
			{At: "driver/@queue", Omitted: "0", Unchecked: always},
			// All three are 9p.
			{At: "driver/@type", Unseen: "path|handle|default"},
			{At: "driver/@type", Unchecked: always},
			{At: "driver/@type",
				If:      "!/memoryBacking/access/@mode=shared !/memoryBacking/hugepages !/memoryBacking/source !/cpu/numa/cell/@memAccess=shared",
				Refused: "virtiofs", Why: because("virtiofs needs shared memory",
					"add <memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking>")},
			{At: "source binary idmap space_hard_limit space_soft_limit", Unseen: always},
			{At: "source/@units", Added: "KiB"},
		},
	},
	{Path: "filesystem/binary", Children: "cache sandbox lock thread_pool"},
}

var (
	otherFilesystemDriver = because("it belongs to another file system driver",
		"give the <driver> its type, or remove it")
)
