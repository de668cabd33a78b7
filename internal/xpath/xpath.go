// Package xpath evaluates XPath 1.0 on a document, with libvirt's well-known prefixes bound.
//
// An expression is parsed once. Its syntax tree is evaluated, and also tells which
// documents it is about, and what it would take to make a node that it selects.
package xpath

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

// Variables gives the text that each $name in an expression stands for.
type Variables map[string]string

// Expr is a well-formed expression.
type Expr struct {
	text string
	tree *expr
}

// Parse reads an expression.
func Parse(text string) (*Expr, error) {
	tree, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("XPath %.2000q is malformed (%w); see domkeep get --help for examples", text, err)
	}
	return &Expr{text, tree}, nil
}

// String returns the expression's source.
func (x *Expr) String() string { return x.text }

// Nodes is Select for an expression that must give nodes.
func (x *Expr) Nodes(root *syntax.Node, variables Variables) ([]Match, error) {
	if !x.tree.givesNodes() {
		return nil, fmt.Errorf("XPath %q gives a value, not nodes; select elements or attributes", x.text)
	}
	return x.Select(root, variables)
}

// Select evaluates the expression on each of its Roots. Nodes come in document order. The
// prefixes that the document declares are bound too, unless libvirt's take their place.
func (x *Expr) Select(root *syntax.Node, variables Variables) ([]Match, error) {
	roots := x.Roots(root)
	if roots[0] != root {
		if err := x.checkOneRoot(root, variables); err != nil {
			return nil, err
		}
	}
	return x.evaluate(roots, variables)
}

func (x *Expr) evaluate(roots []*syntax.Node, variables Variables) (matches []Match, err error) {
	bound := prefixes(roots[0].Top())
	if err := x.checkNames(bound, variables); err != nil {
		return nil, err
	}
	for _, root := range roots {
		v := &evaluator{model: modelOf(root), prefixes: bound, variables: variables}
		result := v.evaluate(x.tree, context{v.model[0], 1, 1})
		if !is[nodeSet](result) {
			matches = append(matches, Match{Kind: Scalar, Value: v.text(result)})
		}
		for _, n := range inDocumentOrder(slices.Clone(asNodes(result))) {
			matches = append(matches, n.Match)
		}
		if v.fault != nil {
			return nil, fmt.Errorf("XPath %q cannot be evaluated: %w", x.text, v.fault)
		}
	}
	return matches, nil
}

// checkNames returns an error if the expression has a variable without a value, or a prefix without a namespace.
func (x *Expr) checkNames(bound map[string]string, variables Variables) (err error) {
	x.tree.walk(false, func(e *expr, _ bool) {
		if _, known := variables[e.name]; e.form == variable && !known {
			err = fmt.Errorf("XPath %q has the variable %s, which has no value; give it one, or write the text in quotes",
				x.text, e.text)
		}
		for _, s := range e.steps {
			if prefix, _, prefixed := strings.Cut(s.test, ":"); prefixed && bound[prefix] == "" {
				err = fmt.Errorf("XPath %q has the prefix %s, which the document does not declare; "+
					"correct it, or select by local-name()", x.text, prefix)
			}
		}
	})
	return err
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
	bound[libvirt.PolicyPrefix] = cmp.Or(bound[libvirt.PolicyPrefix], libvirt.PolicySpace)
	return bound
}
