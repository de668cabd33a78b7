package libvirt

import (
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Setting is an element or, with IsValue, one of its attributes or (as "") its text.
type Setting struct {
	Node        *syntax.Node
	IsValue     bool
	Attr, Value string
}

// ElementAt returns the setting that n itself is.
func ElementAt(n *syntax.Node) Setting { return Setting{Node: n} }

// ValueAt returns an attribute of n, or its text if attr is "", as if it had the given value.
func ValueAt(n *syntax.Node, attr, value string) Setting { return Setting{n, true, attr, value} }

// ValueOf returns an attribute of n, or its text if attr is "", with the value that it has now.
func ValueOf(n *syntax.Node, attr string) Setting {
	if attr == "" {
		return ValueAt(n, "", n.Text())
	}
	return ValueAt(n, attr, n.Get(attr))
}

// ValuesOf returns the text of n and its attributes in no namespace. A unit is a part of its number, and is left out.
func ValuesOf(n *syntax.Node) (values []Setting) {
	for a := range n.Attrs() {
		if a.Name.Space == "" && a.Name != Unit {
			values = append(values, ValueAt(n, a.Name.Local, a.Value))
		}
	}
	if n.HasText() {
		values = append(values, ValueOf(n, ""))
	}
	return values
}

// SettingsOf returns the element n, and then its values.
func SettingsOf(n *syntax.Node) []Setting { return append([]Setting{ElementAt(n)}, ValuesOf(n)...) }

// AllValues reports whether the text and every attribute of n pass a test. One in a namespace never does.
func AllValues(n *syntax.Node, test func(Setting) bool) bool {
	for a := range n.Attrs() {
		if a.Name.Space != "" || !test(ValueAt(n, a.Name.Local, a.Value)) {
			return false
		}
	}
	return !n.HasText() || test(ValueOf(n, ""))
}

// AllChildren reports whether every child of n passes a test.
func AllChildren(n *syntax.Node, test func(*syntax.Node) bool) bool {
	for child := range n.Children() {
		if !test(child) {
			return false
		}
	}
	return true
}

// Canonical returns the value in the one spelling that libvirt's equal values share.
func (s Setting) Canonical() string { return RuleOf(s.Node).Canonical(s.Node, s.Attr, s.Value) }

// equals reports whether libvirt reads two values alike. other may be a variable, which has no element.
func (s Setting) equals(other Setting) bool {
	sameText := other.Value == s.Value && other.Node.Get("unit") == s.Node.Get("unit")
	return sameText || other.Node != nil && other.Canonical() == s.Canonical()
}

// matches reports whether the value is one that a glob in a Fact stands for.
func (s Setting) matches(glob string) bool {
	if glob == Always || matchesGlob(glob, s.Value) || isZero(glob) && isZero(s.Value) {
		return true
	}
	lower := strings.ToLower(s.Value)
	return lower != s.Value && matchesGlob(glob, lower) && RuleOf(s.Node).Spellings[s.Attr] == Caseless
}

func isZero(text string) bool {
	number, ok := CNumber.Number(text)
	return ok && number == 0
}
