package pci

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

const (
	noIndex = -1
	// maxControllers is far more than QEMU can start, and bounds the searches below.
	maxControllers = 2048
)

func (r *reader) controller(n *syntax.Node) {
	// applyModel corrects these once the model is known.
	d := &Device{Node: n, Index: noIndex, stage: controllers, plug: legacy}
	for name, value := range n.Props() {
		switch name {
		case "type":
			d.Type = value
		case "model":
			d.Model = value
		case "index":
			index, ok := libvirt.Decimal.Number(value)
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
	if d.Type == "pci" {
		d.stage, d.hotplugOff = buses, n.Child("target").Get("hotplug") == "off"
	}
	r.controllers = slices.Insert(r.controllers, sortedPlace(r.controllers, d), d)
}

// sortedPlace returns where libvirt lists a controller: with those of its type, by index
// (virDomainControllerInsertPreAlloced).
func sortedPlace(list []*Device, d *Device) int {
	at := -1
	for i, other := range slices.Backward(list) {
		switch {
		case at >= 0 && other.Index < d.Index, other.Type != d.Type:
			continue // A controller with a lower index cannot move a place that has been found.
		case d.Index == noIndex:
			return i + 1
		case other.Index > d.Index, other.Index == d.Index && other.Node.Child("master") != nil &&
			d.Node.Child("master") == nil:
			at = i
		case at < 0:
			at = i + 1
		}
	}
	if at < 0 {
		return len(list)
	}
	return at
}

// chooseModels gives each declared controller its model, and reads its address.
func (r *reader) chooseModels() {
	for _, d := range r.controllers {
		if d.Type == "scsi" && d.Node.Get("model") != "" {
			r.modelledSCSI = append(r.modelledSCSI, d)
		}
	}
	for _, d := range r.controllers {
		r.applyModel(d)
	}
}

// applyModel works out from a controller's type and model what kind of slot it needs.
func (r *reader) applyModel(d *Device) {
	switch {
	case d.Type == "usb" && d.Model == "":
		d.Model = r.decide(usbModel)
	case d.Type == "scsi" && (d.Model == "" || d.Model == "auto"):
		d.Model = r.decide(scsiModel)
		if i := slices.IndexFunc(r.modelledSCSI, func(c *Device) bool { return c != d }); i >= 0 {
			if first := r.modelledSCSI[i].Model; first != d.Model && first != "auto" && r.decide(laterSCSIModel) == asTheFirst {
				d.Model = first
			}
		}
	}
	virtio := false
	if d.Type == "pci" {
		d.plug = plugOf(d.Model)
	} else {
		d.plug, virtio = controllerPlug(d.Type, d.Model)
	}
	r.address(d, d.Node.Child("address"), virtio)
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
	lowest, companions := 0, false
	for _, d := range r.controllers {
		if previous != nil && previous.Type != d.Type {
			lowest = 0
		}
		if _, companion := companionFunction(d); companion && d.Index == noIndex && previous != nil {
			companions = true
			if r.completes(d, previous) {
				d.Index = previous.Index
			}
		}
		if d.Index == noIndex {
			for findController(r.controllers, d.Type, lowest) != nil {
				lowest++
			}
			d.Index = lowest
		}
		previous = d
	}
	// A version that sorts its controllers does so again after it adds the companions.
	if companions && r.decide(addedControllers) == sorted {
		unsorted := slices.Clone(r.controllers)
		r.controllers = r.controllers[:0]
		for _, d := range unsorted {
			r.controllers = slices.Insert(r.controllers, sortedPlace(r.controllers, d), d)
		}
	}
}

// completes reports whether the companion d is a missing member of previous's set of ICH9 USB controllers.
func (r *reader) completes(d, previous *Device) bool {
	_, afterCompanion := companionFunction(previous)
	return afterCompanion && !slices.ContainsFunc(r.controllers, func(other *Device) bool {
		return other.Type == d.Type && other.Index == previous.Index && other.Model == d.Model
	})
}

// addImplied adds the devices that libvirt adds by itself, other than PCI controllers.
func (r *reader) addImplied() {
	if model := r.decide(impliedUSB); model != "" {
		r.imply("usb", 0, model)
	}
	if r.Machine == domain.Q35 {
		r.imply("sata", 0, "")
	}
	if !r.hasBalloon && r.decide(impliedBalloon) != "" {
		d := &Device{stage: balloons, plug: express}
		r.address(d, nil, true)
		r.Devices = append(r.Devices, d)
	}
	for _, kind := range [...]string{"scsi", "ide", "sata", "nvme"} {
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
	for index := range r.hostSCSIControllers() {
		r.imply("scsi", index, r.hostSCSIModel)
	}
	if model := r.decide(videoModel); r.hasGraphics && !r.hasVideo && model != "" {
		d := &Device{stage: videos}
		plug, virtio := videoPlug(model)
		d.plug = plug
		r.address(d, nil, virtio)
		r.Devices = append(r.Devices, d)
	}
}

// implyForHostSCSI adds the controllers that SCSI host devices name. libvirt does that as it reads
// each, before any controller gets an index (virDomainDefMaybeAddHostdevSCSIcontroller).
func (r *reader) implyForHostSCSI() {
	highest := -1
	for _, n := range r.hostSCSI {
		named := min(driveAt(n.Child("address")).Controller, maxControllers)
		if d := findController(r.controllers, "scsi", named); named > highest && d != nil && d.Model != "" {
			r.hostSCSIModel = d.Model
		}
		for ; highest < named; highest++ {
			if findController(r.controllers, "scsi", highest+1) == nil {
				r.controllers = r.insertAdded(r.controllers,
					&Device{Type: "scsi", Index: highest + 1, Model: r.hostSCSIModel, stage: controllers, plug: legacy})
			}
		}
	}
}

// hostSCSIControllers returns how many controllers it takes to give each SCSI host device a unit.
func (r *reader) hostSCSIControllers() (count int) {
	const units = 7
	used, floating := map[Drive]bool{}, 0
	for _, n := range r.hostSCSI {
		if address := n.Child("address"); address == nil {
			floating++
		} else {
			used[driveAt(address)] = true
		}
	}
	for i := 0; i < len(r.Drives) && floating > 0; i++ {
		if d := r.Drives[i]; d.Bus == "scsi" {
			used[Drive{Controller: d.Controller, Channel: d.Channel, Target: d.Target, Unit: d.Unit}] = true
		}
	}
	for place := 0; floating > 0 && place < units*maxControllers; place++ {
		if !used[Drive{Controller: place / units, Unit: place % units}] {
			floating, count = floating-1, place/units+1
		}
	}
	return count
}

func (r *reader) imply(kind string, index int, model string) {
	if findController(r.controllers, kind, index) == nil {
		d := &Device{Type: kind, Index: index, Model: model, stage: controllers}
		r.applyModel(d)
		r.controllers = r.insertAdded(r.controllers, d)
	}
}

// insertAdded lists a controller that libvirt adds.
func (l *Layout) insertAdded(list []*Device, d *Device) []*Device {
	at := sortedPlace(list, d)
	// The versions part ways only ahead of a controller that still needs an address.
	versioned := l.Versioned || slices.ContainsFunc(list[at:],
		func(c *Device) bool { return !c.Placed && c.plug != noPlug })
	if l.decide(addedControllers) != sorted {
		at = len(list)
	}
	l.Versioned = versioned
	return slices.Insert(list, at, d)
}

// implySerial adds the virtio-serial controllers that channels and consoles name or overflow into.
func (r *reader) implySerial() {
	const kind, defaultPorts = "virtio-serial", 31
	channels := 0
	for _, consoles := range [...]bool{false, true} {
		for _, n := range r.serialPorts {
			if n.Is("console") == consoles {
				// An address without a controller is on controller 0.
				index, _ := libvirt.Decimal.Number(n.Child("address").Get("controller"))
				r.imply(kind, int(min(index, maxControllers)), "")
				channels++
			}
		}
	}
	if channels == 0 {
		return
	}
	if slices.ContainsFunc(r.serialPorts, func(n *syntax.Node) bool { return n.Is("console") }) {
		channels-- // Port 0 is kept for a console.
	}
	for _, d := range r.controllers {
		if d.Type == kind {
			ports, given := libvirt.Decimal.Number(d.Node.Get("ports"))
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
