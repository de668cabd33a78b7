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

// Parse reads a document from a copy of data. Every error is an *Error.
func Parse(data []byte) (Document, error) { return ParseIn(nil, data) }

// ParseIn is Parse for a document that may use the prefixes of outer without declaring them.
func ParseIn(outer *Scope, data []byte) (Document, error) {
	if len(data) > MaxSize {
		return Document{}, errorAt("", 0,
			"the input is larger than 16 MiB, and libvirt takes 4 at most; keep large payloads in files")
	}
	text, enc, err := decode(string(data))
	if err != nil {
		return Document{}, err
	}
	p := parser{s: text}
	start, err := p.prolog()
	if err != nil {
		return Document{}, err
	}
	root, epilog, err := p.whole(start, &source{text: text, scope: outer})
	if err != nil {
		return Document{}, err
	}
	root.flags |= isRoot
	root.ownSource().memo = new(Memo)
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
	n, rest, err := p.whole(start, &source{text: text, scope: outer})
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
}

func (p *parser) fail(offset int, format string, args ...any) error {
	// The marker of a merge conflict is never well formed, and is the cause of whatever the parser met there.
	line := strings.LastIndexAny(p.s[:min(offset, len(p.s))], "\r\n") + 1
	if strings.HasPrefix(p.s[line:], "<<<<<<<") {
		return errorAt(p.s, line, "this is the conflict marker of an unfinished merge; resolve the conflict")
	}
	return errorAt(p.s, offset, format, args...)
}

// whole reads the element at start, led by all that precedes it, and checks the rest.
func (p *parser) whole(start int, from *source) (n *Node, rest string, err error) {
	// About a third of a domain's tags are end tags. If there are fewer, tree takes a second slab.
	p.nodes = make([]Node, min((strings.Count(p.s, "<")*2+2)/3, len(p.s)/4+1, MaxNodes))
	if n, err = p.tree(0, start, from, 0); err != nil {
		return nil, "", err
	}
	return n, p.s[n.end:], p.epilog(int(n.end))
}

// tree reads the element at i, whose lead begins at gap, and its descendants. from holds the parser's text.
func (p *parser) tree(gap, i int, from *source, depth int) (*Node, error) {
	s := p.s
	var open, last *Node // These are the innermost open element, and its last child so far.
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
			n.parent, n.source, n.start, n.tagStart = open, from, uint32(gap), uint32(i)
			if last != nil {
				last.next, n.prev = n, last
			} else if open != nil {
				open.first = n
			}
			if nameEnd, end, count := plainTag(s, i); count > 0 && p.count+count <= MaxNodes {
				n.nameEnd, i, p.count = uint32(nameEnd), end, p.count+count
			} else if i, err = p.looseTag(n); err != nil {
				return nil, err
			}
			if s[i-2] == '/' {
				n.tailStart, n.end, last = uint32(i), uint32(i), n
			} else {
				n.afterName = uint16(min(i-int(n.nameEnd), longTag))
				open, last, depth = n, nil, depth+1
			}
		}
		if open == nil {
			return n, nil
		}
		gap, i = i, skip(s, i, space)
	}
}

// plainTag reads a start tag of the usual form, and counts its element and attributes. The count is 0 for any
// other form. Usual are ASCII names that have nothing to do with namespaces, one space before each attribute,
// and values with nothing to decode.
func plainTag(s string, start int) (nameEnd, end, count int) {
	if class[s[start+1]]&nameStart == 0 {
		return 0, 0, 0
	}
	nameEnd = skip(s, start+2, nameByte)
	var seen uint64 // This is a Bloom filter of the attributes' names.
	for i, read := nameEnd, 1; i+1 < len(s); read++ {
		switch first := s[i+1]; {
		case s[i] == '>':
			return nameEnd, i + 1, read
		case s[i] == '/' && first == '>':
			return nameEnd, i + 2, read
		case s[i] != ' ' || class[first]&nameStart == 0 || first == 'x':
			// A name that begins with x may be xmlns, which takes the slow path.
			return 0, 0, 0
		}
		equals := skip(s, i+2, nameByte)
		quote := skip(s, equals+2, plainValue)
		if quote >= len(s) || s[equals] != '=' || s[quote] != s[equals+1] || s[quote] != '\'' && s[quote] != '"' {
			break
		}
		bit := uint64(1) << ((uint(s[i+1])*5 + uint(s[equals-1])*3 + uint(equals-i)) % 64)
		if seen&bit != 0 {
			break // The name may be a duplicate, which the slow path reports.
		}
		seen, i = seen|bit, quote+1
	}
	return 0, 0, 0
}

// brief shortens a name for a message.
func brief(name string) string {
	if len(name) > 60 {
		name = strings.ToValidUTF8(name[:60], "") + "..."
	}
	return Printable(name)
}
