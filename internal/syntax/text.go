package syntax

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const cdataOpen = "<![CDATA["

// PieceKind tells the parts of an element's content apart.
type PieceKind uint8

// The kinds of Piece.
const (
	TextPiece PieceKind = iota
	CDATAPiece
	CommentPiece
	InstructionPiece
	ElementPiece
)

// Piece is one part of an element's content: a child, or source text of one kind.
type Piece struct {
	Kind    PieceKind
	Raw     string
	Element *Node
}

var delimiters = [...]struct{ open, closer string }{
	CDATAPiece:       {cdataOpen, "]]>"},
	CommentPiece:     {"<!--", "-->"},
	InstructionPiece: {"<?", "?>"},
}

// IsText reports whether the piece is character data.
func (p Piece) IsText() bool { return p.Kind <= CDATAPiece }

// Value returns the decoded content of a piece that is not an element.
func (p Piece) Value() string {
	if p.Kind == TextPiece {
		return unescape(p.Raw, false)
	}
	d := delimiters[p.Kind]
	return WithLineEnds(p.Raw[len(d.open):len(p.Raw)-len(d.closer)], "\n")
}

// pieces splits a well-formed gap.
func pieces(gap string) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		for gap != "" {
			p := firstPiece(gap)
			if !yield(p) {
				return
			}
			gap = gap[len(p.Raw):]
		}
	}
}

func firstPiece(gap string) Piece {
	if gap[0] != '<' {
		text, _, _ := strings.Cut(gap, "<")
		return Piece{Raw: text}
	}
	kind := CDATAPiece
	for !strings.HasPrefix(gap, delimiters[kind].open) {
		kind++
	}
	d := delimiters[kind]
	length := len(d.open) + strings.Index(gap[len(d.open):], d.closer) + len(d.closer)
	return Piece{Kind: kind, Raw: gap[:length]}
}

// texts yields the start and the end of each stretch of text and CDATA in a gap that is not empty.
func texts(gap string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start, end, empty := 0, 0, true
		for p := range pieces(gap) {
			if p.IsText() {
				end, empty = end+len(p.Raw), empty && p.Value() == ""
				continue
			}
			if !empty && !yield(start, end) {
				return
			}
			end += len(p.Raw)
			start, empty = end, true
		}
		if !empty {
			yield(start, end)
		}
	}
}

// Content yields the children and all that stands between them, in order.
func (n *Node) Content() iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		if n == nil {
			return
		}
		for c := n.first; ; c = c.next {
			for p := range pieces(n.gapBefore(c)) {
				if !yield(p) {
					return
				}
			}
			if c == nil || !yield(Piece{Kind: ElementPiece, Element: c}) {
				return
			}
		}
	}
}

// gapBefore returns the lead of the child c, or the tail if c is nil.
func (n *Node) gapBefore(c *Node) string {
	if c == nil {
		return n.tail()
	}
	return c.lead()
}

// Text returns the element's own character data, without that of its children.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	if n.first == nil && !strings.Contains(n.tail(), "<") {
		return unescape(n.tail(), false)
	}
	var text strings.Builder
	for p := range n.Content() {
		if p.IsText() {
			text.WriteString(p.Value())
		}
	}
	return text.String()
}

// HasText reports whether the element's own character data is more than white space.
func (n *Node) HasText() bool {
	if n == nil || n.flags&(mixed|edited) == 0 {
		return false
	}
	for c := n.first; c != nil; c = c.next {
		if holdsText(c.lead()) {
			return true
		}
	}
	return holdsText(n.tail())
}

func holdsText(gap string) bool {
	if Blank(gap) {
		return false
	}
	for p := range pieces(gap) {
		if p.IsText() && !Blank(p.Value()) {
			return true
		}
	}
	return false
}

// Empty reports whether the element holds nothing but white space, not even a comment.
func (n *Node) Empty() bool { return n.first == nil && Blank(n.tail()) }

// unescape resolves references and normalises line ends; in an attribute,
// literal tabs and line ends become spaces.
func unescape(raw string, attribute bool) string {
	special := "&\r"
	if attribute {
		special = "&\r\n\t"
	}
	i := strings.IndexAny(raw, special)
	if i < 0 {
		return raw
	}
	out := append(make([]byte, 0, len(raw)), raw[:i]...)
	for ; i < len(raw); i++ {
		switch c := raw[i]; {
		case c == '&':
			r, size, _ := reference(raw[i:])
			out, i = utf8.AppendRune(out, r), i+size-1
		case c == '\r' && strings.HasPrefix(raw[i+1:], "\n"):
			continue // CR LF is one line end.
		case attribute && c < ' ':
			out = append(out, ' ')
		case c == '\r':
			out = append(out, '\n')
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// WithLineEnds returns s with lineEnd in place of its line ends of all three kinds.
func WithLineEnds(s, lineEnd string) string {
	s = strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
	return strings.ReplaceAll(s, "\n", lineEnd)
}

// appendEscaped writes text as character data or, given a quote, as an attribute value.
func (st *style) appendEscaped(out []byte, text string, quote byte) []byte {
	if skip(text, 0, literal) == len(text) {
		return append(out, text...)
	}
	for _, r := range text {
		switch {
		case r == '&':
			out = append(out, "&amp;"...)
		case r == '<':
			out = append(out, "&lt;"...)
		case r == '>':
			out = append(out, "&gt;"...)
		case r == '"' && quote == '"':
			out = append(out, "&quot;"...)
		case r == '\'' && quote == '\'':
			out = append(out, "&apos;"...)
		case r == '\n' && quote == 0:
			out = append(out, st.lineEnd...)
		case r == '\r', r < ' ' && quote != 0, r >= utf8.RuneSelf && st.asciiOnly:
			out = append(strconv.AppendInt(append(out, "&#"...), int64(r), 10), ';')
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// Printable returns s with Go escapes in place of the characters that could
// steer a terminal or hide in a report.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }) {
		return s
	}
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteRune(r)
		} else {
			quoted := strconv.Quote(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}
