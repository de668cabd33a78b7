package xpath

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/tree"
	engine "github.com/domkeep/domkeep/internal/xpath"
)

// Match is a node that an expression selects, or the expression's value.
type Match struct {
	// Element is set if the node is an element, or the document.
	Element *domainxml.Element
	// Value is the text of any other node, or the value of an expression that gives no nodes.
	Value string
	// Path and Line say where a node is. For text or a comment, they are those of the element that holds it.
	Path string
	Line int
}

// Get evaluates any expression, and yields its matches in document order.
func Get(d *domainxml.Document, expression string, vars Vars) (iter.Seq[Match], error) {
	x, err := engine.Parse(expression)
	if d.Root() == nil || err != nil {
		return nil, fmt.Errorf("xpath: %w", cmp.Or(err, errNoDocument))
	}
	matches, err := x.Select(tree.Root(d), engine.Variables(vars))
	if err != nil {
		return nil, fmt.Errorf("xpath: %w", err)
	}
	return func(yield func(Match) bool) {
		var places locate.Locator
		for _, m := range matches {
			found := Match{Value: m.Value}
			if m.Kind != engine.Scalar {
				found.Path, found.Line = places.Path(m.Node), places.Line(m.Node)
			}
			switch m.Kind {
			case engine.Attribute:
				found.Path = places.AttrPath(m.Node, m.Attr)
			case engine.Element, engine.Document:
				found.Element = (*domainxml.Element)(m.Node)
			}
			if !yield(found) {
				return
			}
		}
	}, nil
}
