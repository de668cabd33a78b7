package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// slot is one item of a list: an element, or the elements of a QEMU option.
type slot struct {
	nodes [blend + 1][]*syntax.Node // by Side
	// difference is set if the sides have different versions, of which the result takes one whole.
	difference *difference
	spelling   string // see compareSlots
}

// list is siblings that have an order among themselves.
type list struct {
	slots [3][]*slot // by Side, each in the order of its document
	// order is set if the sides have their common slots in different orders, and that matters.
	order *difference
}

// addList notes a list, unless the sides agree on all of it.
func (m *merger) addList(slots []*slot) {
	l := new(list)
	for s := range l.slots {
		l.slots[s] = inDocumentOrder(slots, Side(s))
	}
	m.compareOrder(l)
	if l.order != nil || slices.ContainsFunc(slots, func(s *slot) bool { return s.difference != nil }) {
		m.lists = append(m.lists, l)
	}
}

// inDocumentOrder returns the slots that a side has.
func inDocumentOrder(slots []*slot, s Side) (sorted []*slot) {
	var firsts []*syntax.Node
	byFirst := map[*syntax.Node]*slot{}
	for _, item := range slots {
		if first := at(item.nodes[s], 0); first != nil {
			firsts, byFirst[first] = append(firsts, first), item
		}
	}
	if len(firsts) > 1 {
		firsts = syntax.InDocumentOrder(firsts)
	}
	for _, first := range firsts {
		sorted = append(sorted, byFirst[first])
	}
	return sorted
}

// shared returns the slots of a side that the other sides named have too.
func (l *list) shared(s Side, others ...Side) []*slot {
	return slices.DeleteFunc(slices.Clone(l.slots[s]), func(item *slot) bool {
		return slices.ContainsFunc(others, func(other Side) bool { return item.nodes[other] == nil })
	})
}

func (m *merger) compareOrder(l *list) {
	common := [3][]*slot{nil, l.shared(Ours, Theirs), l.shared(Theirs, Ours)}
	matters := func(item *slot) bool {
		return slices.ContainsFunc(sides[:], func(s Side) bool {
			return libvirt.RuleOf(item.nodes[s][0]).OrderMatters(item.nodes[s][0])
		})
	}
	if slices.Equal(common[Ours], common[Theirs]) || !slices.ContainsFunc(common[Ours], matters) {
		return
	}
	d := difference{topic: change.Order}
	var old [3][]*slot
	for s := range old {
		old[s] = l.shared(Side(s), Base, Ours, Theirs)
	}
	for _, item := range old[Base] {
		for s := range d.nodes {
			d.nodes[s] = append(d.nodes[s], item.nodes[s]...)
		}
	}
	l.order = m.differ(d, func(a, b Side) bool { return slices.Equal(old[a], old[b]) })
	if l.order == nil {
		// Both sides have added one thing, in different places. The choice must not depend on which side is ours.
		l.order = &difference{topic: change.Order}
		l.order.by[Theirs] = slices.CompareFunc(common[Theirs], common[Ours], compareSlots) > 0
	}
}

// merged returns the slots of both sides, with the common ones in the order of one.
func (l *list) merged(lead Side) []*slot {
	return align.Interleave(l.slots[lead], l.slots[lead.other()], compareSlots)
}

// compareSlots sorts slots by what they say, so that vdb comes before vdc whichever side has added it.
func compareSlots(a, b *slot) int {
	for _, item := range [...]*slot{a, b} {
		if item.spelling != "" {
			continue
		}
		var spellings []string
		for _, s := range sides {
			if nodes := item.nodes[s]; nodes != nil {
				spellings = append(spellings, match.Name(match.Of(nodes[0], match.Meaning))+" "+spelled(nodes...))
			}
		}
		item.spelling = slices.Min(spellings)
	}
	return cmp.Compare(a.spelling, b.spelling)
}

// spelled returns the values in some elements, in one spelling.
func spelled(nodes ...*syntax.Node) string {
	var text strings.Builder
	for _, n := range nodes {
		for inner := range n.Walk() {
			values := match.Of(inner, match.Meaning).Values()
			slices.SortFunc(values, func(a, b match.Value) int { return cmp.Compare(a.Name.Local, b.Name.Local) })
			text.WriteString(inner.Name().Space + inner.Name().Local)
			for _, v := range values {
				text.WriteString(" " + v.Name.Local + "=" + v.Canonical)
			}
		}
	}
	return text.String()
}
