package pcie

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/plan/ports"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/tree"
)

// Pin is [Options.Pin] for the default libvirt.
func Pin(d *domainxml.Document) error { return Options{}.Pin(d) }

// Pin writes out the PCI addresses that libvirt would assign, the controllers and other
// PCI devices that it would add, and the controllers' indexes and models. After that
// no later edit, and no other version of libvirt, moves a device. A second call changes nothing.
//
// It also takes an i440fx. For other machines the error wraps [ErrNotPCIe]. On any
// error the document is unchanged.
func (o Options) Pin(d *domainxml.Document) error {
	layout, err := o.predict(d, false)
	if err != nil {
		return err
	}
	if err := ports.Pin(tree.Root(d), layout); err != nil {
		return fmt.Errorf("pcie: %w", err)
	}
	return nil
}
