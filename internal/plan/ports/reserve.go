// Package ports adds hotplug ports and slots to a domain, and pins its PCI addresses, so that no
// device moves on any known version of libvirt. Each function takes the domain's predicted layout.
package ports

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Reserve makes sure that at least free ports are empty and hot-pluggable. On an error root is unchanged.
func Reserve(root *syntax.Node, layout *pci.Layout, free int) error {
	r := reservation{root, free, layout, layout.Elsewhere(root)}
	if layout.Free() >= free && !slices.ContainsFunc(r.others, func(l *pci.Layout) bool { return l.Free() < free }) {
		return nil
	}
	return r.make()
}

type reservation struct {
	root   *syntax.Node
	free   int
	named  *pci.Layout   // by the libvirt that was asked for
	others []*pci.Layout // by the other versions, if they can differ
}

func (r reservation) make() error {
	planned, err := pci.PlanPorts(r.named, r.root, r.free)
	if err != nil {
		return err
	}
	// Adding only controllers is the smaller edit. Those that another version would add may suit all versions, where
	// those of the named version do not.
	all := append([]*pci.Layout{r.named}, r.others...)
	for _, layout := range all {
		if r.addAlone(layout, all) {
			return nil
		}
	}
	return syntax.Atomically(r.root, func() error {
		if err := r.named.AddControllers(r.root, planned); err != nil {
			return err
		}
		if err := holdEverywhere(r.root, r.named, all); err != nil {
			return err
		}
		return r.verify(all, func(*pci.Layout) *pci.Layout { return r.named })
	})
}

// addAlone writes the controllers that suit one version, if they suit all.
func (r reservation) addAlone(layout *pci.Layout, all []*pci.Layout) bool {
	planned, err := pci.PlanPorts(layout, r.root, r.free)
	return err == nil && nil == syntax.Atomically(r.root, func() error {
		if err := layout.AddControllers(r.root, planned); err != nil {
			return err
		}
		return r.verify(all, func(own *pci.Layout) *pci.Layout { return own })
	})
}

const giveAddresses = "give the devices addresses, as virsh dumpxml does"

// verify runs the model again on the outcome, so that no flaw in a plan can move a device.
func (r reservation) verify(all []*pci.Layout, wanted func(own *pci.Layout) *pci.Layout) error {
	for _, before := range all {
		after, err := pci.Predict(r.root, before.Version())
		if err != nil {
			return err
		}
		if moved, _ := compare(wanted(before), after); len(moved) > 0 {
			return fmt.Errorf("%w: adding ports would move %s; %s", pci.ErrFull, moved[0].Label(), giveAddresses)
		}
		if after.Free() < r.free || before == r.named && after.Free() != max(r.free, before.Free()) {
			return fmt.Errorf("%w: libvirt %s would leave %d ports free; %s", pci.ErrFull, before.Version(), after.Free(),
				giveAddresses)
		}
	}
	return nil
}
