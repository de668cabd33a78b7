package sidecar_test

import (
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/sidecar"
)

// A real hook's main function is sidecar.Main(hook, nil).
func Example() {
	hook := func(vmi sidecar.VMI, d *domainxml.Document) error {
		return d.Root().Child("vcpu").SetAttr("cpuset", vmi.Annotations["example.com/cpuset"])
	}
	domain, err := sidecar.Run([]string{
		"--vmi", `{"metadata":{"name":"node","annotations":{"example.com/cpuset":"2-3"}}}`,
		"--domain", `<domain type="kvm"><vcpu>2</vcpu></domain>`,
	}, hook, nil)
	fmt.Println(string(domain), err)
	// Output: <domain type="kvm"><vcpu cpuset="2-3">2</vcpu></domain> <nil>
}
