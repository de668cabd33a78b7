package schema

import (
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// What libvirt does to a domain is written as rows, one to a line:
//
//	video/model@ram,vram=65536 if @type=qxl
//
// First come the places: ends of paths, with commas between them. With no @ the
// row is about the element itself, and @ alone is its text. After = stand the values
// that the row covers, if not all: a|b, a glob such as vnet*, or {PATH} for what
// stands at that path. "-> VALUES" says what libvirt turns a value into.
//
// The conditions after "if" must all hold: PATH, !PATH, PATH=VALUES or PATH!=VALUES.
// A path starts at the element. One that begins with / starts at the domain as it was
// declared. $machine is the Machine, $libvirt the Version, and $implied the kinds of device
// that the declared ones bring with them. Any other name with a $ is one of computed.
type row struct {
	places  [][]string
	attrs   []string // nil for the element itself
	values  []string
	becomes []string
	when    []condition
	cause   *Discard
}

type condition struct {
	path    string
	values  []string
	negated bool
}

// rows are indexed by the last step of their places.
type rows map[string][]*row

// lazyRows defers the parsing, so that importing the library costs nothing.
func lazyRows(text string) func() rows {
	return sync.OnceValue(func() rows { return rows{}.parse(text, nil) })
}

func (all rows) parse(text string, cause *Discard) rows {
	for _, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		r := parseRow(fields)
		r.cause = cause
		for _, place := range r.places {
			if last := place[len(place)-1]; !slices.Contains(all[last], r) {
				all[last] = append(all[last], r)
			}
		}
	}
	return all
}

func parseRow(fields []string) *row {
	r := &row{}
	subject, values, limited := strings.Cut(fields[0], "=")
	places, attrs, hasAttrs := strings.Cut(subject, "@")
	for _, place := range strings.Split(places, ",") {
		r.places = append(r.places, strings.Split(place, "/"))
	}
	if hasAttrs {
		r.attrs = strings.Split(attrs, ",")
	}
	if limited {
		r.values = strings.Split(values, "|")
	}
	fields = fields[1:]
	if len(fields) > 1 && fields[0] == "->" {
		r.becomes, fields = strings.Split(fields[1], "|"), fields[2:]
	}
	if len(fields) > 0 && fields[0] != "if" { // the rows are constants, so a test finds this
		panic("schema: a row has " + fields[0] + " where its conditions need an if")
	}
	for _, field := range fields[min(1, len(fields)):] {
		r.when = append(r.when, parseCondition(field))
	}
	return r
}

func parseCondition(text string) condition {
	path, values, compared := strings.Cut(text, "=")
	c := condition{path: strings.Trim(path, "!"), negated: strings.Contains(path, "!")}
	if compared {
		c.values = strings.Split(values, "|")
	}
	return c
}

// setting is an element, or with isValue one of its attributes or (as "") its text.
type setting struct {
	node        *syntax.Node
	isValue     bool
	attr, value string
}

func elementAt(n *syntax.Node) setting { return setting{node: n} }

func valueAt(n *syntax.Node, attr, value string) setting { return setting{n, true, attr, value} }

// canonical returns the value in the one spelling that libvirt's equal values share.
func (s setting) canonical() string { return RuleOf(s.node).Canonical(s.node, s.attr, s.value) }

// facts is what conditions may ask about, besides the element in hand.
type facts struct {
	declared *syntax.Node
	machine  Machine
	version  Version
	implied  []string
}

// find returns the first row that covers s and, if it says what s becomes, that covers result; or nil.
func (all rows) find(f *facts, s setting, result *setting) *row {
	if s.node.Name().Space != "" {
		return nil
	}
	for _, candidates := range [...][]*row{all[tagOf(s.node)], all["*"]} {
		for _, r := range candidates {
			if r.covers(f, s) && (result == nil || f.among(r.becomes, *result, s.node)) {
				return r
			}
		}
	}
	return nil
}

func (r *row) covers(f *facts, s setting) bool {
	if s.isValue != (r.attrs != nil) {
		return false
	}
	if s.isValue && !slices.Contains(r.attrs, s.attr) && r.attrs[0] != "*" {
		return false
	}
	return slices.ContainsFunc(r.places, func(place []string) bool { return endsWith(s.node, place) }) &&
		f.among(r.values, s, s.node) &&
		!slices.ContainsFunc(r.when, func(c condition) bool { return !f.holds(c, s.node) })
}

func endsWith(n *syntax.Node, place []string) bool {
	for _, step := range slices.Backward(place) {
		if n == nil || step != "*" && !n.Is(step) && (step != "domain" || !n.Embedded()) {
			return false
		}
		n = n.Parent()
	}
	return true
}

// among reports whether s has one of the values, or there are none. Paths start at from.
func (f *facts) among(values []string, s setting, from *syntax.Node) bool {
	return values == nil || slices.ContainsFunc(values, func(value string) bool {
		if path, ok := strings.CutPrefix(value, "{"); ok {
			return f.exists(strings.TrimSuffix(path, "}"), from, func(other setting) bool {
				return other.value == s.value && other.node.Get("unit") == s.node.Get("unit") ||
					other.node != nil && other.canonical() == s.canonical()
			})
		}
		if s.attr == "type" && s.node.Is("model") {
			return matchesGlob(value, s.canonical()) // a NIC's model may be in upper case
		}
		return matchesGlob(value, s.value) || isZero(value) && isZero(s.value)
	})
}

func isZero(text string) bool {
	number, ok := CNumber.Number(text)
	return ok && number == 0
}

func (f *facts) holds(c condition, n *syntax.Node) bool {
	return f.exists(c.path, n, func(s setting) bool { return f.among(c.values, s, n) }) != c.negated
}

// exists reports whether anything that the path selects passes the test.
func (f *facts) exists(path string, n *syntax.Node, test func(setting) bool) bool {
	step, rest, _ := strings.Cut(path, "/")
	switch {
	case n == nil:
		return false
	case path == "$machine":
		return test(valueAt(nil, "", string(f.machine)))
	case path == "$implied":
		return slices.ContainsFunc(f.implied, func(kind string) bool { return test(valueAt(nil, "", kind)) })
	case path == "$libvirt":
		return test(valueAt(nil, "", f.version.String()))
	case path != "" && path[0] == '$':
		return computed[path](f.declared, n)
	case path == "":
		return test(valueAt(n, "", n.Text()))
	case path == ".":
		return n.HasText() && test(valueAt(n, "", n.Text()))
	case step == "":
		return f.exists(rest, f.declared, test)
	case step == "..":
		return f.exists(rest, n.Parent(), test)
	case step[0] == '@':
		value, ok := n.Lookup(syntax.Plain(step[1:]))
		return ok && test(valueAt(n, step[1:], value))
	}
	for child := range n.Children() {
		if (step == "*" || child.Is(step)) && f.exists(rest, child, test) {
			return true
		}
	}
	return false
}

// MatchesAny reports whether text matches one of the globs in a|b|c.
func MatchesAny(globs, text string) bool {
	for more := true; more; {
		var glob string
		glob, globs, more = strings.Cut(globs, "|")
		if matchesGlob(glob, text) {
			return true
		}
	}
	return false
}

// matchesGlob reports whether text matches a pattern in which * stands for any text.
func matchesGlob(glob, text string) bool {
	head, glob, wild := strings.Cut(glob, "*")
	text, ok := strings.CutPrefix(text, head)
	if !wild || !ok {
		return ok && text == ""
	}
	for {
		part, rest, more := strings.Cut(glob, "*")
		if !more {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
		if !ok {
			return false
		}
		glob = rest
	}
}

// reason returns the row's cause. r may be nil.
func (r *row) reason() *Discard {
	if r == nil {
		return nil
	}
	return r.cause
}
