// Package pcie tells where libvirt will put a domain's PCI devices, and reserves
// ports for hotplug without moving any of them.
//
// It is a model of libvirt 9.0's allocation for q35 and aarch64 virt, so it needs
// no libvirt, and works on domains with or without addresses.
//
// One thing only the host knows: whether a host device is PCI Express. A host
// device without an address is taken to be, since it then uses up a whole port.
// Give it an address to be exact.
package pcie

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

var (
	// ErrNotPCIe says that the machine is neither q35 nor aarch64 virt.
	ErrNotPCIe = pci.ErrNotPCIe
	// ErrFull says that the ports asked for do not fit, or not without moving a device.
	ErrFull = pci.ErrFull
)

func predict(d *domainxml.Document) (*pci.Layout, error) {
	if d.Root() == nil {
		return nil, errors.New("pcie: no document; get one from domainxml.Parse")
	}
	layout, err := pci.Predict((*syntax.Node)(d.Root()))
	if err != nil {
		return nil, fmt.Errorf("pcie: %w", err)
	}
	return layout, nil
}
