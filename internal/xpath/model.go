package xpath

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// node is a node of XPath's data model, in which attributes, text and comments have a place of their own.
type node struct {
	Match
	name            syntax.Name
	prefix          string
	parent          *node
	children, attrs []*node
	index           int // It is the place among the parent's children.
	order, end      int // They say where the node and its descendants lie in the model.
}

// model holds the nodes of a document in document order. The first is the document itself.
type model []*node

func modelOf(root *syntax.Node) model {
	m := model{{Match: Match{Kind: Document, Node: root}}}
	if top := m.addElement(m[0], root); root.Embedded() {
		top.name = syntax.Plain(libvirt.KindOf(root).Name)
	}
	m[0].end = len(m)
	return m
}

func (m *model) add(parent *node, match Match) *node {
	n := &node{Match: match, parent: parent, index: len(parent.children), order: len(*m), end: len(*m) + 1}
	if *m = append(*m, n); match.Kind == Attribute {
		parent.attrs = append(parent.attrs, n)
	} else {
		parent.children = append(parent.children, n)
	}
	return n
}

func (m *model) addElement(parent *node, element *syntax.Node) *node {
	n := m.add(parent, Match{Kind: Element, Node: element})
	if n.name = element.Name(); n.name.Space != "" {
		// An element in one of libvirt's namespaces has a prefix even where that is the default namespace.
		if n.prefix, _ = syntax.SplitTag(element.Tag()); n.prefix == "" {
			n.prefix = libvirt.WellKnown.Prefix(n.name.Space)
		}
	}
	for a := range element.Attrs() {
		attr := m.add(n, Match{Kind: Attribute, Node: element, Attr: a.Name, Value: a.Value})
		attr.name, attr.prefix = a.Name, a.Prefix
	}
	var text strings.Builder // Text and CDATA that touch are one node.
	texts := 0
	flush := func() {
		if text.Len() > 0 {
			m.add(n, Match{Kind: Text, Node: element, Value: text.String(), Index: texts})
			texts++
			text.Reset()
		}
	}
	for piece := range element.Content() {
		if piece.IsText() {
			text.WriteString(piece.Value())
			continue
		}
		flush()
		switch piece.Kind {
		case syntax.ElementPiece:
			m.addElement(n, piece.Element)
		case syntax.CommentPiece:
			m.add(n, Match{Kind: Comment, Node: element, Value: piece.Value()})
		case syntax.InstructionPiece:
			instruction := m.add(n, Match{Kind: Instruction, Node: element, Value: piece.Value()})
			instruction.name = syntax.Plain(strings.Fields(piece.Value())[0])
		}
	}
	flush()
	n.end = len(*m)
	return n
}

// textOf returns the string value of a node.
func (m model) textOf(n *node) string {
	switch n.Kind {
	case Instruction:
		return strings.TrimLeft(strings.TrimPrefix(n.Value, n.name.Local), " \t\n")
	case Attribute, Text, Comment:
		return n.Value
	}
	var text strings.Builder
	for _, inner := range m[n.order:n.end] {
		if inner.Kind == Text {
			text.WriteString(inner.Value)
		}
	}
	return text.String()
}

// axes give the nodes of each axis, the nearest first.
var axes = map[string]func(m model, n *node) []*node{
	"self":             func(_ model, n *node) []*node { return []*node{n} },
	"child":            func(_ model, n *node) []*node { return n.children },
	"attribute":        func(_ model, n *node) []*node { return n.attrs },
	"parent":           func(_ model, n *node) []*node { return ancestors(n.parent, 1) },
	"ancestor":         func(m model, n *node) []*node { return ancestors(n.parent, len(m)) },
	"ancestor-or-self": func(m model, n *node) []*node { return ancestors(n, len(m)) },
	"descendant":       func(m model, n *node) []*node { return withoutAttrs(m[n.order+1 : n.end]) },
	"descendant-or-self": func(m model,
		n *node) []*node {
		return append([]*node{n}, withoutAttrs(m[n.order+1:n.end])...)
	},
	"following": func(m model, n *node) []*node { return withoutAttrs(m[n.end:]) },
	"preceding": func(m model, n *node) []*node {
		isAncestor := func(earlier *node) bool { return earlier.end > n.order }
		return reversed(slices.DeleteFunc(withoutAttrs(m[:n.order]), isAncestor))
	},
	"following-sibling": func(_ model, n *node) []*node {
		if n.parent == nil || n.Kind == Attribute {
			return nil
		}
		return n.parent.children[n.index+1:]
	},
	"preceding-sibling": func(_ model, n *node) []*node {
		if n.parent == nil || n.Kind == Attribute {
			return nil
		}
		return reversed(n.parent.children[:n.index])
	},
}

// ancestors returns at most count nodes, from n upwards.
func ancestors(n *node, count int) (all []*node) {
	for ; n != nil && len(all) < count; n = n.parent {
		all = append(all, n)
	}
	return all
}

func withoutAttrs(nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.Kind == Attribute })
}

func reversed(nodes []*node) []*node {
	nodes = slices.Clone(nodes)
	slices.Reverse(nodes)
	return nodes
}

// inDocumentOrder sorts nodes in place, and leaves each of them once.
func inDocumentOrder(nodes []*node) []*node {
	slices.SortFunc(nodes, func(a, b *node) int { return a.order - b.order })
	return slices.Compact(nodes)
}
