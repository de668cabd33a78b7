// Package pcie tells where libvirt will put a domain's PCI devices, writes those
// addresses out, and reserves ports for hotplug without moving any device.
//
// It is a model of libvirt's allocation, from 9.0 to 12.8, so it needs no libvirt, and
// works on domains with or without addresses. It knows q35 and i440fx, and the virt
// boards of ARM, RISC-V and LoongArch.
//
// One thing only the host knows: whether a host device is PCI Express. A host
// device without an address is taken to be, since it then uses up a whole port.
// Give it an address to be exact.
package pcie

import (
	"cmp"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/tree"
)

var (
	// ErrNotPCIe says that the machine is neither q35 nor a virt board.
	ErrNotPCIe = pci.ErrNotPCIe
	// ErrFull says that the ports asked for do not fit, or not without moving a device.
	ErrFull = pci.ErrFull
)

// Options say which libvirt to predict. The package's functions use the zero value.
type Options struct {
	// Libvirt is a version from "9.0" to "12.8", by default "11.3". Any other is an error.
	Libvirt string
}

func (o Options) predict(d *domainxml.Document, needExpress bool) (layout *pci.Layout, err error) {
	version, err := libvirt.ParseVersion(o.Libvirt)
	err = cmp.Or(domain.Need(tree.Root(d)), err)
	if err == nil && needExpress {
		err = pci.NeedExpress(tree.Root(d), version)
	}
	if err == nil {
		layout, err = pci.Predict(tree.Root(d), version)
	}
	if err != nil {
		return nil, fmt.Errorf("pcie: %w", err)
	}
	return layout, nil
}

// DefaultLibvirt returns the version whose layout is predicted if [Options] name none.
func DefaultLibvirt() string { return libvirt.DefaultVersion.String() }
