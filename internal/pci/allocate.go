package pci

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
)

// allocate places every device. Like libvirt, it rehearses once to learn which
// buses are lacking, adds their controllers, and then starts again for real.
func (l *Layout) allocate() error {
	declared := l.staged(buses)
	highest, complete := 0, l.Machine != domain.I440FX
	for _, d := range declared {
		if err := l.checkController(d); err != nil {
			return err
		}
		highest = max(highest, d.Index)
	}
	for _, d := range l.Devices {
		complete = complete && (d.Placed && int(d.Address.Bus) <= highest || !d.Placed && d.plug == noPlug)
		if d.plug == express && l.Machine == domain.I440FX {
			d.plug = legacy
		}
	}
	if err := l.resetBuses(declared, highest+1); err != nil {
		return err
	}
	if !complete {
		if err := l.rehearse(highest); err != nil {
			return err
		}
	}

	all := slices.Clone(declared)
	for index := 1; index < len(l.Buses); index++ {
		if bus := &l.Buses[index]; bus.Controller == nil {
			bus.Controller = &Device{Type: "pci", Model: bus.Model, Index: index, stage: buses, plug: plugOf(bus.Model)}
			all = l.insertAdded(all, bus.Controller)
		}
	}
	l.Devices = append(all, l.Devices[len(declared):]...)
	for index := range l.Buses {
		l.Buses[index].functions, l.Buses[index].packedSlot = [Slots]uint8{}, 0
	}
	if err := (&allocator{Layout: l}).run(); err != nil {
		return err
	}
	for _, d := range l.staged(buses) {
		if d.Index > 0 && int(d.Address.Bus) >= d.Index {
			return d.errorf("it would sit on bus %d, and libvirt wants a controller's index above its bus; renumber the controllers", d.Address.Bus)
		}
	}
	return nil
}

// rehearse adds the buses that the devices need. highest is that of the last declared one.
func (l *Layout) rehearse(highest int) error {
	a := allocator{Layout: l, rehearsing: true}
	if err := a.run(); err != nil || l.Machine == domain.I440FX || highest > 0 || len(l.Buses) == 1 {
		return err
	}
	// A domain that leaves its topology to libvirt gets one port to spare.
	_, err := a.firstFit(&Device{Type: "pci", Model: RootPort, Index: len(l.Buses), plug: express})
	return err
}

// rootModel returns the model of bus 0, and that of a bus which the domain skips.
func (l *Layout) rootModel() (root, filler string) {
	if l.Machine == domain.I440FX {
		return "pci-root", "pci-bridge"
	}
	return "pcie-root", RootPort
}

func (l *Layout) checkController(d *Device) error {
	root, filler := l.rootModel()
	conventional := d.Model == "pci-root" || d.Model == "pci-expander-bus"
	switch {
	case socketOf(d.Model).takes == 0, conventional != (root == "pci-root") && d.Model != "pci-bridge":
		return d.errorf("model=%.40q is not a PCI controller of this machine; use one such as %s", d.Model, filler)
	case d.Index >= MaxBuses:
		return d.errorf("the index is above %d; renumber the controllers", MaxBuses-1)
	case (d.Index == 0) != (d.Model == root):
		return d.errorf("index 0 is for %s, and only for it; give this controller an index, or declare %[1]s first", root)
	}
	return nil
}

// resetBuses lays out the declared buses, and fills the gaps between them.
func (l *Layout) resetBuses(declared []*Device, count int) error {
	root, filler := l.rootModel()
	l.addBus(root)
	for gap := (Bus{Model: filler, socket: socketOf(filler)}); len(l.Buses) < count; {
		l.Buses = append(l.Buses, gap)
	}
	for _, d := range declared {
		bus := &l.Buses[d.Index]
		if bus.Controller != nil {
			return d.errorf("another PCI controller has index %d too; give each its own", d.Index)
		}
		bus.Controller, bus.hotplugOff = d, d.hotplugOff
		if d.Model != bus.Model {
			bus.Model, bus.socket = d.Model, socketOf(d.Model)
		}
	}
	l.Buses[0].Controller = nil
	return nil
}

func (l *Layout) addBus(model string) {
	l.Buses = append(l.Buses, Bus{Model: model, socket: socketOf(model)})
}

// allocator is one pass over the devices.
type allocator struct {
	*Layout
	rehearsing bool // buses may be added, and chosen addresses are not kept
}

func (a *allocator) run() error {
	if err := a.claimGiven(); err != nil {
		return err
	}
	if err := a.placeChipset(); err != nil {
		return err
	}
	for _, d := range a.Devices {
		if err := a.place(d); err != nil {
			return err
		}
	}
	return nil
}

func (a *allocator) claimGiven() error {
	devices := a.Devices
	if slices.ContainsFunc(devices, func(d *Device) bool { return int(d.Address.Bus) >= len(a.Buses) }) {
		// The first device on an undeclared bus decides what kind of bus it is.
		devices = slices.Clone(devices)
		slices.SortStableFunc(devices, func(x, y *Device) int { return int(checkOrder[x.stage]) - int(checkOrder[y.stage]) })
	}
	for _, d := range devices {
		if !d.Placed {
			continue
		}
		if int(d.Address.Bus) >= len(a.Buses) {
			bus, err := a.grow(d, int(d.Address.Bus))
			if err != nil {
				return err
			}
			if bus != d.Address.Bus {
				d.Address.Bus, d.Written = bus, false
			}
		}
		if err := a.claim(d, d.Address); err != nil {
			return err
		}
	}
	return nil
}

func (a *allocator) claim(d *Device, at Address) error {
	bus := &a.Buses[at.Bus]
	switch used := bus.functions[at.Slot]; {
	case at.Slot < bus.socket.first || at.Slot > bus.socket.last:
		return d.errorf("bus %d is a %s, which has slots %d to %d, not %d; correct the address",
			at.Bus, bus.Model, bus.socket.first, bus.socket.last, at.Slot)
	case !bus.socket.tolerates(d.plug):
		return d.errorf("bus %d is a %s, which does not take it; correct the address", at.Bus, bus.Model)
	case used&(1<<at.Function) != 0:
		return deviceError{d, a.At(at), fmt.Errorf("the PCI address %s is used twice; give each device its own", at)}
	case used == 0 && d.plug == rootPort:
		bus.packedSlot |= 1 << at.Slot
	}
	bus.functions[at.Slot] |= 1 << at.Function
	return nil
}

// pin gives d an address for good, even in a rehearsal.
func (a *allocator) pin(d *Device, at Address) error {
	d.Address, d.Placed = at, true
	return a.claim(d, at)
}

func (a *allocator) place(d *Device) error {
	if d.Placed || d.plug == noPlug {
		return nil
	}
	if function, ok := companionFunction(d); ok {
		for _, other := range a.staged(controllers) {
			if _, companion := companionFunction(other); companion && other.Index == d.Index && other.Placed {
				return a.pin(d, Address{other.Address.Bus, other.Address.Slot, function})
			}
		}
	}
	at, err := a.firstFit(d)
	if err == nil && !a.rehearsing {
		d.Address, d.Placed = at, true
	}
	return err
}

// firstFit claims the first place that suits d, by bus index.
func (a *allocator) firstFit(d *Device) (Address, error) {
	function, companion := companionFunction(d)
	if !companion {
		function = 0
	}
	for index := range a.Buses {
		bus := &a.Buses[index]
		if bus.socket.takes&d.plug == 0 || bus.socket.last == 0 && bus.functions[0] != 0 {
			continue
		}
		for slot := bus.socket.first; slot <= bus.socket.last; slot++ {
			at := Address{uint8(index), slot, function}
			if used := bus.functions[slot]; used != 0 {
				if d.plug != rootPort || bus.packedSlot&(1<<slot) == 0 || used == 0xff {
					continue
				}
				at.Function = uint8(bits.TrailingZeros8(^used))
			}
			return at, a.claim(d, at)
		}
	}
	if !a.rehearsing {
		return Address{}, d.errorf("%w: libvirt finds no place for it; remove devices, or add a controller that it can plug into", ErrFull)
	}
	bus, err := a.grow(d, len(a.Buses))
	if err != nil {
		return Address{}, err
	}
	at := Address{bus, a.Buses[bus].socket.first, function}
	return at, a.claim(d, at)
}

// grow adds buses up to index for d, and returns the bus that d then goes on.
func (a *allocator) grow(d *Device, index int) (uint8, error) {
	var model string
	switch d.plug {
	case express, upstreamPort, expressBridge:
		model = RootPort
	case legacyBridge:
		model = DMIBridge
	case legacy:
		model = "pci-bridge"
		if !slices.ContainsFunc(a.Buses, func(b Bus) bool { return b.socket.takes&legacyBridge != 0 }) {
			// The first legacy bus is a bridge on a port of its own.
			a.addBus(RootPort)
			a.Buses[len(a.Buses)-1].functions[0] = 1
			a.addBus("pcie-to-pci-bridge")
			index = max(index, len(a.Buses)-1)
		}
	default:
		return 0, d.errorf("%w: it has no bus to sit on, and libvirt cannot add one; declare the controller that it needs",
			ErrFull)
	}
	if index >= MaxBuses {
		return 0, d.errorf("%w: the domain needs more than %d buses; remove devices", ErrFull, MaxBuses)
	}
	for len(a.Buses) <= index {
		a.addBus(model)
	}
	return uint8(index), nil
}
