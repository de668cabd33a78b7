package domain

import "github.com/domkeep/domkeep/internal/libvirt"

// namespacesElements are those in the namespaces of libvirt's drivers. Package qemu reads what QEMU makes of them.
var namespacesElements = []libvirt.Element{
	{Path: "capabilities/qemu:add capabilities/qemu:del", Order: libvirt.Ordered, Keys: keys{key("@capability")}},
	{Path: "domain/qemu:commandline", Container: true, Silent: true, Merged: true, Children: "qemu:arg qemu:env"},
	{
		Path:      "domain/qemu:capabilities",
		Container: true,
		Silent:    true,
		Merged:    true,
		Children:  "qemu:add qemu:del",
	},
	{Path: "domain/qemu:override", Container: true, Silent: true, Merged: true},
	{Path: "domain/qemu:deprecation", FirstWins: true},
	{Path: "commandline/qemu:env frontend/qemu:property", Order: libvirt.Ordered, Keys: keys{key("@name")}},
	{Path: "commandline/qemu:arg commandline/bhyve:arg commandline/xen:arg", Order: libvirt.Ordered},
	{Path: "override/qemu:device", Silent: true, Order: libvirt.Ordered, Keys: keys{key("@alias")}},
	{Path: "device/qemu:frontend", Container: true, Silent: true, Merged: true},
}

// IsQEMUBlock reports whether libvirt reads an element of the qemu namespace called local under <domain>.
func IsQEMUBlock(local string) bool { return Kind.Root().Child(libvirt.QEMU(local)).Term != nil }
