package xpath

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// expr is a node of an expression's syntax tree.
type expr struct {
	form form
	text string  // It is the source.
	name string  // It is the operator, the function, the variable, or a literal's content.
	args []*expr // They are the operands, the arguments, or what a filter or a path starts from.

	predicates []*expr // Only a filter has them.
	steps      []step  // Only a path has them.
	absolute   bool
}

type form uint8

const (
	literal form = iota
	numeral
	variable
	call
	operation // With one operand it is a negation.
	filter
	path
)

// step is a step of a location path, with its abbreviations spelled out.
type step struct {
	text       string
	deep       bool // The step follows //.
	axis       string
	test       string // It is a name, *, prefix:*, or a type of node with ().
	target     string // It is the argument of processing-instruction().
	predicates []*expr
}

// givesNodes reports whether the expression's value is a node set. A variable is always text.
func (e *expr) givesNodes() bool {
	return e.form == filter || e.form == path || e.form == operation && e.name == "|" ||
		e.form == call && e.name == "reverse"
}

const (
	// nameStart and localName are XML's productions 4 and 5, without the colon.
	nameStart = `A-Za-z_\xC0-\xD6\xD8-\xF6\xF8-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{200C}\x{200D}\x{2070}-\x{218F}` +
		`\x{2C00}-\x{2FEF}\x{3001}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFFD}\x{10000}-\x{EFFFF}`
	localName = `[` + nameStart + `][` + nameStart + `\d.\xB7\x{300}-\x{36F}\x{203F}\x{2040}-]*`

	maxNesting = 200
)

// tokenPattern passes over any space, also the no-break space in text from a web page.
// Its groups are a literal, a number, a variable and a name.
var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`('[^']*'|"[^"]*")|(\d+\.?\d*|\.\d+)|(\$` + localName + `)|(` + localName +
		`(?::\*|:` + localName + `)?)|//|::|\.\.|[!<>]=|[^\s\pZ\v\x85]`)
})

type token struct {
	text       string
	start, end int
	kind       tokenKind
}

type tokenKind uint8

const (
	symbolToken tokenKind = iota
	literalToken
	numberToken
	variableToken
	nameToken
)

func tokenize(text string) (tokens []token) {
	for _, at := range tokenPattern().FindAllStringSubmatchIndex(text, -1) {
		t := token{text: text[at[0]:at[1]], start: at[0], end: at[1]}
		for kind := literalToken; kind <= nameToken; kind++ {
			if at[2*kind] >= 0 {
				t.kind = kind
			}
		}
		tokens = append(tokens, t)
	}
	return tokens
}

var (
	// operators are listed from the one that binds least.
	operators = [][]string{{"or"}, {"and"}, {"=", "!="}, {"<", "<=", ">", ">="}, {"+", "-"}, {"*", "div", "mod"}}
	nodeTypes = []string{"node", "text", "comment", "processing-instruction"}
)

// parser is a recursive descent by the grammar of XPath 1.0. It also checks the types, so that a
// mistake such as disk[@a='x' | @a='y'] is refused whatever the document holds.
type parser struct {
	text    string
	tokens  []token // These are the tokens that are left.
	end     int     // The last token that was taken ends here.
	nesting int
	fault   error // No tokens are left after the first fault.
}

func parse(text string) (*expr, error) {
	p := parser{text: text, tokens: tokenize(text)}
	e := p.operation(0)
	if len(p.tokens) > 0 {
		p.unexpected()
	}
	return e, p.fault
}

func (p *parser) fail(format string, args ...any) {
	if p.fault == nil {
		p.fault, p.tokens = fmt.Errorf(format, args...), nil
	}
}

// peek returns the token that is ahead places on. At the end, its text is "".
func (p *parser) peek(ahead int) token {
	if ahead >= len(p.tokens) {
		return token{start: p.end, end: p.end}
	}
	return p.tokens[ahead]
}

func (p *parser) next() token {
	t := p.peek(0)
	p.end, p.tokens = t.end, p.tokens[min(1, len(p.tokens)):]
	return t
}

func (p *parser) at(texts ...string) bool { return slices.Contains(texts, p.peek(0).text) }

// take passes over the next token if it is the one given.
func (p *parser) take(text string) bool { return p.at(text) && p.next().text == text }

func (p *parser) expect(text string) {
	if !p.take(text) {
		p.unexpected()
	}
}

func (p *parser) unexpected() {
	t := p.peek(0)
	switch first, _ := utf8.DecodeRuneInString(t.text); {
	case t.text == "":
		p.fail("it ends too soon")
	case t.text == "'" || t.text == `"`:
		p.fail("a quote is not closed")
	case first >= utf8.RuneSelf && t.kind != nameToken:
		p.fail("it has the character %U outside quotes; type it again, with straight quotes", first)
	default:
		p.fail("%.40q is out of place after %d characters", t.text, utf8.RuneCountInString(p.text[:t.start]))
	}
}

// made gives an expression the source from start to the last token that was taken.
func (p *parser) made(start int, e expr) *expr {
	e.text = p.text[start:max(start, p.end)]
	return &e
}

// nested reads an expression inside brackets or parentheses.
func (p *parser) nested() *expr {
	if p.nesting++; p.nesting > maxNesting {
		p.fail("it is nested more than %d deep", maxNesting)
	}
	defer func() { p.nesting-- }()
	return p.operation(0)
}

// operation reads the operators of a level, with operands that have those of the higher levels.
func (p *parser) operation(level int) *expr {
	if level == len(operators) {
		return p.negation()
	}
	start := p.peek(0).start
	e := p.operation(level + 1)
	for p.at(operators[level]...) {
		operator := p.next().text
		e = p.made(start, expr{form: operation, name: operator, args: []*expr{e, p.operation(level + 1)}})
	}
	return e
}

func (p *parser) negation() *expr {
	start, signs := p.peek(0).start, 0
	for p.take("-") {
		signs++
	}
	e := p.path()
	for p.take("|") {
		e = p.made(start, expr{form: operation, name: "|", args: []*expr{e, p.path()}})
		if !e.args[0].givesNodes() || !e.args[1].givesNodes() {
			p.fail("| joins paths, and here it has a value at its side; between conditions, write or")
		}
	}
	for range signs {
		e = p.made(start, expr{form: operation, name: "-", args: []*expr{e}})
	}
	return e
}

func (p *parser) atStep() bool {
	if p.peek(0).kind == nameToken {
		return p.peek(1).text != "(" || p.at(nodeTypes...)
	}
	return p.at(".", "..", "@", "*")
}

func (p *parser) path() *expr {
	start, e := p.peek(0).start, expr{form: path, absolute: p.at("/", "//")}
	switch {
	case p.atStep():
		e.steps = append(e.steps, p.step(false))
	case p.take("/"):
		if !p.atStep() {
			return p.made(start, e)
		}
		e.steps = append(e.steps, p.step(false))
	case !e.absolute:
		from := p.primary()
		if !from.givesNodes() && p.at("[", "/", "//") {
			p.fail("%.40s gives a value, so %s cannot follow it", from.text, p.peek(0).text)
		}
		if p.at("[") {
			from = p.made(start, expr{form: filter, args: []*expr{from}, predicates: p.predicates()})
		}
		if !p.at("/", "//") {
			return from
		}
		e.args = []*expr{from}
	}
	for p.at("/", "//") {
		e.steps = append(e.steps, p.step(p.next().text == "//"))
	}
	return p.made(start, e)
}

func (p *parser) primary() *expr {
	switch t := p.peek(0); t.kind {
	case literalToken:
		return &expr{form: literal, text: p.next().text, name: t.text[1 : len(t.text)-1]}
	case numberToken:
		return &expr{form: numeral, text: p.next().text, name: t.text}
	case variableToken:
		return &expr{form: variable, text: p.next().text, name: t.text[1:]}
	case nameToken:
		return p.call()
	}
	p.expect("(")
	if p.fault != nil {
		return new(expr)
	}
	defer p.expect(")")
	return p.nested()
}

func (p *parser) call() *expr {
	name := p.next()
	e := expr{form: call, name: name.text}
	p.expect("(")
	for more := !p.at(")"); more; more = p.take(",") {
		e.args = append(e.args, p.nested())
	}
	p.expect(")")
	switch f, known := functions[e.name]; {
	case !known:
		p.fail("domkeep has no function %.40s()", e.name)
	case len(e.args) < f.least || len(e.args) > f.most:
		p.fail("%s() does not take %d arguments", e.name, len(e.args))
	case f.takesNodes && len(e.args) > 0 && !e.args[0].givesNodes():
		p.fail("%s() takes nodes, and here it has a value", e.name)
	}
	return p.made(name.start, e)
}

func (p *parser) step(deep bool) step {
	start, s := p.peek(0).start, step{deep: deep, axis: "child", test: "node()"}
	switch {
	case p.take("."):
		s.axis = "self"
	case p.take(".."):
		s.axis = "parent"
	default:
		if p.take("@") {
			s.axis = "attribute"
		} else if p.peek(1).text == "::" {
			if s.axis = p.next().text; axes[s.axis] == nil {
				p.fail("domkeep has no axis %.40s::", s.axis)
			}
			p.next()
		}
		p.nodeTest(&s)
		s.predicates = p.predicates()
	}
	s.text = p.text[start:max(start, p.end)]
	return s
}

func (p *parser) nodeTest(s *step) {
	if !p.at("*") && p.peek(0).kind != nameToken {
		p.unexpected()
	}
	if s.test = p.next().text; slices.Contains(nodeTypes, s.test) && p.take("(") {
		if s.test == "processing-instruction" && p.peek(0).kind == literalToken {
			s.target = strings.Trim(p.next().text, `'"`)
		}
		s.test += "()"
		p.expect(")")
	}
}

func (p *parser) predicates() (all []*expr) {
	for p.take("[") {
		all = append(all, p.nested())
		p.expect("]")
	}
	return all
}

// walk visits an expression and all that is in it. inPredicate says whether a predicate is around it.
func (e *expr) walk(inPredicate bool, visit func(e *expr, inPredicate bool)) {
	visit(e, inPredicate)
	for _, arg := range e.args {
		arg.walk(inPredicate, visit)
	}
	for _, s := range append(slices.Clip(e.steps), step{predicates: e.predicates}) {
		for _, predicate := range s.predicates {
			predicate.walk(true, visit)
		}
	}
}

// Cut divides PATH=VALUE at the first = that is outside brackets, parentheses and quotes.
func Cut(assignment string) (path, value string, found bool) {
	depth := 0
	for _, t := range tokenize(assignment) {
		switch {
		case t.text == "[" || t.text == "(":
			depth++
		case t.text == "]" || t.text == ")":
			depth--
		case t.text == "=" && depth == 0:
			return assignment[:t.start], assignment[t.end:], true
		}
	}
	return assignment, "", false
}
