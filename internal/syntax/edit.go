package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// respell replaces the element's own source text. Its children keep theirs.
func (n *Node) respell(lead, startTag, tail, endTag string) {
	own, nameLength := n.ownSource(), n.nameEnd-n.tagStart
	own.text, own.run, n.flags = lead+startTag+tail+endTag, nil, n.flags&^(leadRun|tailRun)
	tagStart, tagEnd := uint32(len(lead)), uint32(len(lead)+len(startTag))
	n.span = span{0, tagStart, tagStart + nameLength, tagEnd, uint32(len(own.text))}
	n.afterName = upToTail
	n.touch()
}

func (n *Node) touch() {
	for n.flags |= edited; n.parent != nil; n = n.parent {
		n.parent.flags |= edited
	}
	if memo := n.memo(); memo != nil {
		memo.forget()
	}
}

// setGapBefore replaces the lead of the child c, or the tail if c is nil.
func (n *Node) setGapBefore(c *Node, gap string) {
	switch {
	case gap == n.gapBefore(c):
		return
	case c != nil:
		c.respell(gap, c.startTag(), c.tail(), c.endTag())
	default:
		n.open()
		n.respell(n.lead(), n.startTag(), gap, n.endTag())
	}
}

// open turns <a/> into <a></a>.
func (n *Node) open() {
	if n.endTag() == "" {
		tag := strings.TrimRight(strings.TrimSuffix(n.startTag(), "/>"), whitespace)
		n.respell(n.lead(), tag+">", "", "</"+n.Tag()+">")
	}
}

// Collapse turns <a></a> into <a/>, if the element holds nothing but line ends and indentation.
func (n *Node) Collapse() {
	if tail := n.tail(); n.first == nil && n.endTag() != "" && (tail == "" || Blank(tail) && startsLine(tail)) {
		n.respell(n.lead(), strings.TrimSuffix(n.startTag(), ">")+"/>", "", "")
	}
}

// SetText replaces the character data of an element without children. Comments
// stay, and so does the use of CDATA where it can hold the text.
func (n *Node) SetText(text string) error {
	if n.Text() == text {
		return nil
	}
	if n.first != nil {
		return errors.New("the element has child elements; remove them first, or set the text of one of them")
	}
	if err := CheckText(text); err != nil {
		return err
	}
	st := styleNear(n)
	spelled := string(st.appendEscaped(nil, text, 0))
	var before, after strings.Builder
	kept := &before
	for p := range pieces(n.tail()) {
		if p.Kind == CDATAPiece && text != "" && st.fitsCDATA(text) {
			spelled = cdataOpen + WithLineEnds(text, st.lineEnd) + "]]>"
		}
		if p.IsText() {
			kept = &after
		} else {
			kept.WriteString(p.Raw)
		}
	}
	n.setGapBefore(nil, before.String()+spelled+after.String())
	return nil
}

func (st *style) fitsCDATA(text string) bool {
	return !strings.Contains(text, "]]>") && !strings.Contains(text, "\r") && (!st.asciiOnly || isASCII(text))
}

// Set gives the attribute local, in no namespace, a value.
func (n *Node) Set(local, value string) error {
	return n.EditAttrs([]Attr{{Name: Plain(local), Value: value}}, nil)
}

// Declare binds prefix on the element, which may change what names below it mean.
func (n *Node) Declare(prefix, uri string) error {
	return n.EditAttrs([]Attr{{Name: Name{XMLNSSpace, prefix}, Value: uri}}, nil)
}

// EditAttrs sets some attributes and removes others in one pass over the start
// tag. Equal values keep their spelling and new attributes go last. On an error
// nothing changes.
func (n *Node) EditAttrs(set []Attr, remove []Name) error {
	const removal = -1
	pending := make(map[Name]int, len(set)+len(remove))
	for i, a := range set {
		if err := CheckText(a.Value); err != nil {
			return fmt.Errorf("attribute %s: %w", brief(a.Name.Local), err)
		}
		pending[a.Name] = i
	}
	for _, name := range remove {
		pending[name] = removal
	}

	st := styleNear(n)
	a, separator := n.rawAttrs(), " "
	if len(pending) == 1 && len(set) == 1 && set[0].Name.Space == "" &&
		!strings.Contains(n.startTag(), set[0].Name.Local) {
		// Skipping to the end keeps a loop that adds many attributes from reading them all each time.
		a.skipToLast(n.tagEnd())
	}
	tag := append(make([]byte, 0, 256), a.src[n.tagStart:a.end]...)
	unread := len(tag)
	for a.next() {
		name := n.attrName(a.name())
		i, wanted := pending[name]
		switch {
		case wanted && i == removal:
			continue
		case wanted && set[i].Value != n.decodeValue(a.value()):
			tag = append(tag, a.src[a.start:a.valueStart]...)
			tag = append(st.appendEscaped(tag, set[i].Value, a.quote()), a.quote())
		default:
			tag = append(tag, a.src[a.start:a.end]...)
		}
		delete(pending, name)
		separator, st.quote = a.src[a.start:a.nameStart], a.quote()
	}
	fresh := map[string]string{} // These are the prefixes that this edit declares, by URI.
	taken := map[string]bool{}
	for i, attr := range set {
		if last, wanted := pending[attr.Name]; !wanted || last != i {
			continue
		}
		written, declare := n.spellAttr(attr, fresh, taken)
		if err := st.checkName(written); err != nil {
			return err
		}
		if declare != "" {
			tag = st.appendAttr(append(tag, separator...), declarationName(declare), attr.Name.Space)
		}
		tag = st.appendAttr(append(tag, separator...), written, attr.Value)
	}
	redeclared := len(fresh) > 0 || slices.ContainsFunc(set, func(a Attr) bool { return a.Name.Space == XMLNSSpace }) ||
		slices.ContainsFunc(remove, func(name Name) bool { return name.Space == XMLNSSpace })
	n.replaceStartTag(string(append(tag, a.src[a.end:n.tagEnd()]...)), unread, redeclared)
	return nil
}

// spellAttr returns the name under which a new attribute is written, and the
// prefix that must be declared for it, if any.
func (n *Node) spellAttr(a Attr, fresh map[string]string, taken map[string]bool) (written, declare string) {
	switch a.Name.Space {
	case "":
		return a.Name.Local, ""
	case XMLNSSpace:
		return declarationName(a.Name.Local), ""
	}
	prefix := a.Prefix
	if prefix == "" || n.Scope().URI(prefix) != a.Name.Space {
		prefix = n.Scope().Prefix(a.Name.Space)
	}
	if prefix == "" {
		prefix = fresh[a.Name.Space]
	}
	if prefix == "" {
		prefix = freePrefix(a.Prefix, func(p string) bool { return !taken[p] && n.canDeclare(p) })
		fresh[a.Name.Space], taken[prefix], declare = prefix, true, prefix
	}
	return prefix + ":" + a.Name.Local, declare
}

// canDeclare reports whether binding prefix on n would leave every name's meaning alone.
func (n *Node) canDeclare(prefix string) bool {
	_, declared := n.Declared(prefix)
	return !declared && n.Scope().URI(prefix) == "" && !n.UsesPrefix(prefix)
}

func freePrefix(preferred string, free func(string) bool) string {
	prefix := preferred
	for i := 0; prefix == "" || !free(prefix); i++ {
		prefix = "ns" + strconv.Itoa(i)
	}
	return prefix
}

func (st *style) checkName(name string) error {
	if !IsName(name) {
		return fmt.Errorf("%q is not an XML name; use letters, digits, - _ and . only", brief(name))
	}
	return st.checkLiteral(name)
}

// checkLiteral vets source text in which character references do not work.
func (st *style) checkLiteral(raw string) error {
	if st.asciiOnly && !isASCII(raw) {
		return errors.New("names and comments added to a document in a single-byte encoding must be ASCII; convert the document to UTF-8")
	}
	return nil
}

func (st *style) appendAttr(out []byte, name, value string) []byte {
	out = append(append(out, name...), '=', st.quote)
	return append(st.appendEscaped(out, value, st.quote), st.quote)
}

// replaceStartTag takes a tag whose first bytes, up to kept, are those of the old one.
func (n *Node) replaceStartTag(tag string, kept int, redeclared bool) {
	if tag == n.startTag() {
		return
	}
	n.respell(n.lead(), tag, n.tail(), n.endTag())
	a := n.rawAttrs()
	if a.end == int(n.tagStart)+kept {
		n.flags &^= declares | qualified
	}
	n.flags |= escaped
	for a.end = int(n.tagStart) + kept; a.next(); {
		n.flags |= attrFlags(a.name())
	}
	if redeclared {
		n.rescope(n.parent.Scope())
	}
}

// SetMixedText is SetText for an element that may have children. The new text
// stands ahead of them, and all the old text goes.
func (n *Node) SetMixedText(text string) error {
	if n.first == nil {
		return n.SetText(text)
	}
	if err := CheckText(text); err != nil {
		return err
	}
	st := styleNear(n)
	spelled := st.appendEscaped(nil, text, 0)
	for c := n.first; ; c = c.next {
		for p := range pieces(n.gapBefore(c)) {
			if !p.IsText() || Blank(p.Value()) && text == "" {
				spelled = append(spelled, p.Raw...)
			}
		}
		n.setGapBefore(c, string(spelled))
		spelled = nil
		if c == nil {
			return nil
		}
	}
}

// SetTextAt replaces one of the element's texts, counted from 0. Text and CDATA that touch are one.
func (n *Node) SetTextAt(index int, text string) error {
	if err := CheckText(text); err != nil {
		return err
	}
	st := styleNear(n)
	for c := n.first; index >= 0; c = c.next {
		gap := n.gapBefore(c)
		for start, end := range texts(gap) {
			index--
			if index == -1 {
				n.setGapBefore(c, gap[:start]+string(st.appendEscaped(nil, text, 0))+gap[end:])
			}
		}
		if c == nil {
			break
		}
	}
	return nil
}

// SetPrefix respells the element's name with prefix, which must be bound.
func (n *Node) SetPrefix(prefix string) {
	_, local := SplitTag(n.Tag())
	n.rename(prefix + ":" + local)
	n.flags |= prefixed
}

func (n *Node) rename(tag string) {
	rest, endTag := n.text()[n.nameEnd:n.tagEnd()], n.endTag()
	if endTag != "" {
		endTag = "</" + tag + ">"
	}
	n.respell(n.lead(), "<"+tag+rest, n.tail(), endTag)
	n.nameEnd = n.tagStart + 1 + uint32(len(tag))
}
