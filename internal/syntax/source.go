package syntax

import (
	"math"
	"strings"
)

// source is text that elements are cut from, with what they have in common. Most of a document's elements share
// one, which keeps a Node to 64 bytes. So a source may be written only straight after ownSource has made it.
type source struct {
	text  string
	scope *Scope
	run   *run  // see leadRun and tailRun
	memo  *Memo // of a top element
	kind  Kind  // of a root
}

// span says where an element lies in its source. Once the element is marked edited,
// the children's part is stale or gone.
//
//	start  tagStart  nameEnd      tagEnd()  tailStart  endStart()  end
//	|      |         |            |         |          |           |
//	 lead   <disk     type='file'> children  tail       </disk>
type span struct{ start, tagStart, nameEnd, tailStart, end uint32 }

// Two values of Node.afterName are no lengths.
const (
	upToTail = 0              // the span has no children's part
	longTag  = math.MaxUint16 // the length is too great to hold
)

func (n *Node) tagEnd() int {
	if n.afterName == upToTail {
		return int(n.tailStart)
	}
	if n.afterName < longTag {
		return int(n.nameEnd) + int(n.afterName)
	}
	a := n.rawAttrs()
	for a.next() {
	}
	return a.end + strings.IndexByte(a.src[a.end:], '>') + 1
}

func (n *Node) endStart() int {
	if n.tailStart == n.end {
		return int(n.end) // The element has no end tag.
	}
	latest := int(n.end) - len(n.Tag()) - len("</>") // The end tag starts here, unless white space precedes its >.
	return strings.LastIndexByte(n.source.text[:latest+1], '<')
}

// text returns the text of the element's source. The zero Node has none.
func (n *Node) text() string {
	if n.source == nil {
		return ""
	}
	return n.source.text
}

// spelled returns the element with its lead, as it was when it got its source.
func (n *Node) spelled() string { return n.text()[n.start:n.end] }

func (n *Node) lead() string     { return n.leadGap().String() }
func (n *Node) startTag() string { return n.text()[n.tagStart:n.tagEnd()] }
func (n *Node) tail() string     { return n.tailGap().String() }
func (n *Node) endTag() string   { return n.text()[n.endStart():n.end] }

// ownSource gives the element a copy of its source, which the caller may fill in.
func (n *Node) ownSource() *source {
	own := new(source)
	if n.source != nil {
		*own = *n.source
	}
	n.source = own
	return own
}
