package xpath

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// maxWork ends an evaluation that would take many seconds. It counts the nodes and bytes that are looked at.
const maxWork = 100_000_000

// evaluator evaluates expressions on one document.
type evaluator struct {
	model
	prefixes  map[string]string
	variables Variables
	work      int
	fault     error // Once it is set, every path selects nothing.
}

// context is the node that an expression is about, and its place among those that a predicate tests.
type context struct {
	node           *node
	position, size int
}

func (v *evaluator) spend(work int) {
	if v.work += work; v.work > maxWork && v.fault == nil {
		v.fault = errors.New("it takes too many steps on this document; select by a key, or by a number such as [3]")
	}
}

func (v *evaluator) evaluate(e *expr, c context) value {
	v.spend(1)
	switch e.form {
	case literal:
		return text(e.name)
	case numeral:
		return v.number(text(e.name))
	case variable:
		return text(v.variables[e.name])
	case call:
		return v.call(e, c)
	case filter:
		return nodeSet(v.filter(v.nodes(e.args[0], c), e.predicates))
	case path:
		return v.path(e, c)
	}
	return v.operation(e, c)
}

// nodes evaluates an expression of which the parser has found that it gives nodes.
func (v *evaluator) nodes(e *expr, c context) []*node {
	nodes, _ := v.evaluate(e, c).(nodeSet)
	return nodes
}

func (v *evaluator) path(e *expr, c context) nodeSet {
	nodes := []*node{c.node}
	if e.absolute {
		nodes = v.model[:1]
	} else if e.args != nil {
		nodes = v.nodes(e.args[0], c)
	}
	for _, s := range e.steps {
		if s.deep {
			nodes = v.step(nodes, step{axis: "descendant-or-self", test: "node()"})
		}
		nodes = v.step(nodes, s)
	}
	return nodes
}

func (v *evaluator) step(from []*node, s step) (to []*node) {
	for _, n := range from {
		if v.fault != nil {
			return nil
		}
		candidates := axes[s.axis](v.model, n)
		v.spend(len(candidates) + 5) // Finding an axis costs about as much as five tests.
		var passed []*node
		for _, candidate := range candidates {
			if v.passes(candidate, s) {
				passed = append(passed, candidate)
			}
		}
		if to = append(to, v.filter(passed, s.predicates)...); len(to) > 2*len(v.model) {
			to = inDocumentOrder(to) // The axes of many nodes can overlap, and would fill the memory.
		}
	}
	return inDocumentOrder(to)
}

// passes reports whether a node passes the node test of a step.
func (v *evaluator) passes(n *node, s step) bool {
	switch s.test {
	case "node()":
		return true
	case "text()":
		return n.Kind == Text
	case "comment()":
		return n.Kind == Comment
	case "processing-instruction()":
		return n.Kind == Instruction && (s.target == "" || s.target == n.name.Local)
	}
	if principal := n.Kind == Element || n.Kind == Attribute && s.axis == "attribute"; !principal || s.test == "*" {
		return principal
	}
	if prefix, local, prefixed := strings.Cut(s.test, ":"); prefixed {
		return n.name.Space == v.prefixes[prefix] && (local == "*" || local == n.name.Local)
	}
	// Beyond XPath, an element in a default namespace answers to its bare name.
	return n.prefix == "" && n.name.Local == s.test
}

func (v *evaluator) filter(nodes []*node, predicates []*expr) []*node {
	for _, predicate := range predicates {
		var kept []*node
		for i := 0; i < len(nodes) && v.fault == nil; i++ {
			result := v.evaluate(predicate, context{nodes[i], i + 1, len(nodes)})
			if position, isNumber := result.(number); isNumber && position == number(i+1) || !isNumber && result.truth() {
				kept = append(kept, nodes[i])
			}
		}
		nodes = kept
	}
	return nodes
}

func (v *evaluator) operation(e *expr, c context) value {
	left := v.evaluate(e.args[0], c)
	switch {
	case len(e.args) == 1:
		return -v.number(left)
	case e.name == "or":
		return boolean(left.truth() || v.evaluate(e.args[1], c).truth())
	case e.name == "and":
		return boolean(left.truth() && v.evaluate(e.args[1], c).truth())
	}
	switch right := v.evaluate(e.args[1], c); e.name {
	case "|":
		return nodeSet(inDocumentOrder(slices.Concat(asNodes(left), asNodes(right))))
	case "+":
		return v.number(left) + v.number(right)
	case "-":
		return v.number(left) - v.number(right)
	case "*":
		return v.number(left) * v.number(right)
	case "div":
		return v.number(left) / v.number(right)
	case "mod":
		return number(math.Mod(float64(v.number(left)), float64(v.number(right))))
	default:
		return boolean(v.compare(e.name, left, right))
	}
}

// compare follows section 3.4 of XPath 1.0. A comparison with nodes holds if it holds for any of them.
func (v *evaluator) compare(operator string, left, right value) bool {
	lefts, rights := v.comparands(left, right), v.comparands(right, left)
	for _, a := range lefts {
		v.spend(len(rights))
		if v.fault == nil && slices.ContainsFunc(rights, func(b value) bool { return v.compareScalars(operator, a, b) }) {
			return true
		}
	}
	return false
}

// comparands returns the scalars that one side stands for in a comparison with the other side.
func (v *evaluator) comparands(side, other value) (scalars []value) {
	switch {
	case !is[nodeSet](side):
		return []value{side}
	case is[boolean](other):
		return []value{boolean(side.truth())}
	}
	for _, n := range asNodes(side) {
		scalars = append(scalars, text(v.text(nodeSet{n})))
	}
	return scalars
}

func (v *evaluator) compareScalars(operator string, a, b value) bool {
	switch operator {
	case "<":
		return v.number(a) < v.number(b)
	case "<=":
		return v.number(a) <= v.number(b)
	case ">":
		return v.number(a) > v.number(b)
	case ">=":
		return v.number(a) >= v.number(b)
	}
	equal := a == b
	if is[boolean](a) || is[boolean](b) {
		equal = a.truth() == b.truth()
	} else if is[number](a) || is[number](b) {
		equal = v.number(a) == v.number(b)
	}
	return equal == (operator == "=")
}
