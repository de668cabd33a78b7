package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

// side is one domain's layout, with ways into it.
type side struct {
	*pci.Layout
	devices map[*syntax.Node]*pci.Device
	drives  map[*syntax.Node]pci.Drive
}

func newSide(root *syntax.Node) side {
	l := pci.Known(root)
	s := side{l, make(map[*syntax.Node]*pci.Device, len(l.Devices)), make(map[*syntax.Node]pci.Drive, len(l.Drives))}
	for _, d := range s.Devices {
		s.devices[d.Node] = d
	}
	for _, d := range s.Drives {
		s.drives[d.Node] = d
	}
	return s
}

type addresses struct{ before, after side }

// checkAddress reports a device that the guest will see elsewhere.
func (c *comparer) checkAddress(before, after *match.Item) bool {
	if c.addresses == nil {
		c.addresses = &addresses{newSide(c.before), newSide(c.after)}
	}
	from, to := c.addresses.move(before.Node, after.Node)
	if from == to {
		return false
	}
	text := func(s string) *match.Value { return &match.Value{Attr: syntax.Attr{Value: s}} }
	c.report(Finding{Kind: Modified, Loss: LossAddress, Topic: Address, Before: one(before.Node), After: one(after.Node), Old: text(from), New: text(to)})
	return true
}

// move returns the old and new place of a device. They are equal unless it is known to have moved.
func (a *addresses) move(before, after *syntax.Node) (from, to string) {
	old, wasDrive := a.before.drives[before]
	now, isDrive := a.after.drives[after]
	switch {
	case wasDrive && isDrive:
		return a.driveMove(old, now)
	case wasDrive:
		return a.before.drivePlace(old), a.after.place(after)
	case isDrive:
		return a.before.place(before), a.after.drivePlace(now)
	}
	if d := a.before.devices[before]; d != nil && d.Type == "pci" {
		return "", "" // what matters is what is behind it
	}
	return a.deviceMove(a.before.devices[before], a.after.devices[after], before, after)
}

const unfixed = "no fixed address"

func (a *addresses) deviceMove(old, now *pci.Device, before, after *syntax.Node) (from, to string) {
	x, knewBefore := a.before.Guest(old)
	y, knowsAfter := a.after.Guest(now)
	switch {
	case knewBefore && knowsAfter && x == y:
		return "", ""
	case knewBefore && knowsAfter:
		return x.String(), y.String()
	}
	from, to = written(old, before), written(now, after)
	// An address that libvirt chooses is known only by prediction. For the small
	// buses it mostly chooses the same again.
	if kind := before.Child("address").Get("type"); from == unfixed || to == unfixed && kind != "pci" && kind != "ccw" {
		return "", ""
	}
	return from, to
}

func (s *side) place(n *syntax.Node) string {
	if guest, known := s.Guest(s.devices[n]); known {
		return guest.String()
	}
	return written(s.devices[n], n)
}

// written returns the address that a device states, in one spelling.
func written(d *pci.Device, n *syntax.Node) string {
	address := n.Child("address")
	switch {
	case d != nil && d.Written:
		return d.Address.String()
	case address == nil || address.Get("type") == "pci":
		return unfixed
	}
	var fields []string
	for _, v := range match.Of(address, match.Meaning).Values() {
		if v.Name.Local != "type" && !v.IsText() {
			fields = append(fields, v.Name.Local+"="+strings.TrimPrefix(v.Canonical, "\x00"))
		}
	}
	if len(fields) == 0 {
		return unfixed
	}
	slices.Sort(fields)
	return address.Get("type") + " " + strings.Join(fields, " ")
}

func (a *addresses) driveMove(old, now pci.Drive) (from, to string) {
	x, y := a.before.ControllerOf(old), a.after.ControllerOf(now)
	if x == nil || y == nil {
		return "", ""
	}
	_, knewBefore := a.before.Guest(x)
	_, knowsAfter := a.after.Guest(y)
	predicted := knewBefore && knowsAfter
	oldController, newController := a.deviceMove(x, y, x.Node, y.Node)
	modelChanged := old.Bus == "scsi" && x.SCSIModel() != y.SCSIModel() && (predicted || x.Model != "" && y.Model != "")
	if old.Bus == now.Bus && old.Channel == now.Channel && old.Target == now.Target && old.Unit == now.Unit &&
		(predicted || old.Controller == now.Controller) && oldController == newController && !modelChanged {
		return "", ""
	}
	from, to = a.before.drivePlace(old), a.after.drivePlace(now)
	switch {
	case modelChanged:
		return from + " on " + x.SCSIModel(), to + " on " + y.SCSIModel()
	case from == to:
		return from + " at " + oldController, to + " at " + newController
	}
	return from, to
}

// drivePlace returns the drive's by-path name, or as much of it as is known.
func (s *side) drivePlace(d pci.Drive) string {
	controller := s.ControllerOf(d)
	if guest, known := s.Guest(controller); known {
		return "pci-" + guest.String() + d.PathSuffix(controller)
	}
	return fmt.Sprintf("%s controller %d, bus %d, target %d, unit %d", d.Bus, d.Controller, d.Channel, d.Target, d.Unit)
}
