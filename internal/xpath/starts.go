package xpath

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// start is the first step of a location path that begins at the document.
type start struct {
	deep bool   // // comes before it
	step string // without white space, predicates and child::; "" for the document itself
}

var (
	token = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`'[^']*'|"[^"]*"|\d+\.?\d*|\.\d+|\$?` + namePattern + `(?::\*)?|//|::|\.\.|\S`)
	})
	leadingStep = sync.OnceValue(func() *regexp.Regexp {
		const test = `(?:node|text|comment|processing-instruction) \( \)|` + namePattern + `(?::\*)?|\*`
		return regexp.MustCompile(`^(?:(?:@ |` + namePattern + ` :: )?(?:` + test + `)|\.\.?) `)
	})
)

// starts returns how each path of an expression begins, if it begins at the document: all absolute
// paths do, and the relative ones outside predicates. It tells names from operators as XPath 1.0 does in 3.7.
//
//	/domain/vcpu[. > //cell/@id] | .//disks      domain, //cell, //disks
func starts(expression string) (found []start) {
	tokens := token().FindAllString(expression, -1)
	inStep := []bool{false} // for each open bracket, whether relative paths in it begin at some other node
	previous, wantsOperand := "", true
	for i, t := range tokens {
		continues, innermost := slices.Contains([]string{"/", "//", "@", "::"}, previous), inStep[len(inStep)-1]
		if wantsOperand && !continues && (t == "/" || t == "//" || !innermost && firstStep(tokens[i:]) != nil) {
			found = append(found, startOf(tokens[i:]))
		}
		switch t {
		case "[", "(":
			inStep, wantsOperand = append(inStep, innermost || t == "[" || continues), true
		case "]", ")":
			inStep, wantsOperand = inStep[:max(1, len(inStep)-1)], false
		case "/", "//", "@", "::", ",", "|", "+", "-", "=", "!", "<", ">":
			wantsOperand = true
		default: // after an operand, a name or * is an operator
			wantsOperand = !wantsOperand
		}
		previous = t
	}
	return found
}

// firstStep returns the axis and the node test that tokens begin with, or nil if they begin no step.
func firstStep(tokens []string) []string {
	const longest = 5 // as in: self :: node ( )
	step := strings.Fields(leadingStep().FindString(strings.Join(tokens[:min(len(tokens), longest)], " ") + " "))
	if isFunction := len(step) == 1 && len(tokens) > 1 && tokens[1] == "("; isFunction || len(step) == 0 {
		return nil
	}
	return step
}

// startOf passes over the steps at the start of a path that stay where they are.
func startOf(path []string) (s start) {
	for {
		if path[0] == "/" || path[0] == "//" {
			s.deep, path = s.deep || path[0] == "//", path[1:]
		}
		step := firstStep(path)
		s.step, path = strings.TrimPrefix(strings.Join(step, ""), "child::"), path[len(step):]
		stays, goesOn := s.step == "." || s.step == "self::node()", len(path) > 0 && strings.HasPrefix(path[0], "/")
		if !stays || !goesOn {
			return s
		}
	}
}
