package syntax

import "strings"

// copier writes elements anew for a place in another tree.
type copier struct {
	style
	target *Node  // the parent of the copy
	step   string // the indentation that a level of nesting adds
	shared *Scope
	out    []byte
	onRoot []Attr // declarations that the root needs
}

// tagWriter writes one start tag.
type tagWriter struct {
	*copier
	src   *Node
	scope *Scope
	own   map[string]bool // prefixes that the tag declares
}

// element writes src, standing in outer. An empty margin keeps it on one line.
func (w *copier) element(src *Node, outer *Scope, margin string) {
	t := tagWriter{copier: w, src: src, scope: outer}
	kept := func(uri string) bool { return w.shared.Prefix(uri) == "" }
	for prefix, uri := range src.Declarations() {
		if kept(uri) {
			t.bind(prefix, uri)
		}
	}
	t.scope = t.scope.Indexed(outer)

	name := src.Name()
	written, _ := SplitTag(src.Tag())
	prefix, undeclared := t.prefix(name, written, true)
	w.out = append(w.out, '<')
	start := len(w.out)
	w.out = appendName(w.out, prefix, name.Local)
	end := len(w.out)
	for prefix, uri := range src.Declarations() {
		if kept(uri) {
			t.declare(prefix, uri)
		}
	}
	if undeclared {
		t.declare(prefix, name.Space)
	}
	for a := range src.Attrs() {
		prefix, undeclared := t.prefix(a.Name, a.Prefix, false)
		if undeclared {
			t.declare(prefix, a.Name.Space)
		}
		w.out = w.appendAttr(appendName(append(w.out, ' '), prefix, ""), a.Name.Local, a.Value)
	}
	if src.first == nil && src.tail() == "" {
		w.out = append(w.out, "/>"...)
		return
	}
	w.out = append(w.out, '>')
	w.content(src, t.scope, margin)
	w.out = append(append(append(w.out, "</"...), w.out[start:end]...), '>')
}

func appendName(out []byte, prefix, local string) []byte {
	if prefix != "" {
		out = append(append(out, prefix...), ':')
	}
	return append(out, local...)
}

func (t *tagWriter) bind(prefix, uri string) {
	if t.own == nil {
		t.own = map[string]bool{}
	}
	t.scope, t.own[prefix] = t.scope.Bind(prefix, uri), true
}

func (t *tagWriter) declare(prefix, uri string) {
	t.out = t.appendAttr(append(t.out, ' '), declarationName(prefix), uri)
}

// prefix returns the prefix that a name needs here, and whether the tag must declare it.
func (t *tagWriter) prefix(name Name, written string, isElement bool) (prefix string, undeclared bool) {
	if name.Space == "" {
		undeclared = isElement && t.scope.Default() != "" && !strings.Contains(name.Local, ":")
	} else {
		var bound bool
		prefix, bound = t.prefixFor(name.Space, written, t.scope, isElement)
		undeclared = !bound
		if undeclared && (prefix != "" || !isElement || t.own[""]) {
			prefix = freePrefix(prefix, func(p string) bool {
				return !t.own[p] && t.scope.URI(p) == "" && (t.src.Scope().URI(p) == name.Space || !t.src.UsesPrefix(p))
			})
		}
	}
	if undeclared {
		t.bind(prefix, name.Space)
	}
	return prefix, undeclared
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
	// Declaring the prefix on the root must not change the meaning of elements that use it unbound.
	if !w.target.Root().canDeclare(prefix) {
		return prefix, false
	}
	w.onRoot = append(w.onRoot, declaration)
	return prefix, true
}

func (w *copier) content(src *Node, scope *Scope, margin string) {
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
			w.element(p.Element, scope, inner)
		case !p.IsText():
			w.out = append(append(w.out, inner...), WithLineEnds(p.Raw, w.lineEnd)...)
		case !verbatim:
			continue // The text is only the source's indentation.
		case p.Kind == CDATAPiece && w.fitsCDATA(p.Value()):
			w.out = append(w.out, WithLineEnds(p.Raw, w.lineEnd)...)
		default:
			w.out = w.appendEscaped(w.out, p.Value(), 0)
		}
	}
	if inner != "" {
		w.out = append(w.out, margin...)
	}
}
