package merge

import (
	"cmp"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// builder makes one result from a copy of ours.
type builder struct {
	*merger
	syntax.Document
	favoured Side
	leftOut  map[*difference]bool          // These count as contested.
	now      map[*syntax.Node]*syntax.Node // the result's elements, by their identities
	origins  map[*syntax.Node]*syntax.Node // the reverse
	copies   map[*syntax.Node]*syntax.Node // now, as it was before the first edit
	err      error                         // the first
}

// build returns the result that has one side's version of each difference that is contested or left out.
func (m *merger) build(favoured Side, leftOut map[*difference]bool) (*builder, error) {
	b := &builder{merger: m, Document: m.Documents[Ours], favoured: favoured, leftOut: leftOut,
		now: map[*syntax.Node]*syntax.Node{}, origins: map[*syntax.Node]*syntax.Node{}}
	b.Root = b.Root.Clone()
	b.trace(b.Root, m.Documents[Ours].Root)
	b.copies = maps.Clone(b.now)
	b.takeValues()
	// The lists of the outer elements come last in m.lists. Their new elements may be what a shell is placed behind.
	for _, l := range slices.Backward(m.lists) {
		b.arrange(l)
	}
	for _, set := range m.commentSets {
		b.placeComments(set)
	}
	for _, shell := range slices.Backward(m.shells) {
		if n := b.find(shell); n != nil && n.Empty() {
			n.Remove()
		}
	}
	return b, b.err
}

// trace notes that an element of the result is a copy of another, with all that is in it.
func (b *builder) trace(copied, original *syntax.Node) {
	for source, n := range syntax.Trace(original, copied) {
		b.now[b.identity(source)], b.origins[n] = n, b.identity(source)
	}
}

// find returns the element of the result that stands for one of any side, or nil.
func (b *builder) find(n *syntax.Node) *syntax.Node {
	if now := b.now[b.identity(n)]; now.Attached() {
		return now
	}
	return nil
}

// winner returns whose version of a difference, which may be nil, the result has.
func (b *builder) winner(d *difference) Side {
	switch {
	case d == nil:
		return Ours
	case d.contested || b.leftOut[d]:
		return b.favoured
	case d.by[Ours] && d.by[Theirs]:
		return blend
	case d.by[Theirs]:
		return Theirs
	}
	return Ours
}

func (b *builder) takeValues() {
	var plan patch.Plan
	for _, d := range b.values {
		switch n := b.find(d.nodes[Ours][0]); {
		case b.winner(d) == Ours:
			continue
		case d.values[Theirs] == nil && d.values[Ours].IsText() && n.First() == nil:
			plan.SetText(n, d.nodes[Theirs][0].Text()) // White space is no value here, but libvirt takes it for a name.
		case d.values[Theirs] == nil:
			plan.RemoveValue(n, d.values[Ours])
		default:
			plan.SetValue(n, d.values[Ours], d.nodes[Theirs][0], d.values[Theirs])
		}
	}
	b.err = cmp.Or(b.err, plan.Apply(b.Root))
}

// arrange gives a list the winning version of each slot, in the winning order.
func (b *builder) arrange(l *list) {
	lead := b.winner(l.order)
	order := l.merged(lead)
	var placed, removed []*syntax.Node
	for i, s := range order {
		var olds []*syntax.Node
		for _, n := range s.nodes[Ours] {
			olds = append(olds, b.copies[n])
		}
		winner := b.winner(s.difference)
		if winner == Ours {
			placed = append(placed, olds...)
			continue
		}
		news := s.nodes[winner]
		for k, source := range news {
			switch after := at(placed, len(placed)-1); {
			case k < len(olds):
				placed = append(placed, b.replace(olds[k], source))
			case after != nil:
				placed = append(placed, b.insert(after.Outer(), source, after))
			default:
				parent, after := b.placeOfFirst(order[i:])
				placed = append(placed, b.insert(parent, source, after))
			}
			if b.err != nil {
				return
			}
		}
		removed = append(removed, olds[min(len(news), len(olds)):]...)
	}
	// The old elements go last, so that the new ones can take their style.
	for _, n := range removed {
		n.Remove()
	}
	if lead == Theirs && len(placed) > 1 {
		b.err = cmp.Or(b.err, syntax.Permute(placed))
	}
}

// placeOfFirst returns where the first of some slots goes: ahead of those that ours has, or else where theirs has it.
func (b *builder) placeOfFirst(slots []*slot) (parent, after *syntax.Node) {
	for _, s := range slots {
		if n := b.copies[at(s.nodes[Ours], 0)]; n != nil {
			return n.Outer(), n.Prev()
		}
	}
	return b.placeOf(slots[0].nodes[Theirs][0])
}

// placeOf returns the place in the result that is like that of an element of theirs.
func (b *builder) placeOf(n *syntax.Node) (parent, after *syntax.Node) {
	parent = b.ensure(n.Outer())
	for previous := n.Prev(); previous != nil; previous = previous.Prev() {
		if after = b.find(previous); after != nil && after.Outer() == parent {
			return parent, after
		}
	}
	return parent, nil
}

// ensure returns the element of the result that stands for n, and adds it empty if only theirs has it.
func (b *builder) ensure(n *syntax.Node) *syntax.Node {
	if now := b.find(n); now != nil || b.err != nil {
		return now
	}
	empty, err := xmledit.Shell(n)
	if b.err = err; err != nil {
		return nil
	}
	parent, after := b.placeOf(n)
	shell := b.insert(parent, empty, after)
	b.now[b.identity(n)], b.origins[shell] = shell, b.identity(n)
	return shell
}

func (b *builder) insert(parent, source, after *syntax.Node) (n *syntax.Node) {
	if b.err != nil {
		return nil
	}
	if n, b.err = xmledit.Insert(parent, source, after); b.err == nil {
		b.trace(n, source)
	}
	return n
}

// replace gives an element another's content. It keeps its bytes if it has that already, as an option's flag does.
func (b *builder) replace(old, source *syntax.Node) *syntax.Node {
	if old.Name() == source.Name() && spelled(old) == spelled(source) && old.First() == nil && source.First() == nil &&
		!old.HasComments() && !source.HasComments() {
		return old
	}
	n := b.insert(old.Outer(), source, old)
	if n != nil {
		syntax.Exchange(old, n)
		b.now[b.origins[old]], b.origins[n] = n, nil
	}
	return n
}

// placeComments gives each gap of an element the comments that belong there.
func (b *builder) placeComments(set *commentSet) {
	wanted := map[syntax.Gap][]syntax.Comment{}
	for _, c := range set.comments {
		winner := b.winner(c.difference)
		version := c.place(winner)
		if version == nil {
			continue
		}
		gap, beside := b.gapFor(version)
		text := c.blend
		if winner != blend {
			text = c.versions[winner].Raw
		}
		wanted[gap] = append(wanted[gap], syntax.Comment{Raw: text, Beside: beside})
	}
	var gaps []syntax.Gap
	for _, parent := range set.parents {
		if parent == nil {
			gaps = append(gaps, syntax.Gap{Next: b.Root}, syntax.Gap{})
		} else {
			gaps = append(gaps, gapsIn(b.copies[parent])...)
		}
	}
	if set.parents == nil { // Only theirs has the element.
		gaps = slices.Collect(maps.Keys(wanted))
	}
	for _, gap := range gaps {
		comments := wanted[gap]
		slices.SortStableFunc(comments, func(x, y syntax.Comment) int { return rank(x) - rank(y) })
		if b.err == nil && !slices.Equal(comments, b.Comments(gap)) {
			b.err = b.SetComments(gap, comments)
		}
	}
}

// rank puts the comments beside the last tag ahead of those above the next.
func rank(c syntax.Comment) int {
	if c.Beside {
		return 0
	}
	return 1
}

// place returns the version of a comment that says where it goes, or nil if the winner has none.
func (c *comment) place(winner Side) *placed {
	base, ours, theirs := c.versions[Base], c.versions[Ours], c.versions[Theirs]
	switch {
	case winner != blend && c.versions[winner] == nil:
		return nil
	case ours == nil, base != nil && theirs != nil && ours.anchor == base.anchor && theirs.anchor != base.anchor:
		return theirs
	}
	return ours
}

// gapFor returns the gap beside or above a comment's element. If that has gone, it is the gap above the next one.
func (b *builder) gapFor(c *placed) (_ syntax.Gap, beside bool) {
	if c.gap.Parent == nil {
		return syntax.Gap{Next: b.find(c.gap.Next)}, false
	}
	parent := b.ensure(c.gap.Parent)
	// A fw_cfg entry may have moved to another parent.
	sibling := func(n *syntax.Node) *syntax.Node {
		if now := b.find(n); now != nil && now.Outer().Name() == parent.Name() {
			return now
		}
		return nil
	}
	if previous := c.gap.Previous(); c.Beside && previous == nil {
		return syntax.Gap{Parent: parent, Next: parent.First()}, true
	} else if now := sibling(previous); c.Beside && now != nil {
		return syntax.Gap{Parent: now.Outer(), Next: now.Next()}, true
	}
	for next := c.gap.Next; next != nil; next = next.Next() {
		if now := sibling(next); now != nil {
			return syntax.Gap{Parent: now.Outer(), Next: now}, false
		}
	}
	return syntax.Gap{Parent: parent}, false
}
