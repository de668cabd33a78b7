//go:build linux

package libvirttest

import (
	"bytes"
	"errors"
	"testing"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// RoundTrip defines a network or a pool, returns libvirt's dump of it, and undefines it. It starts nothing.
func (d *Daemon) RoundTrip(t testing.TB, xml []byte) ([]byte, error) {
	t.Helper()
	if d.client == nil {
		d.client = libvirt.NewWithDialer(dialers.NewLocal(dialers.WithSocket(d.Socket)))
		testkit.Must(t, d.client.Connect())
	}
	var dump string
	var failure error
	if bytes.Contains(xml, []byte("<pool")) {
		pool, err := d.client.StoragePoolDefineXML(string(xml), 0)
		if err != nil {
			return nil, err
		}
		dump, failure = d.client.StoragePoolGetXMLDesc(pool, libvirt.StorageXMLInactive)
		failure = errors.Join(failure, d.client.StoragePoolUndefine(pool))
	} else {
		network, err := d.client.NetworkDefineXML(string(xml))
		if err != nil {
			return nil, err
		}
		dump, failure = d.client.NetworkGetXMLDesc(network, uint32(libvirt.NetworkXMLInactive))
		failure = errors.Join(failure, d.client.NetworkUndefine(network))
	}
	testkit.Must(t, failure)
	return []byte(dump), nil
}
