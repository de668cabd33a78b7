package fuzz_test

import (
	"fmt"
	"log"
	"regexp"

	"github.com/domkeep/domkeep/fuzz"
)

// What does this rewrite lose?
func Example() {
	ioLimits := regexp.MustCompile(`(?s)<iotune>.*?</iotune>`)
	rewrite := func(domain []byte) ([]byte, error) { return ioLimits.ReplaceAll(domain, nil), nil }

	findings, err := fuzz.Survey(rewrite)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(findings)
	// Output: dropped  /domain/devices/disk/iotune
}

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
