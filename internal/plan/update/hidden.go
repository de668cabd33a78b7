package update

import (
	"strconv"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// hidden sums up what an element holds and its base does not show.
type hidden struct {
	node    *syntax.Node // where the first such thing is; nil if there is none
	attr    string       // its attribute, if it is one
	comment bool         // it is one
	digest  uint64       // equal for equal hidden content in equal places
}

func hiddenIn(doc, base *match.Item) hidden {
	var h hidden
	if doc != nil {
		h.inElement(doc, base, 0)
	}
	return h
}

func (h *hidden) add(n *syntax.Node, attr string, digest uint64) {
	if h.node == nil {
		h.node, h.attr = n, attr
	}
	h.digest += digest
}

func (h *hidden) addComments(n *syntax.Node) {
	h.comment = h.node == nil
	h.add(n, "", match.Hash(0, n.String()))
}

func (h *hidden) describe() string {
	if h.comment {
		return "the comment inside it"
	}
	element := "<" + syntax.Printable(h.node.Tag()) + ">"
	if h.attr != "" {
		return "the attribute " + syntax.Printable(h.attr) + " of " + element
	}
	return element
}

// The methods below take the hash of the path so far as place.

func (h *hidden) inElement(doc, base *match.Item, place uint64) {
	h.inValues(doc, base, place)
	for _, g := range doc.Groups() {
		shown := base.Group(g.Name)
		if shown == nil {
			shown = base.Group(syntax.Plain(g.Name.Local))
		}
		h.inGroup(g.Items, shown, place)
	}
}

func (h *hidden) inValues(doc, base *match.Item, place uint64) {
	for v, shown := range match.Join(doc.Values(), base.Values()) {
		if v != nil && shown == nil && v.Value != "" {
			h.add(doc.Node, v.Name.Local, match.Hash(place, v.Name.Space, v.Name.Local, v.Canonical))
		}
	}
}

func (h *hidden) inGroup(doc, base []*match.Item, place uint64) {
	for i, item := range doc {
		place := match.Hash(place, item.Name.Local, strconv.Itoa(i))
		if len(doc) <= len(base) {
			h.inElement(item, base[i], place)
		} else {
			h.add(item.Node, "", match.Hash(place+item.Digest(), ""))
		}
	}
}
