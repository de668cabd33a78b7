package hotplug

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

// judge gives a reason to each group that must wait. A rule may rely on the verdicts of the calls before its own.
func (p *planner) judge() {
	running, wanted := p.layoutOf(p.running), p.layoutOf(p.mirror.Root)
	for _, g := range p.groups {
		switch g.Call {
		case libvirt.Detach:
			g.Waits = p.whyNotDetach(g.Running)
		case libvirt.Attach:
			g.Waits = p.whyNotAttach(g.Wanted, running, wanted)
		case libvirt.UpdateDevice, libvirt.SetIOTune:
			g.Waits = p.whyNotUpdate(g)
		case libvirt.SetVCPUs:
			g.Waits = p.whyNotVCPUs(g)
		case libvirt.PinVCPU:
			if g.Wanted == nil {
				g.Waits = "libvirt has no call that takes a pin away"
			}
		case libvirt.SetBalloon:
			g.Waits = p.whyNotBalloon()
		case libvirt.SetMetadata:
			g.Waits = whyNotMetadata(g.Wanted)
		}
	}
	p.followModules()
}

// layoutOf returns a domain's PCI layout or, if that cannot be predicted, what the domain states of it.
func (p *planner) layoutOf(dom *syntax.Node) *pci.Layout {
	if layout, err := pci.Predict(dom, p.Libvirt); err == nil {
		return layout
	}
	return pci.Known(dom)
}

// will returns the group of a call that is to be made about an element, or nil.
func (p *planner) will(call libvirt.Call, n *syntax.Node) *Group {
	for _, g := range p.groups {
		if g.Call == call && g.Waits == "" && n != nil && (g.Running == n || g.Wanted == n) {
			return g
		}
	}
	return nil
}

func (p *planner) whyNotDetach(device *syntax.Node) string {
	switch {
	case p.Keep.Has(device, syntax.Name{}):
		return "another writer may have plugged it in"
	case device.Is("disk") && !p.Unplug.Has(device, syntax.Name{}):
		return "no file declared this disk on this image, and the guest may be using it; sync --force unplugs it"
	}
	for other := range domain.Devices(p.running) {
		if domain.Serves(device, other) && p.will(libvirt.Detach, other) == nil {
			return "a device that stays is on this controller"
		}
	}
	return ""
}

func (p *planner) whyNotAttach(device *syntax.Node, running, wanted *pci.Layout) string {
	for other := range domain.Devices(p.mirror.Root) {
		isNew := p.mirror.Origin(other).Root() != p.running
		if isNew && domain.Serves(other, device) && p.will(libvirt.Attach, other) == nil {
			return "its controller is not in the running VM"
		}
	}
	for other := range domain.Devices(p.running) {
		if p.will(libvirt.Detach, other) == nil && collide(device, other) {
			return "the running VM's " + locate.Label(other) + " has its name, its address or its image; " +
				"unplug that, or declare another for this one"
		}
	}
	const incomplete = "the definition leaves its MAC or its address to libvirt; define it, and use libvirt's dump"
	i := slices.IndexFunc(wanted.Devices, func(d *pci.Device) bool { return d.Node == device })
	switch {
	case !p.Preview && (device.Is("interface") && domain.MACOf(device) == "" || i >= 0 && !wanted.Devices[i].Written):
		return incomplete
	case i < 0 || !wanted.Devices[i].Placed:
		return ""
	}
	return whyNotAt(wanted.Devices[i].Address, running, wanted)
}

// whyNotAt says why a device cannot be plugged at a PCI address of the definition, or returns "".
func whyNotAt(at pci.Address, running, wanted *pci.Layout) string {
	isNew := at.Bus > 0 && (int(at.Bus) >= len(running.Buses) || running.Buses[at.Bus].Model == "")
	switch {
	case at.Bus == 0 && at.Function == 0 && running.Machine == domain.I440FX:
		return ""
	case isNew && int(at.Bus) < len(wanted.Buses) && !wanted.Buses[at.Bus].Hotplug():
		return "the running VM has no bridge for a conventional PCI device; " +
			"domkeep ports reserve with --slots keeps one from its next start on"
	case isNew:
		return "the running VM has no free port for it; dk:free-ports='N' keeps N free from its next start on"
	case at.Bus == 0, at.Function != 0, !running.Buses[at.Bus].Hotplug() && running.Buses[at.Bus].FreeSlots() == 0:
		return "its PCI address takes no device while the VM runs"
	}
	return ""
}

// collide reports whether libvirt or QEMU would refuse to have two devices in one VM.
func collide(a, b *syntax.Node) bool {
	same := func(key func(*syntax.Node) string) bool { return key(a) != "" && key(a) == key(b) }
	target := func(n *syntax.Node) string { return n.Child("target").Get("dev") + n.Child("target").Get("name") }
	image := func(n *syntax.Node) string {
		if !domain.Writable(n) || domain.Shareable(n) {
			return ""
		}
		return domain.ImageOf(n).Place
	}
	return same(domain.AddressOf) || same(domain.UserAlias) || same(image) ||
		a.Name() == b.Name() && (same(target) || same(domain.MACOf))
}

// whyNotUpdate holds an update back if the device has other changes that wait. The call takes the whole device.
func (p *planner) whyNotUpdate(g *Group) string {
	for _, other := range p.groups {
		if subject := other.Changes[0].Subject(); g.Call == libvirt.UpdateDevice && other.Call == "" &&
			subject.Parent() != nil && slices.Contains([]*syntax.Node{g.Running, g.Wanted}, subjectOf(subject)) {
			return "another change of this device needs a restart"
		}
	}
	return ""
}

// OnlineVCPUs returns how many vCPUs a <vcpu> element has online.
func OnlineVCPUs(vcpu *syntax.Node) uint64 {
	online, stated := libvirt.Decimal.Number(vcpu.Get("current"))
	if !stated {
		online, _ = libvirt.Decimal.Number(vcpu.Text())
	}
	return online
}

func (p *planner) whyNotVCPUs(g *Group) string {
	maximum, _ := libvirt.Decimal.Number(g.Running.Text())
	switch online := OnlineVCPUs(g.Wanted); {
	case online < OnlineVCPUs(g.Running):
		return "taking vCPUs away can crash QEMU"
	case online > maximum:
		return "it is more than the maximum that the VM was started with"
	case p.Desired.Child("vcpus") != nil:
		return "the definition says which vCPUs are online, and libvirt would choose others"
	}
	return ""
}

// memoryAfter returns the memory that the running VM has once its modules have been plugged and unplugged.
func (p *planner) memoryAfter() uint64 {
	total := libvirt.BytesOf(p.running.Child("memory"))
	size := func(module *syntax.Node) uint64 { return libvirt.BytesOf(module.Child("target").Child("size")) }
	for _, g := range p.groups {
		if g.Waits == "" && (g.Call == libvirt.Attach && g.Wanted.Is("memory") ||
			g.Call == libvirt.Detach && g.Running.Is("memory")) {
			total += size(g.Wanted) - size(g.Running)
		}
	}
	return total
}

func (p *planner) whyNotBalloon() string {
	switch {
	case !p.facts.Holds("/devices/memballoon/@model=virtio*", p.running):
		return "the VM has no balloon"
	case Balloon(p.Desired) > p.memoryAfter():
		return "it is more than the memory that the running VM has"
	}
	return ""
}

// Balloon returns how many bytes a definition gives its guest at boot.
func Balloon(definition *syntax.Node) uint64 {
	return cmp.Or(libvirt.BytesOf(definition.Child("currentMemory")), domain.TotalMemory(definition))
}

// followModules gives the change of the total memory to the last call for a module, if the modules make it.
func (p *planner) followModules() {
	var last *Group
	for _, g := range p.groups {
		if g.Waits == "" && cmp.Or(g.Running, g.Wanted).Is("memory") {
			last = g
		}
	}
	if last == nil || p.memoryAfter() != domain.TotalMemory(p.Desired) {
		return
	}
	// libvirt moves the balloon along with a module.
	balloon := libvirt.BytesOf(p.running.Child("currentMemory")) + p.memoryAfter() - libvirt.BytesOf(p.running.Child("memory"))
	p.groups = slices.DeleteFunc(p.groups, func(g *Group) bool {
		subject := g.Changes[0].Subject()
		follows := subject.Is("memory") && !domain.IsDevice(subject) && subject.Parent().Parent() == nil ||
			g.Call == libvirt.SetBalloon && balloon == Balloon(p.Desired)
		if follows {
			last.Changes = append(last.Changes, g.Changes...)
		}
		return follows
	})
}

func whyNotMetadata(wanted *syntax.Node) string {
	for n := range wanted.Walk() {
		if libvirt.RuleOf(n).Foreign() && n.Name().Space == "" {
			return "libvirt would move its elements that have no namespace into the application's"
		}
	}
	return ""
}
