package lint

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemuopt"
)

// slots checks the devices that qemu:arg adds against those that libvirt places without knowing of them.
func (in *inspector) slots(options []qemuopt.Option) {
	layout, err := pci.Predict(in.root, in.version)
	if err != nil {
		return // there is nothing to compare with
	}
	for _, raw := range layout.RawDevices(options) {
		rival := layout.At(raw.Address)
		if rival == nil || !raw.Written && !qemuopt.OnPCI(raw.Driver) {
			continue
		}
		free := uint8(pci.Slots - 2)
		for free > 1 && layout.Buses[0].Used(int(free)) != 0 {
			free--
		}
		in.report("device-slot-taken", raw.Option.Last(),
			fmt.Sprintf("this -device takes slot %#02x, which libvirt gives to %s, so QEMU fails at start", raw.Address.Slot, rival.Label()),
			fmt.Sprintf("give it a slot that libvirt leaves free, such as addr=%#02x, or declare the device in the XML", free), nil)
	}
	for _, o := range options {
		if bus := o.Property("bus", "driver"); o.Name() == "-device" && !o.IsJSON() && layout.NamesBridge(bus) {
			in.report("device-bus-missing", o.Last(), fmt.Sprintf("QEMU makes this -device before libvirt's bus %.20s exists, and fails at start", bus),
				`write the value as JSON: {"driver":"...","bus":"..."}`, nil)
		}
	}
}
