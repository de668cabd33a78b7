package match

import "github.com/domkeep/domkeep/internal/syntax"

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
