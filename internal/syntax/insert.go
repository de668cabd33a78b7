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
	st := styleNear(cmp.Or(after, n))
	w := copier{style: st, target: n, step: n.indentStep(), shared: shared}
	margin := n.childMargin(after, st)
	w.out = append(w.out, margin...)
	beside := cmp.Or(after, n.first)
	if !startsLine(margin) || beside != nil && beside.Name() == src.Name() && beside.isOneLiner() && src.isOneLiner() {
		w.element(src, n.Scope(), "") // The neighbours share a line, or have one each, so the copy stays on one.
	} else {
		w.element(src, n.Scope(), margin)
	}
	p := parser{s: string(w.out), nodes: make([]Node, src.count())}
	if err := st.checkLiteral(p.s); err != nil {
		return nil, err
	}
	c, err := p.tree(0, len(margin), &source{text: p.s, scope: n.Scope()}, n.depth())
	if err != nil {
		return nil, err
	}
	n.place(c, after, margin)
	if len(w.onRoot) == 0 {
		return c, nil
	}
	return c, n.Root().EditAttrs(w.onRoot, nil) // The names and URIs come from shared, and are valid.
}

// isOneLiner reports whether an element has children, and is written on one line.
func (n *Node) isOneLiner() bool { return n.first != nil && !strings.ContainsAny(n.String(), "\r\n") }

func (n *Node) depth() int {
	depth := 0
	for ; n != nil; n = n.parent {
		depth++
	}
	return depth
}
