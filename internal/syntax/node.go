// Package syntax parses, edits and prints XML so that untouched bytes stay. It
// knows nothing of libvirt.
//
// The tree holds elements only. Whatever stands between two tags (white space,
// text, comments, CDATA, processing instructions) is a gap, kept as source text:
// the gap before an element is its lead, the gap before an end tag is the tail.
// Attributes and text are decoded when asked for and never cached, which makes
// concurrent reads safe.
package syntax

import (
	"iter"
	"strings"
)

// Node is an element. Its readers accept a nil receiver unless they say otherwise.
type Node struct {
	parent, first, next *Node
	prev                *Node // circular: the first child's prev is the last child
	source              *source
	span
	afterName uint16 // the length of the rest of the start tag; see tagEnd
	flags     flag
}

type flag uint16

const (
	edited    flag = 1 << iota // the span no longer holds the whole subtree
	prefixed                   // the name holds a colon
	escaped                    // an attribute value needs decoding
	declares                   // the start tag declares a namespace
	qualified                  // an attribute name holds a colon
	mixed                      // there is more than white space between the element's tags and those of its children
	isRoot
	asciiOnly // on the root: new text must be written as character references
	embedded
	leadRun // the lead begins with source.run
	tailRun
)

// Name is an expanded name. An unbound prefix stays part of Local, as in libxml2.
type Name struct{ Space, Local string }

// Plain returns the name local in no namespace.
func Plain(local string) Name { return Name{Local: local} }

// Tag returns the element's name as the document spells it.
func (n *Node) Tag() string {
	if n == nil || n.nameEnd == 0 {
		return ""
	}
	return n.source.text[n.tagStart+1 : n.nameEnd]
}

// Name returns the element's expanded name.
func (n *Node) Name() Name {
	switch {
	case n == nil:
		return Name{}
	case n.flags&prefixed == 0:
		return Name{n.Scope().Default(), n.Tag()}
	}
	return n.Scope().expand(n.Tag())
}

// Is reports whether the element is called local and has no namespace.
func (n *Node) Is(local string) bool {
	return n != nil && int(n.nameEnd-n.tagStart) == len(local)+1 && n.isPlain(local)
}

func (n *Node) isPlain(local string) bool {
	return n.Tag() == local && n.Name().Space == ""
}

// Parent returns the enclosing element, or nil.
func (n *Node) Parent() *Node {
	if n == nil || n.flags&embedded != 0 {
		return nil
	}
	return n.parent
}

// First returns the first child element, or nil.
func (n *Node) First() *Node {
	if n == nil {
		return nil
	}
	return n.first
}

// Last returns the last child element, or nil.
func (n *Node) Last() *Node {
	if n == nil || n.first == nil {
		return nil
	}
	return n.first.prev
}

// Next returns the following sibling element, or nil.
func (n *Node) Next() *Node {
	if n == nil {
		return nil
	}
	return n.next
}

// Prev returns the preceding sibling element, or nil.
func (n *Node) Prev() *Node {
	if n == nil || n.parent == nil || n.parent.first == n {
		return nil
	}
	return n.prev
}

// Root returns the outermost ancestor, or n itself.
func (n *Node) Root() *Node {
	for n.Parent() != nil {
		n = n.parent
	}
	return n
}

// Attached reports whether the element is part of a document.
func (n *Node) Attached() bool { return n != nil && n.Top().flags&isRoot != 0 }

// Children yields the child elements. The loop may remove the one in hand.
func (n *Node) Children() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for c := n.First(); c != nil; {
			next := c.next
			if !yield(c) {
				return
			}
			c = next
		}
	}
}

// Named yields the children called name. The loop may remove the one in hand.
func (n *Node) Named(name Name) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for c := range n.Children() {
			if c.called(name) && !yield(c) {
				return
			}
		}
	}
}

func (n *Node) called(name Name) bool {
	return (n.flags&prefixed != 0 || int(n.nameEnd-n.tagStart) == len(name.Local)+1) && n.Name() == name
}

// Find returns the first child called name, or nil.
func (n *Node) Find(name Name) *Node {
	c := n.First()
	for c != nil && !c.called(name) {
		c = c.next
	}
	return c
}

// Child returns the first child called local in no namespace, or nil.
func (n *Node) Child(local string) *Node {
	c := n.First()
	for c != nil && !c.Is(local) {
		c = c.next
	}
	return c
}

// Walk yields the element and its descendants in document order.
func (n *Node) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for c := n; c != nil && yield(c); {
			if c.first != nil {
				c = c.first
				continue
			}
			for c != n && c.next == nil {
				c = c.parent
			}
			if c == n {
				return
			}
			c = c.next
		}
	}
}

// Identical reports whether two elements are spelled alike and their prefixes
// mean the same. It is a shortcut: elements may be equal though it says no.
func Identical(a, b *Node) bool {
	if (a.flags|b.flags)&edited != 0 || a.text()[a.tagStart:a.end] != b.text()[b.tagStart:b.end] {
		return false
	}
	if a.Scope() == b.Scope() {
		return true
	}
	return a.Scope().Default() == b.Scope().Default() && sameNames(a, b)
}

// sameNames reports whether the prefixes in two subtrees that are spelled alike are bound alike.
func sameNames(a, b *Node) bool {
	if a.flags&prefixed != 0 && a.Name() != b.Name() {
		return false
	}
	if a.flags&qualified != 0 {
		for attr := a.rawAttrs(); attr.next(); {
			if a.attrName(attr.name()) != b.attrName(attr.name()) {
				return false
			}
		}
	}
	for a, b = a.first, b.first; a != nil; a, b = a.next, b.next {
		if !sameNames(a, b) {
			return false
		}
	}
	return true
}

// SplitTag splits a name as written into prefix and local part. A name that
// begins or ends with its colon has no prefix.
func SplitTag(tag string) (prefix, local string) {
	if i := strings.IndexByte(tag, ':'); i > 0 && i < len(tag)-1 {
		return tag[:i], tag[i+1:]
	}
	return "", tag
}
