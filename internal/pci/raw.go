package pci

import (
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/qemu"
)

// RawDevice is a device that a -device in qemu:arg may put on bus 0. libvirt cannot see it.
type RawDevice struct {
	Option  qemu.Option
	Driver  string
	Address Address
	// Written says that the option gives the address. Otherwise QEMU picks it.
	Written bool
}

// RawDevices returns the devices that the options may add to bus 0, and where.
//
// QEMU makes the devices that are given as key=value before those given as JSON, which
// libvirt's all are. So one without an address takes the lowest slot that the board leaves
// free, whatever libvirt means to put there. One in JSON comes last, and takes what is left.
func (l *Layout) RawDevices(options []qemu.Option) (raw []RawDevice) {
	rootBus, taken := "pcie.0", uint32(1)
	if l.Machine == domain.I440FX {
		rootBus, taken = "pci.0", 0b11
	}
	for _, json := range [...]bool{false, true} {
		for _, o := range options {
			if o.Name() != "-device" || o.IsJSON() != json {
				continue
			}
			d := RawDevice{Option: o, Driver: o.Property("driver", "driver")}
			if bus := o.Property("bus", "driver"); bus != "" && bus != rootBus {
				continue
			}
			d.Address, d.Written = rawAddress(o, json)
			if !d.Written {
				for d.Address.Slot < Slots-1 &&
					(taken&(1<<d.Address.Slot) != 0 || json && l.Buses[0].functions[d.Address.Slot] != 0) {
					d.Address.Slot++
				}
			}
			if d.Written || !qemu.OffPCI(d.Driver) {
				raw, taken = append(raw, d), taken|1<<d.Address.Slot
			}
		}
	}
	return raw
}

func rawAddress(o qemu.Option, json bool) (_ Address, written bool) {
	slotText, functionText, _ := strings.Cut(o.Property("addr", "driver"), ".")
	slot, written := libvirt.Hex.Number(slotText)
	function, _ := libvirt.Hex.Number(functionText) // An address without a function means function 0.
	if json && !strings.Contains(strings.ReplaceAll(o.Value, " ", ""), `"addr":"`) {
		// A JSON number is the slot and function together.
		slot, written = libvirt.Decimal.Number(slotText)
		slot, function = slot/Functions, slot%Functions
	}
	if !written || slot >= Slots {
		return Address{}, false
	}
	return Address{0, uint8(slot), uint8(function % Functions)}, true
}

// NamesBridge reports whether name is QEMU's name for a bus other than 0 that libvirt makes.
func (l *Layout) NamesBridge(name string) bool {
	index, numbered := libvirt.Decimal.Number(strings.TrimPrefix(name, "pci."))
	return numbered && strings.HasPrefix(name, "pci.") && index > 0 && index < uint64(len(l.Buses))
}

// At returns the device that libvirt puts at an address, or nil.
func (l *Layout) At(at Address) *Device {
	for _, d := range l.Devices {
		if d.Placed && d.Address == at {
			return d
		}
	}
	return nil
}
