package pcie

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/schema"
)

// rootBus is what is on bus 0.
type rootBus struct {
	used, ports [pci.Slots]uint8 // a bit for each function; ports are among used
	unsafe      [pci.Slots]bool  // one more function here would fail at start
	bridges     []bridge
}

// bridge is anything on bus 0 that takes bus numbers.
type bridge struct {
	devFn    int
	behind   *pci.Device // one that a port ahead of the bridge would renumber, or nil
	fromArgs bool        // added by qemu:arg, so that anything may be behind it
}

func surveyRootBus(layout *pci.Layout, options []qemuopt.Option) *rootBus {
	bus := &rootBus{bridges: make([]bridge, 0, len(layout.Buses))}
	for slot := range pci.Slots {
		bus.used[slot] = layout.Buses[0].Used(slot)
	}
	behind := make([]*pci.Device, len(layout.Buses))
	for _, d := range layout.Endpoints() {
		for index := d.Address.Bus; index != 0 && (behind[index] == nil || behind[index].Node == nil); index = layout.Buses[index].Controller.Address.Bus {
			behind[index] = d
		}
	}
	for _, d := range layout.Devices {
		if !d.Placed || d.Address.Bus != 0 {
			continue
		}
		bus.unsafe[d.Address.Slot] = bus.unsafe[d.Address.Slot] || d.Single && d.Address.Function == 0
		if d.Model == pci.RootPort {
			bus.ports[d.Address.Slot] |= 1 << d.Address.Function
		}
		if d.Type == "pci" && !layout.Buses[d.Index].Expander() {
			bus.bridges = append(bus.bridges, bridge{devFn: d.Address.DevFn(), behind: behind[d.Index]})
		}
	}
	bus.avoid(options)
	return bus
}

// avoid keeps clear of the devices that qemu:arg adds, which libvirt cannot see.
func (b *rootBus) avoid(options []qemuopt.Option) {
	floating := 0
	for _, o := range options {
		if o.Name() != "-device" {
			continue
		}
		if bus := o.Property("bus", "driver"); bus != "" && bus != "pcie.0" {
			continue
		}
		driver := o.Property("driver", "driver")
		slotText, functionText, _ := strings.Cut(o.Property("addr", "driver"), ".")
		slot, given := schema.Hex.Number(slotText)
		function, _ := schema.Hex.Number(functionText) // 0 if there is none
		if strings.HasPrefix(o.Value, "{") && !strings.Contains(strings.ReplaceAll(o.Value, " ", ""), `"addr":"`) {
			// A JSON number is the slot and function together.
			slot, given = schema.Decimal.Number(slotText)
			slot, function = slot/pci.Functions, slot%pci.Functions
		}
		switch {
		case given && slot < pci.Slots:
			b.unsafe[slot] = true
			if strings.Contains(driver, "bridge") || strings.HasSuffix(driver, "-port") || driver == "ioh3420" {
				b.bridges = append(b.bridges, bridge{devFn: int(slot*pci.Functions + function%pci.Functions), fromArgs: true})
			}
		case !given && !offPCI(driver):
			floating++
		}
	}
	// QEMU gives a device without an address the lowest slot that is free.
	for slot := 1; slot < pci.Slots && floating > 0; slot++ {
		if b.used[slot] == 0 && !b.unsafe[slot] {
			b.unsafe[slot] = true
			floating--
		}
	}
}

// offPCI reports whether a driver's name shows that it takes no PCI slot.
func offPCI(driver string) bool {
	return strings.HasSuffix(driver, "-device") || slices.ContainsFunc([]string{"usb-", "isa-", "scsi-", "ide-", "virtserialport", "virtconsole", "vmcoreinfo", "vmgenid", "loader"},
		func(prefix string) bool { return strings.HasPrefix(driver, prefix) && driver != "usb-ehci" })
}

func (b *rootBus) vacate(at pci.Address) {
	b.used[at.Slot] &^= 1 << at.Function
	b.ports[at.Slot] &^= 1 << at.Function
	b.bridges = slices.DeleteFunc(b.bridges, func(br bridge) bool { return br.devFn == at.DevFn() })
}

// places appends where ports can go without renumbering a device, the best first.
// If other places are free too, blocker names the device that rules them out.
func (b *rootBus) places(places []pci.Address) (_ []pci.Address, blocker string) {
	last, lastInUse := bridge{}, bridge{}
	for _, br := range b.bridges {
		if br.devFn > last.devFn {
			last = br
		}
		if (br.behind != nil || br.fromArgs) && br.devFn > lastInUse.devFn {
			lastInUse = br
		}
	}
	var ahead []pci.Address // of bridges that are empty
	for slot := uint8(1); slot < pci.Slots; slot++ {
		used := b.used[slot]
		// A guest looks at a slot's other functions only if it finds function 0.
		if b.unsafe[slot] || used != b.ports[slot] || used != 0 && used&1 == 0 {
			continue
		}
		for function := range uint8(pci.Functions) {
			switch at := (pci.Address{Slot: slot, Function: function}); {
			case used&(1<<function) != 0:
			case at.DevFn() > last.devFn:
				places = append(places, at)
			case at.DevFn() > lastInUse.devFn:
				ahead = append(ahead, at)
			case blocker != "":
			case lastInUse.fromArgs:
				blocker = "what is behind the bridge that qemu:arg adds"
			default:
				blocker = lastInUse.behind.Label()
			}
		}
	}
	return append(places, ahead...), blocker
}
