package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Limits on input. libvirt's own RPC stops at 4 MiB, and libxml2 at this depth.
const (
	MaxSize  = 16 << 20
	MaxDepth = 256
	// MaxNodes counts elements and attributes together. A domain with 1,000 disks has about 20,000.
	MaxNodes = 400_000
)

// Error says where and why input is not acceptable XML.
type Error struct {
	Line, Column int // from 1; Column counts characters
	Msg          string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Msg)
}

func errorAt(s string, offset int, format string, args ...any) error {
	before := s[:min(offset, len(s))]
	line := before[strings.LastIndexAny(before, "\r\n")+1:]
	return &Error{1 + countLines(before), 1 + utf8.RuneCountInString(line), fmt.Sprintf(format, args...)}
}

// countLines counts line ends of all three kinds.
func countLines(s string) int {
	return strings.Count(s, "\n") + strings.Count(s, "\r") - strings.Count(s, "\r\n")
}

// Document is a root element, what follows it, and the way it was encoded.
// What precedes the root is the root's lead.
type Document struct {
	Root     *Node
	source   string // as UTF-8
	epilog   string
	encoding encoding
}

// Parse reads a document from a copy of data. The bindings of outer are in
// scope without being declared. Every error is an *Error.
func Parse(data []byte, outer *Scope) (Document, error) { return parse(data, outer, nil) }

func parse[T string | []byte](data T, outer *Scope, scratch *Scratch) (Document, error) {
	if len(data) > MaxSize {
		return Document{}, errorAt("", 0,
			"the input is larger than 16 MiB, and libvirt takes 4 at most; keep large payloads in files")
	}
	text, enc, err := decode(string(data))
	if err != nil {
		return Document{}, err
	}
	p := parser{s: text, scratch: scratch}
	start, err := p.prolog()
	if err != nil {
		return Document{}, err
	}
	root, epilog, err := p.whole(start, outer, 0)
	if err != nil {
		return Document{}, err
	}
	root.flags |= isRoot
	if enc.singleByte() {
		root.flags |= asciiOnly
	}
	return Document{root, text, epilog, enc}, nil
}

// ParseElement reads text that holds one element and nothing else but white space.
func ParseElement(text string, outer *Scope) (*Node, error) {
	if len(text) > MaxSize {
		return nil, errorAt("", 0, "the element is larger than 16 MiB; keep large payloads in files")
	}
	p := parser{s: text}
	start := skip(text, 0, space)
	if !strings.HasPrefix(text[start:], "<") || nameEnd(text, start+1) == start+1 {
		return nil, p.fail(start, "expected one element, such as <name/>")
	}
	n, rest, err := p.whole(start, outer, 0)
	if err == nil && !Blank(rest) {
		return nil, p.fail(len(text)-len(rest), "only one element may be given; move comments into it")
	}
	return n, err
}

type parser struct {
	s        string
	nodes    []Node
	used     int // of nodes
	count    int // of elements and attributes
	bindings []binding
	scratch  *Scratch // may be nil
}

func (p *parser) fail(offset int, format string, args ...any) error {
	return errorAt(p.s, offset, format, args...)
}

// whole reads the element at start, led by all that precedes it, and checks the rest.
func (p *parser) whole(start int, outer *Scope, depth int) (n *Node, rest string, err error) {
	// About a third of a domain's tags are end tags. If there are fewer, tree takes a second slab.
	p.nodes = p.scratch.take(min((strings.Count(p.s, "<")*2+2)/3, len(p.s)/4+1, MaxNodes))
	if n, err = p.tree(0, start, &source{text: p.s, scope: outer}, depth); err != nil {
		return nil, "", err
	}
	return n, p.s[n.end:], p.epilog(int(n.end))
}

// tree reads the element at i, whose lead begins at gap, and its descendants. from holds the parser's text.
func (p *parser) tree(gap, i int, from *source, depth int) (*Node, error) {
	s := p.s
	var open, last *Node // the innermost open element, and its last child so far
	var err error
	for {
		var n *Node
		switch {
		case i+1 >= len(s):
			return nil, p.truncated(open)
		case s[i] != '<' || s[i+1] == '!' || s[i+1] == '?':
			open.flags |= mixed
			if class[s[i]]&plainText == 0 {
				if i, err = p.special(i); err != nil {
					return nil, err
				}
			}
			i = skip(s, i, plainText)
			continue
		case s[i+1] == '/':
			n = open
			name := s[n.tagStart+1 : n.nameEnd]
			end := i + 2 + len(name)
			if end >= len(s) || s[end] != '>' || s[i+2:end] != name {
				if end, err = p.looseEndTag(i, n); err != nil {
					return nil, err
				}
			}
			i = end + 1
			n.tailStart, n.end = uint32(gap), uint32(i)
			if last != nil {
				n.first.prev = last
			}
			open, last, depth = n.parent, n, depth-1
		default:
			if depth >= MaxDepth {
				return nil, p.fail(i, "elements are nested more than %d deep, which libvirt refuses too; flatten them", MaxDepth)
			}
			if open != nil {
				from = open.source
			}
			if p.used == len(p.nodes) {
				p.nodes, p.used = make([]Node, min(strings.Count(s[i:], "<"), (len(s)-i)/3+1, MaxNodes)), 0
			}
			n = &p.nodes[p.used]
			p.used++
			n.parent, n.source, n.start = open, from, uint32(gap)
			if last != nil {
				last.next, n.prev = n, last
			} else if open != nil {
				open.first = n
			}
			if i, err = p.startTag(n, i); err != nil {
				return nil, err
			}
			if s[i-2] == '/' {
				n.tailStart, n.end, last = uint32(i), uint32(i), n
			} else {
				open, last, depth = n, nil, depth+1
			}
		}
		if open == nil {
			return n, nil
		}
		gap, i = i, skip(s, i, space)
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

// startTag reads the tag at i into n, and returns its end.
func (p *parser) startTag(n *Node, i int) (int, error) {
	s, tagStart := p.s, i
	i = skip(s, i+1, nameByte)
	if i >= len(s) || class[s[tagStart+1]]&nameStart == 0 || s[i] == ':' || s[i] >= utf8.RuneSelf {
		i = nameEnd(s, tagStart+1)
		if i == tagStart+1 {
			return 0, p.fail(tagStart, "< is not followed by an element name; write a literal < as &lt;")
		}
		if strings.Contains(s[tagStart:i], ":") {
			n.flags |= prefixed
		}
	}
	n.tagStart, n.nameEnd = uint32(tagStart), uint32(i)

	names := nameFilter{}
	for p.count++; ; p.count++ {
		if i < len(s) && s[i] == ' ' {
			var count int
			i, count, names = plainAttrs(s, i, MaxNodes-p.count, names)
			p.count += count
		}
		if p.count > MaxNodes {
			return 0, p.fail(i, "there are more than %d elements and attributes, far more than any domain has; check what wrote this", MaxNodes)
		}
		name := skip(s, i, space)
		if name < len(s) && s[name] == '>' {
			i = name + 1
			break
		}
		if name+1 >= len(s) {
			return 0, p.fail(len(s), "the input ends inside the start tag of <%s>; it may be cut short", brief(n.Tag()))
		}
		if s[name] == '/' && s[name+1] == '>' {
			i = name + 2
			break
		}
		end := nameEnd(s, name)
		if end == name || name == i {
			return 0, p.fail(name, "expected a space and an attribute, or > or />, in <%s>; check the quotes before this place",
				brief(n.Tag()))
		}
		n.flags |= attrFlags(s[name:end])
		names = names.with(s[name], s[end-1], end-name)
		var err error
		if i, err = p.looseValue(n, name, end); err != nil {
			return 0, err
		}
	}
	n.setTagEnd(i)
	if names.repeats != 0 {
		if name, offset := n.repeatedAttr(); name != "" {
			return 0, p.fail(offset, "attribute %s appears twice in <%s>; remove one", brief(name), brief(n.Tag()))
		}
	}
	if n.flags&declares != 0 {
		p.bind(n)
	}
	return i, nil
}

// plainAttrs reads up to limit attributes of the usual form: a space, an ASCII name that has nothing
// to do with namespaces, = and a value with nothing to decode. It returns their end and their count.
func plainAttrs(s string, i, limit int, names nameFilter) (_, count int, _ nameFilter) {
	for count < limit && uint(i+1) < uint(len(s)) && s[i] == ' ' && class[s[i+1]]&nameStart != 0 && s[i+1] != 'x' {
		equals := skip(s, i+2, nameByte)
		end := skip(s, equals+2, plainValue)
		if end >= len(s) || s[equals] != '=' || s[end] != s[equals+1] || s[end] != '\'' && s[end] != '"' {
			break
		}
		names = names.with(s[i+1], s[equals-1], equals-i-1)
		i, count = end+1, count+1
	}
	return i, count, names
}

// nameFilter is a Bloom filter of a tag's attribute names. Only a hit costs an exact check.
type nameFilter struct{ seen, repeats uint64 }

func (f nameFilter) with(first, last byte, length int) nameFilter {
	bit := uint64(1) << ((uint(first)*5 + uint(last)*3 + uint(length)) % 64)
	return nameFilter{f.seen | bit, f.repeats | f.seen&bit}
}

func attrFlags(name string) flag {
	if _, ok := declaredPrefix(name); ok {
		return declares
	}
	if strings.Contains(name, ":") {
		return qualified
	}
	return 0
}

// binding is the memory for one namespace declaration, and for the source of the element that ends with it.
type binding struct {
	scope  Scope
	source source
}

// bind extends n's scope by its declarations.
func (p *parser) bind(n *Node) {
	scope, last := n.source.scope, (*binding)(nil)
	for prefix, uri := range n.Declarations() {
		if len(p.bindings) == cap(p.bindings) { // most domains declare one namespace, and few more than nine
			p.bindings = make([]binding, 0, min(1+8*cap(p.bindings), 1024))
		}
		p.bindings = p.bindings[:len(p.bindings)+1]
		last = &p.bindings[len(p.bindings)-1]
		scope = scope.bindAt(&last.scope, prefix, uri)
	}
	last.source = source{text: p.s, scope: scope.Indexed(n.source.scope)}
	n.source = &last.source
}

// repeatedAttr returns the first attribute name that occurs again, and where.
func (n *Node) repeatedAttr() (name string, offset int) {
	var few [32]string
	var many map[string]bool
	count := 0
	for a := n.rawAttrs(); a.next(); count++ {
		for _, earlier := range few[:min(count, len(few))] {
			if earlier == a.name() {
				return a.name(), a.nameStart
			}
		}
		switch {
		case count < len(few):
			few[count] = a.name()
		case many[a.name()]:
			return a.name(), a.nameStart
		case many == nil:
			many = map[string]bool{a.name(): true}
		default:
			many[a.name()] = true
		}
	}
	return "", 0
}

// brief shortens a name for a message.
func brief(name string) string {
	if len(name) > 60 {
		name = strings.ToValidUTF8(name[:60], "") + "..."
	}
	return Printable(name)
}
