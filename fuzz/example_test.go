package fuzz_test

import (
	"fmt"

	"github.com/domkeep/domkeep/fuzz"
)

func ExampleDomain() {
	fmt.Printf("%s", fuzz.Domain([]byte{0, 0, 0, 0}))
	// Output:
	// <domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
	//   <name>node</name>
	//   <memory unit='MiB'>512</memory>
	//   <os>
	//     <type arch='x86_64' machine='q35'>hvm</type>
	//   </os>
	//   <features>
	//     <acpi/>
	//   </features>
	//   <qemu:commandline>
	//     <qemu:arg value='-fw_cfg'/>
	//     <qemu:arg value='name=opt/com.coreos/config,file=/var/lib/ignition/node.ign'/>
	//   </qemu:commandline>
	// </domain>
}
