package pci

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// PlanPorts returns the controllers that libvirt would have added, then enough new ports for free of them to be empty.
func PlanPorts(layout *Layout, root *syntax.Node, free int) ([]Controller, error) {
	count := max(0, free-layout.Free())
	bus := surveyRootBus(layout, root)
	controllers := make([]Controller, 0, 8)
	unplaced := make([]int, 0, 16) // These are the indexes of the controllers that need a place.
	for index := 1; index < len(layout.Buses); index++ {
		d := layout.Buses[index].Controller
		if d.Node != nil {
			continue
		}
		// libvirt's own choice may fail at start. The ports from there on move, in order.
		if d.Address.Bus == 0 && d.Model == RootPort && (len(unplaced) > 0 || bus.unsafe[d.Address.Slot]) {
			unplaced = append(unplaced, len(controllers))
			bus.vacate(d.Address)
		}
		controllers = append(controllers, Controller{Index: index, Model: d.Model, Address: d.Address})
	}

	places, blocker := bus.places(len(unplaced) + min(count, MaxBuses))
	fit := max(0, min(len(places)-len(unplaced), numberingRoom(layout)))
	if count > fit {
		remedy := "ask for fewer"
		if blocker.inUse() && fit < numberingRoom(layout) {
			remedy = "another would move " + blocker.load() +
				" to a different bus in the guest; ask for fewer, or accept the move and add the port by hand"
		}
		return nil, fmt.Errorf("%w: at most %d free ports fit; %s", ErrFull, layout.Free()+fit, remedy)
	}
	for i := range count {
		unplaced = append(unplaced, len(controllers))
		controllers = append(controllers, Controller{Index: len(layout.Buses) + i, Model: RootPort})
	}
	for i, c := range unplaced {
		controllers[c].Address = places[i]
		bus.ports[places[i].Slot] |= 1 << places[i].Function
	}
	for i := range controllers {
		at := controllers[i].Address
		controllers[i].Multifunction = at.Bus == 0 && at.Function == 0 && bus.ports[at.Slot] > 1
	}
	assignChassis(layout, controllers)
	return controllers, nil
}

// numberingRoom returns how many more buses have an index, and a guest number below every expander's.
func numberingRoom(layout *Layout) int {
	ceiling := MaxBuses
	for i := range layout.Buses {
		if bus := &layout.Buses[i]; bus.isExpander() {
			ceiling = min(ceiling, bus.Guest)
		}
	}
	room := ceiling
	for i := range layout.Buses {
		if layout.Buses[i].Guest < ceiling {
			room--
		}
	}
	return min(room, MaxBuses-len(layout.Buses))
}

// assignChassis keeps the default, the index, unless a port claims that number:
// QEMU does not start with two ports in one chassis.
func assignChassis(layout *Layout, controllers []Controller) {
	var used [MaxBuses]bool
	for index := range layout.Buses {
		if bus := &layout.Buses[index]; (bus.Model == RootPort || bus.Model == DownstreamPort) && bus.Controller.Node != nil {
			chassis, given := libvirt.CNumber.Number(bus.Controller.Node.Child("target").Get("chassis"))
			if !given {
				chassis = uint64(index)
			}
			used[chassis%MaxBuses] = true
		}
	}
	var clashing []*Controller
	for i := range controllers {
		c := &controllers[i]
		c.Chassis = c.Index
		if c.Model == RootPort {
			if used[c.Index] {
				clashing = append(clashing, c)
			}
			used[c.Index] = true
		}
	}
	for _, c := range clashing {
		// There are fewer ports than numbers, so the search ends.
		for c.Chassis = 1; used[c.Chassis%MaxBuses]; c.Chassis++ {
		}
		c.Chassis %= MaxBuses
		used[c.Chassis] = true
	}
}

// KeepPlaces makes sure that the devices of l keep their addresses in the guest, now that its domain
// has been edited. libvirt would put the ports that new devices need in the first free slot, and
// renumber every bus behind that. So if it comes to that, they are written out behind the last.
func (l *Layout) KeepPlaces(root *syntax.Node) error {
	now, err := Predict(root, l.version)
	if err != nil || now.Machine != l.Machine || l.Machine == domain.I440FX {
		return nil //nolint:nilerr // libvirt will say what is wrong with the domain
	}
	was := map[*syntax.Node]*Device{}
	for _, d := range l.Devices {
		was[d.Node] = d
	}
	renumbered := slices.IndexFunc(now.Endpoints(), func(d *Device) bool {
		old := was[d.Node]
		sameInXML := d.Node != nil && old != nil && old.Written && d.Written && old.Address == d.Address
		return sameInXML && l.Buses[d.Address.Bus].Guest != now.Buses[d.Address.Bus].Guest
	})
	if renumbered < 0 {
		return nil
	}
	var floating []*Device
	bus := surveyRootBus(now, root)
	for _, d := range now.staged(buses) {
		if d.Index > 0 && !d.Written && (d.Node == nil || was[d.Node] == nil) {
			floating = append(floating, d)
			if d.Address.Bus == 0 && d.Model == RootPort {
				bus.vacate(d.Address)
			}
		}
	}
	places, _ := bus.places(len(floating))
	// A bridge that libvirt adds takes the first free port, and a bus number of its own. It gets a new port.
	if i := slices.IndexFunc(floating,
		func(d *Device) bool { return d.Node == nil && d.Model == "pcie-to-pci-bridge" }); i >= 0 && len(places) > 0 {
		first := floating[slices.IndexFunc(floating, func(d *Device) bool { return d.Node == nil })].Index
		if int(floating[i].Address.Bus) < first && first+1 < MaxBuses {
			port := Controller{Index: first, Model: RootPort, Address: places[0]}
			bridge := Controller{Index: first + 1, Model: floating[i].Model, Address: Address{Bus: uint8(first)}}
			pair := []Controller{port, bridge}
			assignChassis(now, pair)
			return cmp.Or(l.AddControllers(root, pair), l.KeepPlaces(root))
		}
	}
	for _, d := range floating {
		if d.Address.Bus != 0 || d.Model != RootPort {
			continue
		}
		if len(places) == 0 {
			return fmt.Errorf("%w: the new devices need a port, and any would move %s to another bus in the guest; free a port, or give them addresses",
				ErrFull, now.Endpoints()[renumbered].Label())
		}
		now.Buses[0].functions[d.Address.Slot] &^= 1 << d.Address.Function
		d.Address, places = places[0], places[1:]
		now.Buses[0].functions[d.Address.Slot] |= 1 << d.Address.Function
	}
	for _, d := range floating {
		if err := now.Pin(root, d); err != nil {
			return err
		}
	}
	return nil
}

// BusIndex returns the index of a PCI controller other than the root, and false for any other element.
func BusIndex(n *syntax.Node) (int, bool) {
	index, _ := libvirt.Decimal.Number(n.Get("index"))
	return int(min(index, MaxBuses)), n.Is("controller") && n.Get("type") == "pci" && index > 0
}

// LastBusInUse returns the highest index of a bus that has a device on it, or that desired, which
// is for the same VM, declares. It is 0 if that is not known, or if the machine is about to change.
func LastBusInUse(live, desired *syntax.Node, v libvirt.Version) (last int) {
	l, err := Predict(live, v)
	if machine := domain.MachineOf(desired, v); err != nil || machine != l.Machine && machine != domain.OtherMachine {
		return 0
	}
	for _, d := range l.Endpoints() {
		last = max(last, int(d.Address.Bus))
	}
	for n := range desired.Child("devices").Children() {
		if index, isPort := BusIndex(n); isPort {
			last = max(last, index)
		}
	}
	return last
}
