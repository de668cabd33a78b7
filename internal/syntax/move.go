package syntax

import "strings"

// link makes c the child of n that follows after, or the first if after is nil.
func (n *Node) link(c, after *Node) {
	n.open()
	n.touch()
	c.next = nil
	if after == n.Last() {
		n.linkLast(c)
		return
	}
	c.parent, c.next = n, n.following(after)
	c.prev, c.next.prev = c.next.prev, c
	if after == nil {
		n.first = c
	} else {
		after.next = c
	}
}

func (n *Node) linkLast(c *Node) {
	c.parent = n
	if n.first == nil {
		n.first, c.prev = c, c
		return
	}
	c.prev = n.first.prev
	c.prev.next, n.first.prev = c, c
}

func (n *Node) following(after *Node) *Node {
	if after == nil {
		return n.first
	}
	return after.next
}

func (n *Node) unlink() {
	p := n.parent
	p.touch()
	if n.next != nil {
		n.next.prev = n.prev
	} else {
		p.first.prev = n.prev
	}
	if p.first == n {
		p.first = n.next
	} else {
		n.prev.next = n.next
	}
	n.parent, n.next, n.prev = nil, nil, nil
}

// Remove takes an element other than the root out of its parent, together with
// its line if it had one to itself. Comments and text around it stay.
func (n *Node) Remove() {
	p, next := n.parent, n.next
	before, after := n.leadGap(), p.tailGap()
	if next != nil {
		after = next.leadGap()
	}
	indent, start := indentation(before.rest), after.rest
	if after.run != nil {
		start = after.run.start
	}
	switch {
	case before.holdsText() || after.holdsText():
		// White space counts in mixed content. The texts on both sides must not join into ]]>.
		if strings.HasSuffix(before.rest, "]") || strings.HasPrefix(after.rest, ">") || before.run != nil {
			after.rest = escapeEarlyGreaterThan(after.rest)
		}
	case startsLine(indent) && !startsLine(strings.TrimLeft(start, " \t")) && (next != nil || !Blank(start)):
		if after.run == nil {
			after.rest = strings.TrimLeft(start, " \t") // The text that shares the line moves up to the line's start.
		}
	default:
		before.rest = strings.TrimSuffix(before.rest, indent)
	}
	n.unlink()
	if after.run == nil {
		p.setLongGap(next, gap{before.run, before.rest + after.rest})
	} else {
		p.setLongGap(next, gap{before.run.then(runOf(before.rest)).then(after.run), after.rest})
	}
}

func escapeEarlyGreaterThan(gap string) string {
	for _, start := range [...]string{">", "]>"} {
		if rest, ok := strings.CutPrefix(gap, start); ok {
			return strings.TrimSuffix(start, ">") + "&gt;" + rest
		}
	}
	return gap
}

// MoveAfter moves the element to follow its sibling after, or to be first if after is nil.
func (n *Node) MoveAfter(after *Node) {
	if after == n || after == n.Prev() {
		return
	}
	p := n.parent
	n.Remove()
	p.place(n, after, p.childMargin(after, styleNear(p)))
}

// childMargin returns the white space that should precede a new child following after.
func (n *Node) childMargin(after *Node, st style) string {
	neighbour := after
	if neighbour == nil {
		neighbour = n.first
	}
	if holdsText(n.gapBefore(neighbour)) || holdsText(n.gapBefore(n.following(after))) {
		return ""
	}
	if neighbour == nil {
		if margin := n.margin(st); margin != "" {
			return margin + n.indentStep()
		}
		return ""
	}
	// If a line ends after the neighbour, the new child can have one of its own.
	if gap := n.gapBefore(n.following(after)); startsLine(gap[len(restOfLine(gap)):]) {
		for x, reach := neighbour, 8; x != nil && reach > 0; x, reach = x.Prev(), reach-1 {
			if margin := x.margin(st); margin != "" {
				return margin
			}
		}
	}
	return indentation(neighbour.lead())
}

// place links c after its new sibling, behind any comment that shares that sibling's line.
func (n *Node) place(c, after *Node, margin string) {
	next := n.following(after)
	gap, trailer := n.gapBefore(next), ""
	if startsLine(margin) {
		trailer = restOfLine(gap)
		gap = gap[len(trailer):]
		if n.first == nil && !startsLine(indentation(gap)) {
			trailer, gap = trailer+strings.TrimRight(gap, whitespace), n.margin(styleNear(n))
		}
	}
	n.link(c, after)
	n.setGapBefore(c, trailer+margin)
	n.setGapBefore(next, gap)
}

// Permute rearranges elements of one document among the places that they occupy,
// so that they come in the given order. The gaps stay where they are. An element
// that lands where prefixes mean something else is replaced by a copy.
func Permute(order []*Node) error {
	type place struct {
		holder *Node
		lead   string
	}
	places := make([]place, len(order))
	for i, n := range InDocumentOrder(order) {
		if n != order[i] {
			places[i] = place{&Node{flags: edited}, n.lead()}
			n.parent.link(places[i].holder, n)
		}
	}
	var rescoped []*Node
	for i, p := range places {
		if p.holder == nil {
			continue
		}
		n, parent := order[i], p.holder.parent
		if n.parent.Scope() != parent.Scope() {
			rescoped = append(rescoped, n)
		}
		n.unlink()
		parent.link(n, p.holder)
		p.holder.unlink()
		parent.setGapBefore(n, p.lead)
	}
	for _, n := range rescoped {
		if _, err := n.parent.Insert(n, n, nil); err != nil {
			return err
		}
		n.Remove()
	}
	return nil
}

// Exchange moves an element to the place of its sibling old, which goes.
func Exchange(old, n *Node) {
	n.Remove()
	lead := old.lead()
	old.parent.link(n, old)
	old.unlink()
	n.parent.setGapBefore(n, lead)
}

// InDocumentOrder returns a sorted copy of a list of elements other than the root.
func InDocumentOrder(nodes []*Node) []*Node {
	wanted := make(map[*Node]bool, len(nodes))
	var top *Node
	for _, n := range nodes {
		wanted[n] = true
		if top == nil {
			top = n.parent
		} else if top != n.parent {
			top = n.Top()
		}
	}
	sorted := make([]*Node, 0, len(nodes))
	for n := range top.Walk() {
		if wanted[n] {
			sorted = append(sorted, n)
		}
	}
	return sorted
}
