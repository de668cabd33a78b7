package syntax

// Removing a child joins the gaps on its two sides. With a comment before each of 10,000 children, the
// gap grows with each removal, and copying it each time would take quadratic time and memory. So all of
// a long gap but its last indentation is kept apart as a run, which is joined without being copied.
// Readers see the whole gap, and any other edit of the element makes it one string again.

// run is immutable text: a string, or else two runs.
type run struct {
	text         string
	first, later *run
	start        string // the first string in it
	size         int
	holdsText    bool
}

const longGap = 512

func runOf(text string) *run {
	if text == "" {
		return nil
	}
	return &run{text: text, start: text, size: len(text), holdsText: holdsText(text)}
}

func (r *run) then(later *run) *run {
	switch {
	case r == nil:
		return later
	case later == nil:
		return r
	}
	return &run{first: r, later: later, start: r.start, size: r.size + later.size,
		holdsText: r.holdsText || later.holdsText}
}

func (r *run) appendTo(out []byte) []byte {
	for ; r != nil; r = r.later {
		out = r.first.appendTo(append(out, r.text...))
	}
	return out
}

// gap is a lead or a tail in its two parts.
type gap struct {
	run  *run
	rest string
}

func (g gap) String() string {
	if g.run == nil {
		return g.rest
	}
	return string(append(g.run.appendTo(make([]byte, 0, g.run.size+len(g.rest))), g.rest...))
}

func (g gap) holdsText() bool { return g.run != nil && g.run.holdsText || holdsText(g.rest) }

func (n *Node) leadGap() gap {
	if n.flags&leadRun == 0 {
		return gap{rest: n.text()[n.start:n.tagStart]}
	}
	return gap{n.source.run, n.text()[n.start:n.tagStart]}
}

func (n *Node) tailGap() gap {
	if n.flags&tailRun == 0 {
		return gap{rest: n.text()[n.tailStart:n.endStart()]}
	}
	return gap{n.source.run, n.text()[n.tailStart:n.endStart()]}
}

// setLongGap is setGapBefore for a gap that may be long.
func (n *Node) setLongGap(c *Node, g gap) {
	if indent := indentation(g.rest); len(g.rest) > longGap {
		// Nothing that comes to stand ahead of the run may join with it into ]]>.
		g = gap{g.run.then(runOf(escapeEarlyGreaterThan(g.rest[:len(g.rest)-len(indent)]))), indent}
	}
	holder, part := c, leadRun
	if c == nil {
		holder, part = n, tailRun
	}
	holder.flags &^= part
	n.setGapBefore(c, g.rest)
	if g.run != nil {
		if c == nil {
			n.open()
		}
		// An element can hold only one run, so an earlier one becomes plain text.
		holder.respell(holder.lead(), holder.startTag(), holder.tail(), holder.endTag())
		// respell has given the element its own source, so the write is not shared.
		holder.flags, holder.source.run = holder.flags|part, g.run
	}
}
