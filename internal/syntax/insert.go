package syntax

import (
	"bytes"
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
	n := &Node{scope: scope, nameEnd: uint32(1 + len(tag)), flags: escaped}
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
	n.src = string(append(text, "/>"...))
	end := uint32(len(n.src))
	n.tagEnd, n.tailStart, n.endStart = end, end, end
	if rest == nil {
		return n, nil
	}
	// A parent holds the scope while the attributes declare their namespaces.
	n.parent = &Node{scope: scope, flags: edited, src: "<a/>", nameEnd: 2}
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
	w := copier{style: styleNear(cmp.Or(after, n)), target: n, shared: shared, step: n.indentStep()}
	margin := n.childMargin(after, w.style)
	inner := ""
	if startsLine(margin) {
		inner = margin
	}
	scratch := Borrow()
	defer scratch.Release()
	w.out = scratch.text[:0]
	w.out = append(w.out, margin...)
	w.element(src, n.scope, inner)
	text := string(w.out)
	scratch.text = w.out
	if err := w.checkLiteral(text); err != nil {
		return nil, err
	}
	p := parser{s: text}
	c, _, err := p.whole(len(margin), n.scope, n.depth())
	if err != nil {
		return nil, err
	}
	n.place(c, after, margin)
	if len(w.onRoot) > 0 {
		return c, n.Root().EditAttrs(w.onRoot, nil) // the names and URIs come from shared and are valid
	}
	return c, nil
}

func (n *Node) depth() int {
	depth := 0
	for ; n != nil; n = n.parent {
		depth++
	}
	return depth
}

// InsertLines is a quick Insert for a run of elements of the program's own making.
// Each tag stands on a line that begins with a line feed and a tab for each level.
// They are ASCII, have no namespaces and no text, and use ' only as quotes.
func (n *Node) InsertLines(lines []byte, after *Node) error {
	st := styleNear(cmp.Or(after, n))
	margin, inner, step := n.childMargin(after, st), "", ""
	if startsLine(margin) {
		inner, step = margin, n.indentStep()
	}
	scratch := Borrow()
	defer scratch.Release()
	out, count := scratch.text[:0], 0
	for len(lines) > 0 {
		line, _, _ := bytes.Cut(lines[1:], []byte("\n"))
		tag := bytes.TrimLeft(line, "\t")
		lines = lines[1+len(line):]
		if line[0] == '<' && tag[1] != '/' {
			out = append(out, margin...)
		} else {
			out = append(out, inner...)
		}
		for range len(line) - len(tag) {
			out = append(out, step...)
		}
		if tag[1] != '/' {
			count++
		}
		out = append(out, tag...)
		for i := len(out) - len(tag); st.quote != '\'' && i < len(out); i++ {
			if out[i] == '\'' {
				out[i] = st.quote
			}
		}
	}
	scratch.text = out
	p := parser{s: string(out), nodes: make([]Node, count)}
	for gap := 0; gap < len(p.s); {
		c, err := p.tree(gap, gap+len(margin), n.scope, n.depth())
		if err != nil {
			return err
		}
		gap += len(c.src)
		n.place(c, after, margin)
		after = c
	}
	return nil
}
