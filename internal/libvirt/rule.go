package libvirt

import (
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Rule says how the elements in one place are identified, ordered and spelled.
// It joins what libvirt's schema says of them with the Elements whose paths lead there.
type Rule struct {
	Element
	// Term is nil if no libvirt knows the element in this place.
	Term *vocabulary.Term
	// List says that the element may have namesakes, and is added and removed whole.
	List bool

	children map[string]*Rule               // The keys are as childKey makes them.
	other    *Rule                          // It is for any other child.
	ranks    map[string]map[syntax.Name]int // They number Children, under "", and ChildrenByType from 1.
}

// Child returns the rule for a child called name.
func (r *Rule) Child(name syntax.Name) *Rule {
	if child := r.children[childKey(name)]; child != nil {
		return child
	}
	return r.other
}

// childKey returns a name as one string, since Go finds those in a map faster than it finds structs.
func childKey(name syntax.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + " " + name.Local
}

// Content returns what the schema lets the element hold, or nil if it does not know the element.
func (r *Rule) Content() *vocabulary.Content {
	if r.Term == nil {
		return nil
	}
	return r.Term.Content
}

// Foreign reports whether the rule is that of an element inside <metadata>.
func (r *Rule) Foreign() bool { return r.Opaque && !r.Container }

// OrderMatters reports whether n's place among its namesakes has an effect.
func (r *Rule) OrderMatters(n *syntax.Node) bool {
	return r.Order == Ordered || r.Order == OrderedIfUnaddressed && KindOf(n).Unaddressed(n)
}

// Canonical returns one spelling for all values of an attribute of n (or of its
// text, if attr is "") that libvirt reads alike. What libvirt could not read stays as it is.
func (r *Rule) Canonical(n *syntax.Node, attr, value string) string {
	if r.Size != nil && attr == r.Size.Attr {
		if bytes, ok := r.Size.Bytes(n); ok {
			return strconv.FormatUint(bytes, 10)
		}
		return value + "\x00" + n.Get("unit")
	}
	spelling := r.Spellings[attr]
	if r.SpellingIn != nil {
		spelling = r.SpellingIn(n, attr, spelling)
	}
	return spelling.Canonical(value)
}

// Namesake returns a sibling beside which libvirt would drop or refuse n, since it takes only one; or nil.
func Namesake(n *syntax.Node) *syntax.Node {
	rule, parent := RuleOf(n), n.Parent()
	inMetadata := parent != nil && RuleOf(parent).Opaque && RuleOf(parent).Container && n.Name().Space != ""
	if !inMetadata && (rule.Term == nil || rule.Term.Repeats || rule.Merged) {
		return nil
	}
	for other := range parent.Children() {
		if other != n && (other.Name() == n.Name() || inMetadata && other.Name().Space == n.Name().Space) {
			return other
		}
	}
	return nil
}

// Place returns the child of parent that a new child called name should follow, or nil if it
// should come first. That is its last namesake, or else the place where libvirt would write it.
func Place(parent *syntax.Node, name syntax.Name) *syntax.Node {
	for c := parent.Last(); c != nil; c = c.Prev() {
		if c.Name() == name {
			return c
		}
	}
	ranks := RuleOf(parent).ranks
	rank, typed := ranks[parent.Get("type")]
	if !typed {
		rank = ranks[""]
	}
	after := parent.Last()
	for rank[name] > 0 && after != nil && rank[after.Name()] > rank[name] {
		after = after.Prev()
	}
	return after
}
