package desired

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/syntax"
)

// pairing says which device is which. It is worked out in three steps, for each kind of device:
//
//  1. Which live device is each previous declaration? Its binding says, or else resemblance.go guesses.
//  2. Which previous declaration did each desired one come from? See succession.go.
//  3. A desired one that came from none is a new device, unless a key of it names a live one.
//
// Without a previous domain, the desired one is paired with the live one by resemblance.
type pairing struct {
	desired   map[*syntax.Node]*syntax.Node // by the live devices
	previous  map[*syntax.Node]*syntax.Node // by the desired devices, and by the live ones
	displaced map[*syntax.Node]bool         // live devices that must go, since a desired one takes their name
	tied      map[*syntax.Node]*syntax.Node // live devices, each with another that could as well be the declared one
	hazards   []*hazard                     // that lie in the pairing itself
}

func newPairing() *pairing {
	return &pairing{desired: map[*syntax.Node]*syntax.Node{}, previous: map[*syntax.Node]*syntax.Node{},
		displaced: map[*syntax.Node]bool{}, tied: map[*syntax.Node]*syntax.Node{}}
}

// isListedDevice reports whether n is a device of which a domain can have several. The others are plain settings.
func isListedDevice(n *syntax.Node) bool { return domain.IsDevice(n) && libvirt.RuleOf(n).List }

// devicesItem returns the item for all the <devices> of a domain, or nil.
func devicesItem(dom *syntax.Node) *match.Item {
	return at(match.Root(dom, match.Meaning).Group(libvirt.Devices), 0)
}

// deviceList holds the devices of one kind.
type deviceList struct {
	*inputs
	*pairing
	live, wanted, before []*match.Item
	index                deviceIndex
}

func (s *session) pairDevices() (*pairing, error) {
	in, result := s.inputsFor(&outcome{root: s.live}, s.spared), newPairing()
	live, desired, previous := devicesItem(s.live), devicesItem(s.Desired), devicesItem(s.Previous.Domain)
	for name := range match.Names(desired, previous) {
		l := deviceList{inputs: in, pairing: result, live: live.Group(name), wanted: desired.Group(name),
			before: previous.Group(name)}
		if !slices.Concat(l.wanted, l.before)[0].Rule.List {
			continue
		}
		l.index = indexDevices(l.live)
		pair := l.follow
		if s.Previous.Domain == nil {
			pair = l.adopt
		}
		if err := pair(); err != nil {
			return result, fmt.Errorf("%w: the <%s> devices cannot be paired, since %w; give each a key, such as a MAC, a target or an alias",
				patch.ErrAmbiguous, libvirt.FormatName(name), err)
		}
		l.displaceDefaultControllers()
	}
	return result, nil
}

// adopt pairs the devices where there is no history.
func (l *deviceList) adopt() error {
	pairs := match.New(l.live, l.wanted)
	err := l.resemble(pairs, l.tied, func(live, declared *match.Item) int {
		// Two owners who each declare such a device mean one each. But a file that is
		// given its first dk:owner, or has lost it, is still the same writer's.
		owner, owned := l.theirs.devices[live.Node]
		if owned && (owner != "" && l.Previous.Owner != "" || !l.satisfies(live, declared)) {
			return 0
		}
		return l.likeness(live, declared)
	})
	l.keep(pairs)
	for _, live := range l.live {
		// The first serial port or video card is the first that is declared, so the order decides. The order also decides a
		// tie if all live devices are ours, except between NICs: any other device passes on only its address.
		if live.Rule.Order == libvirt.Ordered || live.Node.Is("video") ||
			l.tied[live.Node] == live.Node && !live.Node.Is("interface") {
			delete(l.tied, live.Node)
		}
	}
	return err
}

// follow pairs the devices through the previous declarations.
func (l *deviceList) follow() error {
	bound, err := l.bindPrevious()
	if err != nil {
		return err
	}
	history, err := l.succession(bound)
	if err != nil {
		return err
	}
	for k, before := range l.before {
		i, j := bound.Old[k], history.New[k]
		if j != match.None {
			l.previous[l.wanted[j].Node] = before.Node
		}
		if i != match.None && j != match.None {
			l.previous[l.live[i].Node], l.desired[l.live[i].Node] = before.Node, l.wanted[j].Node
		} else if i != match.None {
			l.retract(l.live[i], before, bound.Confidence[i])
		}
	}
	partners := map[*syntax.Node]*syntax.Node{}
	for _, live := range l.live {
		partners[l.desired[live.Node]] = live.Node
	}
	for _, item := range l.wanted {
		l.takeOver(item, partners[item.Node])
	}
	err = cmp.Or(l.takeApplied(), l.takeDefaults())
	for k, before := range l.before {
		if history.New[k] == match.None {
			l.retractTwinPorts(before)
		}
	}
	return err
}

// retractTwinPorts retracts every unclaimed PCI port that fits a retracted declaration without an index. Without
// bindings those ports cannot be told apart, so each further apply would take one more. libvirt
// adds what it needs again.
func (l *deviceList) retractTwinPorts(before *match.Item) {
	if l.Previous.Bindings != nil || !before.Node.Is("controller") || before.Node.Get("type") != "pci" ||
		before.Node.Get("index") != "" {
		return
	}
	for _, live := range l.live {
		if l.desired[live.Node] == nil && l.previous[live.Node] == nil && !claimed(live, before) &&
			l.satisfies(live, before) {
			l.previous[live.Node] = before.Node
		}
	}
}

// displaceDefaultControllers removes a controller that libvirt added, if the file declares others under its
// type and index. That happens when a set of ich9 controllers replaces the machine's own USB controller.
func (l *deviceList) displaceDefaultControllers() {
	id := func(n *syntax.Node) [2]string { return [2]string{n.Get("type"), n.Get("index")} }
	declared := map[[2]string]bool{}
	for _, item := range l.wanted {
		declared[id(item.Node)] = item.Node.Is("controller") && item.Node.Get("index") != ""
	}
	for _, live := range l.live {
		if declared[id(live.Node)] && l.desired[live.Node] == nil && (l.Prune || l.addedByLibvirt(live.Node)) {
			l.displaced[live.Node] = true
		}
	}
}

// bindPrevious pairs the live devices with the previous declarations.
func (l *deviceList) bindPrevious() (*match.Siblings, error) {
	bound, gone := match.New(l.live, l.before), map[*match.Item]bool{}
	for k, before := range l.before {
		binding, known := l.Previous.Bindings[before.Node]
		i := l.index.bound(binding)
		if i != match.None && bound.New[i] == match.None && (binding.Name != "" || !match.Distinct(l.live[i], before)) {
			bound.Link(i, k, match.Certain)
		} else if known {
			gone[before] = true // The bound device has gone, so a device that only resembles it is another writer's.
		}
	}
	isApplied := l.appliedTest()
	err := l.resemble(bound, l.tied, func(live, declared *match.Item) int {
		if gone[declared] || isApplied(live) {
			return 0
		}
		return l.likeness(live, declared)
	})
	for k, i := range bound.Old {
		// A disk that someone gave another target is still known by its image or its serial.
		if i != match.None && gone[l.before[k]] && !sharesKey(l.live[i], l.before[k]) {
			bound.Unlink(k)
		}
	}
	l.breakTies(bound)
	return bound, err
}

// breakTies lets a desired device that names one of two tied live devices say which is ours.
func (l *deviceList) breakTies(bound *match.Siblings) {
	named := map[*syntax.Node]int{}
	for _, item := range l.wanted {
		if i := l.index.named(item); i != match.None {
			named[l.live[i].Node] = i
		}
	}
	for i, k := range slices.Clone(bound.New) {
		rival, tied := l.tied[l.live[i].Node]
		_, itself := named[l.live[i].Node]
		if other, found := named[rival]; tied && !itself && found && bound.New[other] == match.None {
			bound.Unlink(k)
			bound.Link(other, k, match.Guessed)
		} else if !itself {
			continue
		}
		delete(l.tied, l.live[i].Node)
	}
}

// retract notes that a live device is no longer declared, if it is the one that was.
func (l *deviceList) retract(live, before *match.Item, confidence match.Confidence) {
	binding, recorded := l.Previous.Bindings[before.Node]
	keyed := binding.Name != "" || sharesKey(live, before)
	changed := !l.satisfies(live, before)
	if !keyed && (changed || claimed(live, before)) && !recorded && confidence != match.Certain {
		delete(l.tied, live.Node)
		return // Our device has gone, and this live one is another writer's.
	}
	l.previous[live.Node] = before.Node
	// libvirt gives a free address to the next device, so neither an address nor a resemblance proves that a device is
	// ours.
	doubtful := !keyed && (changed || !recorded && l.extras(live, before) > 0)
	if doubtful && !l.Prune && l.tied[live.Node] == nil && !l.addedByLibvirt(live.Node) {
		l.addHazard(l.clash(locate.Label(live.Node)+" is not as it was declared, so it may be another writer's",
			l.orPull("declare it as the VM has it"), live.Node))
	}
}

// takeOver deals with a desired device whose key names a live one that is not its partner, which may be nil.
func (l *deviceList) takeOver(item *match.Item, partner *syntax.Node) {
	i := l.index.named(item)
	if partner != nil {
		i = l.index.withName(item)
	}
	if i == match.None {
		return
	}
	live := l.live[i]
	_, otherOwners := l.theirs.devices[live.Node]
	switch {
	case l.desired[live.Node] != nil:
		return // The holder of the key is the declaration's own partner, or gets another name in the same plan.
	case partner == nil && (l.satisfies(live, item) || otherOwners || l.addedByLibvirt(live.Node)):
		l.desired[live.Node] = item.Node
		delete(l.previous, live.Node)
		return
	case l.previous[live.Node] != nil:
		return // The holder of the key is retracted in the same plan, which frees the key.
	case l.index.withName(item) != i && domain.UserAlias(item.Node) == "":
		return // The two devices share only an address, which the live device gives up.
	case l.addedByLibvirt(live.Node):
		l.displaced[live.Node] = true
		return
	case partner != nil || live.Node.Is("disk"):
		// The other disk is replaced whole, so that nothing of it, such as its serial, passes to ours.
		l.displaced[live.Node] = true
	default:
		l.desired[live.Node] = item.Node
	}
	l.addHazard(l.clash(locate.Label(live.Node)+" is another writer's, and the file declares another device under its key",
		l.orPull("choose another key, or declare the device as the VM has it"), live.Node, item.Node, partner))
}

// leftovers returns the live devices that pass a test, and the desired ones, as far as they have no partner yet.
func (l *deviceList) leftovers(test func(live *syntax.Node) bool) *match.Siblings {
	taken := map[*syntax.Node]bool{}
	for _, live := range l.live {
		taken[l.desired[live.Node]] = true
	}
	wanted := slices.DeleteFunc(slices.Clone(l.wanted), func(item *match.Item) bool { return taken[item.Node] })
	return match.New(slices.DeleteFunc(slices.Clone(l.live), func(live *match.Item) bool {
		return len(wanted) == 0 || l.desired[live.Node] != nil || l.previous[live.Node] != nil || l.displaced[live.Node] ||
			!test(live.Node)
	}), wanted)
}

// keep notes the pairs of live and desired devices.
func (l *deviceList) keep(pairs *match.Siblings) {
	for i, j := range pairs.New {
		if j != match.None {
			live, desired := pairs.Before[i].Node, pairs.After[j].Node
			l.desired[live], l.previous[live] = desired, l.previous[desired]
		}
	}
}

// takeDefaults pairs the remaining desired devices with those that libvirt added by itself, such as a video card.
func (l *deviceList) takeDefaults() error {
	pairs := l.leftovers(l.addedByLibvirt)
	err := l.resemble(pairs, map[*syntax.Node]*syntax.Node{}, l.likeness)
	l.keep(pairs)
	return err
}

// A previous domain that comes without bindings may be older than the last apply, as when a
// command is run twice. A live device that is just what is desired then counts as applied already.

// appliedTest returns the test for a live device that a new or changed declaration explains better
// than any previous one.
func (l *deviceList) appliedTest() func(live *match.Item) bool {
	unchanged, verdicts := map[uint64]bool{}, map[*match.Item]bool{}
	for _, before := range l.before {
		unchanged[before.Digest()] = true
	}
	changed := slices.DeleteFunc(slices.Clone(l.wanted),
		func(item *match.Item) bool { return l.Previous.Bindings != nil || unchanged[item.Digest()] })
	return func(live *match.Item) bool {
		if _, known := verdicts[live]; !known && len(changed) > 0 && len(changed)+len(l.before) <= 2*match.MaxList {
			best := func(declarations []*match.Item) (most int) {
				for _, declared := range declarations {
					if l.satisfies(live, declared) {
						most = max(most, l.likeness(live, declared))
					}
				}
				return most
			}
			verdicts[live] = best(changed) > best(l.before)
		}
		return verdicts[live]
	}
}

// takeApplied pairs the remaining desired devices with the live ones that are applied already.
// With bindings, that is only a device which no key could name, such as a console that pull has added to the file.
func (l *deviceList) takeApplied() error {
	pairs := l.leftovers(func(live *syntax.Node) bool {
		_, otherOwners := l.theirs.devices[live]
		return l.Previous.Bindings == nil ||
			!otherOwners && domain.AddressOf(live) == "" && match.Name(match.Of(live, match.Meaning)) == ""
	})
	if allNamed(pairs) {
		return nil
	}
	_, err := pairs.Best(func(i, j int) int {
		live, item := pairs.Before[i], pairs.After[j]
		isNew := l.previous[item.Node] == nil
		if !l.satisfies(live, item) || claimed(live, item) || isNew && l.extras(live, item) > 0 {
			return 0
		}
		return l.likeness(live, item)
	})
	l.keep(pairs)
	return err
}

// addHazard drops a hazard that concerns an ignored device, since that stays as it is.
func (l *deviceList) addHazard(h *hazard) {
	if !slices.ContainsFunc(h.parts, func(part match.Part) bool { return l.ignored.Has(part.Node, syntax.Name{}) }) {
		l.hazards = append(l.hazards, h)
	}
}

// refuseTies fails if a change depends on which of two live devices a declaration stands for.
func (r *Result) refuseTies() error {
	if len(r.devices.tied) == 0 || r.Mirror {
		return nil
	}
	changed := map[*syntax.Node]bool{}
	for _, c := range r.Changes {
		if c.Why != change.Derived && !c.IsHeld() {
			changed[r.written.origin(deviceAround(c.Subject()))] = true
		}
	}
	for live := range domain.Devices(r.live) {
		rival := r.devices.tied[live]
		if rival == nil || !changed[live] && !changed[rival] || r.written.now(live) == nil && r.written.now(rival) == nil {
			continue
		}
		return &patch.Error{Node: live, Err: fmt.Errorf("%w: this and another <%s> fit one declaration equally well, "+
			"so it is unclear which is to change; first declare yours with a key, such as a MAC, an alias or its address, "+
			"and then change or remove it", patch.ErrAmbiguous, live.Tag())}
	}
	return nil
}

// deviceAround returns the device that n is or is in, or nil.
func deviceAround(n *syntax.Node) *syntax.Node {
	for n != nil && !domain.IsDevice(n) {
		n = n.Parent()
	}
	return n
}

// boundPairs returns the pairs that pairDevices chose, which were paired before the first round.
func (g *group) boundPairs() (pairs *match.Siblings, before, retracted []*match.Item) {
	pairs = match.New(g.live, g.desired)
	place, previous := map[*syntax.Node]int{}, map[*syntax.Node]*match.Item{}
	for _, item := range g.previous {
		previous[item.Node] = item
	}
	for j, item := range g.desired {
		place[item.Node], before = j, append(before, previous[g.devices.previous[item.Node]])
	}
	for i, item := range g.live {
		origin := g.origin(item.Node) // If an earlier round added the device, its origin is the desired device itself.
		if desired := g.devices.desired[origin]; desired != nil {
			origin = desired
		}
		retracted = append(retracted, nil)
		if j, paired := place[origin]; paired {
			pairs.Link(i, j, match.Certain)
		} else {
			retracted[i] = previous[g.devices.previous[origin]]
		}
	}
	return pairs, before, retracted
}
