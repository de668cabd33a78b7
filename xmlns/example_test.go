package xmlns_test

import (
	"fmt"
	"log"

	"github.com/domkeep/domkeep/xmlns"
)

// xml.Unmarshal would leave Args empty, since it does not match a tag that has a prefix.
func Example() {
	var domain struct {
		Args []struct {
			Value string `xml:"value,attr"`
		} `xml:"qemu:commandline>qemu:arg"`
	}
	err := xmlns.Unmarshal([]byte(`<domain xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
		<qemu:commandline><qemu:arg value='-no-reboot'/></qemu:commandline>
	</domain>`), &domain)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(domain.Args)
	// Output: [{-no-reboot}]
}
