package pcie_test

import (
	"fmt"
	"log"
	"os"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/pcie"
)

func Example() {
	data, err := os.ReadFile("../testdata/node.xml")
	if err != nil {
		log.Fatal(err)
	}
	d, err := domainxml.Parse(data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pcie.Reserve(d, 2))
	topology, _ := pcie.Ports(d)
	fmt.Print(topology)
	// Output:
	// 1 <nil>
	// pcie-root
	// ├─ pcie-root-port 1                0000:00:01.0  bus 01
	// │  └─ interface 52:54:00:6b:3c:58  0000:01:00.0  pci-0000:01:00.0
	// ├─ pcie-root-port 2                0000:00:01.1  bus 02
	// │  └─ disk vda                     0000:02:00.0  pci-0000:02:00.0
	// ├─ pcie-root-port 3                0000:00:01.2  bus 03, free
	// ├─ pcie-root-port 4                0000:00:01.3  bus 04, free
	// └─ controller sata 0               0000:00:1f.2  pci-0000:00:1f.2
	// free hotplug ports: 2
}
