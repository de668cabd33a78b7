package domainxml_test

import (
	"encoding/xml"
	"fmt"
	"log"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/domainxml"
)

func Example() {
	d, err := domainxml.Parse([]byte(`<domain type='kvm'>
  <!-- ask before resizing -->
  <vcpu>2</vcpu>
  <devices/>
</domain>`))
	if err != nil {
		log.Fatal(err)
	}
	if err := d.Root().Child("vcpu").SetText("4"); err != nil {
		log.Fatal(err)
	}
	if _, err := d.Root().Child("devices").AddXML(`<rng model="virtio"><backend model="builtin"/></rng>`); err != nil {
		log.Fatal(err)
	}
	fmt.Println(d)
	// Output:
	// <domain type='kvm'>
	//   <!-- ask before resizing -->
	//   <vcpu>4</vcpu>
	//   <devices>
	//     <rng model='virtio'>
	//       <backend model='builtin'/>
	//     </rng>
	//   </devices>
	// </domain>
}

func ExampleUpdate() {
	type domain struct {
		XMLName xml.Name `xml:"domain"`
		VCPU    int      `xml:"vcpu"`
	}
	d, err := domainxml.Parse([]byte(`<domain type='kvm'><name>node</name><vcpu placement='static'>2</vcpu></domain>`))
	if err != nil {
		log.Fatal(err)
	}
	err = domainxml.Update(d, func(v *domain) error {
		v.VCPU *= 2
		return nil
	})
	fmt.Println(d, err)
	// Output: <domain type='kvm'><name>node</name><vcpu placement='static'>4</vcpu></domain> <nil>
}

func ExampleUnmarshal() {
	data := []byte(`<domain xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <qemu:commandline><qemu:arg value='-no-reboot'/></qemu:commandline>
</domain>`)
	var spec struct {
		Args []struct {
			Value string `xml:"value,attr"`
		} `xml:"qemu:commandline>qemu:arg"`
	}
	err := xml.Unmarshal(data, &spec)
	fmt.Println(spec.Args, err)
	err = domainxml.Unmarshal(data, &spec)
	fmt.Println(spec.Args, err)
	// Output:
	// [] <nil>
	// [{-no-reboot}] <nil>
}

func ExampleMarshal() {
	d, err := domainxml.Marshal(&libvirtxml.Domain{
		Type: "kvm", Name: "node",
		Devices:         &libvirtxml.DomainDeviceList{Emulator: "/usr/bin/qemu-system-x86_64"},
		QEMUCommandline: &libvirtxml.DomainQEMUCommandline{Args: []libvirtxml.DomainQEMUCommandlineArg{{Value: "-no-reboot"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(d)
	// Output:
	// <domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
	//   <name>node</name>
	//   <devices>
	//     <emulator>/usr/bin/qemu-system-x86_64</emulator>
	//   </devices>
	//   <qemu:commandline>
	//     <qemu:arg value='-no-reboot'/>
	//   </qemu:commandline>
	// </domain>
}
