package syntax

import (
	"iter"
	"strings"
)

// Attr is an attribute other than a namespace declaration.
type Attr struct {
	Name   Name
	Prefix string // as written; for a new attribute, the prefix to prefer
	Value  string
}

// Written returns the attribute's name as the document spells it.
func (a Attr) Written() string {
	if a.Prefix == "" {
		return a.Name.Local
	}
	return a.Prefix + ":" + a.Name.Local
}

// rawAttr steps through a start tag that is known to be well formed. Its offsets are into src.
type rawAttr struct {
	src                                        string
	start, nameStart, nameEnd, valueStart, end int // start includes the space before the name
}

func (n *Node) rawAttrs() rawAttr { return rawAttr{src: n.text(), end: int(n.nameEnd)} }

func (a *rawAttr) name() string  { return a.src[a.nameStart:a.nameEnd] }
func (a *rawAttr) value() string { return a.src[a.valueStart : a.end-1] }

func (a *rawAttr) next() bool {
	s, name := a.src, a.end
	if name == 0 {
		return false // The element is the zero Node.
	}
	for s[name] <= ' ' {
		name++
	}
	if s[name] == '/' || s[name] == '>' {
		return false
	}
	nameEnd := name + 1
	for s[nameEnd] != '=' && s[nameEnd] > ' ' {
		nameEnd++
	}
	open := nameEnd + 1
	for s[open] != '\'' && s[open] != '"' {
		open++
	}
	// Most values are so short that a loop is faster than a call of IndexByte.
	closing, quote := open+1, s[open]
	for ; s[closing] != quote; closing++ {
		if closing-open > 16 {
			closing += strings.IndexByte(s[closing:], quote) - 1
		}
	}
	a.start, a.nameStart, a.nameEnd, a.valueStart, a.end = a.end, name, nameEnd, open+1, closing+1
	return true
}

// skipToLast makes next give the last attribute of a tag that ends at tagEnd.
func (a *rawAttr) skipToLast(tagEnd int) {
	rest := strings.TrimRight(a.src[a.end:tagEnd], "/>"+whitespace)
	if rest == "" {
		return
	}
	// This cuts the last value off, back to its opening quote.
	rest = rest[:strings.LastIndexByte(rest[:len(rest)-1], rest[len(rest)-1])]
	a.end += strings.LastIndexAny(rest, `'"`) + 1
}

func (a *rawAttr) quote() byte { return a.src[a.end-1] }

func (n *Node) decodeValue(raw string) string {
	if n.flags&escaped == 0 {
		return raw
	}
	return unescape(raw, true)
}

// attrName expands an attribute's name. A declaration's is its prefix in XMLNSSpace.
func (n *Node) attrName(written string) Name {
	if n.flags&(declares|qualified) == 0 {
		return Name{Local: written}
	}
	return n.qualifiedAttrName(written)
}

func (n *Node) qualifiedAttrName(written string) Name {
	if prefix, ok := declaredPrefix(written); ok {
		return Name{XMLNSSpace, prefix}
	}
	return n.Scope().expand(written)
}

// Attrs yields the attributes in document order, with their values normalised.
func (n *Node) Attrs() iter.Seq[Attr] {
	return func(yield func(Attr) bool) {
		if n == nil {
			return
		}
		for a := n.rawAttrs(); a.next(); {
			name := n.attrName(a.name())
			if name.Space == XMLNSSpace {
				continue
			}
			prefix := ""
			if name.Space != "" {
				prefix, _ = SplitTag(a.name())
			}
			if !yield(Attr{name, prefix, n.decodeValue(a.value())}) {
				return
			}
		}
	}
}

// Lookup returns the value of the attribute called name.
func (n *Node) Lookup(name Name) (value string, ok bool) {
	if n == nil {
		return "", false
	}
	for a := n.rawAttrs(); a.next(); {
		if n.attrName(a.name()) == name {
			return n.decodeValue(a.value()), true
		}
	}
	return "", false
}

// Prop returns the first attribute with this local name in any namespace, which
// is how libvirt reads attributes (libxml2's xmlGetProp).
func (n *Node) Prop(local string) (value string, ok bool) {
	if n == nil {
		return "", false
	}
	for a := n.rawAttrs(); a.next(); {
		if a.name() == local || n.flags&qualified != 0 && n.Scope().expand(a.name()).Local == local {
			return n.decodeValue(a.value()), true
		}
	}
	return "", false
}

// Props yields the local name and the value of each attribute, for reading several as Prop does.
func (n *Node) Props() iter.Seq2[string, string] {
	return func(yield func(local, value string) bool) {
		if n == nil {
			return
		}
		for a := n.rawAttrs(); a.next(); {
			if name := n.attrName(a.name()); name.Space != XMLNSSpace && !yield(name.Local, n.decodeValue(a.value())) {
				return
			}
		}
	}
}

// Get is Prop with "" for an absent attribute.
func (n *Node) Get(local string) string {
	value, _ := n.Prop(local)
	return value
}

// HasAttrs reports whether the element has an attribute other than a declaration.
func (n *Node) HasAttrs() bool {
	for range n.Attrs() {
		return true
	}
	return false
}

// HasRawBreaks reports whether an attribute value holds a literal tab or line
// end, which XML reads as a space.
func (n *Node) HasRawBreaks() bool {
	if n.flags&escaped != 0 {
		for a := n.rawAttrs(); a.next(); {
			if strings.ContainsAny(a.value(), "\t\r\n") {
				return true
			}
		}
	}
	return false
}

// LinesBefore returns how many lines of the start tag come before the attribute written as name; 0 if there is none.
func (n *Node) LinesBefore(name string) int {
	for a := n.rawAttrs(); a.next(); {
		if a.name() == name {
			return strings.Count(WithLineEnds(n.text()[n.tagStart:a.nameStart], "\n"), "\n")
		}
	}
	return 0
}

// PropName returns the name of the attribute that Prop finds for local, or the plain name if there is none.
func (n *Node) PropName(local string) Name {
	for a := range n.Attrs() {
		if a.Name.Local == local {
			return a.Name
		}
	}
	return Plain(local)
}

// HasComments reports whether there is a comment anywhere inside the element.
func (n *Node) HasComments() bool {
	for inner := range n.Walk() {
		for p := range inner.Content() {
			if p.Kind == CommentPiece {
				return true
			}
		}
	}
	return false
}
