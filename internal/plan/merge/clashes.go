package merge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// No rule here knows which differences clash. A result is searched for faults that neither side has, and
// the differences to blame are those without which the fault goes away.

// fault is one reason for which a result is not what both sides meant.
type fault struct {
	kind  Kind
	cause string
}

// judge finds the faults that are a merge's own.
type judge struct {
	*merger
	inherited map[string]int // how often the sides have each cause between them
	excused   map[fault]bool
	steady    []*syntax.Node // the devices of the base that neither side moves
}

// contestClashes contests differences until neither result has a fault of its own, and leaves the results in built.
func (m *merger) contestClashes(built *[3]*builder) (err error) {
	const rounds = 32 // Each round builds many results, so all clashes after so many are reported as one.
	j := m.newJudge()
	for round := 0; ; round++ {
		var faults [3][]fault
		for _, s := range sides {
			if s == Theirs && m.conflicts == nil {
				built[s], faults[s] = built[Ours], faults[Ours]
			} else if built[s], err = m.build(s, nil); err != nil {
				return err
			} else if m.openBy(s.other()) != nil && (m.conflicts != nil || m.openBy(s) != nil) {
				faults[s] = j.faultsOf(built[s])
			}
		}
		all := slices.Concat(faults[Ours], faults[Theirs])
		if len(all) == 0 {
			return nil
		}
		first := slices.MinFunc(all, func(a, b fault) int {
			return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.cause, b.cause))
		})
		var blamed []*difference
		for _, s := range sides {
			if suspects := m.openBy(s.other()); round >= rounds {
				blamed = append(blamed, suspects...)
			} else if slices.Contains(faults[s], first) {
				blamed = append(blamed, j.blame(first, s, suspects)...)
			}
		}
		if blamed == nil { // The fault is a side's own, and only reads otherwise in the result.
			j.excused[first] = true
			continue
		}
		m.contest(first.kind, first.cause, slices.DeleteFunc(slices.Clone(m.differences),
			func(d *difference) bool { return !slices.Contains(blamed, d) })...)
	}
}

// contestArchitectures contests a side's new architecture along with all that the other side changes in what the
// guest sees. Nearly any hardware depends on the architecture, and lint knows the rules of only the usual ones.
func (m *merger) contestArchitectures() {
	for _, d := range m.values {
		n := d.nodes[Ours][0]
		value := cmp.Or(d.values[Ours], d.values[Theirs])
		// A domain that states no architecture has the host's, which is taken to be x86_64.
		if d.contested || !n.Is("type") || !n.Parent().Is("os") || value.Name.Local != "arch" ||
			(d.values[Ours] == nil || d.values[Theirs] == nil) && value.Value == "x86_64" {
			continue
		}
		other := map[bool]Side{true: Theirs, false: Ours}[d.by[Ours]]
		if seen := slices.DeleteFunc(m.openBy(other), isUnseen); len(seen) > 0 {
			m.contest(Clash, "one side's hardware may not exist on the other's architecture", append(seen, d)...)
		}
	}
}

// isUnseen reports whether a difference is on the host's side of a VM.
func isUnseen(d *difference) bool {
	n := at(slices.Concat(d.nodes[:]...), 0)
	facts := libvirt.ReaderOf(n.Root(), 0)
	if d.topic == change.Value && facts.IsUnseen(libvirt.ValueOf(n, cmp.Or(d.values[:]...).Name.Local)) {
		return true
	}
	for n != nil && !facts.IsUnseen(libvirt.ElementAt(n)) {
		n = n.Parent()
	}
	return n != nil
}

// openBy returns the differences that a side has made, and that are not contested.
func (m *merger) openBy(s Side) (open []*difference) {
	for _, d := range m.differences {
		if d.by[s] && !d.contested && !d.comment {
			open = append(open, d)
		}
	}
	return open
}

// blame returns those of the other side's differences that give one side's result a fault. It starts without
// any of them, and takes back as many at once as it can. It blames none if the fault is there without any.
func (j *judge) blame(f fault, s Side, suspects []*difference) []*difference {
	leftOut := map[*difference]bool{}
	mark := func(differences []*difference, out bool) {
		for _, d := range differences {
			if delete(leftOut, d); out {
				leftOut[d] = true
			}
		}
	}
	isFaulty := func() bool {
		b, err := j.build(s, leftOut)
		return err != nil || slices.Contains(j.faultsOf(b), f)
	}
	var takeBack func(some []*difference)
	takeBack = func(some []*difference) {
		if mark(some, false); !isFaulty() {
			return
		}
		if mark(some, true); len(some) > 1 {
			takeBack(some[:len(some)/2])
			takeBack(some[len(some)/2:])
		}
	}
	if mark(suspects, true); isFaulty() {
		return nil
	}
	takeBack(suspects)
	return slices.Collect(maps.Keys(leftOut))
}

func (m *merger) newJudge() *judge {
	j := &judge{merger: m, inherited: map[string]int{}, excused: map[fault]bool{}}
	if m.openBy(Ours) == nil && m.openBy(Theirs) == nil {
		return j
	}
	var counts [3]map[string]int
	for s, d := range m.Documents {
		counts[s] = m.causesIn(d)
	}
	for _, s := range sides {
		for cause := range counts[s] {
			ours, theirs := counts[Ours][cause], counts[Theirs][cause]
			j.inherited[cause] = max(ours, theirs, ours+theirs-counts[Base][cause])
		}
	}
	for _, v := range m.domains {
		if v[Base] != nil && m.Recalled == nil { // In a pull, the host has the last word on where its devices are.
			j.steady = append(j.steady, m.steadyDevices(v)...)
		}
	}
	return j
}

func (m *merger) steadyDevices(v versions) []*syntax.Node {
	steady := slices.Collect(domain.Devices(v[Base].Node))
	for _, s := range sides {
		moves, inSide := pci.PredictedMoves(v[Base].Node, v[s].Node), map[*syntax.Node]*syntax.Node{}
		for device := range domain.Devices(v[s].Node) {
			inSide[m.identity(device)] = device
		}
		steady = slices.DeleteFunc(steady, func(device *syntax.Node) bool {
			now := inSide[m.identity(device)]
			if now == nil {
				return true
			}
			from, to := moves.Of(device, now)
			return from != to
		})
	}
	return steady
}

func (j *judge) faultsOf(b *builder) (faults []fault) {
	for cause, count := range j.causesIn(b.Document) {
		if count > j.inherited[cause] {
			faults = append(faults, fault{Clash, cause})
		}
	}
	for _, v := range j.domains {
		faults = slices.Concat(faults, overridden(v, b.find(v[Ours].Node)), unresolved(v, b.find(v[Ours].Node)))
	}
	moves := map[*syntax.Node]*pci.Moves{}
	for _, device := range j.steady {
		now, root := b.find(device), device.Root()
		if now == nil {
			continue
		}
		if moves[root] == nil {
			between := pci.PredictedMoves(root, now.Root())
			moves[root] = &between
		}
		if from, to := moves[root].Of(device, now); from != to {
			faults = append(faults, fault{Move, locate.Label(device) + " would move in the guest from " + from})
		}
	}
	return slices.DeleteFunc(faults, func(f fault) bool { return j.excused[f] })
}

// causesIn counts the faults that a document shows by itself.
func (m *merger) causesIn(d syntax.Document) map[string]int {
	counts := map[string]int{}
	if d.Root == nil {
		return counts
	}
	for _, cause := range m.Faults(d) {
		counts[cause]++
	}
	type name struct {
		parent *syntax.Node
		tag    syntax.Name
		key    match.Key
	}
	names, images := map[name]bool{}, map[*syntax.Node]*domain.Ledger{}
	for n := range d.Root.Walk() {
		for _, key := range uniqueKeysOf(n) {
			own := name{n.Parent(), n.Name(), key}
			if names[own] {
				counts["there would be more than one "+locate.Outline(n)+" with one name or address"]++
			}
			names[own] = true
		}
		if !domain.Writable(n) || !domain.IsDevice(n) {
			continue
		}
		images[n.Root()] = cmp.Or(images[n.Root()], new(domain.Ledger))
		for _, claim := range domain.ClaimsOf(n) {
			if images[n.Root()].Rival(locate.Path(n), claim) != "" {
				counts["two disks would write to one image, and QEMU refuses that"]++
			}
		}
		images[n.Root()].Add(locate.Path(n), domain.ClaimsOf(n))
	}
	return counts
}

// uniqueKeysOf returns the keys that an element should share with no namesake. Lint knows those of
// a device but its name, so only in the other kinds do all keys count, such as a DHCP host's address.
func uniqueKeysOf(n *syntax.Node) []match.Key {
	item := match.Of(n, match.Meaning)
	switch {
	case !item.Rule.List || item.Rule.Order == libvirt.Ordered || qemu.OwnsChildren(n.Parent(), n.Name()):
		return nil
	case libvirt.KindOf(n) != domain.Kind:
		return slices.DeleteFunc(match.KeysOf(item), func(key match.Key) bool { return key.Common })
	case match.Name(item) != "":
		return []match.Key{{Value: match.Name(item)}}
	}
	return nil
}

// overridden returns a fault for each QEMU setting that both sides make otherwise, in options of their own.
func overridden(v versions, merged *syntax.Node) (faults []fault) {
	type setting struct{ key, value string }
	settingsOf := func(root *syntax.Node) map[setting]string {
		flags := map[setting]string{}
		for _, o := range qemu.Options(root) {
			for _, s := range o.Settings() {
				flags[setting{s.Key, s.Value}] = o.Name()
			}
		}
		return flags
	}
	var has [3]map[setting]string
	for s, nodes := range v.nodes() {
		has[s] = settingsOf(at(nodes, 0))
	}
	authors := map[string]Side{}
	for set, flag := range settingsOf(merged) {
		for _, s := range sides {
			if has[s][set] == "" || has[Base][set] != "" || has[s.other()][set] != "" {
				continue
			}
			if authors[set.key] == s.other() {
				faults = append(faults, fault{Clash, "QEMU would take only one side's setting of " + flag})
			}
			authors[set.key] = s
		}
	}
	return faults
}

// unresolved returns a fault for each option that needs the id of another, which only the merge has taken from it.
func unresolved(v versions, merged *syntax.Node) (faults []fault) {
	idsOf := func(root *syntax.Node) (given, needed map[string]string) {
		given, needed = map[string]string{}, map[string]string{}
		for _, o := range qemu.Options(root) {
			given[o.Property("id", "")] = o.Name()
			for _, id := range o.References() {
				needed[id] = o.Name()
			}
		}
		return given, needed
	}
	given, needed := idsOf(merged)
	for _, s := range sides {
		sideGives, sideNeeds := idsOf(v[s].Node)
		for id, flag := range needed {
			if given[id] == "" && sideNeeds[id] != "" && sideGives[id] != "" {
				faults = append(faults, fault{Clash, flag + " needs the " + sideGives[id] + " that the other side removes"})
			}
		}
	}
	return faults
}
