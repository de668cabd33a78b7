package pci

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/schema"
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
	r, s := l.newReader(), statement{}
	for n := firstDevice(root.First()); n != nil; n = nextDevice(n) {
		l.interpret(&s, n)
		r.device(n, &s)
	}
	return r.finish()
}

// readBoth is read for two versions of a domain. What is spelled alike in both, in one order, is interpreted once.
func readBoth(a, b *Layout, aRoot, bRoot *syntax.Node) (aFault, bFault error) {
	if a.Machine != b.Machine || a.arch != b.arch {
		return a.read(aRoot), b.read(bRoot)
	}
	ra, rb, s := a.newReader(), b.newReader(), statement{}
	x := firstDevice(aRoot.First())
	takeX := func() {
		a.interpret(&s, x)
		ra.device(x, &s)
		x = nextDevice(x)
	}
	for y := firstDevice(bRoot.First()); y != nil; y = nextDevice(y) {
		switch {
		case x != nil && syntax.Identical(x, y):
			takeX()
		case x.Next() != nil && syntax.Identical(x.Next(), y): // x has gone or changed
			takeX()
			takeX()
		default:
			b.interpret(&s, y)
		}
		rb.device(y, &s)
	}
	for x != nil {
		takeX()
	}
	return ra.finish(), rb.finish()
}

// firstDevice returns the first device in block, a child of <domain>, or in a later one. libvirt reads all <devices> as one.
func firstDevice(block *syntax.Node) *syntax.Node {
	for block != nil && (block.First() == nil || !block.Is("devices")) {
		block = block.Next()
	}
	return block.First()
}

func nextDevice(n *syntax.Node) *syntax.Node {
	if n.Next() != nil {
		return n.Next()
	}
	return firstDevice(n.Parent().Next())
}

func (l *Layout) newReader() reader {
	const usual = 24
	l.Devices, l.Plain = l.list(usual), true
	return reader{Layout: l, controllers: l.list(usual)}
}

func (r *reader) finish() error {
	r.implyForHostSCSI()
	r.assignIndexes()
	r.chooseModels()
	r.addImplied()
	if r.hasMMIO {
		for _, d := range r.floating {
			d.plug = noPlug
		}
	}
	r.sort()
	return r.fault
}

func (r *reader) fail(err error) {
	if r.fault == nil {
		r.fault = err
	}
}

// device takes in an element with its statement.
func (r *reader) device(n *syntax.Node, s *statement) {
	if n.Name().Space != "" {
		return
	}
	switch n.Tag() {
	case "controller":
		d := r.keep(s.device)
		d.Node = n
		r.controller(d, s.badIndex)
		return
	case "disk":
		if s.drive.isDrive() {
			r.Drives = append(r.Drives, s.drive)
			r.Drives[len(r.Drives)-1].Node = n
		}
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
	if s.device.plug != noPlug || s.device.stated.kind != noAddress {
		d := r.keep(s.device)
		d.Node = n
		r.address(d, s.virtio)
		if d.plug != noPlug || d.Placed {
			r.Devices = append(r.Devices, d)
		}
	}
}

// address acts on the address that a device states.
func (r *reader) address(d *Device, virtio bool) {
	a := d.stated
	d.Single = a.single
	switch {
	case a.kind == noAddress:
		if virtio && (r.Machine == schema.ARMVirt || r.Machine == schema.RISCVVirt) {
			r.floating = append(r.floating, d)
		}
	case d.plug == noPlug && (d.Node.Get("model") == "none" || d.Node.Child("model").Get("type") == "none"):
		// No device is made, and libvirt drops the address.
	case a.kind != pciAddress:
		d.plug = noPlug
		r.hasMMIO = r.hasMMIO || a.kind == mmioAddress
	case a.malformed:
		n := d.Node.Child("address")
		_, name := readAddress(n)
		r.fail(d.errorf("the PCI address has %s=%.20q; write a number as in C (0x1f or 31), with domain 0, bus to 0xff, slot to 0x1f and function to 7",
			name, n.Get(name)))
	case a.Bus != 0 || a.Slot != 0:
		d.Address, d.Placed, d.Written, d.given = a.Address, true, true, true
	}
}

// sort puts the devices in the order in which libvirt places them.
func (r *reader) sort() {
	r.Devices = append(r.Devices, r.controllers...)
	for _, d := range r.Devices {
		r.from[d.stage]++
	}
	for s := stages - 1; s > buses; s-- {
		r.from[s-1] += r.from[s]
	}
	left, byStage := r.from, r.list(len(r.Devices))[:len(r.Devices)]
	for _, d := range r.Devices {
		byStage[len(byStage)-int(left[d.stage])] = d
		left[d.stage]--
	}
	r.Devices = byStage

	// libvirt keeps the disks of each stated bus together, by name.
	if all := r.staged(disks); slices.ContainsFunc(all, func(d *Device) bool { return !d.Placed }) && len(all) > 1 {
		type ranked struct {
			*Device
			group, index int
		}
		ranks, groups := make([]ranked, 0, 16), make([]string, 0, 2) // virtio, and not stated
		for _, d := range all {
			target := d.Node.Child("target")
			bus := target.Get("bus")
			if (bus == "" || bus == "virtio") && !slices.Contains(groups, bus) {
				groups = append(groups, bus)
			}
			ranks = append(ranks, ranked{d, slices.Index(groups, bus), schema.DiskIndex(target.Get("dev"))})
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
	end := len(l.Devices) - int(l.from[s+1])
	if s == buses {
		return l.Devices[:end] // allocation adds to these
	}
	return l.Devices[len(l.Devices)-int(l.from[s]) : end]
}
