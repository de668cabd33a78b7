package record

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// A withheld value is a pattern, which is matched against the live domain to learn what it was:
//
//	declared  -object secret,id=s,data=hunter2      -smbios type=11,value=role=db
//	record    -object secret,id=s,data=[withheld]   -smbios type=11,value=[withheld 7]
//
// The second has no key that tells it from another writer's, so it keeps its length, which any reader
// of the record sees in the dump. Reading depends on the marks alone, and not on what reports mask.

var (
	digest = regexp.MustCompile(`\[(\d+) bytes, sha256:[0-9a-f]{8}\]`)
	mark   = regexp.MustCompile(`\[withheld( \d+)?\]`)
)

// withholder returns the function that puts marks into the values of a domain.
func withholder(declared *syntax.Node) func(n *syntax.Node, attr, value string) string {
	keyless := map[*syntax.Node]bool{}
	for _, o := range qemu.Options(declared) {
		_, repeat := o.Repeat()
		keyless[o.Last()] = repeat == qemu.Accumulates
	}
	return func(n *syntax.Node, attr, value string) string {
		masked, replacement := report.Options{}.Value(n, attr, value), "[withheld]"
		if masked == value {
			return value
		}
		if keyless[n] || knownByText(n) {
			replacement = "[withheld $1]"
		}
		if pattern := digest.ReplaceAllString(masked, replacement); matcher(pattern)(value) {
			return pattern
		}
		return "[withheld]"
	}
}

// knownByText reports whether n is an item of a list, with nothing but its text to tell it from the others.
func knownByText(n *syntax.Node) bool { return schema.RuleOf(n).List && !n.HasAttrs() && n.HasText() }

// matcher returns the test for the values that a pattern may stand for.
func matcher(pattern string) func(string) bool {
	literals := mark.Split(pattern, -1)
	length, known := len(strings.Join(literals, "")), true
	for _, found := range mark.FindAllStringSubmatch(pattern, -1) {
		stated, ok := schema.Decimal.Number(found[1])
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

// Recall makes a parsed record the domain that was declared, as far as the live domain still shows
// that. It fails if a withheld value that is no longer desired may be any of several live ones.
func Recall(recorded, live, desired *syntax.Node) error {
	r := recaller{claimed: map[match.Part]bool{}}
	root := func(n *syntax.Node) []*match.Item { return []*match.Item{match.Root(n, match.Meaning)} }
	r.visit(root(recorded)[0], root(live), root(desired))
	// What is still desired is certain, so it has the first pick.
	for i := range r.slots {
		s := &r.slots[i]
		s.found = r.claim(s, func(n *syntax.Node) bool {
			return slices.ContainsFunc(s.desired, func(d *syntax.Node) bool { return s.in(d) == s.in(n) })
		})
	}
	for i := range r.slots {
		if err := r.settle(&r.slots[i]); err != nil {
			return err
		}
	}
	for _, s := range r.slots {
		if err := s.fill(); err != nil {
			return err
		}
	}
	return recallMetadata(recorded, live)
}

// slot is a withheld attribute of an element of the record, or its text.
type slot struct {
	node          *syntax.Node
	attr          syntax.Name
	live, desired []*syntax.Node // the elements whose values it may stand for
	found         *syntax.Node
}

func (s *slot) in(n *syntax.Node) string {
	if s.attr == (syntax.Name{}) {
		return n.Text()
	}
	return n.Get(s.attr.Local)
}

func (s *slot) fill() error {
	switch {
	case s.found == nil:
		return nil // it has gone, and the mark matches nothing
	case s.attr == syntax.Name{}:
		return s.node.SetMixedText(s.in(s.found))
	}
	return s.node.EditAttrs([]syntax.Attr{{Name: s.attr, Value: s.in(s.found)}}, nil)
}

type recaller struct {
	slots   []slot
	claimed map[match.Part]bool // live values
}

// visit finds the slots from an element of the record down, given the elements that it may be.
func (r *recaller) visit(recorded *match.Item, live, desired []*match.Item) {
	for _, v := range recorded.Values() {
		if mark.MatchString(v.Value) {
			s := slot{node: recorded.Node, attr: v.Written(recorded.Node)}
			s.live, s.desired = s.among(live), s.among(desired)
			r.slots = append(r.slots, s)
		}
	}
	for _, group := range recorded.Groups() {
		for _, child := range group.Items {
			if strings.Contains(child.Node.String(), "[withheld") {
				r.visit(child, counterparts(child, live), counterparts(child, desired))
			}
		}
	}
}

func counterparts(item *match.Item, parents []*match.Item) (found []*match.Item) {
	for _, parent := range parents {
		for _, other := range parent.Group(item.Name) {
			if knownByText(item.Node) || !match.Distinct(item, other) {
				found = append(found, other)
			}
		}
	}
	return found
}

// among returns the elements whose value fits the slot. That of a QEMU option must follow the same flag.
func (s *slot) among(items []*match.Item) (found []*syntax.Node) {
	fits, follows := matcher(s.in(s.node)), matcher(s.node.Prev().Get("value"))
	isOptionValue := s.node.Name() == schema.Arg && qemu.Width([]string{s.node.Prev().Get("value"), s.in(s.node)}) == 2
	for _, item := range items {
		if value := s.in(item.Node); value != "" && fits(value) && (!isOptionValue || follows(item.Node.Prev().Get("value"))) {
			found = append(found, item.Node)
		}
	}
	return found
}

// claim gives the slot the first of its live elements that passes the test, and that no like slot has.
func (r *recaller) claim(s *slot, test func(*syntax.Node) bool) *syntax.Node {
	for _, n := range s.live {
		if part := (match.Part{Node: n, Attr: s.attr}); !r.claimed[part] && test(n) {
			r.claimed[part] = true
			return n
		}
	}
	return nil
}

// settle finds a value that is no longer desired. There must be no more candidates than slots for them.
func (r *recaller) settle(s *slot) error {
	if s.found != nil {
		return nil
	}
	candidates := slices.DeleteFunc(slices.Clone(s.live), func(n *syntax.Node) bool {
		return r.claimed[match.Part{Node: n, Attr: s.attr}]
	})
	alike := !slices.ContainsFunc(candidates, func(n *syntax.Node) bool { return s.in(n) != s.in(candidates[0]) })
	if !alike && len(candidates) > r.waiting(s) {
		return fmt.Errorf("%s and %s may each be what sync declared before, since its record holds no secret to tell them by; "+
			"remove the one that is to go by hand, then %s", locate.Path(candidates[0]), locate.Path(candidates[len(candidates)-1]), Forget)
	}
	s.found = r.claim(s, func(*syntax.Node) bool { return true })
	return nil
}

// waiting counts the slots that have the same candidates as s, and no value yet.
func (r *recaller) waiting(s *slot) (count int) {
	for _, other := range r.slots {
		if other.found == nil && other.attr == s.attr && slices.Equal(other.live, s.live) {
			count++
		}
	}
	return count
}

// recallMetadata gives each application's element the content that it has in the live domain.
func recallMetadata(recorded, live *syntax.Node) error {
	metadata := recorded.Find(schema.Metadata)
	for _, n := range slices.Collect(metadata.Children()) {
		if content := live.Find(schema.Metadata).Find(n.Name()); content != nil {
			if _, err := schema.Insert(metadata, content, n); err != nil {
				return err
			}
			n.Remove()
		}
	}
	return nil
}
