package desired

import (
	"cmp"
	"strings"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Binding says which live device a declared one became. Sync's record stores it, so its values must keep their meaning.
type Binding struct {
	// Name is the live device's match.Name, such as its MAC.
	Name string `json:"name,omitempty"`
	// Place is its address and its alias. It is given only if the name does not single the device out.
	Place string `json:"place,omitempty"`
	// Moved says that the disk was last seen on another image than the declared one.
	Moved bool `json:"moved,omitempty"`
}

func placeOf(device *match.Item) string {
	return strings.TrimSpace(domain.AddressOf(device.Node) + " " + userAlias(device))
}

// deviceIndex finds live devices of one kind by their keys.
type deviceIndex struct {
	devices                           []*match.Item
	names, aliases, addresses, places map[string][]int
}

func indexDevices(devices []*match.Item) deviceIndex {
	by := func(key func(*match.Item) string) map[string][]int {
		found := map[string][]int{}
		for i, device := range devices {
			if value := key(device); value != "" {
				found[value] = append(found[value], i)
			}
		}
		return found
	}
	address := func(device *match.Item) string { return domain.AddressOf(device.Node) }
	return deviceIndex{devices, by(match.Name), by(userAlias), by(address), by(placeOf)}
}

func sole(indexes []int) int {
	if len(indexes) != 1 {
		return match.None
	}
	return indexes[0]
}

// withName returns the one device that has a declaration's name, or match.None.
func (x deviceIndex) withName(declared *match.Item) int { return sole(x.names[match.Name(declared)]) }

// named returns the one device that a declaration names by its alias, its name or else its address, or match.None.
func (x deviceIndex) named(declared *match.Item) int {
	if i := sole(x.aliases[userAlias(declared)]); i != match.None {
		return i
	}
	name := match.Name(declared)
	if name != "" && len(x.names[name]) < 2 { // Teamed NICs have one MAC, and so go by their addresses.
		return x.withName(declared)
	}
	i := sole(x.addresses[domain.AddressOf(declared.Node)])
	if i == match.None || match.Distinct(x.devices[i], declared) || name != "" && match.Contradict(x.devices[i], declared) {
		return match.None
	}
	return i
}

// bound returns the device that a binding stands for, or match.None.
func (x deviceIndex) bound(b Binding) int {
	if i := sole(x.names[b.Name]); i != match.None && b.Place == "" {
		return i
	}
	if i := sole(x.places[b.Place]); i != match.None && (b.Name == "" || b.Name == match.Name(x.devices[i])) {
		return i
	}
	return match.None
}

// binding returns the binding for a device. It is zero if the device has neither a name nor a place.
func (x deviceIndex) binding(i int) Binding {
	b := Binding{Name: match.Name(x.devices[i])}
	if len(x.names[b.Name]) != 1 {
		b.Place = placeOf(x.devices[i])
	}
	if b.Place == "" && len(x.names[b.Name]) != 1 {
		return Binding{}
	}
	return b
}

// DevicesIn returns the devices of a live domain that the declared ones are bound to. It leaves
// out a disk that is on another image than the declared one.
func (d Declaration) DevicesIn(live *syntax.Node) (devices []*syntax.Node) {
	for _, group := range devicesItem(live).Groups() {
		index := indexDevices(group.Items)
		for declared, binding := range d.Bindings {
			i := index.bound(binding)
			if i == match.None || declared.Name() != group.Name {
				continue
			}
			if device := group.Items[i].Node; !domain.HoldsData(device) ||
				domain.ImageOf(device).Place == domain.ImageOf(declared).Place {
				devices = append(devices, device)
			}
		}
	}
	return devices
}

// bindingsIn returns the binding of each device of Root in a dump of it. libvirt keeps the order of
// the devices that it completes, so of two that are alike the first is the first.
func (r *Result) bindingsIn(dump *syntax.Node) (map[*syntax.Node]Binding, error) {
	asWritten := &session{Job: Job{Desired: r.Root, Libvirt: r.Libvirt}, devices: newPairing(), theirs: new(otherOwners)}
	in, bindings := asWritten.inputsFor(&outcome{root: dump}, nil), map[*syntax.Node]Binding{}
	dumped := devicesItem(dump)
	for _, group := range devicesItem(r.Root).Groups() {
		index := indexDevices(dumped.Group(group.Name))
		pairs := match.New(index.devices, group.Items)
		if dump == r.Root {
			for i := range group.Items {
				pairs.Link(i, i, match.Certain)
			}
		} else if err := in.resemble(pairs, map[*syntax.Node]*syntax.Node{}, in.likeness); err != nil {
			return nil, err
		}
		for j, i := range pairs.Old {
			if i != match.None {
				bindings[group.Items[j].Node] = index.binding(i)
			}
		}
	}
	return bindings, nil
}

// Declarations returns the history for the next plan: this owner's declaration, and then the
// others'. Their bindings are to the devices in dump, which is Root or what libvirt made of it.
func (r *Result) Declarations(dump *syntax.Node) ([]Declaration, error) {
	inDump, err := r.bindingsIn(dump)
	if err != nil {
		return nil, err
	}
	own, err := r.ownDeclaration(inDump)
	all := []Declaration{own}
	for i, other := range r.Others {
		rebound := map[*syntax.Node]Binding{}
		for device := range domain.Devices(other.Domain) {
			binding := other.Bindings[device]
			if now := inDump[r.written.now(r.theirs.live[i][device])]; now != (Binding{}) && binding != (Binding{}) {
				// The device may have been given a new address since it was bound.
				binding.Name, binding.Place = now.Name, now.Place
			}
			if binding != (Binding{}) {
				rebound[device] = binding
			}
		}
		other.Bindings = rebound
		all = append(all, other)
	}
	return all, err
}

// ownDeclaration is the desired domain, but with what is held as it was declared before. So
// the next plan finds a held removal again, and does not take a device that was never made for a missing one.
func (r *Result) ownDeclaration(inDump map[*syntax.Node]Binding) (Declaration, error) {
	recorded := copyOf(r.Desired)
	own := Declaration{Owner: r.Previous.Owner, Domain: recorded.root, Autostart: r.Autostart,
		Bindings: map[*syntax.Node]Binding{}}
	for _, host := range network.DHCPHosts(r.Desired) {
		if r.holds[match.Part{Node: host}] {
			recorded.copies[host].Remove() // The next plan would take the other writer's host for ours.
		}
	}
	moved, clashing := map[*syntax.Node]bool{}, map[*syntax.Node]bool{}
	for _, h := range r.hazards {
		own.Adopting = own.Adopting || h.Verdict == change.Held && h.wantsHistory
		moved[h.movedDisk] = moved[h.movedDisk] || h.Verdict == change.Held
		for _, part := range h.parts {
			if h.Verdict == change.Held && h.Harm == change.Clash && deviceAround(part.Node).Is("disk") {
				clashing[deviceAround(part.Node)] = true
			}
		}
	}
	bind := func(declared, live, previous *syntax.Node) {
		binding := inDump[r.written.now(live)]
		if binding.Moved = live != nil && moved[live]; r.written.now(live) == nil {
			binding = r.Previous.Bindings[previous]
		}
		if binding != (Binding{}) && r.devices.tied[live] == nil {
			own.Bindings[declared] = binding
		}
	}
	liveOf := map[*syntax.Node]*syntax.Node{} // The keys are both the desired and the previous devices.
	for live := range domain.Devices(r.live) {
		liveOf[r.devices.desired[live]], liveOf[r.devices.previous[live]] = live, live
	}
	delete(liveOf, nil)
	// For each previous device, this has the device that takes its place in the record.
	successors := map[*syntax.Node]*syntax.Node{}
	for desired := range domain.Devices(r.Desired) {
		declared, previous := recorded.copies[desired], r.devices.previous[desired]
		live := cmp.Or(liveOf[desired], r.written.copies[desired])
		switch {
		case !isListedDevice(desired):
			continue
		case r.holds[match.Part{Node: desired}],
			r.written.now(live) == nil && previous == nil && r.spared.Has(desired, syntax.Name{}):
			declared.Remove()
			continue
		case previous != nil && clashing[desired]:
			// Once the other VM has let go of the image, the history must still show that the author asked for it.
			asBefore, err := xmledit.Insert(declared.Parent(), previous, declared)
			if declared.Remove(); err != nil {
				return own, err
			}
			declared = asBefore
		case r.holds[match.Part{Node: live, Attr: domain.Passwd}]:
			if err := declared.Set(domain.Passwd.Local, live.Get(domain.Passwd.Local)); err != nil {
				return own, err
			}
		}
		bind(declared, live, previous)
		successors[previous] = declared
	}
	held := map[*syntax.Node]bool{}
	for part := range r.holds {
		held[r.devices.previous[deviceAround(part.Node)]] = true
	}
	last := map[syntax.Name]*syntax.Node{} // This has the last device of each kind in the record.
	for previous := range domain.Devices(r.Previous.Domain) {
		if successors[previous] == nil && held[previous] {
			var err error
			if successors[previous], err = keepDeclaring(own.Domain, previous, last[previous.Name()]); err != nil {
				return own, err
			}
			bind(successors[previous], liveOf[previous], previous)
		}
		last[previous.Name()] = cmp.Or(successors[previous], last[previous.Name()])
	}
	return own, nil
}

// keepDeclaring puts a copy of a device into a domain behind after or, if that is nil, ahead of its namesakes.
func keepDeclaring(dom, device, after *syntax.Node) (*syntax.Node, error) {
	if after != nil {
		return xmledit.Insert(after.Parent(), device, after)
	}
	devices, err := xmledit.Ensure(dom, libvirt.Devices)
	if err != nil {
		return nil, err
	}
	if first := devices.Find(device.Name()); first != nil {
		return xmledit.Insert(devices, device, first.Prev())
	}
	return xmledit.Append(devices, device)
}
