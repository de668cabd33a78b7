package pci

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
)

// number gives the buses their numbers in the guest. Firmware walks each root
// depth first in slot order, so the index in the XML has no part in it.
func (l *Layout) number() {
	bridges := make([]*Device, 0, 32)
	uncertain := false  // This becomes true if the place of some bridge is not known.
	var expanders []int // Expander buses are roots, and lie behind no bridge.
	for index := 1; index < len(l.Buses); index++ {
		bus := &l.Buses[index]
		bus.Guest = -1
		switch {
		case bus.isExpander():
			expanders = append(expanders, index)
		case bus.Controller == nil || !bus.Controller.Placed:
			uncertain = true
		default:
			bridges = append(bridges, bus.Controller)
		}
	}
	slices.SortFunc(bridges, func(a, b *Device) int {
		return (int(a.Address.Bus)-int(b.Address.Bus))*Slots*Functions + a.Address.devFn() - b.Address.devFn()
	})
	var walk func(index, number int) int
	walk = func(index, number int) int {
		l.Buses[index].Guest = number
		first, _ := slices.BinarySearchFunc(bridges, index, func(d *Device, bus int) int { return int(d.Address.Bus) - bus })
		for _, d := range bridges[first:] {
			if int(d.Address.Bus) != index || uncertain {
				break
			}
			number = walk(d.Index, number+1)
		}
		return number
	}
	walk(0, 0)

	// An expander without a number gets the lowest in use, less two.
	lowest := MaxBuses
	for _, given := range [...]bool{true, false} {
		for _, index := range expanders {
			number, ok := libvirt.CNumber.Number(l.Buses[index].Controller.Node.Child("target").Get("busNr"))
			if ok != given {
				continue
			}
			if !ok {
				number = uint64(max(lowest-2, 0))
			}
			lowest = min(lowest, int(min(number, MaxBuses)))
			walk(index, int(min(number, MaxBuses)))
		}
	}
}

// Guest returns the address at which the guest sees d, and whether that is known.
func (l *Layout) Guest(d *Device) (Address, bool) {
	if d == nil || !d.Placed || int(d.Address.Bus) >= len(l.Buses) {
		return Address{}, false
	}
	number := l.Buses[d.Address.Bus].Guest
	return Address{uint8(number), d.Address.Slot, d.Address.Function}, number >= 0 && number < MaxBuses
}
