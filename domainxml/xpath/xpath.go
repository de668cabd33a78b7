// Package xpath selects parts of a domain by XPath 1.0.
//
// The prefixes qemu, lxc, bhyve, xen and vmware mean libvirt's namespaces whatever
// the document calls them. The document's other prefixes work too.
package xpath

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
	engine "github.com/domkeep/domkeep/internal/xpath"
)

// Selector returns a selector of all that any of the expressions selects.
func Selector(expressions ...string) domainxml.Selector { return &union{expressions} }

type union struct{ expressions []string }

func (u *union) Select(d *domainxml.Document) (all []domainxml.Node, err error) {
	for _, expression := range u.expressions {
		nodes, err := Select(d, expression)
		if err != nil {
			return nil, err
		}
		all = append(all, nodes...)
	}
	return all, nil
}

// Select returns the elements and attributes that an expression selects, in document order.
// Text stands for the element that holds it. Comments are passed over.
func Select(d *domainxml.Document, expression string) (nodes []domainxml.Node, err error) {
	if d.Root() == nil {
		return nil, errors.New("xpath: no document; get one from domainxml.Parse")
	}
	matches, err := engine.Select((*syntax.Node)(d.Root()), expression)
	for _, m := range matches {
		node := domainxml.Node{Element: (*domainxml.Element)(m.Node)}
		switch m.Kind {
		case engine.Scalar:
			return nil, fmt.Errorf("XPath %q gives a value, not nodes; select elements or attributes", expression)
		case engine.Comment:
			continue
		case engine.Attribute:
			node.Attr = schema.FormatName(m.Attr)
		}
		nodes = append(nodes, node)
	}
	return nodes, err
}
