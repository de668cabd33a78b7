package match

import (
	"maps"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Part is an element or, if Attr is set, one of its attributes.
type Part struct {
	Node *syntax.Node
	Attr syntax.Name
}

// Selection is a set of parts, of any documents. An element stands for all that is in it.
type Selection map[Part]bool

// Has reports whether a part, or an element around it, is selected.
func (s Selection) Has(n *syntax.Node, attr syntax.Name) bool {
	if len(s) == 0 || s[Part{n, attr}] {
		return len(s) > 0
	}
	for n != nil && !s[Part{Node: n}] {
		n = n.Parent()
	}
	return n != nil
}

// Add selects more parts.
func (s Selection) Add(parts ...Part) {
	for _, part := range parts {
		s[part] = true
	}
}

// With returns a new selection of the parts of both.
func (s Selection) With(other Selection) Selection {
	both := Selection{}
	maps.Copy(both, s)
	maps.Copy(both, other)
	return both
}

// Around returns the elements that are selected, or have something selected in them.
func (s Selection) Around() map[*syntax.Node]bool {
	around := map[*syntax.Node]bool{}
	for part := range s {
		for n := part.Node; n != nil && !around[n]; n = n.Parent() {
			around[n] = true
		}
	}
	return around
}
