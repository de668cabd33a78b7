package xpath

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/domkeep/domkeep/internal/syntax"
)

// function is one of XPath's. If it may have one argument and has none, it gets the context node.
type function struct {
	least, most int
	takesNodes  bool // The first argument must be a node set.
	run         func(a arguments) value
}

// arguments are the values that a function is called with.
type arguments struct {
	*evaluator
	context
	values []value
}

func (a arguments) textAt(i int) string    { return a.text(a.values[i]) }
func (a arguments) numberAt(i int) float64 { return float64(a.number(a.values[i])) }

// first returns the first node of the first argument, or a node without a name.
func (a arguments) first() *node {
	if nodes := asNodes(a.values[0]); len(nodes) > 0 {
		return nodes[0]
	}
	return new(node)
}

func (v *evaluator) call(e *expr, c context) value {
	a := arguments{evaluator: v, context: c}
	for _, arg := range e.args {
		a.values = append(a.values, v.evaluate(arg, c))
	}
	if a.values == nil {
		a.values = []value{nodeSet{c.node}}
	}
	return functions[e.name].run(a)
}

// functions has those of XPath 1.0 but id(), and in its last paragraph six from XPath 2.0.
var functions = map[string]function{
	"last":          {0, 0, false, func(a arguments) value { return number(a.size) }},
	"position":      {0, 0, false, func(a arguments) value { return number(a.position) }},
	"count":         {1, 1, true, func(a arguments) value { return number(len(asNodes(a.values[0]))) }},
	"local-name":    {0, 1, true, func(a arguments) value { return text(a.first().name.Local) }},
	"namespace-uri": {0, 1, true, func(a arguments) value { return text(a.first().name.Space) }},
	"name":          {0, 1, true, qualifiedName},

	"string":           {0, 1, false, func(a arguments) value { return text(a.textAt(0)) }},
	"concat":           {2, math.MaxInt, false, concat},
	"starts-with":      {2, 2, false, textTest(strings.HasPrefix)},
	"contains":         {2, 2, false, textTest(strings.Contains)},
	"substring-before": {2, 2, false, substringBefore},
	"substring-after":  {2, 2, false, substringAfter},
	"substring":        {2, 3, false, substring},
	"string-length":    {0, 1, false, func(a arguments) value { return number(utf8.RuneCountInString(a.textAt(0))) }},
	"normalize-space":  {0, 1, false, normalizeSpace},
	"translate":        {3, 3, false, translate},

	"boolean": {1, 1, false, func(a arguments) value { return boolean(a.values[0].truth()) }},
	"not":     {1, 1, false, func(a arguments) value { return boolean(!a.values[0].truth()) }},
	"true":    {0, 0, false, func(arguments) value { return boolean(true) }},
	"false":   {0, 0, false, func(arguments) value { return boolean(false) }},
	"lang":    {1, 1, false, lang},

	"number":  {0, 1, false, func(a arguments) value { return number(a.numberAt(0)) }},
	"sum":     {1, 1, true, sum},
	"floor":   {1, 1, false, func(a arguments) value { return number(math.Floor(a.numberAt(0))) }},
	"ceiling": {1, 1, false, func(a arguments) value { return number(math.Ceil(a.numberAt(0))) }},
	"round":   {1, 1, false, func(a arguments) value { return number(round(a.numberAt(0))) }},

	"ends-with":   {2, 2, false, textTest(strings.HasSuffix)},
	"lower-case":  {1, 1, false, func(a arguments) value { return text(strings.ToLower(a.textAt(0))) }},
	"matches":     {2, 2, false, func(a arguments) value { return boolean(a.pattern().MatchString(a.textAt(0))) }},
	"replace":     {3, 3, false, replace},
	"reverse":     {1, 1, true, func(a arguments) value { return nodeSet(reversed(asNodes(a.values[0]))) }},
	"string-join": {2, 2, false, stringJoin},
}

func qualifiedName(a arguments) value {
	return text(strings.TrimPrefix(a.first().prefix+":"+a.first().name.Local, ":"))
}

func textTest(test func(s, part string) bool) func(arguments) value {
	return func(a arguments) value { return boolean(test(a.textAt(0), a.textAt(1))) }
}

func concat(a arguments) value {
	var joined strings.Builder
	for i := range a.values {
		joined.WriteString(a.textAt(i))
	}
	return text(joined.String())
}

func substringBefore(a arguments) value {
	whole := a.textAt(0)
	return text(whole[:max(0, strings.Index(whole, a.textAt(1)))])
}

func substringAfter(a arguments) value {
	_, after, _ := strings.Cut(a.textAt(0), a.textAt(1))
	return text(after)
}

func substring(a arguments) value {
	from, to := round(a.numberAt(1)), math.Inf(1)
	if len(a.values) > 2 {
		to = from + round(a.numberAt(2))
	}
	position := 0.0
	return text(strings.Map(func(r rune) rune {
		if position++; position >= from && position < to {
			return r
		}
		return -1
	}, a.textAt(0)))
}

func normalizeSpace(a arguments) value {
	isSpace := func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }
	return text(strings.Join(strings.FieldsFunc(a.textAt(0), isSpace), " "))
}

func translate(a arguments) value {
	to, replacements := []rune(a.textAt(2)), map[rune]rune{}
	for i, r := range slices.Backward([]rune(a.textAt(1))) {
		if replacements[r] = -1; i < len(to) {
			replacements[r] = to[i]
		}
	}
	return text(strings.Map(func(r rune) rune { return cmp.Or(replacements[r], r) }, a.textAt(0)))
}

func lang(a arguments) value {
	for n := a.node.Node; n != nil; n = n.Parent() {
		if own, stated := n.Lookup(syntax.Name{Space: syntax.XMLSpace, Local: "lang"}); stated {
			return boolean(strings.HasPrefix(strings.ToLower(own)+"-", strings.ToLower(a.textAt(0))+"-"))
		}
	}
	return boolean(false)
}

func sum(a arguments) value {
	var total number
	for _, n := range asNodes(a.values[0]) {
		total += a.number(nodeSet{n})
	}
	return total
}

// round takes a half upwards, also below zero, and keeps the sign of what becomes zero.
func round(x float64) float64 { return math.Copysign(math.Floor(x+0.5), x) }

// pattern compiles the second argument. If that fails, the evaluation fails.
func (a arguments) pattern() *regexp.Regexp {
	a.spend(1000)
	compiled, err := regexp.Compile(a.textAt(1))
	if err != nil {
		a.fault = fmt.Errorf("%w; write the pattern as for Go's regexp", err)
		return regexp.MustCompile("")
	}
	return compiled
}

var groupReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\d)`) })

func replace(a arguments) value {
	// Go would take $1x for the group called 1x.
	whole, replacement := a.textAt(0), groupReference().ReplaceAllString(a.textAt(2), "$${$1}")
	if a.spend(len(whole) * len(replacement)); a.fault != nil {
		return text("")
	}
	return text(a.pattern().ReplaceAllString(whole, replacement))
}

func stringJoin(a arguments) value {
	var joined strings.Builder
	for i, item := range a.comparands(a.values[0], text("")) {
		if i > 0 && a.fault == nil {
			joined.WriteString(a.textAt(1))
		}
		joined.WriteString(a.text(item))
	}
	return text(joined.String())
}
