package domain

import (
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// generalElements are the root, and its settings that belong to no other family.
var generalElements = []libvirt.Element{
	{
		Path: "domain",
		Children: `name uuid hwuuid genid title description metadata maxMemory memory currentMemory blkiotune
			memtune memoryBacking vcpu vcpus iothreads iothreadids defaultiothread throttlegroups cputune
			numatune iommufd resource sysinfo bootloader bootloader_args os idmap features cpu clock
			on_poweroff on_reboot on_crash on_lockfailure pm perf devices seclabel keywrap launchSecurity
			qemu:commandline qemu:capabilities qemu:override qemu:deprecation`,
		Derived: []libvirt.Derivation{
			{Values: "devices/*/address?@type!=drive|usb|virtio-serial|ccid|dimm|unassigned",
				From:   "$machine os/type/@arch",
				Always: true},
			{Values: `devices/controller devices/video/model os/loader os/nvram/@template os/nvram/@templateFormat
			os/firmware os/varstore cpu/model`,
				From: "$machine os/type/@arch"},
			{Values: "devices/emulator os/type/@machine devices/serial/target devices/panic/@model",
				From: "os/type/@arch"},
			{Values: `os/@firmware os/firmware os/loader os/nvram/@template os/nvram/@templateFormat os/nvram/@format
			os/varstore/@template features/smm`,
				From: "os/@firmware os/firmware os/loader features/smm/@state"},
			{Values: "memory currentMemory",
				From: "cpu/numa/cell/@memory cpu/numa/cell/@unit devices/memory/target/size"},
			{Values: "cpu/numa", From: "maxMemory memory vcpu"},
			{Values: "vcpus/vcpu", From: "vcpu vcpus"},
			{Values: "iothreads iothreadids/iothread", From: "iothreads iothreadids"},
			{Values: "vcpu/@placement numatune/memory/@placement",
				From: "vcpu/@cpuset vcpu/@placement numatune/memory/@placement cputune/vcpupin"},
		},
		Facts: []fact{
			{Needs: "@type name/. os/type/."},
			{If: "!cpu/numa/cell", Needs: "memory/."},
			{Gets: "vcpu/.=1 cpu/@mode=custom"},
			{At: "@id", State: always},
		},
	},
	{
		Path: "domain/name",
		Facts: []fact{
			{At: ".", Refused: "*/*", Why: because("a domain's name cannot hold a slash", "choose another")},
		},
	},
	{
		Path: "domain/uuid",
		Facts: []fact{
			{Added: always},
			{At: ".", Added: always},
		},
	},
	{Path: "domain/hwuuid", Facts: []fact{{Unchecked: always}}},
	{
		Path: "domain/genid",
		Facts: []fact{
			{Flag: always},
			{At: ".", Added: always},
		},
	},
	{
		Path: "domain/title",
		Facts: []fact{
			{Unseen: always},
			{At: ".", When: hasLineEnd, Refused: always,
				Why: because("a title is one line", "move the rest to <description>")},
			{Live: libvirt.SetMetadata},
		},
	},
	{Path: "domain/description", Facts: []fact{
		{Unseen: always},
		{Live: libvirt.SetMetadata},
	}},
	{Path: "domain/metadata", Facts: []fact{
		{Unseen: always},
		{Live: libvirt.SetMetadata},
	}},
	{
		Path:  "domain/on_poweroff domain/on_crash",
		Facts: []fact{{At: ".", Added: "destroy", Redundant: "destroy"}},
	},
	{
		Path:  "domain/on_poweroff domain/on_reboot",
		Facts: []fact{{At: ".", Refused: "preserve", Why: noSuchAction}},
	},
	{
		Path: "domain/on_poweroff domain/on_reboot domain/on_crash",
		Facts: []fact{
			{Added: always, Redundant: always},
			{At: ".", Refused: "rename-restart", Why: noSuchAction},
		},
	},
	{
		Path: `domain/on_poweroff domain/on_reboot domain/on_crash domain/on_lockfailure
			domain/bootloader domain/bootloader_args`,
		Facts: []fact{{Unseen: always}},
	},
	{Path: "domain/on_reboot", Facts: []fact{{At: ".", Added: "restart", Redundant: "restart"}}},
	{
		Path: "domain/resource",
		Facts: []fact{
			{AddedAtStart: always, Unseen: always},
			{At: "partition", AddedAtStart: always},
			{At: "partition/.", AddedAtStart: "/machine"},
		},
	},
	{Path: "domain/idmap", Container: true, Facts: []fact{{Unseen: always}}},
	{Path: "*/idmap", Children: "uid gid", Facts: []fact{{At: "uid gid", Needs: "@start @target @count"}}},
	{Path: "idmap/uid idmap/gid", Keys: keys{key("@start")}},
	{Path: "domain/perf", Container: true, Facts: []fact{{Unseen: always}}},
	{Path: "perf/event", Keys: keys{key("@name")}},
	{
		Path:      "domain/pm",
		Container: true,
		Children:  "suspend-to-mem suspend-to-disk",
		Facts:     []fact{{Unchecked: always}},
	},
	{Path: "domain/iommufd", Facts: []fact{{Unseen: always}}},
}

var (
	noSuchAction = because("its QEMU driver does not have this action", "use destroy or restart")
)

func hasLineEnd(_, n *syntax.Node) bool { return strings.Contains(n.Text(), "\n") }

func endsInSpace(_, n *syntax.Node) bool {
	return n.HasText() && !strings.HasSuffix(n.Text(), syntax.Trim(n.Text()))
}

// isWhole reports whether a domain says all that a define needs, and so is more than a part for another to complete.
func isWhole(dom *syntax.Node) bool {
	return dom.Child("os").Child("type").HasText() && dom.Child("memory") != nil
}

// isRunning reports whether a dump is of a running domain.
func isRunning(dump *syntax.Node) bool { return dump.Get("id") != "" && dump.Get("id") != "-1" }
