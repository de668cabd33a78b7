package main

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/pcie"
)

// layOut gives a domain the PCI addresses and the free ports that virt-launcher's three defines
// would, so that it needs one. placeholders and extraPorts are the launcher's own counts.
func layOut(domain []byte, placeholders, extraPorts int, libvirt pcie.Options) ([]byte, error) {
	d, err := domainxml.Parse(domain)
	if err != nil {
		return nil, err
	}
	devices := d.Root().Child("devices")

	// The placeholders take the ports behind the real NICs, and push the disks along.
	if placeholders > 0 {
		added := make([]*domainxml.Element, placeholders)
		for i := range added {
			if added[i], err = devices.AddXML("<interface type='ethernet'><model type='virtio-non-transitional'/></interface>"); err != nil {
				return nil, err
			}
		}
		err = libvirt.Pin(d)
		for _, placeholder := range added {
			err = errors.Join(err, placeholder.Remove())
		}
	}

	// The extra ports take the next indexes. Without placeholders libvirt fills them with the devices.
	const lastIndex = 31
	next := 1
	for _, c := range devices.Children("controller") {
		if index := 0; c.Attr("type") == "pci" {
			_, _ = fmt.Sscan(c.Attr("index"), &index) // A controller without an index counts as 0.
			next = max(next, index+1)
		}
	}
	for index := next; err == nil && index < next+extraPorts && index <= lastIndex; index++ {
		_, err = devices.AddXML(fmt.Sprintf("<controller type='pci' index='%d' model='pcie-root-port'/>", index))
	}
	if err == nil {
		err = libvirt.Pin(d)
	}
	return d.Bytes(), err
}
