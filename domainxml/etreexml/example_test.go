package etreexml_test

import (
	"fmt"
	"log"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/etreexml"
)

func Example() {
	d, err := domainxml.Parse([]byte(`<domain type='kvm'>
  <!-- stays -->
  <devices>
    <disk type='file'><driver name='qemu'/></disk>
  </devices>
</domain>`))
	if err != nil {
		log.Fatal(err)
	}
	err = etreexml.Update(d, func(tree *etree.Document) error {
		for _, driver := range tree.FindElements("//disk/driver") {
			driver.CreateAttr("cache", "none")
		}
		return nil
	})
	fmt.Println(d, err)
	// Output:
	// <domain type='kvm'>
	//   <!-- stays -->
	//   <devices>
	//     <disk type='file'><driver name='qemu' cache='none'/></disk>
	//   </devices>
	// </domain> <nil>
}
