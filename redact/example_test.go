package redact_test

import (
	"fmt"
	"log"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/redact"
)

func Example() {
	d, err := domainxml.Parse([]byte(`<domain><devices><graphics type='vnc' passwd='hunter2'/><!-- mine --></devices></domain>`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(redact.XML(d.Root().Child("devices")))
	fmt.Println(redact.Values(d))
	for _, found := range redact.Find(d) {
		fmt.Println(found.Element.Path(), found.Attr)
	}
	// Output:
	// <devices><graphics type='vnc' passwd='[masked]'/><!-- [masked] --></devices>
	// <domain><devices><graphics type='vnc' passwd='[masked]'/><!-- mine --></devices></domain>
	// /domain/devices/graphics passwd
}
