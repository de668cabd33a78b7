// Package minimal plans how to cut a dump down to what libvirt would not put back by itself.
//
// Most of that is told by rows in schema. Addresses and controllers depend on one another, so
// they are taken out in sets, and a set stays out only if the PCI model then predicts the same,
// and the controllers keep their order:
//
//	dump    ports 1 to 3, a NIC on port 1, a disk on port 2    result  the NIC and the disk
//	dump    ports 1 to 3, a NIC on port 2, a disk on port 1    result  both with their addresses
package minimal

import (
	"errors"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

var errMoves = errors.New("a device would move")

// Run edits the dump.
func Run(dump *syntax.Node) error {
	if err := DropDefaults(dump); err != nil {
		return err
	}
	// One omission can allow another.
	for places, order := pci.FingerprintOf(dump), pci.ControllersOf(dump); omitAny(dump, places, order); {
	}
	collapse(dump)
	return nil
}

// DropDefaults is Run, but leaves the addresses and the controllers that libvirt would choose again.
func DropDefaults(dump *syntax.Node) error {
	plan := new(patch.Plan)
	plan.RemoveParts(redundant(dump))
	if record := libvirt.RecordIn(dump); record != nil {
		plan.Remove(record)
		plan.Tidy(record.Parent())
	}
	for n := range dump.Children() {
		if size := libvirt.RuleOf(n).Size; size != nil && size.Attr == "" && libvirt.KindOf(dump) == domain.Kind {
			respell(plan, n, size)
		}
	}
	defer collapse(dump)
	return plan.Apply(dump)
}

func collapse(dump *syntax.Node) {
	for n := range dump.Walk() {
		if rule := libvirt.RuleOf(n); !rule.Opaque && rule.Content().Attr("") == nil {
			n.Collapse()
		}
	}
}

// omitAny leaves out each set that moves nothing, and reports whether there was one.
func omitAny(dump *syntax.Node, places pci.Fingerprint, order domain.ControllerOrder) (omitted bool) {
	for _, set := range pci.Omissions(dump) {
		plan := new(patch.Plan)
		for _, n := range slices.DeleteFunc(slices.Clone(set), func(n *syntax.Node) bool { return !n.Attached() }) {
			plan.Remove(n)
		}
		try := func() error {
			if err := plan.Apply(dump); err != nil || order.ComesBackFrom(dump) && pci.FingerprintOf(dump).Equal(places) {
				return err
			}
			return errMoves
		}
		omitted = len(plan.Ops) > 0 && syntax.Atomically(dump, try) == nil || omitted
	}
	return omitted
}

// respell writes an amount as a person would.
func respell(plan *patch.Plan, n *syntax.Node, size *libvirt.Size) {
	if bytes, readable := size.Bytes(n); readable && bytes > 0 {
		number, unit := libvirt.InLargestUnit(bytes)
		plan.SetText(n, strconv.FormatUint(number, 10))
		plan.Set(n, libvirt.Unit.Local, unit)
	}
}
