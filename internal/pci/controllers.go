package pci

import (
	"slices"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

const (
	noIndex = -1
	// maxControllers is far more than QEMU can start, and bounds the searches below.
	maxControllers = 2048
)

func (r *reader) controller(n *syntax.Node) {
	d := r.keep(Device{Node: n, Index: noIndex, stage: controllers})
	for name, value := range n.Props() {
		switch name {
		case "type":
			d.Type = value
		case "model":
			d.Model = value
		case "index":
			index, ok := schema.Decimal.Number(value)
			if !ok || index >= 1<<31 {
				r.fail(d.errorf("index=%.20q is not a decimal number; correct it", value))
				return
			}
			d.Index = int(index)
		}
	}
	if len(r.controllers) >= maxControllers {
		r.fail(d.errorf("%w: the domain has more than %d controllers; remove some", ErrFull, maxControllers))
		return
	}
	r.address(d, n.Child("address"), r.classifyController(d))

	// libvirt keeps the controllers of each type together, by index.
	at := len(r.controllers)
	for i, found := at-1, false; i >= 0; i-- {
		switch other := r.controllers[i]; {
		case other.Type != d.Type:
		case d.Index != noIndex && other.Index > d.Index:
			at, found = i, true
		case !found:
			at, found = i+1, true
			fallthrough
		default:
			if other.Index != noIndex || d.Index == noIndex {
				i = 0 // the rest are in order already
			}
		}
	}
	r.controllers = slices.Insert(r.controllers, at, d)
}

func (r *reader) classifyController(d *Device) (virtio bool) {
	if d.Type == "pci" {
		d.stage, d.plug = buses, plugOf(d.Model)
		return false
	}
	d.plug, virtio = r.machine.controllerPlug(d.Type, d.Model)
	return virtio
}

func findController(list []*Device, kind string, index int) *Device {
	for _, d := range list {
		if d.Index == index && d.Type == kind {
			return d
		}
	}
	return nil
}

// assignIndexes gives each controller without an index the lowest that is unused.
func (r *reader) assignIndexes() {
	var previous *Device
	lowest := 0
	for _, d := range r.controllers {
		if previous != nil && previous.Type != d.Type {
			lowest = 0
		}
		if d.Index == noIndex && previous != nil && r.completes(d, previous) {
			d.Index = previous.Index
		}
		if d.Index == noIndex {
			for findController(r.controllers, d.Type, lowest) != nil {
				lowest++
			}
			d.Index, r.Plain = lowest, r.Plain && d.Type != "pci"
		}
		previous = d
	}
}

// completes reports whether d is a missing member of previous's set of ICH9 USB controllers.
func (r *reader) completes(d, previous *Device) bool {
	_, companion := companionFunction(d)
	_, afterCompanion := companionFunction(previous)
	return companion && afterCompanion && !slices.ContainsFunc(r.controllers, func(other *Device) bool {
		return other.Type == d.Type && other.Index == previous.Index && other.Model == d.Model
	})
}

// addImplied adds the devices that libvirt adds by itself, other than PCI controllers.
func (r *reader) addImplied() {
	if r.machine == q35 {
		r.imply("usb", 0, "qemu-xhci")
		r.imply("sata", 0, "")
		if !r.hasBalloon {
			r.Devices = append(r.Devices, r.keep(Device{stage: balloons, plug: express}))
		}
	}
	for _, kind := range [...]string{"scsi", "ide", "sata"} {
		count := 0
		for _, drive := range r.Drives {
			if drive.Bus == kind {
				count = max(count, min(drive.Controller+1, maxControllers))
			}
		}
		for index := range count {
			r.imply(kind, index, "")
		}
	}
	r.implySerial()
	for index := range r.hostSCSI {
		r.imply("scsi", index, "")
	}
	if r.hasGraphics && !r.hasVideo && r.machine != otherMachine {
		d := r.keep(Device{stage: videos})
		plug, virtio := r.machine.videoPlug("")
		d.plug = plug
		r.address(d, nil, virtio)
		r.Devices = append(r.Devices, d)
	}
}

func (r *reader) imply(kind string, index int, model string) {
	if findController(r.controllers, kind, index) == nil {
		d := r.keep(Device{Type: kind, Index: index, Model: model, stage: controllers})
		r.address(d, nil, r.classifyController(d))
		r.controllers = append(r.controllers, d)
	}
}

// implySerial adds the virtio-serial controllers that channels and consoles name or overflow into.
func (r *reader) implySerial() {
	const kind, defaultPorts = "virtio-serial", 31
	channels := 0
	for _, consoles := range [...]bool{false, true} {
		for _, n := range r.serialPorts {
			if n.Is("console") == consoles {
				index, _ := schema.Decimal.Number(n.Child("address").Get("controller")) // 0 if there is none
				r.imply(kind, int(min(index, maxControllers)), "")
				channels++
			}
		}
	}
	if channels == 0 {
		return
	}
	if slices.ContainsFunc(r.serialPorts, func(n *syntax.Node) bool { return n.Is("console") }) {
		channels-- // port 0 is for a console
	}
	for _, d := range r.controllers {
		if d.Type == kind {
			ports, given := schema.Decimal.Number(d.Node.Get("ports"))
			if !given {
				ports = defaultPorts
			}
			channels -= int(min(ports, defaultPorts+1)) - 1
		}
	}
	for index := 0; channels > 0 && index < maxControllers; index++ {
		if findController(r.controllers, kind, index) == nil {
			r.imply(kind, index, "")
			channels -= defaultPorts - 1
		}
	}
}
