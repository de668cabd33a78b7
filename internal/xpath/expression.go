package xpath

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/locate"
)

// Variables gives the text that each $name in an expression stands for.
type Variables map[string]string

// Parts of regular expressions.
const (
	// nameStart and localName are XML's productions 4 and 5, without the colon.
	nameStart = `A-Za-z_\xC0-\xD6\xD8-\xF6\xF8-\x{2FF}\x{370}-\x{37D}\x{37F}-\x{1FFF}\x{200C}\x{200D}\x{2070}-\x{218F}` +
		`\x{2C00}-\x{2FEF}\x{3001}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFFD}\x{10000}-\x{EFFFF}`
	localName = `[` + nameStart + `][` + nameStart + `\d.\xB7\x{300}-\x{36F}\x{203F}\x{2040}-]*`
	// NamePattern matches a name, with its prefix if it has one.
	NamePattern = localName + `(?::` + localName + `)?`
	// otherSpaces are the spaces beyond \s, such as the no-break space in text from a web page.
	otherSpaces = `\pZ\v\x85`
)

var (
	literal      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|"[^"]*"`) })
	substitution = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`'[^']*'|"[^"]*"|` + localName + `:\*|\$` + localName + `|[` + otherSpaces + `]`)
	})
)

// expand rewrites what the engine lacks: variables, which become literals, qemu:*, which it never matches,
// and otherSpaces, which it takes for a part of the name before them.
func expand(expression string, bound map[string]string, variables Variables) (expanded string, err error) {
	expanded = substitution().ReplaceAllStringFunc(expression, func(token string) string {
		if strings.TrimSpace(token) == "" {
			return " "
		}
		if name, isVariable := strings.CutPrefix(token, "$"); isVariable {
			value, known := variables[name]
			if !known {
				err = fmt.Errorf("XPath %q has the variable %s, which has no value; give it one, or write the text in quotes",
					expression, token)
			}
			return locate.Literal(value)
		}
		if uri := bound[strings.TrimSuffix(token, ":*")]; uri != "" {
			return "*[namespace-uri()=" + locate.Literal(uri) + "]"
		}
		return token
	})
	return expanded, err
}

// unsupported returns an error if the expression has one of the forms in which the engine
// and xmllint were found to differ.
func unsupported(expression string) error {
	bare := strings.Join(strings.Fields(literal().ReplaceAllString(expression, "''")), "")
	var what, remedy string
	switch {
	case strings.Contains(bare, "processing-instruction("):
		what, remedy = "processing-instruction()", "libvirt ignores processing instructions, so edit them as text"
	case strings.Contains(bare, "namespace::") || idFunction().MatchString(bare):
		what, remedy = "id() or the namespace axis", "select by an attribute, or by namespace-uri()"
	case wideAxisFromInside(bare):
		what, remedy = "following:: or preceding:: behind an attribute, or inside brackets or parentheses", "use the sibling axis, or make it a step of the outermost path"
	case positionInUnsortedSet(bare):
		what, remedy = "a predicate on a path in parentheses that has an axis going back", "put the predicate on the path's last step"
	case predicateOnDescendants().MatchString(bare):
		what, remedy = "a predicate on a descendant axis that // or another predicate follows", "write the axis as //"
	default:
		return nil
	}
	return fmt.Errorf("XPath %q uses %s, which domkeep cannot evaluate reliably; %s", expression, what, remedy)
}

var (
	predicateOnDescendants = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`descendant(-or-self)?::[\w:*().-]+\[.*\](//|\[)`)
	})
	idFunction   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\w-])id\(`) })
	backwardAxis = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(ancestor|preceding|parent)[a-z-]*::|\.\.`)
	})
	endsInAttribute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(@|attribute::)[\w:*.-]+/+$`) })
)

func wideAxisFromInside(bare string) bool {
	for i := range bare {
		if before := bare[:i]; strings.HasPrefix(bare[i:], "following::") || strings.HasPrefix(bare[i:], "preceding::") {
			nested := strings.Count(before, "[")+strings.Count(before, "(") > strings.Count(before, "]")+strings.Count(before, ")")
			if nested || endsInAttribute().MatchString(before) {
				return true
			}
		}
	}
	return false
}

func positionInUnsortedSet(bare string) bool {
	var open []int
	for i, c := range bare {
		if c == '(' {
			open = append(open, i)
		} else if c == ')' && len(open) > 0 {
			if strings.HasPrefix(bare[i:], ")[") && backwardAxis().MatchString(bare[open[len(open)-1]:i]) {
				return true
			}
			open = open[:len(open)-1]
		}
	}
	return false
}
