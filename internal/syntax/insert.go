package syntax

import (
	"fmt"
	"strings"
)

// Template returns a free-standing element to pass to Insert. The prefix is the
// one to prefer for the element's namespace; without one it becomes the default.
func Template(name Name, prefix string, attrs ...Attr) (*Node, error) {
	var st style
	if err := st.checkName(name.Local); err != nil {
		return nil, err
	}
	tag, scope := name.Local, (*Scope)(nil)
	if name.Space != "" {
		if err := CheckText(name.Space); err != nil {
			return nil, fmt.Errorf("namespace: %w", err)
		}
		if scope = scope.Bind(prefix, name.Space); scope == nil {
			return nil, fmt.Errorf("the namespace %s is reserved; use one of your own", name.Space)
		}
		if prefix != "" {
			tag = prefix + ":" + tag
		}
	}
	src := "<" + tag + "/>"
	end := uint32(len(src))
	n := &Node{src: src, scope: scope, nameEnd: end - 2, tagEnd: end, tailStart: end, endStart: end}
	if strings.Contains(tag, ":") {
		n.flags |= prefixed
	}
	if len(attrs) == 0 {
		return n, nil
	}
	// A parent holds the scope, in case an attribute declares a namespace of its own.
	n.parent = &Node{src: "<a/>", nameEnd: 2, tagEnd: 4, tailStart: 4, endStart: 4, scope: scope}
	err := n.EditAttrs(attrs, nil)
	n.parent = nil
	return n, err
}

// Insert adds a copy of src, which may belong to another document, as the child
// of n that follows after, or as the first if after is nil. The copy takes its
// neighbours' indentation, quotes and line ends, and its names keep their meaning.
// The namespaces of shared are declared on the root, by those prefixes, unless
// one is in scope already. On an error nothing changes.
func (n *Node) Insert(src, after *Node, shared *Scope) (*Node, error) {
	near := after
	if near == nil {
		near = n
	}
	w := copier{style: styleNear(near), target: n, shared: shared, step: n.indentStep()}
	margin := n.childMargin(after, w.style)
	inner := ""
	if startsLine(margin) {
		inner = margin
	}
	w.out = append(make([]byte, 0, 2*len(src.src)+len(margin)), margin...)
	if err := w.element(src, n.scope, inner); err != nil {
		return nil, err
	}
	depth := 0
	for x := n; x != nil; x = x.parent {
		depth++
	}
	p := parser{s: string(w.out)}
	c, _, err := p.whole(len(margin), n.scope, depth)
	if err != nil {
		return nil, err
	}
	n.place(c, after, margin)
	if len(w.onRoot) > 0 {
		return c, n.Root().EditAttrs(w.onRoot, nil) // the names and URIs come from shared and are valid
	}
	return c, nil
}

// copier writes elements anew for a place in another tree.
type copier struct {
	style
	target *Node
	shared *Scope
	step   string
	out    []byte
	onRoot []Attr // declarations that the root needs
}

// element writes src, standing in scope. An empty margin keeps it on one line.
func (w *copier) element(src *Node, outer *Scope, margin string) error {
	scope := outer
	var declarations []byte
	declare := func(prefix, uri string) {
		declarations = w.appendAttr(append(declarations, ' '), declarationName(prefix), uri)
		scope = scope.Bind(prefix, uri)
	}
	own := map[string]bool{}
	for prefix, uri := range src.Declarations() {
		if w.shared.Prefix(uri) == "" {
			declare(prefix, uri)
			own[prefix] = true
		}
	}
	if scope != outer {
		scope = scope.Indexed(outer)
	}
	// spell returns a name as it must be written here, declaring what that takes.
	spell := func(name Name, prefix string, isElement bool) string {
		if name.Space == "" {
			if isElement && scope.Default() != "" && !strings.Contains(name.Local, ":") {
				declare("", "")
			}
			return name.Local
		}
		prefix, bound := w.prefixFor(name.Space, prefix, scope, isElement)
		if !bound {
			if prefix != "" || !isElement || own[""] {
				prefix = freePrefix(prefix, func(p string) bool {
					return !own[p] && scope.URI(p) == "" && (src.scope.URI(p) == name.Space || !src.UsesPrefix(p))
				})
			}
			declare(prefix, name.Space)
			own[prefix] = true
		}
		if prefix == "" {
			return name.Local
		}
		return prefix + ":" + name.Local
	}

	prefix, _ := SplitTag(src.Tag())
	tag := spell(src.Name(), prefix, true)
	var attrs []byte
	for a := range src.Attrs() {
		name := spell(a.Name, a.Prefix, false)
		if err := w.checkLiteral(name); err != nil {
			return err
		}
		attrs = w.appendAttr(append(attrs, ' '), name, a.Value)
	}
	if err := w.checkLiteral(tag + string(declarations)); err != nil {
		return err
	}
	w.out = append(append(append(append(w.out, '<'), tag...), declarations...), attrs...)
	if src.first == nil && src.tail() == "" {
		w.out = append(w.out, "/>"...)
		return nil
	}
	w.out = append(w.out, '>')
	err := w.content(src, scope, margin)
	w.out = append(append(append(w.out, "</"...), tag...), '>')
	return err
}

// prefixFor returns a prefix that means uri in scope or, failing that, the one to prefer.
func (w *copier) prefixFor(uri, written string, scope *Scope, isElement bool) (prefix string, bound bool) {
	sibling, _ := SplitTag(w.target.Tag())
	for _, prefix := range [...]string{sibling, written, ""} {
		if scope.URI(prefix) == uri && (isElement || prefix != "") {
			return prefix, true
		}
	}
	if prefix := scope.Prefix(uri); prefix != "" {
		return prefix, true
	}
	prefix = w.shared.Prefix(uri)
	if prefix == "" {
		return written, false
	}
	if scope.URI(prefix) != "" {
		return prefix, false
	}
	declaration := Attr{Name: Name{XMLNSSpace, prefix}, Value: uri}
	for _, planned := range w.onRoot {
		if planned == declaration {
			return prefix, true
		}
	}
	// Binding the prefix on the root must not wake elements that use it unbound.
	if !w.target.Root().CanDeclare(prefix) {
		return prefix, false
	}
	w.onRoot = append(w.onRoot, declaration)
	return prefix, true
}

func (w *copier) content(src *Node, scope *Scope, margin string) error {
	verbatim := src.first == nil || src.HasText()
	if preserve, _ := src.Lookup(Name{XMLSpace, "space"}); preserve == "preserve" {
		verbatim = true
	}
	inner := ""
	if margin != "" && !verbatim {
		inner = margin + w.step
	}
	for p := range src.Content() {
		switch {
		case p.Kind == ElementPiece:
			w.out = append(w.out, inner...)
			if err := w.element(p.Element, scope, inner); err != nil {
				return err
			}
		case !p.IsText():
			if err := w.checkLiteral(p.Raw); err != nil {
				return err
			}
			w.out = append(append(w.out, inner...), withLineEnds(p.Raw, w.lineEnd)...)
		case !verbatim:
		case p.Kind == CDATAPiece && w.fitsCDATA(p.Value()):
			w.out = append(w.out, withLineEnds(p.Raw, w.lineEnd)...)
		default:
			w.out = w.appendEscaped(w.out, p.Value(), 0)
		}
	}
	if inner != "" {
		w.out = append(w.out, margin...)
	}
	return nil
}
