// Command sidecar is a KubeVirt hook that gives a guest its VMI's role label
// through fw_cfg. Install it as /usr/bin/onDefineDomain in an image built on
// KubeVirt's sidecar-shim.
package main

import (
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/sidecar"
)

func main() {
	sidecar.Main(func(vmi sidecar.VMI, d *domainxml.Document) error {
		role := vmi.Labels["example.com/role"]
		if role == "" {
			return nil
		}
		return fwcfg.Set(d, fwcfg.Entry{Name: "opt/com.example/role", Data: role})
	}, nil)
}
