package pci

import (
	"cmp"
	"slices"
	"sort"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// reader collects a domain's devices in the order in which libvirt lists them.
type reader struct {
	*Layout
	controllers   []*Device
	modelledSCSI  []*Device      // the SCSI controllers that state a model
	floating      []*Device      // virtio devices without any <address>
	serialPorts   []*syntax.Node // virtio channels and consoles
	hostSCSI      []*syntax.Node
	hostSCSIModel string // of the controllers that are added for them
	fault         error  // the first

	hasMMIO, hasBalloon, hasVideo, hasGraphics bool
}

// read fills in Devices and Drives. It goes on past a fault, and returns the first.
func (l *Layout) read(root *syntax.Node) error {
	r := reader{Layout: l}
	for devices := range root.Named(syntax.Plain("devices")) {
		for n := range devices.Children() {
			if n.Name().Space == "" {
				r.device(n)
			}
		}
	}
	r.implyForHostSCSI()
	r.assignIndexes()
	r.chooseModels()
	r.addImplied()
	if r.hasMMIO {
		for _, d := range r.floating {
			d.plug = noPlug
		}
	}
	l.Devices = append(l.Devices, r.controllers...)
	r.sort()
	return r.fault
}

func (r *reader) fail(err error) {
	if r.fault == nil {
		r.fault = err
	}
}

func (r *reader) device(n *syntax.Node) {
	switch n.Tag() {
	case "controller":
		r.controller(n)
		return
	case "disk":
		r.drive(n)
	case "hostdev":
		if n.Get("type") == "scsi" {
			r.hostSCSI = append(r.hostSCSI, n)
		}
	case "channel", "console":
		if n.Child("target").Get("type") == "virtio" {
			r.serialPorts = append(r.serialPorts, n)
		}
	case "crypto", "pstore":
		if r.decide(map[string]choice{"crypto": cryptoDevice, "pstore": pstoreDevice}[n.Tag()]) != known {
			r.Dropped = n
			return
		}
	case "memballoon":
		r.hasBalloon = true
	case "video":
		r.hasVideo = true
	case "graphics":
		r.hasGraphics = true
	}
	stage, plug, virtio := r.classify(n)
	if address := n.Child("address"); plug != noPlug || address != nil {
		d := &Device{Node: n, stage: stage, plug: plug}
		r.address(d, address, virtio)
		if d.plug != noPlug || d.Placed {
			r.Devices = append(r.Devices, d)
		}
	}
}

// address reads a device's <address>, which may be nil.
func (r *reader) address(d *Device, n *syntax.Node, virtio bool) {
	if n == nil {
		if virtio && (r.Machine == domain.ARMVirt || r.Machine == domain.RISCVVirt) {
			r.floating = append(r.floating, d)
		}
		return
	}
	var kind, malformed string
	var a Address
	var dom uint8
	for name, value := range n.Props() {
		var field *uint8
		var limit uint64
		switch name {
		case "type":
			kind = value
		case "multifunction":
			d.Single = value == "off"
		case "domain":
			field, limit = &dom, 1
		case "bus":
			field, limit = &a.Bus, MaxBuses
		case "slot":
			field, limit = &a.Slot, Slots
		case "function":
			field, limit = &a.Function, Functions
		}
		if field != nil {
			number, ok := libvirt.CNumber.Number(value)
			*field = uint8(number)
			if !ok || number >= limit {
				malformed = name
			}
		}
	}
	switch {
	case d.plug == noPlug && (d.Node.Get("model") == "none" || d.Node.Child("model").Get("type") == "none"):
		// No device is made, and libvirt drops the address.
	case kind != "pci":
		d.plug = noPlug
		r.hasMMIO = r.hasMMIO || kind == "virtio-mmio"
	case malformed != "":
		r.fail(d.errorf("the PCI address has %s=%.20q; write a number as in C (0x1f or 31), with domain 0, bus to 0xff, slot to 0x1f and function to 7",
			malformed, n.Get(malformed)))
	case a.Bus != 0 || a.Slot != 0:
		d.Address, d.Placed, d.Written, d.given = a, true, true, true
	}
}

// sort puts the devices in the order in which libvirt places them.
func (r *reader) sort() {
	slices.SortStableFunc(r.Devices, func(a, b *Device) int { return cmp.Compare(a.stage, b.stage) })

	// libvirt keeps the disks of each stated bus together, by name.
	if all := r.staged(disks); slices.ContainsFunc(all, func(d *Device) bool { return !d.Placed }) && len(all) > 1 {
		type ranked struct {
			*Device
			group, index int
		}
		// The groups are the disks with bus='virtio', and those that state no bus.
		ranks, groups := make([]ranked, 0, 16), make([]string, 0, 2)
		for _, d := range all {
			target := d.Node.Child("target")
			bus := target.Get("bus")
			if (bus == "" || bus == "virtio") && !slices.Contains(groups, bus) {
				groups = append(groups, bus)
			}
			ranks = append(ranks, ranked{d, slices.Index(groups, bus), domain.DiskIndex(target.Get("dev"))})
		}
		slices.SortStableFunc(ranks, func(a, b ranked) int { return cmp.Or(a.group-b.group, a.index-b.index) })
		for i := range all {
			all[i] = ranks[i].Device
		}
	}
	all := r.staged(videos)
	if i := slices.IndexFunc(all, func(d *Device) bool { return d.Node.Child("model").Get("primary") == "yes" }); i > 0 {
		primary := all[i]
		copy(all[1:], all[:i])
		all[0] = primary
	}
}

// staged returns the devices of one stage, once they are sorted.
func (l *Layout) staged(s stage) []*Device {
	first := func(s stage) int {
		return sort.Search(len(l.Devices), func(i int) bool { return l.Devices[i].stage >= s })
	}
	return l.Devices[first(s):first(s+1)]
}
