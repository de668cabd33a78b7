package xpath

import (
	"cmp"
	"slices"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// node is a node of XPath's data model, in which text and comments have a place of their own.
type node struct {
	Match
	parent   *node
	children []*node
	attrs    []syntax.Attr
	index    int // among its siblings
	order    int // in the document
}

func buildTree(root *syntax.Node) *node {
	count := 0
	add := func(parent *node, m Match) *node {
		count++
		n := &node{Match: m, parent: parent, index: len(parent.children), order: count}
		parent.children = append(parent.children, n)
		return n
	}
	var build func(parent *node, element *syntax.Node)
	build = func(parent *node, element *syntax.Node) {
		n := add(parent, Match{Kind: Element, Node: element})
		n.attrs = slices.Collect(element.Attrs())
		var text strings.Builder // text and CDATA that touch are one node
		texts := 0
		flush := func() {
			if text.Len() > 0 {
				add(n, Match{Kind: Text, Node: element, Value: text.String(), Index: texts})
				texts++
				text.Reset()
			}
		}
		for p := range element.Content() {
			if p.IsText() {
				text.WriteString(p.Value())
				continue
			}
			flush()
			switch p.Kind {
			case syntax.ElementPiece:
				build(n, p.Element)
			case syntax.CommentPiece:
				add(n, Match{Kind: Comment, Node: element, Value: p.Value()})
			case syntax.InstructionPiece:
				add(n, Match{Kind: Instruction, Node: element, Value: p.Value()})
			}
		}
		flush()
	}
	document := &node{Match: Match{Kind: Document, Node: root}}
	build(document, root)
	return document
}

func places(nodes *xpath.NodeIterator) (all []navigator) {
	for nodes.MoveNext() {
		if at, ok := nodes.Current().(*navigator); ok {
			all = append(all, *at)
		}
	}
	return all
}

// inDocumentOrder sorts nodes, and leaves each once.
func inDocumentOrder(all []navigator) []navigator {
	slices.SortFunc(all, func(a, b navigator) int { return cmp.Or(a.at.order-b.at.order, a.attr-b.attr) })
	return slices.Compact(all)
}

// collect returns a node set in document order, each node once.
func collect(nodes *xpath.NodeIterator) []Match {
	var matches []Match
	for _, place := range inDocumentOrder(places(nodes)) {
		m := place.at.Match
		if place.attr >= 0 {
			a := place.at.attrs[place.attr]
			m.Kind, m.Attr, m.Value = Attribute, a.Name, a.Value
		}
		matches = append(matches, m)
	}
	return matches
}

// navigator implements xpath.NodeNavigator.
type navigator struct {
	at    *node
	attr  int  // -1 unless it is on an attribute of at
	steps *int // taken by all its copies
}

// step ends an evaluation that would take many seconds. The engine counts the siblings anew
// for each last() and position().
func (n *navigator) step() {
	const limit = 100_000_000
	*n.steps++
	if *n.steps > limit {
		panic("it takes too many steps on this document; select by a key, or by a number such as [3]") // see evaluate
	}
}

// instructionNode is a type that the engine does not have, so that only node() matches it.
const instructionNode xpath.NodeType = 100

func (n *navigator) NodeType() xpath.NodeType {
	if n.attr >= 0 {
		return xpath.AttributeNode
	}
	return [...]xpath.NodeType{Element: xpath.ElementNode, Text: xpath.TextNode, Comment: xpath.CommentNode,
		Document: xpath.RootNode, Instruction: instructionNode}[n.at.Kind]
}

func (n *navigator) name() (name syntax.Name, prefix string) {
	switch {
	case n.attr >= 0:
		return n.at.attrs[n.attr].Name, n.at.attrs[n.attr].Prefix
	case n.at.Kind == Instruction:
		return syntax.Plain(strings.Fields(n.at.Value)[0]), ""
	case n.at.Kind != Element:
		return syntax.Name{}, ""
	case n.at.Node.Embedded() && n.at.parent.Kind == Document:
		return syntax.Plain("domain"), ""
	}
	name = n.at.Node.Name()
	if name.Space != "" {
		// The engine takes a name without a prefix for one without a namespace.
		prefix, _ = syntax.SplitTag(n.at.Node.Tag())
		if prefix == "" {
			prefix = libvirt.WellKnown.Prefix(name.Space)
		}
	}
	return name, prefix
}

func (n *navigator) LocalName() string {
	name, _ := n.name()
	return name.Local
}

func (n *navigator) Prefix() string {
	_, prefix := n.name()
	return prefix
}

func (n *navigator) NamespaceURL() string {
	name, _ := n.name()
	return name.Space
}

func (n *navigator) Value() string {
	switch {
	case n.attr >= 0:
		return n.at.attrs[n.attr].Value
	case n.at.Kind == Text || n.at.Kind == Comment:
		return n.at.Value
	case n.at.Kind == Instruction:
		return strings.TrimLeft(strings.TrimPrefix(n.at.Value, n.LocalName()), " \t\n")
	}
	var text strings.Builder
	var gather func(*node)
	gather = func(at *node) {
		n.step()
		if at.Kind == Text {
			text.WriteString(at.Value)
		}
		for _, child := range at.children {
			gather(child)
		}
	}
	gather(n.at)
	return text.String()
}

// Identity spares the engine its own way of telling nodes apart, which is slow and confuses some.
func (n *navigator) Identity() uint64 { return uint64(n.at.order)<<32 | uint64(n.attr+1) }

func (n *navigator) Copy() xpath.NodeNavigator {
	copied := *n
	return &copied
}

func (n *navigator) MoveToRoot() {
	for n.MoveToParent() {
	}
}

func (n *navigator) MoveToParent() bool {
	switch {
	case n.attr >= 0:
		n.attr = -1
	case n.at.parent != nil:
		n.at = n.at.parent
	default:
		return false
	}
	return true
}

func (n *navigator) MoveToNextAttribute() bool {
	if n.attr+1 >= len(n.at.attrs) {
		return false
	}
	n.attr++
	return true
}

func (n *navigator) moveToChildOf(parent *node, index int) bool {
	if n.attr >= 0 || parent == nil || index < 0 || index >= len(parent.children) {
		return false
	}
	n.step()
	n.at = parent.children[index]
	return true
}

func (n *navigator) MoveToChild() bool    { return n.moveToChildOf(n.at, 0) }
func (n *navigator) MoveToFirst() bool    { return n.at.index > 0 && n.moveToChildOf(n.at.parent, 0) }
func (n *navigator) MoveToNext() bool     { return n.moveToChildOf(n.at.parent, n.at.index+1) }
func (n *navigator) MoveToPrevious() bool { return n.moveToChildOf(n.at.parent, n.at.index-1) }

func (n *navigator) MoveTo(other xpath.NodeNavigator) bool {
	at, ok := other.(*navigator)
	if ok {
		*n = *at
	}
	return ok
}
