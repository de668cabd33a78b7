// Package pool holds what domkeep knows of libvirt's storage pools, beyond their schema. The facts
// come from defining pools of each type in real libvirt, and from starting directory pools.
package pool

import (
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Kind is the kind of a storage pool.
var Kind = &libvirt.Kind{
	Name:       "pool",
	Vocabulary: func() *vocabulary.Content { return vocabulary.Pool().Root },
	Elements:   elements,
	// libvirt measures a pool when it starts it, and forgets that at a define.
	Running: func(dump *syntax.Node) bool {
		size, _ := libvirt.Decimal.Number(dump.Child("capacity").Text())
		return size > 0
	},
	// Each amount in a pool is one that libvirt measures.
	Resizes: func(_ *libvirt.Defaults, _, _ *syntax.Node) bool { return true },
}

type (
	fact      = libvirt.Fact
	keys      = []libvirt.Key
	spellings = map[string]libvirt.Spelling
)

const always = libvirt.Always

var key, because = libvirt.KeyOf, libvirt.Because

var elements = []libvirt.Element{
	{
		Path:     "pool",
		Variant:  &libvirt.Variant{Attr: "type", Children: []string{"source", "target"}},
		Children: "name uuid capacity allocation available features source target refresh fs:mount_opts rbd:config_opts",
		Derived: []libvirt.Derivation{
			{Values: "target/path", From: "source/name"},
			{Values: "target/permissions", From: "target/path"},
		},
		Facts: []fact{
			{Needs: "@type"},
			{If: "@type!=logical|rbd|sheepdog|gluster|zfs|vstorage", Needs: "name/."},
			{If: "@type=dir|fs|netfs|disk|iscsi|scsi|vstorage", Needs: "target/path/."},
			{At: "name/.", Refused: "*/*", Why: because("a pool's name cannot hold a slash", "choose another")},
			{At: "uuid uuid/.", Added: always},
			{At: "name name/.", If: "/source/name", Added: always},
		},
	},
	{
		Path:  "pool/capacity pool/allocation pool/available",
		Size:  &libvirt.Size{DefaultUnit: 1, Granule: 1},
		Facts: []fact{{State: always, Added: always}, {At: ". @unit", State: always, Added: always}},
	},
	{Path: "pool/features pool/refresh", Container: true},
	{
		Path:      "pool/source",
		Container: true,
		Children:  "host device dir adapter name initiator format protocol auth vendor product",
		Facts: []fact{
			{Added: always, Redundant: always},
			{If: "../@type=netfs|iscsi|iscsi-direct|rbd|gluster|sheepdog", Needs: "host/@name"},
			{If: "../@type=fs|disk", Needs: "device/@path"},
			{If: "../@type=netfs", Needs: "dir/@path"},
			{At: "format", If: "/@type=fs|netfs|logical|disk", Added: always},
			{At: "format/@type", If: "/@type=fs|netfs", Added: "auto"},
			{At: "format/@type", If: "/@type=logical", Added: "lvm2"},
			{At: "format/@type", If: "/@type=disk", Added: "unknown"},
			{At: "name", If: "/@type=logical|rbd|sheepdog|gluster|zfs|vstorage", Added: always},
			{At: "name/.", Added: "{/name}"},
			{At: "dir", If: "/@type=gluster", Added: always},
			{At: "dir/@path", If: "/@type=gluster", Added: "/"},
			{At: "adapter/@type", Added: "scsi_host"},
			{At: "adapter/parentaddr/address/@*", Added: "0"},
			{At: "protocol auth vendor product device/@part_separator", BeyondSchema: always},
			{At: "format/vendor format/product", Dropped: always, Why: because("it is read only in <source>", "move it there")},
			{At: "name", When: isLaterName, Dropped: always, Why: because("only the first is read", "keep one")},
			{At: "adapter/parentaddr/address/@multifunction", Omitted: always},
			{At: "host/@port", Omitted: "0"},
			{At: "device/freeExtent", State: always},
			{At: "device/freeExtent/@*", State: always},
		},
	},
	{Path: "source/host", Order: libvirt.Ordered, Atomic: true, Keys: keys{key("@name")}},
	{Path: "source/device", Order: libvirt.Ordered, Atomic: true, Keys: keys{key("@path")}},
	{Path: "device/freeExtent", Keys: keys{key("@start")}},
	{Path: "source/name", Single: true},
	{Path: "source/adapter", Variant: &libvirt.Variant{Attr: "type", Children: []string{"parentaddr"}}},
	{
		Path:      "pool/target",
		Container: true,
		Children:  "path permissions",
		Facts: []fact{
			{If: "/@type=logical|zfs|mpath", Added: always},
			{At: "path path/.", If: "/@type=logical|zfs|mpath", Added: always},
			{At: "path/.", If: "/@type=logical|zfs|mpath", Replaced: always},
			// An active pool shows those of its folder.
			{At: "permissions permissions/* permissions/*/.", AddedAtStart: always},
			{At: "permissions/owner/. permissions/group/.", Omitted: "-1", ReplacedAtStart: "-1"},
		},
	},
	{Path: "auth/secret", Spellings: spellings{"uuid": libvirt.UUID}},
	{Path: "source/dir", Spellings: spellings{"path": libvirt.FilePath}},
	{Path: "target/path", Spellings: spellings{"": libvirt.FilePath}},
	{Path: "target/permissions", Container: true, Children: "mode owner group label"},
	{Path: "permissions/mode", Spellings: spellings{"": libvirt.Octal}},
	{Path: "pool/fs:mount_opts pool/rbd:config_opts", Container: true, Silent: true, Merged: true},
	{Path: "mount_opts/fs:option config_opts/rbd:option", Order: libvirt.Ordered, Keys: keys{key("@name")}},
}

func isLaterName(_, n *syntax.Node) bool { return n != n.Parent().Child("name") }

// storage is all that says where a pool's volumes are, and how they are read.
var storage = libvirt.Derivation{
	From: "@type target/path source/host source/device/@path source/dir source/name source/adapter source/format",
}

// StorageOf is equal for two versions of a pool that hold the same volumes.
func StorageOf(root *syntax.Node) string { return libvirt.ReaderOf(root, 0).Sources(&storage, root) }

// NamedBy returns the name of the pool that a domain's device is in, or "".
func NamedBy(device *syntax.Node) string {
	if device.Get("type") != "volume" {
		return ""
	}
	return device.Child("source").Get("pool")
}
