package update

import (
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// group is the edit of the children of one name. doc[i] is what Before[i] stands
// for: they pair by position, never by value, since a struct respells values.
type group struct {
	*match.Siblings
	doc        []*match.Item
	olds, news []*Shape     // of Before and After; nil if the view has none for them
	copies     map[int]bool // those of After that hold the memory of an element which is another's
}

func (t *target) group(name syntax.Name, base, edited side, placed map[*syntax.Node]*syntax.Node) error {
	before, after := base.Group(name), edited.Group(name)
	news := edited.shape.named(name.Local, len(after))
	untouched := slices.EqualFunc(before, after, match.Identical) && !slices.ContainsFunc(news, (*Shape).hasOtherMemory)
	// Inside <metadata> even untouched children are needed, since the order across names counts there.
	if untouched && !edited.Rule.Foreign() {
		return nil
	}
	olds, doc := base.shape.named(name.Local, len(before)), t.counterparts(name, base.Item)
	g := group{match.New(before, after), doc[:min(len(doc), len(before))], olds, news, nil}
	switch {
	case len(before) == 0 && len(after) == 1 && len(doc) == 1 && !doc[0].Rule.List:
		// The element is there, but so empty that the encoder left it out.
		placed[after[0].Node] = doc[0].Node
		return t.child(doc[0], name).element(side{}, side{after[0], nil})
	case len(before) == 1 && len(after) == 1 && len(doc) <= 1 && !before[0].Rule.List, untouched:
		for i := range before {
			g.Link(i, i, match.Certain)
		}
	case len(before) > 0 && len(doc) > len(before):
		return t.blend(doc, before, after)
	default:
		if err := g.pair(); err != nil {
			return err
		}
	}
	return g.plan(t, name, edited.Item, placed)
}

// counterparts returns the document's elements for a name in base. A struct tag
// without a namespace reads elements in any.
func (t *target) counterparts(name syntax.Name, base *match.Item) []*match.Item {
	if exact := t.item.Group(name); exact != nil || base.Group(name) == nil {
		return exact
	}
	for _, g := range t.item.Groups() {
		if _, local := syntax.SplitTag(g.Name.Local); local == name.Local && base.Group(g.Name) == nil {
			return g.Items
		}
	}
	return nil
}

func at[T any](items []*T, i int) *T {
	if i < len(items) {
		return items[i]
	}
	return nil
}

// blend handles a struct that holds fewer elements than the document. Which
// of them it shows is unknown, so only additions at the end are safe.
func (t *target) blend(doc, before, after []*match.Item) error {
	if len(after) < len(before) || !slices.EqualFunc(before, after[:len(before)], match.Equal) {
		return ambiguous(doc[0].Node, "the struct holds %d of %d <%s> elements; edit them through Element",
			len(before), len(doc), syntax.Printable(doc[0].Node.Tag()))
	}
	last := doc[len(doc)-1].Node
	for _, item := range after[len(before):] {
		last = t.plan.InsertAfter(last, item.Node)
	}
	return nil
}

func (g *group) plan(parent *target, name syntax.Name, edited *match.Item, placed map[*syntax.Node]*syntax.Node) error {
	var order []*syntax.Node
	for j, item := range g.After {
		t := parent.child(nil, name)
		if i := g.Old[j]; i == match.None {
			t.node = g.insert(parent, item, order, edited, placed)
		} else {
			t = parent.child(at(g.doc, i), name)
			if err := t.element(side{g.Before[i], at(g.olds, i)}, side{item, at(g.news, j)}); err != nil {
				return err
			}
		}
		placed[item.Node] = t.node
		if t.node != nil {
			order = append(order, t.node)
		}
	}
	for i, item := range g.doc {
		switch {
		case g.New[i] == match.None && item.Rule.Container:
			if err := parent.child(item, name).element(side{g.Before[i], nil}, side{}); err != nil {
				return err
			}
		case g.New[i] == match.None:
			parent.plan.Remove(item.Node)
		}
	}
	if !align.Sorted(g.Old) {
		parent.plan.Reorder(order)
	}
	return nil
}

// insert adds item behind those that precede it in edited.
func (g *group) insert(parent *target, item *match.Item, preceding []*syntax.Node, edited *match.Item,
	placed map[*syntax.Node]*syntax.Node) *syntax.Node {
	p := parent.plan
	switch {
	case len(preceding) > 0:
		return p.InsertAfter(preceding[len(preceding)-1], item.Node)
	case len(g.doc) > 0:
		return p.InsertBefore(g.doc[0].Node, item.Node)
	case edited.Rule.Foreign() && parent.node.Find(item.Name) == nil:
		// Another application's schema may care for order, and only its struct knows it.
		for n := item.Node.Prev(); n != nil; n = n.Prev() {
			if placed[n] != nil {
				return p.InsertAfter(placed[n], item.Node)
			}
		}
		if first := parent.node.First(); first != nil {
			return p.InsertBefore(first, item.Node)
		}
	}
	return p.Append(parent.ensure(), item.Node)
}
