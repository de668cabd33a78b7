package syntax

import "fmt"

// Embed makes the element the root of a document inside its own: from now on its Parent is nil and it is the
// Root of its descendants, so that code for whole documents works on it. Outer and Top still see the rest.
func (n *Node) Embed() { n.flags |= embedded }

// Embedded reports whether Embed was called.
func (n *Node) Embedded() bool { return n != nil && n.flags&embedded != 0 }

// Kind is what a program takes a document for. This package only carries it.
type Kind fmt.Stringer

// SetKind gives the root of a document, or an embedded one, its kind. Clones and extracts keep it.
func (n *Node) SetKind(kind Kind) { n.ownSource().kind = kind }

// Kind returns what SetKind was given, and nil for an element that is no root.
func (n *Node) Kind() Kind {
	if n == nil || n.flags&(isRoot|embedded) == 0 {
		return nil
	}
	return n.source.kind
}

// Outer is Parent, also for an embedded root.
func (n *Node) Outer() *Node {
	if n == nil {
		return nil
	}
	return n.parent
}

// Top is Root, also from inside an embedded one.
func (n *Node) Top() *Node {
	for n.Outer() != nil {
		n = n.parent
	}
	return n
}

// Extract returns a copy of an embedded root as a document of its own, in UTF-8. The
// root is called tag there, and declares the namespaces that it takes from outside.
func (n *Node) Extract(tag string) Document {
	root := n.Clone()
	root.flags = root.flags&^embedded | isRoot
	root.respell("", root.startTag(), root.tail(), root.endTag())
	root.rename(tag)
	root.ownSource().memo = new(Memo)
	for b := n.parent.Scope(); b != nil; b = b.outer {
		if _, own := root.Declared(b.prefix); !own && b.prefix != "" && root.UsesPrefix(b.prefix) {
			_ = root.Declare(b.prefix, n.Scope().URI(b.prefix)) // The prefix and the URI have been parsed, so they are valid.
		}
	}
	return Document{Root: root}
}
