package xpath

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// The engine takes much that is no XPath. It stops in silence at a token that it cannot use, and reads a
// value as no nodes, so that a slip such as disk[@a='x' | @a='y'] selects every disk. Each expression is
// therefore read here first, by the grammar and the types of XPath 1.0. The engine's own additions pass:
// more functions, a predicate on . or .., and a step such as (a, b). The engine checks the names of
// functions, axes and prefixes, and the number of arguments.

// rootedPath is a path that begins at the document: an absolute one, or one outside all predicates.
// This expression has three:
//
//	//disk[@type='file']/target[@dev=/domain/title]/@bus | .//hub
//
// They are /domain/title, //disk[@type='file']/target and .//hub. The second ends ahead of the predicate
// that holds the first, so that each can be evaluated without another.
type rootedPath struct {
	text     string
	atDomain bool // its first step is to the child called domain
}

func (p rootedPath) isAtDomain() bool { return p.atDomain }

var (
	tokenPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`'[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|\$?` + NamePattern + `(?::\*)?|//|::|\.\.|[!<>]=|[^\s` + otherSpaces + `]`)
	})
	nameToken  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[` + nameStart + `]`) })
	valueToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^(?:['"$].|\.?\d)`) })

	operators   = []string{"or", "and", "=", "!=", "<", "<=", ">", ">=", "+", "-", "*", "div", "mod"}
	nodeTypes   = []string{"node", "text", "comment", "processing-instruction"}
	takingNodes = []string{"count", "name", "local-name", "namespace-uri", "reverse"}
)

const maxNesting = 200 // as in the engine

// reader is a recursive descent. Of its methods, expression, operand, path and primary report whether what
// they read gives nodes.
type reader struct {
	text    string
	tokens  [][]int // those that are left, by start and end
	end     int     // of the last token that was taken
	nesting int     // how many expressions are open
	inStep  int     // how many predicates and steps like (a, b) are open; a relative path in one is not rooted
	paths   []rootedPath
	fault   error // the first; no tokens are left after it
}

// read returns the rooted paths of an expression, or why it is malformed.
func read(expression string) ([]rootedPath, error) {
	r := reader{text: expression, tokens: tokenPattern().FindAllStringIndex(expression, -1)}
	r.expression()
	if len(r.tokens) > 0 {
		r.unexpected()
	}
	return r.paths, r.fault
}

func (r *reader) fail(format string, args ...any) {
	if r.fault == nil {
		r.fault, r.tokens = fmt.Errorf(format, args...), nil
	}
}

// peek returns the token that is ahead places on, or "" at the end.
func (r *reader) peek(ahead int) string {
	if ahead >= len(r.tokens) {
		return ""
	}
	return r.text[r.tokens[ahead][0]:r.tokens[ahead][1]]
}

// take passes over the next token if it is one of those given.
func (r *reader) take(tokens ...string) bool {
	if len(r.tokens) == 0 || !slices.Contains(tokens, r.peek(0)) {
		return false
	}
	r.end, r.tokens = r.tokens[0][1], r.tokens[1:]
	return true
}

func (r *reader) expect(token string) {
	if r.peek(0) != token {
		r.unexpected()
	}
	r.take(token)
}

func (r *reader) unexpected() {
	switch first, _ := utf8.DecodeRuneInString(r.peek(0)); {
	case r.peek(0) == "":
		r.fail("it ends too soon")
	case r.peek(0) == "'" || r.peek(0) == `"`:
		r.fail("a quote is not closed")
	case first >= utf8.RuneSelf && !r.atName():
		r.fail("it has the character %U outside quotes; type it again, with straight quotes", first)
	default:
		r.fail("%.40q is out of place after %d characters", r.peek(0), utf8.RuneCountInString(r.text[:r.tokens[0][0]]))
	}
}

func (r *reader) atName() bool { return nameToken().MatchString(r.peek(0)) }

func (r *reader) atStep() bool {
	if r.atName() {
		return r.peek(1) != "(" || slices.Contains(nodeTypes, r.peek(0))
	}
	return slices.Contains([]string{".", "..", "@", "*"}, r.peek(0))
}

// expression need not know the operators' precedence, since none of them gives nodes.
func (r *reader) expression() bool {
	r.nesting++
	if r.nesting > maxNesting {
		r.fail("it is nested more than %d deep", maxNesting)
		return false
	}
	nodes := r.operand()
	for r.take(operators...) {
		r.operand()
		nodes = false
	}
	r.nesting--
	return nodes
}

func (r *reader) operand() bool {
	negated := false
	for r.take("-") {
		negated = true
	}
	nodes := r.path()
	for r.take("|") {
		if !r.path() || !nodes {
			r.fail("| joins paths, and here it has a value at its side; between conditions, write or")
		}
	}
	return nodes && !negated
}

func (r *reader) path() bool {
	if r.peek(0) == "/" || r.peek(0) == "//" || r.atStep() {
		r.locationPath()
		return true
	}
	from, isCall, earlier := r.end, r.atName(), len(r.paths)
	nodes := r.primary()
	switch next, primary := r.peek(0), strings.TrimSpace(r.text[from:r.end]); {
	case !nodes && (next == "[" || next == "/" || next == "//"):
		r.fail("%.40s gives a value, so %s cannot follow it", primary, next)
	case isCall && next == "[":
		r.fail("a predicate on reverse() cannot be evaluated reliably; use last() on the path itself")
	}
	r.predicates()
	goesOn := false
	for r.take("/", "//") {
		r.step()
		r.predicates()
		goesOn = true
	}
	// The steps may lead elsewhere than the paths in the parentheses do, as in (//os)/../..
	if goesOn && r.inStep == 0 && !slices.ContainsFunc(r.paths[earlier:], rootedPath.isAtDomain) {
		r.paths = append(r.paths, rootedPath{text: r.text[from:r.end]})
	}
	return nodes
}

func (r *reader) primary() bool {
	switch token := r.peek(0); {
	case valueToken().MatchString(token): // a variable is text too
		r.take(token)
		return false
	case r.atName():
		r.take(token)
		if allNodes := r.list(); !allNodes && slices.Contains(takingNodes, token) {
			r.fail("%s() takes nodes, and here it has a value", token)
		}
		return token == "reverse"
	}
	r.expect("(")
	nodes := r.expression()
	r.expect(")")
	return nodes
}

// list reads expressions in parentheses, and tells whether all give nodes.
func (r *reader) list() bool {
	r.expect("(")
	nodes := r.peek(0) == ")" || r.expression()
	for r.take(",") {
		nodes = r.expression() && nodes
	}
	r.expect(")")
	return nodes
}

func (r *reader) locationPath() {
	from, deep, earlier := r.end, r.peek(0) == "//", len(r.paths)
	rooted := r.take("/", "//") || r.inStep == 0
	path, atDocument := rootedPath{text: "/"}, !deep
	growUnlessHoldingAnother := func() {
		if len(r.paths) == earlier {
			path.text = r.text[from:r.end]
		}
	}
	for more := deep || r.atStep() || r.peek(0) == "("; more; more = r.take("/", "//") {
		step := r.step()
		path.atDomain = path.atDomain || atDocument && step == "domain"
		growUnlessHoldingAnother()
		r.predicates()
		growUnlessHoldingAnother()
		atDocument = atDocument && (step == "." || step == "self::node()") && r.peek(0) == "/"
	}
	if rooted {
		r.paths = append(r.paths, path)
	}
}

// step returns the axis and the node test, without white space and without child::.
func (r *reader) step() string {
	from := r.end
	switch {
	case r.peek(0) == "(":
		r.inStep++
		if !r.list() {
			r.fail("a step gives a value, and not nodes")
		}
		r.inStep--
	case !r.take(".", ".."):
		if !r.take("@") && r.atName() && r.peek(1) == "::" {
			r.take(r.peek(0))
			r.take("::")
		}
		r.nodeTest()
	}
	return strings.TrimPrefix(strings.Join(strings.Fields(r.text[from:r.end]), ""), "child::")
}

func (r *reader) nodeTest() {
	test := r.peek(0)
	if test != "*" && !r.atName() {
		r.unexpected()
	}
	r.take(test)
	if slices.Contains(nodeTypes, test) && r.peek(0) == "(" {
		r.list()
	}
}

func (r *reader) predicates() {
	r.inStep++
	for r.take("[") {
		r.expression()
		r.expect("]")
	}
	r.inStep--
}
