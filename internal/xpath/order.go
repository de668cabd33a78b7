package xpath

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/antchfx/xpath"
)

// The engine gives the nodes of a path in the order in which it meets them, which need not be the
// document's. We sort the result, but cannot reach in where the engine itself takes "the first":
//
//	(//*[@k>0])[1]    string(//b/ancestor::*/@i)
//
// So each such operand is evaluated by itself, and the expression is refused if its order is wrong.

// operand is a part of an expression whose order counts.
type operand struct {
	text     string
	whole    bool // the order of all its nodes counts; otherwise only the first is used
	relative bool // it is inside a predicate, and so has many contexts
}

var functionName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w-]*\s*$`) })

func orderedOperands(expression string) (operands []operand) {
	bare := literal().ReplaceAllStringFunc(expression, func(s string) string { return strings.Repeat("'", len(s)) })
	var open []int
	brackets := 0
	for i, c := range []byte(bare) {
		switch {
		case c == '[':
			brackets++
		case c == ']':
			brackets--
		case c == '(':
			open = append(open, i)
		case c == ')' && len(open) > 0:
			start := open[len(open)-1]
			open = open[:len(open)-1]
			function := strings.TrimSpace(functionName().FindString(bare[max(0, start-20):start]))
			filtered := strings.HasPrefix(strings.TrimSpace(bare[i+1:]), "[")
			if !filtered && slices.Contains([]string{"", "count", "sum", "not", "boolean", "and", "or"}, function) {
				continue
			}
			for _, text := range Split(expression[start+1:i], ",") {
				relative := brackets > 0 && !strings.HasPrefix(strings.TrimLeft(text, "( "), "/")
				if reversed := strings.HasPrefix(strings.TrimSpace(text), "reverse("); filtered || !reversed {
					operands = append(operands, operand{text, filtered || function == "reverse" || function == "string-join", relative})
				}
			}
		}
	}
	return operands
}

// mayStray matches the paths whose nodes can come out of order: those that go back, or that count among descendants.
var mayStray = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(ancestor|preceding)[a-z-]*::|(//|descendant).*(\[.*[\d(]|-sibling::)`)
})

// checkOrder returns an error if the engine would take the wrong node of an operand.
func checkOrder(expression string, bound map[string]string, root navigator) error {
	for _, o := range orderedOperands(expression) {
		if o.relative && mayStray().MatchString(literal().ReplaceAllString(o.text, "''")) || !o.relative && !o.inOrder(bound, root) {
			return fmt.Errorf("a position among the nodes of %s, which domkeep cannot evaluate reliably; select the node by a key",
				strings.TrimSpace(o.text))
		}
	}
	return nil
}

func (o operand) inOrder(bound map[string]string, root navigator) bool {
	compiled, err := xpath.CompileWithNS(o.text, bound)
	if err != nil {
		return true // it is no expression by itself, as in text()[1]
	}
	nodes, isNodeSet := compiled.Evaluate(&root).(*xpath.NodeIterator)
	if !isNodeSet {
		return true
	}
	given := places(nodes)
	sorted := inDocumentOrder(slices.Clone(given))
	return slices.Equal(given, sorted) || !o.whole && given[0] == sorted[0]
}
