package pcie

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Reserve is [Options.Reserve] for the default libvirt.
func Reserve(d *domainxml.Document, free int) (added int, err error) {
	return Options{}.Reserve(d, free)
}

// Reserve makes sure that, once libvirt has defined the domain, at least free
// ports are empty and hot-pluggable. It returns how many it added; if there are
// enough already, it changes nothing.
//
// Every device stays where it would have been, in the XML and in the guest's bus
// numbering. To that end Reserve also writes out the PCI controllers that libvirt
// would have added; they are not counted. New ports go on bus 0.
//
// The ports are free on every known version of libvirt. Where the versions would lay
// the domain out differently, and no set of controllers suits them all, Reserve also
// writes the models and addresses that make them all follow the one named.
//
// The error wraps [ErrNotPCIe] for other machines. It wraps [ErrFull] if the ports
// do not fit, and then says how many would and which device is in the way, if one
// is. On any error the document is unchanged.
func (o Options) Reserve(d *domainxml.Document, free int) (added int, err error) {
	if free < 0 {
		return 0, fmt.Errorf("pcie: cannot reserve %d ports; ask for 0 or more", free)
	}
	before, err := o.predict(d, true)
	if err != nil {
		return 0, err
	}
	r := reservation{tree.Root(d), free, before, before.Elsewhere(tree.Root(d))}
	if before.Free() < free || slices.ContainsFunc(r.others, func(l *pci.Layout) bool { return l.Free() < free }) {
		if err := r.make(); err != nil {
			return 0, fmt.Errorf("pcie: %w", err)
		}
	}
	return max(0, free-before.Free()), nil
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
		if strays, _ := compare(wanted(before), after); len(strays) > 0 {
			return fmt.Errorf("%w: adding ports would move %s; %s", ErrFull, strays[0].Label(), giveAddresses)
		}
		if after.Free() < r.free || before == r.named && after.Free() != max(r.free, before.Free()) {
			return fmt.Errorf("%w: libvirt %s would leave %d ports free; %s", ErrFull, before.Version(), after.Free(),
				giveAddresses)
		}
	}
	return nil
}
