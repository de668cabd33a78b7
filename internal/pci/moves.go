package pci

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// side is one domain's layout, with ways into it.
type side struct {
	*Layout
	devices map[*syntax.Node]*Device
	drives  map[*syntax.Node]*Drive
}

func newSide(l *Layout) side {
	s := side{l, map[*syntax.Node]*Device{}, map[*syntax.Node]*Drive{}}
	for _, d := range s.Devices {
		s.devices[d.Node] = d
	}
	for i, d := range s.Drives {
		s.drives[d.Node] = &s.Drives[i]
	}
	return s
}

// Moves tells where the guest sees the devices of two versions of a domain.
type Moves struct{ before, after side }

// MovesBetween returns the Moves from one domain to another.
func MovesBetween(before, after *syntax.Node) Moves {
	return Moves{newSide(Known(before)), newSide(Known(after))}
}

// PredictedMoves is MovesBetween for an i440fx too, where both domains have a prediction.
func PredictedMoves(before, after *syntax.Node) Moves {
	old, oldErr := Predict(before, 0)
	now, err := Predict(after, 0)
	if oldErr != nil || err != nil {
		return MovesBetween(before, after)
	}
	return Moves{newSide(old), newSide(now)}
}

// Of returns the old and new place of a device. They are equal unless it is known to have moved.
func (a *Moves) Of(before, after *syntax.Node) (from, to string) {
	old, oldDrive := a.before.devices[before], a.before.drives[before]
	if old != nil && old.Type == "pci" {
		return "", "" // The guest notices only where the devices behind a PCI controller are.
	}
	now, newDrive := a.after.devices[after], a.after.drives[after]
	switch {
	case oldDrive != nil && newDrive != nil:
		return a.driveMove(*oldDrive, *newDrive)
	case oldDrive != nil:
		return a.before.drivePlace(*oldDrive), a.after.place(now, after)
	case newDrive != nil:
		return a.before.place(old, before), a.after.drivePlace(*newDrive)
	}
	return a.deviceMove(old, now, before, after)
}

const unfixed = "no fixed address"

func (a *Moves) deviceMove(old, now *Device, before, after *syntax.Node) (from, to string) {
	x, knewBefore := a.before.Guest(old)
	y, knowsAfter := a.after.Guest(now)
	switch {
	case knewBefore && knowsAfter && x == y:
		return "", ""
	case knewBefore && knowsAfter:
		return x.String(), y.String()
	case old == nil && now == nil && syntax.Identical(before, after):
		return "", ""
	}
	from, to = written(old, before), written(now, after)
	// An address that libvirt chooses is known only by prediction. For the small
	// buses it mostly chooses the same again.
	if kind := before.Child("address").Get("type"); from == unfixed || to == unfixed && kind != "pci" && kind != "ccw" {
		return "", ""
	}
	if from != to && domain.FillsIn(before.Child("address"), after.Child("address")) {
		return "", ""
	}
	return from, to
}

func (s *side) place(d *Device, n *syntax.Node) string {
	if guest, known := s.Guest(d); known {
		return guest.String()
	}
	return written(d, n)
}

// written returns the address that a device states, in one spelling.
func written(d *Device, n *syntax.Node) string {
	address := n.Child("address")
	switch {
	case d != nil && d.Written:
		return d.Address.String()
	case address == nil || address.Get("type") == "pci":
		return unfixed
	}
	var fields []string
	rule := libvirt.RuleOf(address)
	for name, value := range address.Props() {
		if name != "type" {
			fields = append(fields, name+"="+strings.TrimPrefix(rule.Canonical(address, name, value), "\x00"))
		}
	}
	if len(fields) == 0 {
		return unfixed
	}
	slices.Sort(fields)
	return address.Get("type") + " " + strings.Join(fields, " ")
}

func (a *Moves) driveMove(old, now Drive) (from, to string) {
	x, y := a.before.ControllerOf(old), a.after.ControllerOf(now)
	if x == nil || y == nil {
		return "", ""
	}
	_, knewBefore := a.before.Guest(x)
	_, knowsAfter := a.after.Guest(y)
	predicted := knewBefore && knowsAfter
	oldController, newController := a.deviceMove(x, y, x.Node, y.Node)
	modelChanged := old.Bus == "scsi" && x.scsiHardware() != y.scsiHardware() &&
		(predicted || x.Model != "" && y.Model != "")
	if old.Bus == now.Bus && old.Channel == now.Channel && old.Target == now.Target && old.Unit == now.Unit &&
		(predicted || old.Controller == now.Controller) && oldController == newController && !modelChanged {
		return "", ""
	}
	from, to = a.before.drivePlace(old), a.after.drivePlace(now)
	switch {
	case modelChanged:
		return from + " on " + x.scsiHardware(), to + " on " + y.scsiHardware()
	case from == to:
		return from + " at " + oldController, to + " at " + newController
	}
	return from, to
}

// drivePlace returns the drive's by-path name, or as much of it as is known.
func (s *side) drivePlace(d Drive) string {
	controller := s.ControllerOf(d)
	if guest, known := s.Guest(controller); known {
		return "pci-" + guest.String() + d.PathSuffix(controller)
	}
	return fmt.Sprintf("%s controller %d, bus %d, target %d, unit %d", d.Bus, d.Controller, d.Channel, d.Target, d.Unit)
}
