package fwcfg_test

import (
	"fmt"
	"log"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
)

func Example() {
	d, err := domainxml.Parse([]byte("<domain type='kvm'>\n  <name>node</name>\n</domain>"))
	if err != nil {
		log.Fatal(err)
	}
	err = fwcfg.SetIgnition(d, fwcfg.Entry{File: "/srv/a,b.ign"})
	fmt.Println(d, err)
	// Output:
	// <domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
	//   <name>node</name>
	//   <qemu:commandline>
	//     <qemu:arg value='-fw_cfg'/>
	//     <qemu:arg value='name=opt/com.coreos/config,file=/srv/a,,b.ign'/>
	//   </qemu:commandline>
	// </domain> <nil>
}
