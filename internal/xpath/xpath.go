// Package xpath evaluates XPath 1.0 on a domain, with libvirt's well-known prefixes bound.
package xpath

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/antchfx/xpath"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Kind is the kind of a Match.
type Kind uint8

// The values of Kind.
const (
	Element Kind = iota
	Attribute
	Text
	Comment
	Instruction
	Document
	Scalar // the result of an expression that is not a node set
)

// Match is a selected node, or the value of an expression.
type Match struct {
	Kind Kind
	Node *syntax.Node // the element itself, or the one that holds the node
	Attr syntax.Name
	// Value is the text of anything but an element or the document.
	Value string
	// Index says which of its element's texts a Text is, from 0.
	Index int
}

// Nodes is Select for an expression that must give nodes.
func Nodes(root *syntax.Node, expression string, variables Variables) ([]Match, error) {
	matches, err := Select(root, expression, variables)
	if len(matches) > 0 && matches[0].Kind == Scalar {
		return nil, fmt.Errorf("XPath %q gives a value, not nodes; select elements or attributes", expression)
	}
	return matches, err
}

// Select evaluates expression on each of its Roots. The prefixes that the
// document declares are bound too, unless libvirt's take their place.
func Select(root *syntax.Node, expression string, variables Variables) ([]Match, error) {
	roots := Roots(root, expression)
	matches, err := evaluateEach(roots, expression, variables)
	if err == nil && roots[0] != root {
		err = oneRoot(root, expression, variables)
	}
	if err != nil {
		return nil, err
	}
	return matches, nil
}

func evaluateEach(roots []*syntax.Node, expression string, variables Variables) (all []Match, err error) {
	for _, root := range roots {
		matches, err := evaluate(root, expression, variables)
		if err != nil {
			return nil, err
		}
		all = append(all, matches...)
	}
	return all, nil
}

func evaluate(root *syntax.Node, expression string, variables Variables) (matches []Match, err error) {
	defer func() {
		// The engine panics on some expressions that it has compiled.
		if cause := recover(); cause != nil {
			matches, err = nil, fmt.Errorf("XPath %q cannot be evaluated: %v", expression, cause)
		}
	}()
	bound := prefixes(root.Top())
	expanded, err := expand(expression, bound, variables)
	if err = cmp.Or(err, unsupported(expression)); err != nil {
		return nil, err
	}
	var compiled *xpath.Expr
	if _, err = read(expression); err == nil {
		compiled, err = compile(expanded, bound)
	}
	if err != nil {
		return nil, fmt.Errorf("XPath %q is malformed (%w); see domkeep get --help for examples", expression, err)
	}
	start := navigator{at: buildTree(root), attr: -1, steps: new(int)}
	if err := checkOrder(expanded, bound, start); err != nil {
		return nil, fmt.Errorf("XPath %q uses %w", expression, err)
	}
	var scalar string
	switch result := compiled.Evaluate(&start).(type) {
	case *xpath.NodeIterator:
		return collect(result), nil
	case float64:
		scalar = strconv.FormatFloat(result, 'f', -1, 64)
		if math.IsInf(result, 0) {
			scalar = map[bool]string{true: "Infinity", false: "-Infinity"}[result > 0]
		}
	default:
		scalar = fmt.Sprint(result)
	}
	return []Match{{Kind: Scalar, Value: scalar}}, nil
}

// compile fails if the engine would use only a part of an expression that read has passed, as it takes
// /(a) for /. In parentheses it has to complain.
func compile(expression string, bound map[string]string) (*xpath.Expr, error) {
	if _, err := xpath.CompileWithNS("("+expression+")", bound); err != nil {
		return nil, err
	}
	return xpath.CompileWithNS(expression, bound)
}

func prefixes(root *syntax.Node) map[string]string {
	bound := map[string]string{"xml": syntax.XMLSpace}
	for _, prefix := range libvirt.Drivers {
		bound[prefix] = libvirt.WellKnown.URI(prefix)
	}
	for n := range root.Walk() {
		for prefix, uri := range n.Declarations() {
			if prefix != "" && bound[prefix] == "" {
				bound[prefix] = uri
			}
		}
	}
	return bound
}
