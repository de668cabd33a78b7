package libvirt

import (
	"iter"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// matching yields the rows of a role that hold for a setting.
func (r *Reader) matching(role role, s Setting) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		if s.Node.Name().Space != "" {
			return
		}
		byName := r.kind.facts().rows[role]
		for _, rows := range [...][]row{byName[nameOf(s.Node)], byName["*"]} {
			for i := range rows {
				if r.covers(&rows[i], s) && !yield(&rows[i]) {
					return
				}
			}
		}
	}
}

// find returns the first row of a role that holds for a setting, or nil.
func (r *Reader) find(role role, s Setting) *row {
	for row := range r.matching(role, s) {
		return row
	}
	return nil
}

func (r *Reader) is(role role, s Setting) bool { return r.find(role, s) != nil }

func (r *Reader) covers(row *row, s Setting) bool {
	if row.isValue != s.IsValue || row.attr != s.Attr && row.attr != "*" {
		return false
	}
	return row.place.leadsTo(s.Node) && r.among(row.values, s, s.Node) && r.applies(row, s.Node)
}

// applies reports whether all conditions of a row hold at n.
func (r *Reader) applies(row *row, n *syntax.Node) bool {
	// Where no version is named, libvirt is taken to have all that any has gained.
	if r.Version != 0 && r.Version < row.Since || row.Before != 0 && r.Version.OrDefault() >= row.Before {
		return false
	}
	for _, c := range row.conditions {
		if !r.holds(c, n) {
			return false
		}
	}
	return (row.When == nil || row.When(r.Declared, n)) && (row.Unless == nil || !row.Unless(r.Declared, n))
}

// condition is a word of [Fact.If].
type condition struct {
	path, values string
	negated      bool
}

func parseCondition(text string) condition {
	path, values, compared := strings.Cut(text, "=")
	if !compared {
		values = Always
	}
	return condition{strings.Trim(path, "!"), values, strings.Contains(path, "!")}
}

func (r *Reader) holds(c condition, n *syntax.Node) bool {
	return r.exists(c.path, n, func(s Setting) bool { return r.among(c.values, s, n) }) != c.negated
}

// Holds reports whether a condition, written as in [Fact.If], holds at n.
func (r *Reader) Holds(condition string, n *syntax.Node) bool {
	return r.holds(parseCondition(condition), n)
}

// among reports whether a setting has one of the values in a|b|c. A {PATH} starts at from.
func (r *Reader) among(values string, s Setting, from *syntax.Node) bool {
	for more := true; more; {
		var value string
		value, values, more = strings.Cut(values, "|")
		if path, isPath := strings.CutPrefix(value, "{"); isPath {
			if r.exists(strings.TrimSuffix(path, "}"), from, s.equals) {
				return true
			}
		} else if s.matches(value) {
			return true
		}
	}
	return false
}

// exists reports whether anything that the path selects passes the test. An element has its text as its value.
func (r *Reader) exists(path string, n *syntax.Node, test func(Setting) bool) bool {
	step, rest, _ := strings.Cut(path, "/")
	switch {
	case n == nil:
		return false
	case path == "":
		return test(Setting{Node: n, Value: n.Text()})
	case path == ".":
		return n.HasText() && test(ValueOf(n, ""))
	case path[0] == '$':
		return slices.ContainsFunc(r.Variable(path), func(value string) bool { return test(Setting{Value: value}) })
	case step == "":
		return r.exists(rest, r.Declared, test)
	case step == "..":
		return r.exists(rest, n.Parent(), test)
	case step[0] == '@':
		value, ok := n.Lookup(syntax.Plain(step[1:]))
		return ok && test(ValueAt(n, step[1:], value))
	}
	for child := range n.Children() {
		if (step == "*" || child.Is(step)) && r.exists(rest, child, test) {
			return true
		}
	}
	return false
}

// Select returns what PATH or PATH?CONDITION leads to from n.
func (r *Reader) Select(path string, n *syntax.Node) (selected []Setting) {
	path, filter, filtered := strings.Cut(path, "?")
	r.exists(path, n, func(s Setting) bool {
		if !filtered || r.Holds(filter, s.Node) {
			selected = append(selected, s)
		}
		return false
	})
	return selected
}
