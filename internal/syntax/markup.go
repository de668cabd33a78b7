package syntax

import (
	"strconv"
	"strings"
)

// This file holds the parts of the grammar that domains seldom use, which the
// scanner in parse.go leaves to slower code.

// special reads what interrupts plain text at i, and returns its end.
func (p *parser) special(i int) (int, error) {
	rest := p.s[i:]
	switch {
	case strings.HasPrefix(rest, "<!--"):
		return p.comment(i)
	case strings.HasPrefix(rest, "<?"):
		return p.instruction(i)
	case strings.HasPrefix(rest, cdataOpen):
		return p.through(i, i+len(cdataOpen), "]]>", "CDATA section")
	case rest[0] == '<':
		return 0, p.fail(i, "<! begins neither a comment nor a CDATA section; write a literal < as &lt;")
	case strings.HasPrefix(rest, "]]>"):
		return 0, p.fail(i, "]]> may not stand in text; write it as ]]&gt;")
	}
	return p.character(i)
}

// character reads one character or reference.
func (p *parser) character(i int) (int, error) {
	var size int
	var fault string
	if p.s[i] == '&' {
		_, size, fault = reference(p.s[i:])
	} else {
		size, fault = charAt(p.s, i)
	}
	if fault != "" {
		return 0, p.fail(i, "%s", fault)
	}
	return i + size, nil
}

// reference decodes the reference that s begins with.
func reference(s string) (r rune, size int, fault string) {
	const bare = "& does not begin a reference; write a literal & as &amp;"
	end := nameEnd(s, 1)
	if strings.HasPrefix(s, "&#") {
		end = skip(s, 2, nameByte)
	}
	if end == 1 || end >= len(s) || s[end] != ';' {
		return 0, 0, bare
	}
	body := s[1:end]
	for _, entity := range [...]struct {
		name string
		r    rune
	}{{"quot", '"'}, {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"apos", '\''}} {
		if body == entity.name {
			return entity.r, end + 1, ""
		}
	}
	digits, numeric := strings.CutPrefix(body, "#")
	if !numeric {
		return 0, 0, "undefined entity; only &lt; &gt; &amp; &quot; and &apos; exist, so write the character itself or &amp;"
	}
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(digits, base, 31)
	if err != nil || !isChar(rune(code)) {
		return 0, 0, "the character reference is malformed or names a character that XML cannot hold; correct or remove it"
	}
	return rune(code), end + 1, ""
}

// through checks the characters from i to the closer and returns the closer's end.
func (p *parser) through(start, i int, closer, what string) (int, error) {
	length := strings.Index(p.s[i:], closer)
	if length < 0 {
		return 0, p.fail(start, "this %s is never closed; end it with %s", what, closer)
	}
	if offset, fault := firstBadChar(p.s[i : i+length]); fault != "" {
		return 0, p.fail(i+offset, "%s", fault)
	}
	return i + length + len(closer), nil
}

func (p *parser) comment(i int) (int, error) {
	body := i + len("<!--")
	end, err := p.through(i, body, "-->", "comment")
	if err != nil {
		return 0, err
	}
	if dashes := body + strings.Index(p.s[body:], "--"); dashes != end-len("-->") {
		return 0, p.fail(dashes, "-- may not stand inside a comment; put a space between the dashes")
	}
	return end, nil
}

func (p *parser) instruction(i int) (int, error) {
	end := nameEnd(p.s, i+2)
	switch {
	case strings.EqualFold(p.s[i+2:end], "xml"):
		return 0, p.fail(i, "an XML declaration must be the very first thing in the file, in lower case; remove it or what precedes it")
	case end == i+2 || skip(p.s, end, space) == end && !strings.HasPrefix(p.s[end:], "?>"):
		return 0, p.fail(end, "a processing instruction needs a name, then a space or ?>")
	}
	return p.through(i, end, "?>", "processing instruction")
}

// looseValue reads ="value" after the attribute name that spans name to i.
func (p *parser) looseValue(n *Node, name, i int) (int, error) {
	s, attr := p.s, p.s[name:i]
	i = skip(s, i, space)
	if i >= len(s) || s[i] != '=' {
		return 0, p.fail(i, "an attribute of <%s> has no value; write name='value', and check the quotes before this place",
			brief(n.Tag()))
	}
	open := skip(s, i+1, space)
	if open >= len(s) || s[open] != '\'' && s[open] != '"' {
		return 0, p.fail(open, "the value of attribute %s is not quoted; put it in straight quotes, ' or \"", brief(attr))
	}
	for i = skip(s, open+1, plainValue); i < len(s); i = skip(s, i, plainValue) {
		switch c := s[i]; {
		case c == s[open]:
			return i + 1, nil
		case c == '<':
			return 0, p.fail(i, "< in the value of attribute %s; write it as &lt;, or add a missing closing quote", brief(attr))
		case c == '&' || c < ' ':
			n.flags |= escaped
		}
		var err error
		if i, err = p.character(i); err != nil {
			return 0, err
		}
	}
	return 0, p.fail(open, "the value of attribute %s is never closed; the input may be cut short", brief(attr))
}

// looseEndTag returns the offset of the > of the end tag at i, which must close n.
func (p *parser) looseEndTag(i int, n *Node) (int, error) {
	name := p.s[i+2 : nameEnd(p.s, i+2)]
	end := skip(p.s, i+2+len(name), space)
	switch {
	case end >= len(p.s):
		return 0, p.truncated(n)
	case name != n.Tag():
		return 0, p.fail(i, "</%s> does not match <%s> on line %d; close that element first",
			brief(name), brief(n.Tag()), p.openedOn(n))
	case p.s[end] != '>':
		return 0, p.fail(end, "expected > to finish </%s", brief(name))
	}
	return end, nil
}

func (p *parser) openedOn(n *Node) int {
	return 1 + countLines(p.s[:n.tagStart])
}

func (p *parser) truncated(open *Node) error {
	return p.fail(len(p.s), "the input ends before <%s> on line %d is closed; it may be cut short",
		brief(open.Tag()), p.openedOn(open))
}

// misc skips white space, comments and processing instructions.
func (p *parser) misc(i int) (int, error) {
	for {
		i = skip(p.s, i, space)
		if !strings.HasPrefix(p.s[i:], "<!--") && !strings.HasPrefix(p.s[i:], "<?") {
			return i, nil
		}
		var err error
		if i, err = p.special(i); err != nil {
			return 0, err
		}
	}
}

// prolog returns the offset of the root element.
func (p *parser) prolog() (int, error) {
	decl, err := readDeclaration(p.s)
	if err != nil {
		return 0, err
	}
	i, err := p.misc(decl.end)
	if err == nil && strings.HasPrefix(p.s[i:], "<!DOCTYPE") {
		i, err = p.doctype(i)
		if err == nil {
			i, err = p.misc(i)
		}
	}
	switch {
	case err != nil:
		return 0, err
	case Blank(p.s):
		return 0, p.fail(0, "the input is empty; check that the command which wrote it succeeded")
	case i == len(p.s):
		return 0, p.fail(i, "the input holds no element; give the output of virsh dumpxml")
	case p.s[i] != '<' || nameEnd(p.s, i+1) == i+1:
		return 0, p.fail(i, "expected the root element; this is not XML, or other text precedes it and must go")
	}
	return i, nil
}

func (p *parser) epilog(i int) error {
	const second = "a second document begins here; keep one in each file"
	if rest := p.s[skip(p.s, i, space):]; hasDeclaration(rest) || strings.HasPrefix(rest, utf8BOM+"<") {
		return p.fail(len(p.s)-len(rest), second)
	}
	i, err := p.misc(i)
	switch {
	case err != nil || i == len(p.s):
		return err
	case p.s[i] == '<' && nameEnd(p.s, i+1) > i+1:
		return p.fail(i, "a second root element, <%s>, begins here; keep one in each file", brief(p.s[i+1:nameEnd(p.s, i+1)]))
	}
	return p.fail(i, "text follows the root element; remove it")
}

// doctype reads a document type declaration, which is kept but never acted on.
func (p *parser) doctype(start int) (int, error) {
	const malformed = "malformed DOCTYPE; remove it, libvirt needs none"
	s, keyword := p.s, start+len("<!DOCTYPE")
	name := skip(s, keyword, space)
	if name == keyword || nameEnd(s, name) == name {
		return 0, p.fail(start, malformed)
	}
	i := skip(s, nameEnd(s, name), space)
	literals := 0
	if strings.HasPrefix(s[i:], "SYSTEM") {
		i, literals = i+len("SYSTEM"), 1
	} else if strings.HasPrefix(s[i:], "PUBLIC") {
		i, literals = i+len("PUBLIC"), 2
	}
	for ; literals > 0; literals-- {
		open := skip(s, i, space)
		if open == i || open == len(s) || s[open] != '\'' && s[open] != '"' {
			return 0, p.fail(open, malformed)
		}
		var err error
		if i, err = p.through(open, open+1, s[open:open+1], "DOCTYPE literal"); err != nil {
			return 0, err
		}
		if literals == 2 && strings.ContainsFunc(s[open+1:i-1], notPublicIDChar) {
			return 0, p.fail(open, malformed)
		}
	}
	i = skip(s, i, space)
	switch {
	case strings.HasPrefix(s[i:], ">"):
		return i + 1, nil
	case strings.HasPrefix(s[i:], "["):
		return 0, p.fail(i, "a DOCTYPE with an internal subset is not supported; expand it with xmllint --noent --dropdtd")
	}
	return 0, p.fail(i, malformed)
}

func notPublicIDChar(r rune) bool {
	return r > '~' || class[r]&nameByte == 0 && !strings.ContainsRune(" \r\n'()+,/:=?;!*#@$%", r)
}
