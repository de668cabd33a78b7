package syntax

import "strings"

// An edited document mostly repeats the earlier one byte for byte. So the parser looks out for the
// earlier one's elements, and copies the nodes of each that it meets: equal bytes parse to equal nodes.
//
//	earlier: <a><b>...</b><c>...</c></a>
//	now:     <a x='1'><b>...</b><new/><c>...</c></a>     only <a x='1'> and <new/> are scanned
//
// An element that the look-out misses is scanned like any other, so the tree is the same either way.

// expectation holds, for each of the top levels, the earlier document's element that should come next.
type expectation [3]*Node

// lookahead is how many elements in a row may have gone or changed before the look-out loses its way.
const lookahead = 4

// at reports whether any element is expected at this depth.
func (e *expectation) at(depth int) bool { return depth < len(e) && e[depth] != nil }

// takeTwin fills in n, whose lead begins at gap, if it is an expected element. It reports whether it was.
func (p *parser) takeTwin(n *Node, gap, depth int) bool {
	for c, tries := p.expected[depth], 0; c != nil && tries < lookahead; c, tries = c.next, tries+1 {
		if strings.HasPrefix(p.s[gap:], c.spelled()) {
			p.expected[depth] = c.next
			p.copyTwin(n, c, uint32(gap)-c.start)
			if n.flags&namespaces != 0 {
				n.parent.markNamespaces()
			}
			return true
		}
	}
	return false
}

// enter expects, inside an element that has changed, the children of its earlier namesake.
func (e *expectation) enter(n *Node, depth int) {
	if depth+1 >= len(e) {
		return
	}
	e[depth+1] = nil
	for c, tries := e[depth], 0; c != nil && tries < lookahead; c, tries = c.next, tries+1 {
		if c.Tag() == n.Tag() {
			e[depth], e[depth+1] = c, c.first
			return
		}
	}
}

// copyTwin makes the new element n a copy of twin, whose bytes are here by shift further on. Its scope is its own.
func (p *parser) copyTwin(n, twin *Node, shift uint32) {
	n.span = span{twin.start + shift, twin.tagStart + shift, twin.nameEnd + shift, twin.tailStart + shift, twin.end + shift}
	n.afterName, n.flags = twin.afterName, twin.flags
	if n.flags&declares != 0 {
		p.bind(n)
	}
	var last *Node
	for c := twin.first; c != nil; c = c.next {
		child := p.newNode(int(c.start + shift))
		child.attach(n, last, n.source)
		p.copyTwin(child, c, shift)
		last = child
	}
	if last != nil {
		n.first.prev = last
	}
}
