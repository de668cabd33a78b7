package qemuns_test

import (
	"fmt"
	"log"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/qemuns"
)

func Example() {
	d, err := domainxml.Parse([]byte("<domain type='kvm'>\n  <name>node</name>\n</domain>"))
	if err != nil {
		log.Fatal(err)
	}
	err = qemuns.SetArgs(d, append(qemuns.Args(d), "-no-reboot"))
	fmt.Println(d, err)
	// Output:
	// <domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
	//   <name>node</name>
	//   <qemu:commandline>
	//     <qemu:arg value='-no-reboot'/>
	//   </qemu:commandline>
	// </domain> <nil>
}
