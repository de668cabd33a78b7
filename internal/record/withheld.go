package record

import (
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
)

// A withheld value is a pattern, which is matched against the live domain to learn what it was:
//
//	declared  -object secret,id=s,data=hunter2      -smbios type=11,value=role=db
//	record    -object secret,id=s,data=[withheld]   -smbios type=11,value=[withheld]
//
// The second may fit another writer's value too, so the record also has its position among those that fit.
// Reading depends on the marks alone, and not on what reports mask. In version 1 a mark could give a length.

const withheldMark = "[withheld]"

var mark = regexp.MustCompile(`\[withheld( \d+)?\]`)

// patternOf returns the value of an attribute of n, or its text, with marks for what may be secret.
func patternOf(n *syntax.Node, attr, value string) string {
	masked := report.Options{}.Value(n, attr, value)
	if masked == value {
		return value
	}
	if pattern := strings.ReplaceAll(masked, secret.Mask, withheldMark); matcher(pattern)(value) {
		return pattern
	}
	return withheldMark
}

// matcher returns the test for the values that a pattern may stand for.
func matcher(pattern string) func(string) bool {
	literals := mark.Split(pattern, -1)
	length, known := len(strings.Join(literals, "")), true
	for _, found := range mark.FindAllStringSubmatch(pattern, -1) {
		stated, ok := libvirt.Decimal.Number(found[1])
		length, known = length+int(min(stated, syntax.MaxSize)), known && ok
	}
	return func(value string) bool {
		rest, ok := strings.CutPrefix(value, literals[0])
		if len(literals) == 1 || !ok {
			return value == pattern
		}
		for _, literal := range literals[1 : len(literals)-1] {
			_, rest, ok = strings.Cut(rest, literal)
			if !ok {
				return false
			}
		}
		return strings.HasSuffix(rest, literals[len(literals)-1]) && (!known || len(value) == length)
	}
}

// value is an attribute of an element or, under the zero name, its text.
type value struct {
	match.Part
	// scope is equal for values that are in the same kind of place, as after one QEMU flag.
	scope string
	text  string // as libvirt dumps it
	order int    // in its domain
}

// valuesOf returns the values of a domain, other than applications' metadata, in the order of the record.
func valuesOf(dom *syntax.Node) (values []*value) {
	flags := map[*syntax.Node]string{}
	for _, o := range qemu.Options(dom) {
		if len(o.Nodes) == 2 {
			flags[o.Last()] = o.Name()
		}
	}
	var visit func(n *syntax.Node, scope string)
	visit = func(n *syntax.Node, scope string) {
		for _, a := range sortedAttrs(n) {
			values = append(values, &value{match.Part{Node: n, Attr: a.Name}, scope + "@" + a.Name.Local,
				syntax.BreaksToSpaces(a.Value), len(values)})
		}
		if n.HasText() {
			values = append(values, &value{match.Part{Node: n}, scope, n.Text(), len(values)})
		}
		for child := range n.Children() {
			if !libvirt.RuleOf(child).Foreign() {
				visit(child, scope+"/"+child.Name().Local+"\x00"+keyOf(child)+flags[child])
			}
		}
	}
	visit(dom, "")
	return values
}

// withheldIn returns the values of a recorded domain that have marks.
func withheldIn(recorded *syntax.Node) match.Selection {
	withheld := match.Selection{}
	for _, v := range valuesOf(recorded) {
		if mark.MatchString(v.text) {
			withheld.Add(v.Part)
		}
	}
	return withheld
}

// keyOf returns what tells an element from its namesakes, if the live one has that as it was
// declared and it is no secret.
func keyOf(n *syntax.Node) string {
	if domain.IsDevice(n) && !n.Is("disk") && !n.Is("graphics") || !n.HasAttrs() && !domain.IsDevice(n) {
		return "" // libvirt completes the names of most devices, and an item without attributes is known by its text.
	}
	if keys := libvirt.RuleOf(n).Keys; len(keys) > 0 && keys[0].Fields[0].Attr == "value" {
		return "" // An option of dnsmasq is known by the very value that may be withheld.
	}
	return match.Name(match.Of(n, match.Meaning))
}

// class holds the live values that one pattern may stand for in one scope, in their order.
type class []*value

// liveValues finds classes without trying each pattern on each value.
type liveValues struct {
	byScope map[string][]*value // sorted by their text
	classes map[[2]string]*class
}

func indexValues(live *syntax.Node) *liveValues {
	index := &liveValues{map[string][]*value{}, map[[2]string]*class{}}
	for _, v := range valuesOf(live) {
		index.byScope[v.scope] = append(index.byScope[v.scope], v)
	}
	for _, values := range index.byScope {
		slices.SortStableFunc(values, func(a, b *value) int { return strings.Compare(a.text, b.text) })
	}
	return index
}

func (x *liveValues) classOf(scope, pattern string) *class {
	key := [2]string{scope, pattern}
	if x.classes[key] == nil {
		values, prefix, fits := x.byScope[scope], mark.Split(pattern, 2)[0], matcher(pattern)
		var found class
		i := sort.Search(len(values), func(i int) bool { return values[i].text >= prefix })
		for ; i < len(values) && strings.HasPrefix(values[i].text, prefix); i++ {
			if fits(values[i].text) {
				found = append(found, values[i])
			}
		}
		slices.SortFunc(found, func(a, b *value) int { return a.order - b.order })
		x.classes[key] = &found
	}
	return x.classes[key]
}

// slot is a withheld value of a declaration.
type slot struct {
	*value
	class *class
	found *value // the live value that it stands for, once that is known
}

// slotsOf returns the withheld values of a domain in their order. pattern gives a value's pattern.
func (x *liveValues) slotsOf(dom *syntax.Node, pattern func(*value) string) (slots []*slot) {
	for _, v := range valuesOf(dom) {
		if text := pattern(v); mark.MatchString(text) {
			slots = append(slots, &slot{value: v, class: x.classOf(v.scope, text)})
		}
	}
	return slots
}

// byClass groups slots, and keeps the order in which the classes first appear.
func byClass(slots []*slot) (groups [][]*slot) {
	place := map[*class]int{}
	for _, s := range slots {
		if _, known := place[s.class]; !known {
			place[s.class], groups = len(groups), append(groups, nil)
		}
		groups[place[s.class]] = append(groups[place[s.class]], s)
	}
	return groups
}
