// Package patch holds the operations that planners give, and the one applier that writes them.
//
// An operation names elements of the document, or elements that an earlier operation inserts.
// The latter do not exist while the plan is made, so the element to be copied stands for its copy:
//
//	block := p.Ensure(root, commandline) // a stand-in, if the document has no such block
//	flag := p.Append(block, theirFlag)   // theirFlag now stands for the copy
//	p.InsertAfter(flag, theirValue)
package patch

import (
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Kind is what an operation does.
type Kind uint8

// The values of Kind. Those from Remove on are applied after the others, in this order,
// so that a new element can take its place and style from one that goes.
const (
	Declare Kind = iota
	Append
	InsertAfter
	InsertBefore
	SetAttrs
	SetText
	Remove
	Reorder
	ReorderOptions
	Tidy
)

// Op is one operation.
type Op struct {
	Kind Kind
	// Node is the element that changes or goes; for an insertion, the parent or the neighbour.
	Node   *syntax.Node
	Source *syntax.Node   // to insert
	Set    []syntax.Attr  // for Declare, the prefix and the URI
	Unset  []syntax.Name  // attributes to remove
	Text   string         // for SetText
	Order  []*syntax.Node // for Reorder
}

// Plan is a list of operations on one document. The zero value is empty, and ready to use.
type Plan struct {
	Ops []Op
	// Copies holds, after Apply, the inserted elements by their sources.
	Copies map[*syntax.Node]*syntax.Node

	ensured map[childOf]*syntax.Node // the empty elements that Ensure has planned
}

type childOf struct {
	parent *syntax.Node
	name   syntax.Name
}

func (p *Plan) add(op Op) *syntax.Node {
	p.Ops = append(p.Ops, op)
	return op.Source
}

// Append puts a copy of src into parent, where libvirt would write it. It returns src, which stands for the copy.
func (p *Plan) Append(parent, src *syntax.Node) *syntax.Node {
	return p.add(Op{Kind: Append, Node: parent, Source: src})
}

// InsertAfter is Append for the place behind neighbour.
func (p *Plan) InsertAfter(neighbour, src *syntax.Node) *syntax.Node {
	return p.add(Op{Kind: InsertAfter, Node: neighbour, Source: src})
}

// InsertBefore is Append for the place ahead of neighbour.
func (p *Plan) InsertBefore(neighbour, src *syntax.Node) *syntax.Node {
	return p.add(Op{Kind: InsertBefore, Node: neighbour, Source: src})
}

// Replace puts a copy of src in the place of n.
func (p *Plan) Replace(n, src *syntax.Node) *syntax.Node {
	p.Remove(n)
	return p.InsertAfter(n, src)
}

// Ensure returns the first child of parent called name, and plans an empty one if there is none.
func (p *Plan) Ensure(parent *syntax.Node, name syntax.Name) *syntax.Node {
	key := childOf{parent, name}
	if found := parent.Find(name); found != nil {
		return found
	}
	if p.ensured == nil {
		p.ensured = map[childOf]*syntax.Node{}
	}
	if p.ensured[key] == nil {
		empty, _ := xmledit.Template(name) // For an invalid name the template is nil, and Apply reports that.
		p.ensured[key] = p.Append(parent, empty)
	}
	return p.ensured[key]
}

// SetAttrs sets some attributes of n and removes others.
func (p *Plan) SetAttrs(n *syntax.Node, set []syntax.Attr, unset []syntax.Name) {
	if len(set)+len(unset) > 0 {
		p.add(Op{Kind: SetAttrs, Node: n, Set: set, Unset: unset})
	}
}

// Set sets the attribute of n that libvirt reads as local, which may have a prefix.
func (p *Plan) Set(n *syntax.Node, local, value string) {
	p.SetAttrs(n, []syntax.Attr{{Name: n.PropName(local), Value: value}}, nil)
}

// SetText replaces the text of n.
func (p *Plan) SetText(n *syntax.Node, text string) { p.add(Op{Kind: SetText, Node: n, Text: text}) }

// Declare binds a prefix on n.
func (p *Plan) Declare(n *syntax.Node, prefix, uri string) {
	p.add(Op{Kind: Declare, Node: n, Set: []syntax.Attr{{Prefix: prefix, Value: uri}}})
}

// Remove removes n with all that is in it.
func (p *Plan) Remove(n *syntax.Node) { p.add(Op{Kind: Remove, Node: n}) }

// Reorder moves elements among the places that they have, so that they come in this order.
func (p *Plan) Reorder(order []*syntax.Node) {
	if len(order) > 1 {
		p.add(Op{Kind: Reorder, Node: order[0], Order: order})
	}
}

// ReorderOptions is Reorder for the elements of QEMU options, each of which stays in one piece.
func (p *Plan) ReorderOptions(order []*syntax.Node) {
	p.add(Op{Kind: ReorderOptions, Node: order[0], Order: order})
}

// Tidy removes n if the other operations leave nothing in it, not even a comment.
func (p *Plan) Tidy(n *syntax.Node) { p.add(Op{Kind: Tidy, Node: n}) }
