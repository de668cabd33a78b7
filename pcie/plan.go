package pcie

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// controller is a PCI controller that Reserve writes.
type controller struct {
	index, chassis int
	model          string
	address        pci.Address
	multifunction  bool
}

// plan returns the controllers that libvirt would have added, then count new ports.
func plan(layout *pci.Layout, root *syntax.Node, count int) ([]controller, error) {
	bus := surveyRootBus(layout, qemuopt.Options(root))
	controllers := make([]controller, 0, 16)
	homeless := make([]int, 0, 16) // those of controllers that need a place
	for index := 1; index < len(layout.Buses); index++ {
		d := layout.Buses[index].Controller
		if d.Node != nil {
			continue
		}
		// libvirt's own choice may fail at start. The ports from there on move, in order.
		if d.Address.Bus == 0 && d.Model == pci.RootPort && (len(homeless) > 0 || bus.unsafe[d.Address.Slot]) {
			homeless = append(homeless, len(controllers))
			bus.vacate(d.Address)
		}
		controllers = append(controllers, controller{index: index, model: d.Model, address: d.Address})
	}

	places, blocker := bus.places(make([]pci.Address, 0, pci.Slots*pci.Functions))
	fit := max(0, min(len(places)-len(homeless), numberingRoom(layout)))
	if count > fit {
		remedy := "ask for fewer"
		if blocker != "" && fit < numberingRoom(layout) {
			remedy = "another would move " + blocker + " to a different bus in the guest; ask for fewer, or accept the move and add the port by hand"
		}
		return nil, fmt.Errorf("%w: at most %d free ports fit; %s", ErrFull, layout.Free()+fit, remedy)
	}
	for i := range count {
		homeless = append(homeless, len(controllers))
		controllers = append(controllers, controller{index: len(layout.Buses) + i, model: pci.RootPort})
	}
	for i, c := range homeless {
		controllers[c].address = places[i]
		bus.ports[places[i].Slot] |= 1 << places[i].Function
	}
	for i := range controllers {
		at := controllers[i].address
		controllers[i].multifunction = at.Bus == 0 && at.Function == 0 && bus.ports[at.Slot] > 1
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
func assignChassis(layout *pci.Layout, controllers []controller) {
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
	var clashing []*controller
	for i := range controllers {
		c := &controllers[i]
		if c.chassis = c.index; c.model == pci.RootPort {
			if used[c.index] {
				clashing = append(clashing, c)
			}
			used[c.index] = true
		}
	}
	for _, c := range clashing {
		// There are fewer ports than numbers, so the search ends.
		for c.chassis = 1; used[c.chassis%pci.MaxBuses]; c.chassis++ {
		}
		c.chassis %= pci.MaxBuses
		used[c.chassis] = true
	}
}
