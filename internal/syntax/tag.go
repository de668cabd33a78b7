package syntax

import "strings"

// This file reads the start tags that plainTag leaves, such as those with namespaces, references, more
// white space or faults. It reads the usual ones to the same result, in more time.

// looseTag reads any start tag into n, whose tagStart is set, and returns its end.
func (p *parser) looseTag(n *Node) (int, error) {
	s, tagStart := p.s, int(n.tagStart)
	i := nameEnd(s, tagStart+1)
	if i == tagStart+1 {
		return 0, p.fail(tagStart, "< is not followed by an element name; write a literal < as &lt;")
	}
	n.nameEnd = uint32(i)
	if strings.Contains(n.Tag(), ":") {
		n.flags |= prefixed
	}
	end, err := p.attributes(n, i)
	if err != nil {
		return 0, err
	}
	if name, offset := n.repeatedAttr(); name != "" {
		return 0, p.fail(offset, "attribute %s appears twice in <%s>; remove one", brief(name), brief(n.Tag()))
	}
	if n.flags&declares != 0 {
		p.bind(n)
	}
	return end, nil
}

// attributes reads the rest of n's start tag, from i, and returns its end.
func (p *parser) attributes(n *Node, i int) (int, error) {
	for s := p.s; ; {
		p.count++
		name := skip(s, i, space)
		switch {
		case p.count > MaxNodes:
			return 0, p.fail(i, "there are more than %d elements and attributes, far more than any domain has; check what wrote this", MaxNodes)
		case strings.HasPrefix(s[name:], ">"):
			return name + 1, nil
		case strings.HasPrefix(s[name:], "/>"):
			return name + 2, nil
		case name+1 >= len(s):
			return 0, p.fail(len(s), "the input ends inside the start tag of <%s>; it may be cut short", brief(n.Tag()))
		}
		end := nameEnd(s, name)
		if end == name || name == i {
			return 0, p.fail(name, "expected a space and an attribute, or > or />, in <%s>; check the quotes before this place",
				brief(n.Tag()))
		}
		n.flags |= attrFlags(s[name:end])
		var err error
		if i, err = p.looseValue(n, name, end); err != nil {
			return 0, err
		}
	}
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
		if len(p.bindings) == cap(p.bindings) { // Most domains declare one namespace, and few declare more than nine.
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
