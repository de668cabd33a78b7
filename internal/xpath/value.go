package xpath

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// value is one of XPath's four types.
type value interface{ truth() bool }

type (
	nodeSet []*node
	text    string
	number  float64
	boolean bool
)

func (s nodeSet) truth() bool { return len(s) > 0 }
func (t text) truth() bool    { return t != "" }
func (n number) truth() bool  { return n != 0 && !math.IsNaN(float64(n)) }
func (b boolean) truth() bool { return bool(b) }

func is[T value](x value) bool {
	_, ok := x.(T)
	return ok
}

func asNodes(x value) []*node {
	nodes, _ := x.(nodeSet)
	return nodes
}

// text is XPath's string().
func (v *evaluator) text(x value) (s string) {
	switch x := x.(type) {
	case nodeSet:
		if len(x) > 0 && v.fault == nil {
			v.spend(x[0].end - x[0].order)
			s = v.textOf(x[0])
		}
	case text:
		s = string(x)
	case boolean:
		s = strconv.FormatBool(bool(x))
	case number:
		s = infinity.Replace(strconv.FormatFloat(float64(x), 'f', -1, 64))
		if x == 0 {
			s = "0" // Go would print the sign of -0.
		}
	}
	v.spend(len(s) / 8)
	return s
}

var infinity = strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity")

// number is XPath's number().
func (v *evaluator) number(x value) number {
	switch x := x.(type) {
	case number:
		return x
	case boolean:
		return map[boolean]number{true: 1}[x]
	}
	digits := syntax.Trim(v.text(x))
	parsed, err := strconv.ParseFloat(digits, 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.Trim(strings.TrimPrefix(digits, "-"), "0123456789.") != "" {
		return number(math.NaN()) // Go reads more than XPath does, such as 0x10 and 1e3.
	}
	return number(parsed)
}
