package syntax

import "strings"

func (n *Node) appendTo(out []byte) []byte {
	if n.flags&edited == 0 {
		return append(out, n.spelled()...)
	}
	out = append(n.leadGap().run.appendTo(out), n.text()[n.start:n.tagEnd()]...)
	for c := n.first; c != nil; c = c.next {
		out = c.appendTo(out)
	}
	return append(n.tailGap().run.appendTo(out), n.text()[n.tailStart:n.end]...)
}

// size returns the length of what appendTo writes.
func (n *Node) size() int {
	if n.flags&edited == 0 {
		return int(n.end - n.start)
	}
	size := n.tagEnd() - int(n.start) + int(n.end-n.tailStart)
	if n.flags&(leadRun|tailRun) != 0 {
		size += n.source.run.size
	}
	for c := n.first; c != nil; c = c.next {
		size += c.size()
	}
	return size
}

// String returns the element as the document spells it.
func (n *Node) String() string {
	switch {
	case n == nil:
		return ""
	case n.flags&edited == 0:
		return n.text()[n.tagStart:n.end]
	}
	return string(n.appendTo(make([]byte, 0, n.size()))[len(n.lead()):])
}

func (d *Document) print() []byte {
	if d.Root.flags&edited == 0 {
		return []byte(d.source)
	}
	return append(d.Root.appendTo(make([]byte, 0, d.Root.size()+len(d.epilog))), d.epilog...)
}

// Bytes prints the document in the encoding that it came in.
func (d *Document) Bytes() []byte { return d.encoding.encode(d.print()) }

// String prints the document as UTF-8 without a byte order mark. A declaration
// of another encoding is corrected.
func (d *Document) String() string {
	text := d.source
	if d.Root.flags&edited != 0 {
		text = string(d.print())
	}
	decl, _ := readDeclaration(text) // The declaration has been parsed before.
	if label := text[decl.encodingStart:decl.encodingEnd]; label != "" && !strings.EqualFold(label, "UTF-8") {
		return text[:decl.encodingStart] + "UTF-8" + text[decl.encodingEnd:]
	}
	return text
}

// Normalized returns the element for a parser that, like encoding/xml, does not
// turn literal tabs and line ends in attribute values into spaces.
func (n *Node) Normalized() string {
	var copied *Node
	for x := range n.Walk() {
		if x.HasRawBreaks() {
			copied = n.Clone()
			break
		}
	}
	if copied == nil {
		return n.String()
	}
	for x := range copied.Walk() {
		if !x.HasRawBreaks() {
			continue
		}
		var tag strings.Builder
		done := int(x.tagStart)
		for a := x.rawAttrs(); a.next(); done = a.end - 1 {
			tag.WriteString(a.src[done:a.valueStart])
			tag.WriteString(BreaksToSpaces(a.value()))
		}
		x.respell(x.lead(), tag.String()+x.text()[done:x.tagEnd()], x.tail(), x.endTag())
	}
	return copied.String()
}

var breaks = strings.NewReplacer("\r\n", " ", "\r", " ", "\n", " ", "\t", " ")

// BreaksToSpaces returns what an attribute value reads as if its tabs and line
// ends are written unescaped, as libvirt writes them.
func BreaksToSpaces(value string) string { return breaks.Replace(value) }

// Lines returns the line on which each element of n's document starts, as it prints now.
func Lines(n *Node) map[*Node]int {
	lines, line := map[*Node]int{}, 1
	var visit func(n *Node)
	visit = func(n *Node) {
		line += countLines(n.lead())
		lines[n] = line
		line += countLines(n.startTag())
		for c := n.first; c != nil; c = c.next {
			visit(c)
		}
		line += countLines(n.tail()) + countLines(n.endTag())
	}
	visit(n.Top())
	return lines
}

// AsUTF8 converts a document that is marked or declared as another encoding. Any other it returns as it is.
func AsUTF8(data []byte) ([]byte, error) {
	head := string(data[:min(len(data), 128)])
	if !strings.HasPrefix(head, "\xFF\xFE") && !strings.HasPrefix(head, "\xFE\xFF") && !hasForeignLabel(head) {
		return data, nil
	}
	d, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return []byte(d.String()), nil
}

func hasForeignLabel(text string) bool {
	decl, err := readDeclaration(text)
	return err == nil && decl.encodingEnd > 0 && !strings.EqualFold(text[decl.encodingStart:decl.encodingEnd], "UTF-8")
}

// Tags returns the element's start tag and its end tag, which is "" for <a/>.
func (n *Node) Tags() (start, end string) { return n.startTag(), n.endTag() }

// Encode returns a text in the encoding that the document came in.
func (d *Document) Encode(text string) []byte { return d.encoding.encode([]byte(text)) }
