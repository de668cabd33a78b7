// Package rewrite shows how to test a rewrite of your own: see rewrite_test.go.
package rewrite

import (
	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/domainxml"
)

// DisableCaching turns off the host's page cache for every disk.
func DisableCaching(domain []byte) ([]byte, error) {
	d, err := domainxml.Parse(domain)
	if err != nil {
		return nil, err
	}
	err = domainxml.Update(d, func(v *libvirtxml.Domain) error {
		if v.Devices == nil {
			return nil
		}
		for _, disk := range v.Devices.Disks {
			if disk.Driver != nil {
				disk.Driver.Cache = "none"
			}
		}
		return nil
	})
	return d.Bytes(), err
}
