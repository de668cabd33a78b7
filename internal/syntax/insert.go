package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Template returns a free-standing element to pass to Insert. The prefix is the
// one to prefer for the element's namespace; without one it becomes the default.
func Template(name Name, prefix string, attrs ...Attr) (*Node, error) {
	st := style{quote: '"'}
	if err := st.checkName(name.Local); err != nil {
		return nil, err
	}
	tag, scope := name.Local, (*Scope)(nil)
	if name.Space != "" {
		if err := CheckText(name.Space); err != nil {
			return nil, fmt.Errorf("namespace: %w", err)
		}
		scope = scope.Bind(prefix, name.Space)
		if scope == nil {
			return nil, fmt.Errorf("the namespace %s is reserved; use one of your own", name.Space)
		}
		if prefix != "" {
			tag = prefix + ":" + tag
		}
	}
	n := &Node{flags: escaped}
	if strings.Contains(tag, ":") {
		n.flags |= prefixed
	}
	text := append(append(make([]byte, 0, 128), '<'), tag...)
	var rest []Attr
	for i, a := range attrs {
		if a.Name.Space != "" || slices.ContainsFunc(attrs[i+1:], func(b Attr) bool { return b.Name == a.Name }) {
			rest = attrs[i:]
			break
		}
		if err := errors.Join(st.checkName(a.Name.Local), CheckText(a.Value)); err != nil {
			return nil, fmt.Errorf("attribute %s: %w", brief(a.Name.Local), err)
		}
		text = st.appendAttr(append(text, ' '), a.Name.Local, a.Value)
	}
	text = append(text, "/>"...)
	n.source = &source{text: string(text), scope: scope}
	n.span = span{nameEnd: uint32(1 + len(tag)), tailStart: uint32(len(text)), end: uint32(len(text))}
	if rest == nil {
		return n, nil
	}
	// A parent holds the scope while the attributes declare their namespaces.
	n.parent = &Node{source: &source{scope: scope}, flags: edited}
	err := n.EditAttrs(rest, nil)
	n.parent = nil
	return n, err
}

// Insert adds a copy of src, which may belong to another document, as the child
// of n that follows after, or as the first if after is nil. The copy takes its
// neighbours' indentation, quotes and line ends, and its names keep their meaning.
// The namespaces of shared are declared on the root, by those prefixes, unless
// one is in scope already. On an error nothing changes.
func (n *Node) Insert(src, after *Node, shared *Scope) (*Node, error) {
	w := copier{insertion: n.insertionAfter(after), shared: shared}
	w.out = append(w.out, w.margin...)
	w.element(src, n.Scope(), w.line())
	c, err := w.Finish()
	if err != nil || len(w.onRoot) == 0 {
		return c, err
	}
	return c, n.Root().EditAttrs(w.onRoot, nil) // the names and URIs come from shared and are valid
}

// insertion is the text of new siblings, as it is being written for its place.
type insertion struct {
	style
	target, after *Node  // the parent, and the child that they follow
	margin, step  string // what precedes each of them, and what a level of nesting adds
	out           []byte
	count         int // of the elements in out
	scratch       *Scratch
}

func (n *Node) insertionAfter(after *Node) insertion {
	st, scratch := styleNear(cmp.Or(after, n)), Borrow()
	return insertion{style: st, target: n, after: after, margin: n.childMargin(after, st), step: n.indentStep(),
		out: scratch.text[:0], scratch: scratch}
}

// line returns the margin if it begins a line, and else "": then all stays on one line.
func (w *insertion) line() string {
	if startsLine(w.margin) {
		return w.margin
	}
	return ""
}

// Finish puts the elements in their place, and returns the last of the siblings. On an error nothing changes.
func (w *insertion) Finish() (*Node, error) {
	p := parser{s: string(w.out), nodes: make([]Node, w.count)}
	w.scratch.text = w.out
	w.scratch.Release()
	if err := w.checkLiteral(p.s); err != nil {
		return nil, err
	}
	siblings, from := make([]*Node, 0, 16), &source{text: p.s, scope: w.target.Scope()}
	for gap := 0; gap < len(p.s); {
		c, err := p.tree(gap, gap+len(w.margin), from, w.target.depth())
		if err != nil {
			return nil, err
		}
		siblings, gap = append(siblings, c), int(c.end)
	}
	for _, c := range siblings {
		w.target.place(c, w.after, w.margin)
		w.after = c
	}
	return w.after, nil
}

func (n *Node) depth() int {
	depth := 0
	for ; n != nil; n = n.parent {
		depth++
	}
	return depth
}
