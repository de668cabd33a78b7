// Package specimen makes domains to try a rewrite on, which together use all of libvirt's vocabulary.
package specimen

import (
	"github.com/domkeep/domkeep/internal/libvirt"
)

// OddSeeds are spellings that libvirt reads and its schema rejects, so fuzz.Domain cannot make them.
func OddSeeds() [][]byte {
	const ignition = "name=opt/com.coreos/config,file=/var/lib/ignition/node.ign"
	var seeds [][]byte
	for _, blocks := range []string{
		// Several blocks, with an option and its value in different ones.
		"<qemu:commandline><qemu:arg value='-no-reboot'/><qemu:arg value='-fw_cfg'/></qemu:commandline>\n  <qemu:commandline><qemu:arg value='" + ignition + "'/></qemu:commandline>",
		// Several blocks under different prefixes, with the environment first.
		"<qemu:commandline><qemu:env name='A' value='1'/><qemu:arg value='-no-reboot'/></qemu:commandline>\n  <commandline xmlns='" + libvirt.QEMUSpace + "'><arg value='-fw_cfg'/><arg value='" + ignition + "'/></commandline>",
		// A prefix on the attribute.
		"<qemu:commandline><qemu:arg qemu:value='-fw_cfg'/><qemu:arg qemu:value='" + ignition + "'/></qemu:commandline>",
		// Several blocks of capabilities.
		"<qemu:capabilities><qemu:del capability='vnc'/></qemu:capabilities>\n  <qemu:capabilities><qemu:add capability='sdl'/></qemu:capabilities>",
	} {
		seeds = append(seeds, []byte("<domain type='qemu' xmlns:qemu='"+libvirt.QEMUSpace+"'>\n  <name>node</name>\n  <memory unit='MiB'>512</memory>\n"+
			"  <os><type arch='x86_64' machine='q35'>hvm</type></os>\n  <features><acpi/></features>\n  "+blocks+"\n</domain>\n"))
	}
	return seeds
}
