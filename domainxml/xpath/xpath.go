// Package xpath selects and edits parts of a document by XPath 1.0.
//
// The prefixes qemu, lxc, bhyve, xen and vmware mean libvirt's namespaces whatever the document calls
// them. The document's other prefixes work too. In a snapshot, a checkpoint or a status file, a path
// that begins with /domain means each domain inside.
//
// Pass a user's text in [Vars], and never paste it into an expression. An edit works on
// all that its expression selects, and one that fails changes nothing. A hexadecimal number
// for a <qemu:property> is written in decimal, since libvirt reads no other.
package xpath

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	engine "github.com/domkeep/domkeep/internal/xpath"
)

// Vars gives the text that each $name in an expression stands for. It may be nil.
type Vars map[string]string

// ErrNoMatch says that an edit's expression selects nothing.
var ErrNoMatch = errors.New("matches nothing")

// Selector returns a selector of all that any of the expressions selects. Given one of the
// [domainxml.Document.Domains] of a snapshot or the like, it selects in the whole file.
// All other functions here take such a domain as a document by itself.
func Selector(expressions ...string) domainxml.Selector { return &union{expressions} }

type union struct{ expressions []string }

func (u *union) Select(d *domainxml.Document) (all []domainxml.Node, err error) {
	for _, expression := range u.expressions {
		nodes, err := selectFrom(tree.Root(d).Top(), expression, nil)
		if err != nil {
			return nil, err
		}
		all = append(all, nodes...)
	}
	if root := tree.Root(d); root.Embedded() &&
		slices.Contains(all, domainxml.Node{Element: (*domainxml.Element)(root.Top())}) {
		// The file's root stands for the embedded domain too, though that has no Parent.
		all = append(all, domainxml.Node{Element: d.Root()})
	}
	return all, nil
}

// Select returns the elements and attributes that an expression selects, in document order.
// Text stands for the element that holds it. Comments are passed over.
func Select(d *domainxml.Document, expression string, vars Vars) (nodes []domainxml.Node, err error) {
	return selectFrom(tree.Root(d), expression, vars)
}

func selectFrom(root *syntax.Node, expression string, vars Vars) (nodes []domainxml.Node, err error) {
	matches, err := selectNodes(root, expression, vars)
	if err != nil {
		return nil, fmt.Errorf("xpath: %w", err)
	}
	for _, m := range matches {
		node := domainxml.Node{Element: (*domainxml.Element)(m.Node)}
		if m.Kind == engine.Attribute {
			node.Attr = libvirt.FormatName(m.Attr)
		}
		if m.Kind != engine.Comment && m.Kind != engine.Instruction {
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

var errNoDocument = errors.New("no document; get one from domainxml.Parse")

func selectNodes(root *syntax.Node, expression string, vars Vars) ([]engine.Match, error) {
	x, err := engine.Parse(expression)
	if root == nil || err != nil {
		return nil, cmp.Or(err, errNoDocument)
	}
	return x.Nodes(root, engine.Variables(vars))
}

// Cut divides XPATH=VALUE at the first = that is outside brackets, parentheses and quotes.
func Cut(assignment string) (expression, value string, found bool) { return engine.Cut(assignment) }
