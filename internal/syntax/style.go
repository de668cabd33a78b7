package syntax

import "strings"

// style is how the neighbours of a new piece of XML are written.
type style struct {
	lineEnd   string
	quote     byte
	asciiOnly bool
}

// styleNear takes each trait from the element nearest to n that shows it.
func styleNear(n *Node) style {
	root := n.Top()
	st := style{asciiOnly: root.flags&asciiOnly != 0}
	learn := func(x *Node) bool {
		if a := x.rawAttrs(); st.quote == 0 && a.next() {
			st.quote = a.quote()
		}
		if st.lineEnd == "" {
			st.lineEnd = firstLineEnd(x.lead())
		}
		if st.lineEnd == "" {
			st.lineEnd = firstLineEnd(x.tail())
		}
		return st.quote != 0 && st.lineEnd != ""
	}
	// The search is bounded so that many edits to a document without quotes or lines stay linear.
	const reach = 32
	for around := n; around != nil; around = around.parent {
		seen := 0
		for x := range around.Walk() {
			if learn(x) {
				return st
			}
			seen++
			if seen == reach {
				break
			}
		}
	}
	if st.quote == 0 {
		st.quote = '\''
	}
	if st.lineEnd == "" {
		st.lineEnd = "\n"
	}
	return st
}

func firstLineEnd(s string) string {
	i := 0
	if !startsLine(s) {
		i = strings.IndexAny(s, "\r\n")
	}
	switch {
	case i < 0:
		return ""
	case strings.HasPrefix(s[i:], "\r\n"):
		return "\r\n"
	}
	return s[i : i+1]
}

// indentation returns the white space that ends a gap, from its last line end on.
func indentation(gap string) string {
	i := len(gap)
	for i > 0 && (gap[i-1] == ' ' || gap[i-1] == '\t') {
		i--
	}
	if strings.HasSuffix(gap[:i], "\n") {
		i--
	}
	if strings.HasSuffix(gap[:i], "\r") {
		i--
	}
	return gap[i:]
}

// withoutLineEnd returns an indentation's spaces and tabs.
func withoutLineEnd(indent string) string {
	return strings.TrimPrefix(strings.TrimPrefix(indent, "\r"), "\n")
}

func startsLine(gap string) bool { return gap != "" && (gap[0] == '\n' || gap[0] == '\r') }

// margin returns the line end and indentation before n, or "" if n shares its line.
func (n *Node) margin(st style) string {
	if n.parent == nil {
		if n.first == nil || startsLine(indentation(n.first.lead())) {
			return st.lineEnd + withoutLineEnd(indentation(n.lead()))
		}
		return ""
	}
	if indent := indentation(n.lead()); startsLine(indent) {
		return indent
	}
	return ""
}

// indentStep returns what one more level of nesting adds around n.
func (n *Node) indentStep() string {
	if n.first != nil {
		n = n.first
	}
	for ; n.parent != nil; n = n.parent {
		inner := indentation(n.lead())
		outer := withoutLineEnd(indentation(n.parent.lead()))
		if step, ok := strings.CutPrefix(withoutLineEnd(inner), outer); ok && startsLine(inner) {
			return step
		}
	}
	return "  "
}

// restOfLine returns the comments and spaces that begin a gap, up to its first line end.
// It is empty if the line goes on with text or a tag.
func restOfLine(gap string) string {
	if startsLine(gap) {
		return ""
	}
	length := 0
	for p := range pieces(gap) {
		if p.IsText() {
			end := len(p.Raw) - len(strings.TrimLeft(p.Raw, " \t"))
			if startsLine(p.Raw[end:]) {
				return gap[:length+end]
			}
			if end < len(p.Raw) {
				break
			}
		}
		length += len(p.Raw)
	}
	return ""
}
