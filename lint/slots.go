package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemu"
)

// slots checks the devices that qemu:arg adds against those that libvirt places without knowing of them.
func (in *inspector) slots(options []qemu.Option) {
	layout, err := pci.Predict(in.root, in.version)
	if err != nil {
		return // Without a prediction there are no slots to compare with.
	}
	for _, raw := range layout.RawDevices(options) {
		rival := layout.At(raw.Address)
		if rival == nil || !raw.Written && !qemu.OnPCI(raw.Driver) {
			continue
		}
		free := uint8(pci.Slots - 2)
		for free > 1 && layout.Buses[0].Used(int(free)) != 0 {
			free--
		}
		in.report("device-slot-taken", raw.Option.Last(),
			fmt.Sprintf("this -device takes slot %#02x, which libvirt gives to %s, so QEMU fails at start",
				raw.Address.Slot, rival.Label()),
			fmt.Sprintf("give it a slot that libvirt leaves free, such as addr=%#02x, or declare the device in the XML",
				free), nil)
	}
	in.buses(options, layout)
}

// buses checks that the bus of each -device exists when QEMU makes it. Those in key=value
// form come before all of libvirt's.
func (in *inspector) buses(options []qemu.Option, layout *pci.Layout) {
	aliases := domain.Aliases(in.root)
	ownUSB := slices.ContainsFunc(options, func(o qemu.Option) bool {
		return o.Name() == "-usb" || strings.Contains(o.Value, "usb=on") ||
			o.Name() == "-device" && strings.Contains(o.Property("driver", "driver"), "hci")
	})
	for _, o := range options {
		driver, bus := o.Property("driver", "driver"), o.Property("bus", "driver")
		onUSB := bus == "usb.0" || bus == "" && strings.HasPrefix(driver, "usb-") && !qemu.OnPCI(driver)
		onController := !onUSB && aliases[strings.TrimSuffix(bus, ".0")].Is("controller") && bus != "ide.0"
		if o.Name() == "-device" && !o.IsJSON() && (layout.NamesBridge(bus) || onController || onUSB && !ownUSB) {
			in.report("device-bus-missing", o.Last(),
				"QEMU makes this -device before the bus that libvirt makes for it, and fails at start",
				`write the value as JSON: {"driver":"...","bus":"..."}`, nil)
		}
	}
}
