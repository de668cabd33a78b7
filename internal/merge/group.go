package merge

import (
	"slices"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// group is the edit of the children of one name. doc[i] is what Before[i] stands
// for: they pair by position, never by value, since a struct respells values.
type group struct {
	*match.Pairing
	parent *target
	name   syntax.Name
	doc    []*match.Item
}

func (t *target) patchGroup(name syntax.Name, base, edited *match.Item) error {
	before, after := base.Group(name), edited.Group(name)
	if slices.EqualFunc(before, after, match.Identical) {
		return nil
	}
	doc := t.counterparts(name, base)
	switch {
	case len(before) == 0 && len(after) == 1 && len(doc) == 1 && !doc[0].Rule.List:
		// The element is there, but so empty that the encoder left it out.
		return t.child(doc[0], name).patch(nil, after[0])
	case len(before) == 1 && len(after) == 1 && len(doc) <= 1 && !before[0].Rule.List:
		return t.child(at(doc, 0), name).patch(before[0], after[0])
	case len(before) > 0 && len(doc) > len(before):
		return t.patchBlend(doc, before, after)
	}
	g := group{match.NewPairing(before, after), t, name, doc[:min(len(doc), len(before))]}
	if err := g.pair(); err != nil {
		return err
	}
	return g.apply(edited)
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

func at(items []*match.Item, i int) *match.Item {
	if i < len(items) {
		return items[i]
	}
	return nil
}

// patchBlend handles a struct that holds fewer elements than the document. Which
// of them it shows is unknown, so only additions at the end are safe.
func (t *target) patchBlend(doc, before, after []*match.Item) error {
	if len(after) < len(before) || !slices.EqualFunc(before, after[:len(before)], match.Equal) {
		return ambiguous(doc[0].Node, "the struct holds %d of %d <%s> elements; edit them through Element",
			len(before), len(doc), syntax.Printable(doc[0].Node.Tag()))
	}
	last := doc[len(doc)-1].Node
	for _, item := range after[len(before):] {
		var err error
		if last, err = schema.Insert(last.Parent(), item.Node, last); err != nil {
			return t.failed(err)
		}
	}
	return nil
}

// pair matches base with edited, or refuses if hidden content depends on a guess.
func (g *group) pair() error {
	g.Equal()
	if err := g.checkTwins(); err != nil {
		return err
	}
	g.ByKey()
	olds, news := g.Leftovers()
	if len(olds) > 0 && len(news) > 0 {
		sole := len(olds) == 1 && len(news) == 1 && !match.Unrelated(g.Before[olds[0]], g.After[news[0]])
		for k, i := range olds {
			g.Doubt[i] = g.Doubt[i] || !sole
			if k < len(news) {
				g.Link(i, news[k])
			}
		}
	}
	return g.checkDoubts(len(olds) == len(news))
}

// checkDoubts lets a guess pass if nothing is hidden, or if a set of elements
// was edited in some order and all hide the same.
func (g *group) checkDoubts(balanced bool) error {
	var first hidden
	var culprit *syntax.Node
	digests, edited := map[uint64]int{}, balanced
	for i, doubt := range g.Doubt {
		if !doubt {
			continue
		}
		h := hiddenIn(at(g.doc, i), g.Before[i])
		if digests[h.digest]++; h.node != nil && culprit == nil {
			first, culprit = h, g.doc[i].Node
		}
		edited = edited && g.New[i] != match.None && !match.Unrelated(g.Before[i], g.After[g.New[i]])
	}
	if culprit == nil || edited && len(digests) == 1 && digests[first.digest] > 1 {
		return nil
	}
	return ambiguous(culprit, "it is unclear whether this was edited or replaced, and the struct does not hold %s; "+
		"remove and add in separate updates, or change what identifies it through Element", first.describe())
}

// checkTwins refuses to remove or move one of several elements that the struct
// shows alike and the document does not.
func (g *group) checkTwins() error {
	firstTwin, differ := map[uint64]int{}, map[uint64]bool{}
	for i, item := range g.doc {
		digest := g.Before[i].Digest()
		if first, seen := firstTwin[digest]; !seen {
			firstTwin[digest] = i
		} else if !differ[digest] && !match.Equal(g.doc[first], item) {
			differ[digest] = true
		}
	}
	if len(differ) == 0 {
		return nil
	}
	rank := make([]int, len(g.Before)) // of each paired item among the paired, in edited
	paired := 0
	for _, i := range g.Old {
		if i != match.None {
			rank[i], paired = paired, paired+1
		}
	}
	paired = 0
	for i, item := range g.doc {
		var certain bool
		if g.New[i] != match.None {
			certain, paired = rank[i] == paired, paired+1
		} else {
			certain = g.editedInPlace(i)
		}
		if !certain && differ[g.Before[i].Digest()] {
			return ambiguous(item.Node, "the struct shows this and another <%s> alike, though they differ, so it is unclear which was removed or moved; do that through Element",
				syntax.Printable(item.Node.Tag()))
		}
	}
	return nil
}

func (g *group) editedInPlace(i int) bool {
	return len(g.Before) == len(g.After) && g.Old[i] == match.None && !match.Unrelated(g.Before[i], g.After[i])
}

// apply patches, adds, removes and reorders, in that order, so that new elements
// can take their place and style from those that go.
func (g *group) apply(edited *match.Item) error {
	final := make([]*syntax.Node, 0, len(g.After))
	moved, lastOld := false, match.None
	for j, item := range g.After {
		var n *syntax.Node
		var err error
		if i := g.Old[j]; i == match.None {
			n, err = g.insert(item, final, edited)
		} else {
			t := g.parent.child(at(g.doc, i), g.name)
			err = t.patch(g.Before[i], item)
			n, moved, lastOld = t.node, moved || i < lastOld, i
		}
		if err != nil {
			return err
		}
		if n.Parent() != nil {
			final = append(final, n)
		}
	}
	for i, item := range g.doc {
		switch {
		case g.New[i] != match.None:
		case item.Rule.Container:
			if err := g.parent.child(item, g.name).patch(g.Before[i], nil); err != nil {
				return err
			}
		default:
			item.Node.Remove()
		}
	}
	if moved {
		return g.parent.failed(syntax.Permute(final))
	}
	return nil
}

// insert adds item behind those that precede it in edited.
func (g *group) insert(item *match.Item, preceding []*syntax.Node, edited *match.Item) (*syntax.Node, error) {
	if err := g.parent.ensure(); err != nil {
		return nil, err
	}
	parent := g.parent.node
	var after *syntax.Node
	switch {
	case len(preceding) > 0:
		after = preceding[len(preceding)-1]
		parent = after.Parent()
	case len(g.doc) > 0 && g.doc[0].Node.Parent() != nil:
		parent, after = g.doc[0].Node.Parent(), g.doc[0].Node.Prev()
	case edited.Rule.Foreign() && parent.Find(g.name) == nil:
		// Another application's schema may care for order, and only its struct knows it.
		for n := item.Node.Prev(); n != nil && after == nil; n = n.Prev() {
			if parent.Find(n.Name()) != nil {
				after = schema.Place(parent, n.Name())
			}
		}
	default:
		after = schema.Place(parent, g.name)
	}
	n, err := schema.Insert(parent, item.Node, after)
	return n, g.parent.failed(err)
}
