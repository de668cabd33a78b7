package pcie

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// plan returns the controllers that libvirt would have added, then enough new ports for free of them to be empty.
func plan(layout *pci.Layout, root *syntax.Node, free int) ([]pci.Controller, error) {
	count := max(0, free-layout.Free())
	bus := surveyRootBus(layout, qemuopt.Options(root))
	controllers := make([]pci.Controller, 0, 16)
	unplaced := make([]int, 0, 16) // those of controllers that need a place
	for index := 1; index < len(layout.Buses); index++ {
		d := layout.Buses[index].Controller
		if d.Node != nil {
			continue
		}
		// libvirt's own choice may fail at start. The ports from there on move, in order.
		if d.Address.Bus == 0 && d.Model == pci.RootPort && (len(unplaced) > 0 || bus.unsafe[d.Address.Slot]) {
			unplaced = append(unplaced, len(controllers))
			bus.vacate(d.Address)
		}
		controllers = append(controllers, pci.Controller{Index: index, Model: d.Model, Address: d.Address})
	}

	places, blocker := bus.places(make([]pci.Address, 0, pci.Slots*pci.Functions))
	fit := max(0, min(len(places)-len(unplaced), numberingRoom(layout)))
	if count > fit {
		remedy := "ask for fewer"
		if blocker != "" && fit < numberingRoom(layout) {
			remedy = "another would move " + blocker + " to a different bus in the guest; ask for fewer, or accept the move and add the port by hand"
		}
		return nil, fmt.Errorf("%w: at most %d free ports fit; %s", ErrFull, layout.Free()+fit, remedy)
	}
	for i := range count {
		unplaced = append(unplaced, len(controllers))
		controllers = append(controllers, pci.Controller{Index: len(layout.Buses) + i, Model: pci.RootPort})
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
func numberingRoom(layout *pci.Layout) int {
	ceiling := pci.MaxBuses
	for i := range layout.Buses {
		if bus := &layout.Buses[i]; bus.Expander() {
			ceiling = min(ceiling, bus.Guest)
		}
	}
	room := ceiling
	for i := range layout.Buses {
		if layout.Buses[i].Guest < ceiling {
			room--
		}
	}
	return min(room, pci.MaxBuses-len(layout.Buses))
}

// assignChassis keeps the default, the index, unless a port claims that number:
// QEMU does not start with two ports in one chassis.
func assignChassis(layout *pci.Layout, controllers []pci.Controller) {
	var used [pci.MaxBuses]bool
	for index := range layout.Buses {
		if bus := &layout.Buses[index]; (bus.Model == pci.RootPort || bus.Model == pci.DownstreamPort) && bus.Controller.Node != nil {
			chassis, given := schema.CNumber.Number(bus.Controller.Node.Child("target").Get("chassis"))
			if !given {
				chassis = uint64(index)
			}
			used[chassis%pci.MaxBuses] = true
		}
	}
	var clashing []*pci.Controller
	for i := range controllers {
		c := &controllers[i]
		if c.Chassis = c.Index; c.Model == pci.RootPort {
			if used[c.Index] {
				clashing = append(clashing, c)
			}
			used[c.Index] = true
		}
	}
	for _, c := range clashing {
		// There are fewer ports than numbers, so the search ends.
		for c.Chassis = 1; used[c.Chassis%pci.MaxBuses]; c.Chassis++ {
		}
		c.Chassis %= pci.MaxBuses
		used[c.Chassis] = true
	}
}
