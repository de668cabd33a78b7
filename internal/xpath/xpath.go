// Package xpath evaluates XPath 1.0 on a domain, with libvirt's well-known prefixes bound.
package xpath

import (
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/antchfx/xpath"

	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/schema"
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
}

// Select evaluates expression on the document of root. The prefixes that the
// document declares are bound too, unless libvirt's take their place.
func Select(root *syntax.Node, expression string) (matches []Match, err error) {
	defer func() {
		// The engine panics on some expressions that it has compiled.
		if cause := recover(); cause != nil {
			matches, err = nil, fmt.Errorf("XPath %q cannot be evaluated: %v", expression, cause)
		}
	}()
	bound := prefixes(root)
	// The engine stops in silence at the first token that it cannot use. In parentheses it has to complain.
	_, err = xpath.CompileWithNS("("+expression+")", bound)
	var compiled *xpath.Expr
	if err == nil {
		compiled, err = xpath.CompileWithNS(expandWildcards(expression, bound), bound)
	}
	if err != nil {
		return nil, fmt.Errorf("XPath %q is malformed (%w); see domkeep get --help for examples", expression, err)
	}
	var scalar string
	switch result := compiled.Evaluate(&navigator{at: buildTree(root), attr: -1}).(type) {
	case *xpath.NodeIterator:
		return collect(result), nil
	case float64:
		if scalar = strconv.FormatFloat(result, 'f', -1, 64); math.IsInf(result, 0) {
			scalar = map[bool]string{true: "Infinity", false: "-Infinity"}[result > 0]
		}
	default:
		scalar = fmt.Sprint(result)
	}
	return []Match{{Kind: Scalar, Value: scalar}}, nil
}

func prefixes(root *syntax.Node) map[string]string {
	bound := map[string]string{"xml": syntax.XMLSpace}
	for _, prefix := range schema.Drivers {
		bound[prefix] = schema.WellKnown.URI(prefix)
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

var literalOrWildcard = regexp.MustCompile(`'[^']*'|"[^"]*"|[\w.-]+:\*`)

// expandWildcards rewrites qemu:*, which the engine never matches.
func expandWildcards(expression string, bound map[string]string) string {
	return literalOrWildcard.ReplaceAllStringFunc(expression, func(token string) string {
		if uri := bound[token[:max(0, len(token)-len(":*"))]]; uri != "" {
			return "*[namespace-uri()=" + locate.Literal(uri) + "]"
		}
		return token
	})
}
