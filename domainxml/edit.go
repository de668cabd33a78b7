package domainxml

import (
	"errors"
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// write runs an edit of e and puts e's path into any error.
func (e *Element) write(edit func(n *syntax.Node) error) error {
	switch n := e.node(); {
	case n == nil:
		return errors.New("domainxml: the element does not exist; check what Child returned, or create it with Add")
	case !n.Attached():
		return errors.New("domainxml: the element is not part of a document; add it again with AddXML")
	default:
		if err := edit(n); err != nil {
			return fmt.Errorf("domainxml: %s: %w", e.Path(), err)
		}
		return nil
	}
}

// newName reads the name of something that is about to be written.
func newName(text string) (syntax.Name, error) {
	name, err := libvirt.ParseName(text)
	if err == nil && text != "xmlns" && (!syntax.IsName(name.Local) || strings.Contains(name.Local, ":")) {
		err = fmt.Errorf("%.60q is not an XML name; use letters, digits, - _ and . only", text)
	}
	return name, err
}

func newAttr(name, value string) (syntax.Attr, error) {
	expanded, err := newName(name)
	if err == nil && expanded == syntax.Plain("xmlns") {
		expanded = syntax.Name{Space: syntax.XMLNSSpace}
	}
	if err == nil && expanded.Space != "" {
		err = syntax.CheckText(expanded.Space)
	}
	prefix := libvirt.WellKnown.Prefix(expanded.Space)
	if expanded.Space == libvirt.PolicySpace {
		prefix = libvirt.PolicyPrefix
	}
	return syntax.Attr{Name: expanded, Prefix: prefix, Value: value}, err
}

// keepsMeaning refuses to give a prefix that is in use another namespace, or none.
func keepsMeaning(n *syntax.Node, prefix, uri string) error {
	old := n.Scope().URI(prefix)
	if uri != old && (old != "" || prefix == "") && n.UsesPrefix(prefix) {
		return errors.New("names here depend on this namespace declaration; remove those elements first")
	}
	return nil
}

// SetAttr gives an attribute a value, which is escaped as needed. An equal value
// keeps its spelling. The name xmlns:prefix declares a namespace, unless that
// would rebind a prefix in use.
func (e *Element) SetAttr(name, value string) error {
	return e.write(func(n *syntax.Node) error {
		a, err := newAttr(name, value)
		if err == nil && a.Name.Space == syntax.XMLNSSpace {
			err = keepsMeaning(n, a.Name.Local, value)
		}
		if err != nil {
			return err
		}
		return n.EditAttrs([]syntax.Attr{a}, nil)
	})
}

// RemoveAttr removes an attribute if it is present. It refuses to remove a
// namespace declaration that is in use.
func (e *Element) RemoveAttr(name string) error {
	return e.write(func(n *syntax.Node) error {
		expanded, err := libvirt.ParseName(name)
		if err == nil && expanded.Space == syntax.XMLNSSpace {
			err = keepsMeaning(n, expanded.Local, n.Parent().Scope().URI(expanded.Local))
		}
		if err != nil {
			return err
		}
		return n.EditAttrs(nil, []syntax.Name{expanded})
	})
}

// SetText replaces the element's text and keeps its comments. It refuses an
// element that has child elements.
func (e *Element) SetText(text string) error {
	return e.write(func(n *syntax.Node) error { return n.SetText(text) })
}

// Add adds an empty child element and returns it. The child stands after its
// last namesake, or else where libvirt would write it. Its namespace is declared
// if it is not in scope.
func (e *Element) Add(name string, attrs ...Attr) (*Element, error) {
	return e.add(func(*syntax.Node) (*syntax.Node, error) {
		expanded, err := newName(name)
		if err != nil {
			return nil, err
		}
		list := make([]syntax.Attr, len(attrs))
		for i, a := range attrs {
			if list[i], err = newAttr(a.Name, a.Value); err != nil {
				return nil, err
			}
			if list[i].Name.Space == syntax.XMLNSSpace {
				return nil, errors.New("namespaces are declared as needed; put the URI in the name, as {uri}local")
			}
		}
		return syntax.Template(expanded, libvirt.WellKnown.Prefix(expanded.Space), list...)
	})
}

// AddXML is like Add for one element given as XML, with all its content. The
// copy takes the document's indentation, quotes and line ends. The XML may use
// libvirt's prefixes and those in scope here without declaring them. Malformed
// XML gives an error that wraps a [*SyntaxError].
func (e *Element) AddXML(xml string) (*Element, error) {
	return e.add(func(n *syntax.Node) (*syntax.Node, error) {
		scope := n.Scope()
		for _, prefix := range libvirt.Drivers {
			scope = scope.Bind(prefix, libvirt.WellKnown.URI(prefix))
		}
		src, err := syntax.ParseElement(xml, scope)
		if err != nil {
			return nil, asSyntaxError(err)
		}
		for x := range src.Walk() {
			if prefix := x.UnboundPrefix(); prefix != "" {
				return nil, fmt.Errorf("the prefix %.60q is not declared, so libvirt would drop what uses it; add an xmlns attribute for it", prefix)
			}
		}
		return src, nil
	})
}

func (e *Element) add(build func(parent *syntax.Node) (*syntax.Node, error)) (*Element, error) {
	var added *syntax.Node
	err := e.write(func(n *syntax.Node) error {
		src, err := build(n)
		if err == nil {
			added, err = xmledit.Append(n, src)
		}
		return err
	})
	return (*Element)(added), err
}

// MoveBefore moves the element to stand just before one of its siblings.
func (e *Element) MoveBefore(sibling *Element) error {
	return e.write(func(n *syntax.Node) error {
		if n.Outer() == nil || sibling.node().Outer() != n.Outer() {
			return errors.New("an element can only move before a sibling; to give it another parent, use AddXML and Remove")
		}
		if sibling != e {
			n.MoveAfter(sibling.node().Prev())
		}
		return nil
	})
}

// Remove takes the element out of the document, with its line if it had one to
// itself. Comments around it stay. It can still be read afterwards.
func (e *Element) Remove() error {
	return e.write(func(n *syntax.Node) error {
		if n.Outer() == nil {
			return errors.New("the root element cannot be removed")
		}
		n.Remove()
		return nil
	})
}
