package syntax

import "sync"

// Embed makes the element the root of a document inside its own: from now on its Parent is nil and it is the
// Root of its descendants, so that code for whole documents works on it. Outer and Top still see the rest.
func (n *Node) Embed() { n.flags |= embedded }

// Embedded reports whether Embed was called.
func (n *Node) Embedded() bool { return n != nil && n.flags&embedded != 0 }

// MarkOther notes that a root is of another kind than the program's usual documents.
func (n *Node) MarkOther() { n.flags |= otherRoot }

// Other reports whether MarkOther was called.
func (n *Node) Other() bool { return n != nil && n.flags&otherRoot != 0 }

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
			_ = root.Declare(b.prefix, n.Scope().URI(b.prefix)) // both have been parsed
		}
	}
	return Document{Root: root}
}

// Memo holds what has been worked out about the elements of a document, until its next edit.
type Memo struct {
	sync.Mutex
	Notes map[*Node]string
	// Kept is a writer's own. One that knows what its edit did may put it back afterwards.
	Kept interface{ Root() *Node }
}

func (m *Memo) forget() { m.Notes, m.Kept = nil, nil }

// Room is memory that a document with a Memo needs, so that its owner can allocate the two at once.
type Room struct {
	shared, root source
	memo         Memo
}

// Parse is like the function [Parse], but the document has a Memo that lasts. Without
// one, nothing is remembered. A Room serves one document.
func (r *Room) Parse(data []byte) (Document, error) {
	d, err := parse(data, &r.shared, nil)
	if err == nil {
		r.root = *d.Root.source
		r.root.memo, d.Root.source = &r.memo, &r.root
	}
	return d, err
}

func (n *Node) memo() *Memo {
	if n == nil || n.source == nil {
		return nil
	}
	return n.source.memo
}

// Memo returns that of the element's document, or else a new one.
func (n *Node) Memo() *Memo {
	if memo := n.Top().memo(); memo != nil {
		return memo
	}
	return new(Memo)
}
