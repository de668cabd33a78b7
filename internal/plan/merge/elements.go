package merge

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// versions is one element as each Side has it, or nil where a side lacks it.
type versions [3]*match.Item

func (v versions) any() *match.Item { return cmp.Or(v[Ours], v[Theirs], v[Base]) }

func (v versions) nodes() (nodes [3][]*syntax.Node) {
	for s, item := range v {
		if item != nil {
			nodes[s] = []*syntax.Node{item.Node}
		}
	}
	return nodes
}

// element merges an element piece by piece.
func (m *merger) element(v versions) {
	if match.Identical(v[Ours], v[Theirs]) {
		return
	}
	for s, item := range v {
		if item != nil && item.Node.Embedded() { // The domain in a snapshot has the rules of a domain.
			v[s] = match.Root(item.Node, match.Meaning)
		}
	}
	for _, s := range [...]Side{Base, Theirs} {
		for i := 1; v[s] != nil && i < len(v[s].Blocks()); i++ {
			m.twins[v[s].Blocks()[i]] = v.any().Node
		}
	}
	if v[Ours] != nil && v[Theirs] != nil {
		m.compareValues(v)
	}
	if v.any().Rule.Opaque {
		m.foreignChildren(v)
	} else {
		m.children(v)
	}
	if libvirt.KindOf(v.any().Node) == domain.Kind && v.any().Node.Parent() == nil {
		m.domains = append(m.domains, v)
		m.commandLine(v)
	}
	m.innerComments(v)
}

func (m *merger) compareValues(v versions) {
	inBase := match.Finder(v[Base].Values())
	for ours, theirs := range match.Join(v[Ours].Values(), v[Theirs].Values()) {
		if size := v[Ours].Rule.Size; size != nil && cmp.Or(ours, theirs).Name == libvirt.Unit {
			_, oursHasAmount := size.Number(v[Ours].Node)
			if _, theirsHasAmount := size.Number(v[Theirs].Node); oursHasAmount || theirsHasAmount {
				continue // A unit is a value only without an amount, and must not pass to the other side's.
			}
		}
		values := [3]*match.Value{inBase(cmp.Or(ours, theirs).Name), ours, theirs}
		d := m.differ(difference{topic: change.Value, nodes: v.nodes(), values: values}, func(a, b Side) bool {
			return values[a] == values[b] || values[a] != nil && values[b] != nil && values[a].Canonical == values[b].Canonical
		})
		if d != nil {
			m.values = append(m.values, d)
		}
	}
}

func (m *merger) children(v versions) {
	for name := range match.Names(v[:]...) {
		if qemu.OwnsChildren(v.any().Node, name) {
			continue // commandLine merges the options and the entries.
		}
		groups := [3][]*match.Item{v[Base].Group(name), v[Ours].Group(name), v[Theirs].Group(name)}
		if slices.Concat(groups[:]...)[0].Rule.Atomic {
			m.atomic(groups)
		} else {
			m.addList(m.slotsOf(groups))
		}
	}
}

// foreignChildren merges the children of <metadata> or of an application's element. They make one list whatever
// their names, since a namespace is what tells applications apart, and an application may care for the order.
func (m *merger) foreignChildren(v versions) {
	var groups [3][]*match.Item
	for s, item := range v {
		byNode := map[*syntax.Node]*match.Item{}
		for _, group := range item.Groups() {
			for _, child := range group.Items {
				byNode[child.Node] = child
			}
		}
		for n := range at(v.nodes()[s], 0).Children() {
			if byNode[n] != nil {
				groups[s] = append(groups[s], byNode[n])
			}
		}
	}
	m.addList(m.slotsOf(groups))
}

// atomic merges namesakes that together make one setting, such as the boot order.
func (m *merger) atomic(groups [3][]*match.Item) {
	whole := new(slot)
	for s, items := range groups {
		for _, item := range items {
			whole.nodes[s] = append(whole.nodes[s], item.Node)
		}
	}
	m.undivided(whole, change.Element)
	m.addList([]*slot{whole})
}

// slotsOf pairs the siblings of a list, and merges each.
func (m *merger) slotsOf(groups [3][]*match.Item) (slots []*slot) {
	pairs := m.pair(groups)
	for _, p := range pairs {
		s := new(slot)
		nodes := p.nodes()
		copy(s.nodes[:], nodes[:])
		switch {
		case isShell(p.versions):
			m.relate(nodes)
			m.shells = append(m.shells, p.any().Blocks()...)
			m.element(p.versions)
		case m.isDivisible(p):
			m.relate(nodes)
			m.element(p.versions)
		default:
			m.undivided(s, change.Element)
		}
		slots = append(slots, s)
	}
	for i, p := range pairs {
		if d := slots[i].difference; p.inDoubt && d != nil && d.contested {
			m.involveRivals(d, p, pairs, slots)
		}
	}
	return slots
}

// involveRivals adds to the conflict over a doubtful pair each element that came or went, and that could as well
// be its partner. Otherwise the side that is taken would lose that element to a guess.
func (m *merger) involveRivals(contested *difference, doubtful paired, pairs []paired, slots []*slot) {
	for i, rival := range pairs {
		d := slots[i].difference
		if d != nil && !d.contested && slices.Contains(rival.versions[:], nil) && !match.Distinct(rival.any(), doubtful.any()) {
			m.involve(contested.conflict, d)
		}
	}
}

// undivided merges a slot by taking one side's version whole.
func (m *merger) undivided(s *slot, topic change.Topic) {
	nodes := [3][]*syntax.Node(s.nodes[:3])
	m.relate(nodes)
	s.difference = m.differ(difference{topic: topic, nodes: nodes}, func(a, b Side) bool {
		return slices.EqualFunc(nodes[a], nodes[b], m.same)
	})
}

// same reports whether two elements have one meaning and the same comments.
func (m *merger) same(a, b *syntax.Node) bool {
	return syntax.Identical(a, b) || match.Equal(match.Of(a, match.Meaning), match.Of(b, match.Meaning)) &&
		(m.Recalled != nil || slices.Equal(commentsWithin(a), commentsWithin(b)))
}

// isShell reports whether an element that a side lacks only groups its children. Those then come
// and go one by one, so a side can add a QEMU option while the other removes the last with its block.
func isShell(v versions) bool {
	if v[Ours] != nil && v[Theirs] != nil || v[Ours] == nil && v[Theirs] == nil || !isPlace(v.any()) {
		return false
	}
	if v[Base] == nil {
		return v.any().Groups() != nil
	}
	for was, is := range match.Join(v[Base].Values(), v.any().Values()) {
		if was == nil || is == nil || was.Canonical != is.Canonical {
			return false
		}
	}
	return v[Base].Groups() != nil || v.any().Groups() != nil
}

// isPlace reports whether an element is a place for settings, and no setting itself.
func isPlace(item *match.Item) bool {
	return item.Rule.Container || item.Rule.Silent || item.Rule.Shared && (item.Rule.List || !item.Node.HasAttrs())
}

// isDivisible reports whether the two sides' edits of an element can be merged piece by piece.
func (m *merger) isDivisible(p paired) bool {
	v := p.versions
	if v[Ours] == nil || v[Theirs] == nil {
		return false
	}
	changed := func(s Side) bool { return v[Base] == nil || !m.same(v[Base].Node, v[s].Node) }
	some := func(test func(*syntax.Node) bool) bool {
		return slices.ContainsFunc(v[:], func(item *match.Item) bool { return item != nil && test(item.Node) })
	}
	switch {
	case match.Equal(v[Ours], v[Theirs]) && !some((*syntax.Node).HasText):
		return true // At most the comments differ.
	case v[Ours].Name != v[Theirs].Name:
		return false
	case v[Ours].Name == libvirt.Address && !v[Ours].Rule.Opaque:
		return false // One side's bus with the other's slot is an address that neither has chosen.
	case !isPlace(v[Ours]) && some((*syntax.Node).HasText) && some(func(n *syntax.Node) bool { return n.First() != nil }):
		return false // The place of each text among the children has a meaning.
	case m.Recalled != nil && v[Ours].Rule.Foreign():
		return false // The record has only the name of an application's element.
	case v[Base] == nil && !match.Equal(v[Ours], v[Theirs]):
		// Two new disks under one name are not one disk, unless the second is what the host has made of the first.
		return !v[Ours].Rule.List || isPlace(v[Ours]) || m.Recalled != nil
	case p.inDoubt && changed(Ours) && changed(Theirs):
		return false
	}
	return !retypes(v) && !remodels(v) && !reformats(v)
}

// reformats reports whether a side gives a disk another image, while the other gives the old image another format.
func reformats(v versions) bool {
	return v[Base] != nil && v[Base].Node.Is("disk") && slices.ContainsFunc(sides[:], func(s Side) bool {
		was, is, other := domain.ImageOf(v[Base].Node), domain.ImageOf(v[s].Node), domain.ImageOf(v[s.other()].Node)
		return is.Place != was.Place && is.Place != other.Place && other.Format != was.Format && other.Format != is.Format
	})
}

// retypes reports whether a side gives an element another type, while the other edits what depends on the old one.
func retypes(v versions) bool {
	variant := v[Ours].Rule.Variant
	if variant == nil || v[Base] == nil {
		return false
	}
	typeOf := func(s Side) string { return v[s].Node.Get(variant.Attr) }
	return slices.ContainsFunc(sides[:], func(s Side) bool {
		return typeOf(s) != typeOf(Base) && typeOf(s) != typeOf(s.other()) && typeOf(Base) != "" &&
			match.OtherSource(v[Base], v[s.other()]) && match.OtherSource(v[s], v[s.other()])
	})
}

// remodels reports whether a side makes a device another model or puts it on another bus, while the other gives it
// a setting that only some models have. Lint does not know all of libvirt's rules on which go together.
func remodels(v versions) bool {
	return v[Base] != nil && domain.IsDevice(v[Base].Node) && slices.ContainsFunc(sides[:], func(s Side) bool {
		was, is, other := domain.ModelOf(v[Base].Node), domain.ModelOf(v[s].Node), v[s.other()].Node
		if is == was || is == domain.ModelOf(other) {
			return false
		}
		known := slices.Concat(domain.SettingsOfModel(v[Base].Node), domain.SettingsOfModel(v[s].Node))
		return slices.ContainsFunc(domain.SettingsOfModel(other),
			func(setting string) bool { return !slices.Contains(known, setting) })
	})
}

// isListed reports whether an element is one of a list, so that two new ones are in conflict only for their key.
func isListed(n *syntax.Node) bool {
	rule := libvirt.RuleOf(n)
	return rule.List && !rule.Atomic
}
