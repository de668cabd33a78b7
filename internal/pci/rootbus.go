package pci

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// rootBus is what is on bus 0.
type rootBus struct {
	used, ports [Slots]uint8 // a bit for each function; ports are among used
	unsafe      [Slots]bool  // one more function here would fail at start
	dmi         [Slots]bool  // function 0 is a dmi-to-pci-bridge
	bridges     []bridge
}

// bridge is anything on bus 0 that takes bus numbers.
type bridge struct {
	devFn    int
	behind   *Device // one that a port ahead of the bridge would renumber, or nil
	fromArgs bool    // added by qemu:arg, so that anything may be behind it
}

// inUse reports whether a port ahead of the bridge may renumber a device.
func (b bridge) inUse() bool { return b.behind != nil || b.fromArgs }

// load names what is behind a bridge that is in use.
func (b bridge) load() string {
	if b.fromArgs {
		return "what is behind the bridge that qemu:arg adds"
	}
	return b.behind.Label()
}

func surveyRootBus(layout *Layout, root *syntax.Node) rootBus {
	bus := rootBus{used: layout.Buses[0].functions, bridges: make([]bridge, 0, len(layout.Buses))}
	behind := make([]*Device, len(layout.Buses))
	for _, d := range layout.Endpoints() {
		for index := d.Address.Bus; index != 0 &&
			(behind[index] == nil || behind[index].Node == nil); index = layout.Buses[index].Controller.Address.Bus {
			behind[index] = d
		}
	}
	for _, d := range layout.Devices {
		if !d.Placed || d.Address.Bus != 0 {
			continue
		}
		bus.unsafe[d.Address.Slot] = bus.unsafe[d.Address.Slot] || d.Single && d.Address.Function == 0
		if d.Model == DMIBridge && d.Address.Function == 0 {
			bus.dmi[d.Address.Slot] = true
		}
		if d.Model == RootPort {
			bus.ports[d.Address.Slot] |= 1 << d.Address.Function
		}
		if d.Type == "pci" && !layout.Buses[d.Index].isExpander() {
			bus.bridges = append(bus.bridges, bridge{devFn: d.Address.devFn(), behind: behind[d.Index]})
		}
	}
	bus.avoid(layout.RawDevices(qemu.Options(root)))
	return bus
}

// avoid keeps clear of the devices that qemu:arg adds, which libvirt cannot see.
func (b *rootBus) avoid(raw []RawDevice) {
	for _, d := range raw {
		b.unsafe[d.Address.Slot] = true
		if d.Written && libvirt.MatchesAny("*bridge*|*-port|ioh3420", d.Driver) {
			b.bridges = append(b.bridges, bridge{devFn: d.Address.devFn(), fromArgs: true})
		}
	}
}

func (b *rootBus) vacate(at Address) {
	b.used[at.Slot] &^= 1 << at.Function
	b.ports[at.Slot] &^= 1 << at.Function
	b.bridges = slices.DeleteFunc(b.bridges, func(br bridge) bool { return br.devFn == at.devFn() })
}

// places returns where ports can go without renumbering a device, the best first: at least the number
// wanted, or else all. If other places are free too, blocker is the bridge that rules them out.
func (b *rootBus) places(wanted int) (places []Address, blocker bridge) {
	places = make([]Address, 0, min(wanted, Slots*Functions)+Functions)
	last, lastInUse := bridge{}, bridge{}
	for _, br := range b.bridges {
		if br.devFn > last.devFn {
			last = br
		}
		if br.inUse() && br.devFn > lastInUse.devFn {
			lastInUse = br
		}
	}
	var ahead []Address  // These are the addresses of empty bridges.
	var beside []Address // These are for a dmi-to-pci-bridge, which takes the last slot that is free.
	for slot := uint8(1); slot < Slots && len(places) < wanted; slot++ {
		used := b.used[slot]
		// A guest looks at a slot's other functions only if it finds function 0.
		if b.unsafe[slot] || used != b.ports[slot] && !b.dmi[slot] || used != 0 && used&1 == 0 {
			continue
		}
		for function := range uint8(Functions) {
			switch at := (Address{Slot: slot, Function: function}); {
			case used&(1<<function) != 0:
				continue
			case b.dmi[slot] && at.devFn() > lastInUse.devFn:
				beside = append(beside, at)
			case at.devFn() > last.devFn:
				places = append(places, at)
			case at.devFn() > lastInUse.devFn:
				ahead = append(ahead, at)
			default:
				blocker = lastInUse
			}
		}
	}
	return append(append(places, ahead...), beside...), blocker
}
