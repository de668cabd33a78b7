package xpath

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Step is one step of a location path, with what it would take to make a node that it selects.
type Step struct {
	Text string
	// Deep says that // comes before it.
	Deep bool
	// Name is "disk", "qemu:arg" or "@cache"; "" for any other node test, and with an axis.
	Name string
	// Filtered says that it has predicates. Keys is nil unless they are all equations, or [1].
	Filtered bool
	Keys     []Key
}

// Key is an equation such as target/@dev='vda'.
type Key struct {
	Path    []string
	operand string
}

// Value returns the text that the key's path is to equal.
func (k Key) Value(variables Variables) string {
	if name, isVariable := strings.CutPrefix(k.operand, "$"); isVariable {
		return variables[name]
	}
	if k.operand[0] == '\'' || k.operand[0] == '"' {
		return k.operand[1 : len(k.operand)-1]
	}
	return k.operand
}

// Split cuts text at each separator that is outside brackets, parentheses and quotes.
func Split(text, separator string) (parts []string) {
	depth, quote, start := 0, byte(0), 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case depth == 0 && strings.HasPrefix(text[i:], separator):
			parts, start = append(parts, text[start:i]), i+len(separator)
			i = start - 1
		case c == '\'' || c == '"':
			quote = c
		case c == '[' || c == '(':
			depth++
		case c == ']' || c == ')':
			depth--
		}
	}
	return append(parts, text[start:])
}

var (
	namedStep = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(@?` + NamePattern + `)\s*(?:\[(.*)\])?$`)
	})
	equation = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^\s*((?:` + NamePattern + `/)*@?` + NamePattern + `|\.)\s*=\s*('[^']*'|"[^"]*"|\$` + localName + `|\d+)\s*$`)
	})
)

// Steps takes a well-formed expression apart, if it is one absolute path.
func Steps(expression string) (steps []Step, err error) {
	texts := Split(strings.TrimSpace(expression), "/")
	if texts[0] != "" || len(Split(expression, "|")) > 1 || texts[len(texts)-1] == "" {
		return nil, fmt.Errorf("XPath %q does not say what to make; write one path, from /domain on", expression)
	}
	for i, text := range texts {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		step := Step{Text: text, Deep: i > 1 && texts[i-1] == ""}
		if parts := namedStep().FindStringSubmatch(text); parts != nil {
			step.Name, step.Filtered, step.Keys = parts[1], parts[2] != "", keysOf(parts[2])
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func keysOf(predicates string) []Key {
	keys := []Key{}
	for _, predicate := range Split(predicates, "][") {
		for _, term := range Split(predicate, " and ") {
			switch parts := equation().FindStringSubmatch(term); {
			case parts != nil:
				keys = append(keys, Key{strings.FieldsFunc(strings.TrimPrefix(parts[1], "."), func(r rune) bool { return r == '/' }), parts[2]})
			case term != "1":
				return nil
			}
		}
	}
	return keys
}

// Join is the inverse of Steps.
func Join(steps []Step) string {
	var path strings.Builder
	for _, step := range steps {
		if step.Deep {
			path.WriteByte('/')
		}
		path.WriteString("/" + step.Text)
	}
	return path.String()
}

// NameIn returns the name that a Step's Name stands for in an element. A bare
// name means the element's default namespace, since that is what it selects there.
func NameIn(n *syntax.Node, name string) (syntax.Name, error) {
	name, isAttr := strings.CutPrefix(name, "@")
	prefix, local := syntax.SplitTag(name)
	switch {
	case prefix == "" && isAttr:
		return syntax.Plain(local), nil
	case prefix == "":
		return syntax.Name{Space: n.Scope().Default(), Local: local}, nil
	}
	if uri := prefixes(n.Top())[prefix]; uri != "" {
		return syntax.Name{Space: uri, Local: local}, nil
	}
	return syntax.Name{}, fmt.Errorf("the prefix %.40s is not declared; add the element as XML, with its xmlns", prefix)
}
