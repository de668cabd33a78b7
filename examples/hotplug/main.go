// Command hotplug gives a domain an Ignition config and four free PCIe ports,
// checks that nothing was lost, and prints the result.
//
//	go run ./examples/hotplug [DOMAIN.xml]
//
// Without an argument it reads testdata/node.xml.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/pcie"
)

func main() {
	name := "testdata/node.xml"
	if len(os.Args) > 1 {
		name = os.Args[1]
	}
	domain, err := os.ReadFile(name)
	if err == nil {
		domain, err = prepare(domain)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(domain))
}

func prepare(before []byte) ([]byte, error) {
	d, err := domainxml.Parse(before)
	if err != nil {
		return nil, err
	}
	if err := fwcfg.SetIgnition(d, fwcfg.Entry{File: "/var/lib/ignition/node.ign"}); err != nil {
		return nil, err
	}
	if _, err := pcie.Reserve(d, 4); err != nil {
		return nil, err
	}
	return d.Bytes(), diff.Check(before, d.Bytes())
}
