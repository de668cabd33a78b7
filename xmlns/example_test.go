package xmlns_test

import (
	"encoding/xml"
	"fmt"
	"log"

	"github.com/domkeep/domkeep/xmlns"
)

func ExampleUnmarshal() {
	type domain struct {
		Args []struct {
			Value string `xml:"value,attr"`
		} `xml:"qemu:commandline>qemu:arg"`
	}
	data := []byte(`<domain xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
		<qemu:commandline><qemu:arg value="-no-hpet"/></qemu:commandline></domain>`)

	for _, unmarshal := range []func([]byte, any) error{xml.Unmarshal, xmlns.Unmarshal} {
		var d domain
		if err := unmarshal(data, &d); err != nil {
			log.Fatal(err)
		}
		fmt.Println(d.Args)
	}
	// Output:
	// []
	// [{-no-hpet}]
}
