// Package locate tells where an element of a domain is: its XPath and its line.
package locate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Locator remembers what it works out, so that locating every element of a
// document takes linear time. It is stale once a document changes. The zero
// value is ready to use.
type Locator struct {
	steps map[*syntax.Node]string
	lines map[*syntax.Node]int
}

// Path is Locator.Path with the memory that n's document has until its next edit.
func Path(n *syntax.Node) string {
	memo := n.Memo()
	memo.Lock()
	defer memo.Unlock()
	l := Locator{steps: memo.Notes}
	path := l.Path(n)
	memo.Notes = l.steps
	return path
}

// Outline returns the path of n without the predicates that tell namesakes apart.
func Outline(n *syntax.Node) string {
	if n == nil {
		return ""
	}
	return Outline(n.Parent()) + "/" + nameTest(n.Name())
}

// Line returns the line of n's start tag.
func (l *Locator) Line(n *syntax.Node) int {
	if _, known := l.lines[n]; !known {
		lines := syntax.Lines(n)
		for other, line := range l.lines {
			lines[other] = line
		}
		l.lines = lines
	}
	return l.lines[n]
}

// Path returns an XPath 1.0 expression that selects n alone, given that libvirt's
// well-known prefixes are bound. It holds no secret and no control character
// other than any in a namespace URI.
func (l *Locator) Path(n *syntax.Node) string {
	var steps []string
	for ; n != nil; n = n.Outer() {
		if _, known := l.steps[n]; !known {
			l.nameSiblings(n)
		}
		steps = append(steps, l.steps[n])
	}
	if len(steps) == 0 {
		return ""
	}
	slices.Reverse(steps)
	return "/" + strings.Join(steps, "/")
}

// AttrPath returns the path of an attribute of n.
func (l *Locator) AttrPath(n *syntax.Node, name syntax.Name) string {
	return l.Path(n) + "/@" + nameTest(name)
}

// nameSiblings works out the last step for n and all its siblings.
func (l *Locator) nameSiblings(n *syntax.Node) {
	if l.steps == nil {
		l.steps = map[*syntax.Node]string{}
	}
	parent := n.Outer()
	if parent == nil {
		l.steps[n] = nameTest(n.Name())
		return
	}
	groups := map[syntax.Name][]*syntax.Node{}
	for c := range parent.Children() {
		groups[c.Name()] = append(groups[c.Name()], c)
	}
	rule := libvirt.RuleOf(parent)
	for name, group := range groups {
		test := nameTest(name)
		keys := rule.Child(name).Keys
		for i, predicate := range predicates(group, keys) {
			if predicate == "" && len(group) > 1 {
				predicate = "[" + strconv.Itoa(i+1) + "]"
			}
			l.steps[group[i]] = test + predicate
		}
	}
}

// predicates returns for each namesake the first key that singles it out, or "".
func predicates(group []*syntax.Node, keys []libvirt.Key) []string {
	chosen := make([]string, len(group))
	for _, key := range keys {
		if !slices.Contains(chosen, "") {
			break
		}
		if key.Weak && len(group) == 1 {
			continue
		}
		texts, count, usable := make([]string, len(group)), map[string]int{}, true
		for i, n := range group {
			var several bool
			texts[i], several = predicate(n, key)
			usable = usable && !several
			count[texts[i]]++
		}
		for i, text := range texts {
			if usable && chosen[i] == "" && count[text] == 1 && showable(group[i], key) {
				chosen[i] = text
			}
		}
	}
	return chosen
}

// predicate returns "" if n lacks the key. XPath would also match a repeated or
// nested field in ways that a key does not, which several reports.
func predicate(n *syntax.Node, key libvirt.Key) (text string, several bool) {
	terms := make([]string, len(key.Fields))
	for i, field := range key.Fields {
		holder, several := field.Find(n)
		if several || field.Attr == "" && holder.First() != nil {
			return "", true
		}
		value, ok := field.Value(holder)
		if !ok {
			return "", false
		}
		terms[i] = field.String() + "=" + Literal(value)
	}
	return "[" + strings.Join(terms, " and ") + "]", false
}

func showable(n *syntax.Node, key libvirt.Key) bool {
	for _, field := range key.Fields {
		holder, _ := field.Find(n)
		value, _ := field.Value(holder)
		if len(value) > 200 || syntax.Printable(value) != value || secret.Redact(holder, field.Attr, value) != value {
			return false
		}
	}
	return true
}

func nameTest(name syntax.Name) string {
	switch prefix := libvirt.WellKnown.Prefix(name.Space); {
	case name.Space == "" && strings.Contains(name.Local, ":"):
		return "*[name()=" + Literal(name.Local) + " and namespace-uri()='']"
	case name.Space == "" && portable(name.Local):
		return name.Local
	case prefix != "" && portable(name.Local):
		return prefix + ":" + name.Local
	}
	return "*[local-name()=" + Literal(name.Local) + " and namespace-uri()=" + Literal(name.Space) + "]"
}

// portable reports whether every XPath engine reads local as a name. They
// follow older editions of XML in what they allow beyond ASCII.
func portable(local string) bool {
	// Behind a prefix, XML also lets a name begin with a digit, a hyphen or a dot.
	return strings.IndexAny(local, "0123456789-.") != 0 &&
		!strings.ContainsFunc(local, func(r rune) bool { return r > '~' || r == ':' })
}

// Literal returns s as an XPath 1.0 expression, a language without escapes.
func Literal(s string) string {
	switch {
	case !strings.Contains(s, "'"):
		return "'" + s + "'"
	case !strings.Contains(s, `"`):
		return `"` + s + `"`
	}
	return "concat('" + strings.ReplaceAll(s, "'", `', "'", '`) + "')"
}

// Label names an element for a person, by its first key: "disk vda".
func Label(n *syntax.Node) string {
	label := libvirt.FormatName(n.Name())
	if n.Name().Space != "" && libvirt.WellKnown.Prefix(n.Name().Space) == "" || label[0] == '{' {
		label = n.Tag()
	}
	for _, key := range libvirt.RuleOf(n).Keys {
		if text, _ := predicate(n, key); text == "" || !showable(n, key) || key.Weak && len(key.Fields) > 1 {
			continue
		}
		for _, field := range key.Fields {
			holder, _ := field.Find(n)
			value, _ := field.Value(holder)
			label += " " + value
		}
		break
	}
	return syntax.Printable(label)
}
