package syntax

import "iter"

// The two namespaces that need no declaration.
const (
	XMLSpace   = "http://www.w3.org/XML/1998/namespace"
	XMLNSSpace = "http://www.w3.org/2000/xmlns/"
)

// Scope is an immutable list of prefix bindings, innermost first. Nil is the empty scope.
type Scope struct {
	prefix, uri string
	defaultURI  string
	outer       *Scope
	index       *scopeIndex
}

// scopeIndex stands for a long run of bindings, so that look-ups stay quick.
type scopeIndex struct {
	uris  map[string]string
	outer *Scope
}

const longScope = 16

// Bind returns s with prefix bound to uri. The empty prefix is the default namespace.
func (s *Scope) Bind(prefix, uri string) *Scope { return s.bindAt(new(Scope), prefix, uri) }

func (s *Scope) bindAt(at *Scope, prefix, uri string) *Scope {
	// libxml2 warns of these declarations and goes on without them.
	if prefix != "" && uri == "" || prefix == "xml" || prefix == "xmlns" || uri == XMLSpace || uri == XMLNSSpace {
		return s
	}
	*at = Scope{prefix: prefix, uri: uri, defaultURI: s.Default(), outer: s}
	if prefix == "" {
		at.defaultURI = uri
	}
	return at
}

// Indexed returns s, made quick to search if many bindings were added since outer.
// Nobody else may hold s yet.
func (s *Scope) Indexed(outer *Scope) *Scope {
	count := 0
	for b := s; b != outer; b = b.outer {
		count++
	}
	if count <= longScope {
		return s
	}
	s.index = &scopeIndex{make(map[string]string, count), outer}
	for b := s; b != outer; b = b.outer {
		if _, shadowed := s.index.uris[b.prefix]; !shadowed {
			s.index.uris[b.prefix] = b.uri
		}
	}
	return s
}

// Default returns the namespace of unprefixed elements.
func (s *Scope) Default() string {
	if s == nil {
		return ""
	}
	return s.defaultURI
}

// URI returns the namespace that prefix is bound to, or "".
func (s *Scope) URI(prefix string) string {
	switch prefix {
	case "":
		return s.Default()
	case "xml":
		return XMLSpace
	}
	for s != nil {
		if s.index != nil {
			if uri, ok := s.index.uris[prefix]; ok {
				return uri
			}
			s = s.index.outer
			continue
		}
		if s.prefix == prefix {
			return s.uri
		}
		s = s.outer
	}
	return ""
}

// Prefix returns a prefix bound to uri, or "".
func (s *Scope) Prefix(uri string) string {
	if uri == XMLSpace {
		return "xml"
	}
	for b := s; b != nil; b = b.outer {
		if b.uri == uri && b.prefix != "" && s.URI(b.prefix) == uri {
			return b.prefix
		}
	}
	return ""
}

// expand resolves a name that holds a colon.
func (s *Scope) expand(tag string) Name {
	if prefix, local := SplitTag(tag); prefix != "" {
		if uri := s.URI(prefix); uri != "" {
			return Name{uri, local}
		}
	}
	return Name{Local: tag}
}

// Scope returns the bindings in force on the element.
func (n *Node) Scope() *Scope {
	if n == nil || n.source == nil {
		return nil
	}
	return n.source.scope
}

// Declarations yields the prefix and URI of each xmlns attribute of the element.
func (n *Node) Declarations() iter.Seq2[string, string] {
	return func(yield func(prefix, uri string) bool) {
		if n == nil || n.flags&declares == 0 {
			return
		}
		for a := n.rawAttrs(); a.next(); {
			if prefix, ok := declaredPrefix(a.name()); ok && !yield(prefix, n.decodeValue(a.value())) {
				return
			}
		}
	}
}

func declaredPrefix(attr string) (prefix string, ok bool) {
	if len(attr) > len("xmlns:") && attr[:len("xmlns:")] == "xmlns:" {
		return attr[len("xmlns:"):], true
	}
	return "", attr == "xmlns"
}

func declarationName(prefix string) string {
	if prefix == "" {
		return "xmlns"
	}
	return "xmlns:" + prefix
}

// UsesPrefix reports whether a name in the subtree is written with prefix and
// takes its meaning from n's scope.
func (n *Node) UsesPrefix(prefix string) bool {
	if n.flags&prefixed != 0 || prefix == "" {
		if own, _ := SplitTag(n.Tag()); own == prefix {
			return true
		}
	}
	if n.flags&qualified != 0 && prefix != "" {
		for a := n.rawAttrs(); a.next(); {
			if own, _ := SplitTag(a.name()); own == prefix {
				return true
			}
		}
	}
	for c := n.first; c != nil; c = c.next {
		if c.UsesPrefix(prefix) {
			if _, own := c.Declared(prefix); !own {
				return true
			}
		}
	}
	return false
}

// Declared returns the URI that the element's own start tag gives to prefix.
func (n *Node) Declared(prefix string) (uri string, ok bool) {
	for own, uri := range n.Declarations() {
		if own == prefix {
			return uri, true
		}
	}
	return "", false
}

// rescope recomputes the bindings of a subtree that stands in outer.
func (n *Node) rescope(outer *Scope) {
	// These are the last source and its copy, so that neighbours which shared a source still do.
	var replaced, replacement *source
	for x := range n.Walk() {
		scope := outer
		if x != n {
			scope = x.parent.source.scope
		}
		if x.flags&declares != 0 {
			around := scope
			for prefix, uri := range x.Declarations() {
				scope = scope.Bind(prefix, uri)
			}
			scope = scope.Indexed(around)
		}
		if replacement == nil || x.source != replaced || replacement.scope != scope {
			replaced = x.source
			replacement = x.ownSource()
			replacement.scope = scope
		}
		x.source = replacement
	}
}

// UnboundPrefix returns a prefix that the start tag uses and nothing declares, or "".
func (n *Node) UnboundPrefix() string {
	if n.flags&(prefixed|qualified) == 0 {
		return ""
	}
	if prefix, _ := SplitTag(n.Tag()); prefix != "" && n.Scope().URI(prefix) == "" {
		return prefix
	}
	for a := range n.Attrs() {
		if prefix, _ := SplitTag(a.Name.Local); prefix != "" && a.Name.Space == "" {
			return prefix
		}
	}
	return ""
}
