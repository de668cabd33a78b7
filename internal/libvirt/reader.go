package libvirt

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Reader tells what one libvirt does with the settings of one declared document.
type Reader struct {
	Declared *syntax.Node
	// Dump is what libvirt made of Declared, or nil.
	Dump *syntax.Node
	// With the zero Version, libvirt is taken to know every name.
	Version Version

	kind      *Kind
	variables map[string][]string
}

// ReaderOf returns the Reader for a document's root.
func ReaderOf(declared *syntax.Node, v Version) *Reader {
	return &Reader{Declared: declared, Version: v, kind: KindOf(declared)}
}

// Variable returns the values of one of [Kind.Variables]. They are worked out at the first use.
func (r *Reader) Variable(name string) []string {
	if _, known := r.variables[name]; !known && r.kind.Variables[name] != nil {
		r.SetVariable(name, r.kind.Variables[name](r))
	}
	return r.variables[name]
}

// SetVariable gives a variable other values than it would have.
func (r *Reader) SetVariable(name string, values []string) {
	if r.variables == nil {
		r.variables = map[string][]string{}
	}
	r.variables[name] = values
}

// Discard says why libvirt does not keep a setting as it was declared. The zero value says that it keeps it.
type Discard struct {
	Fate Fate
	// Cause is nil if the setting is Kept or Unlisted. Discards for one [Fact] have the same pointer.
	*Cause
}

// Fate is what becomes of a declared setting.
type Fate uint8

// The values of Fate.
const (
	Kept         Fate = iota
	Unlisted          // No libvirt has the name in this place.
	TooNew            // The libvirt in question does not have it yet.
	Inapplicable      // It belongs to another variant of its element.
	Dropped           // libvirt reads it, and then drops it.
	Changed           // libvirt puts another value in its place.
	Refused           // libvirt does not define the document.
)

// Discards says why libvirt drops or changes a setting.
func (r *Reader) Discards(s Setting) Discard {
	if d := r.drops(s, nil); d.Fate != Kept {
		return d
	}
	if _, cause := r.rounded(s); cause != nil {
		return Discard{Changed, cause}
	}
	return r.fate(Changed, overruled, s)
}

// Refuses says why libvirt does not define a document with a setting.
func (r *Reader) Refuses(s Setting) Discard { return r.fate(Refused, refused, s) }

func (r *Reader) fate(fate Fate, role role, s Setting) Discard {
	if row := r.find(role, s); row != nil {
		return Discard{fate, row.Why}
	}
	return Discard{}
}

// rounded returns the canonical value that libvirt rounds a number to, and why. The cause is nil if it does not.
func (r *Reader) rounded(s Setting) (string, *Cause) {
	for row := range r.matching(rounds, s) {
		if canonical, rounded := row.Rounds(s); rounded {
			return canonical, row.Why
		}
	}
	return "", nil
}

// drops says why a setting is missing from libvirt's dumps. dumpedHolder, which may be nil, stands for the
// element that holds the setting, and supplies the selecting attributes that the declaration leaves out.
func (r *Reader) drops(s Setting, dumpedHolder *syntax.Node) Discard {
	term, d := termOf(s), Discard{Fate: Unlisted}
	if term != nil {
		if r.Version.lacks(term.After) {
			return Discard{TooNew, &Cause{"it came after libvirt " + term.After, "upgrade libvirt, or remove it"}}
		}
		d = inapplicable(s, term, dumpedHolder)
	}
	if d.Fate != Kept && !r.is(beyondSchema, s) {
		return d
	}
	return r.fate(Dropped, dropped, s)
}

// termOf returns what the schema says of a setting, or nil.
func termOf(s Setting) *vocabulary.Term {
	if s.IsValue {
		return RuleOf(s.Node).Content().Attr(s.Attr)
	}
	return RuleOf(s.Node).Term
}

// inapplicable names the first of the schema's conditions for a setting that its holder fails.
func inapplicable(s Setting, term *vocabulary.Term, dumpedHolder *syntax.Node) Discard {
	holder := s.Node
	if !s.IsValue {
		holder = holder.Parent()
	}
	// The outermost selector is the one that a person would name.
	for _, c := range slices.Backward(term.When) {
		n, dumped := holder, dumpedHolder
		for range c.Up {
			n, dumped = n.Parent(), dumped.Parent()
		}
		value, declared := n.Prop(c.Attr)
		if !declared && slices.Contains(c.Allowed, dumped.Get(c.Attr)) || !slices.Contains(c.Excluded, value) {
			continue
		}
		allowed := slices.DeleteFunc(slices.Clone(c.Allowed), func(v string) bool { return v == "" })
		why := fmt.Sprintf("it applies only where <%s> has the %s %s", n.Tag(), c.Attr, OneOf(allowed))
		return Discard{Inapplicable, &Cause{why, "correct the " + c.Attr + ", or remove it"}}
	}
	return Discard{}
}

// IsInapplicable reports whether the schema has a setting only for another variant of its element.
func IsInapplicable(s Setting) bool {
	term := termOf(s)
	return term != nil && inapplicable(s, term, nil).Fate != Kept
}

// Lacks reports whether this libvirt is from before an enumerated value.
func (r *Reader) Lacks(v vocabulary.Value) bool { return r.Version.lacks(v.After) }

// Missing returns the paths below n, such as target/@dev, that libvirt needs and n lacks. A final
// . is an element's text.
func (r *Reader) Missing(n *syntax.Node) (paths []string) {
	for row := range r.matching(needs, ElementAt(n)) {
		for _, path := range strings.Fields(row.Needs) {
			if !r.Holds(path, n) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Assumes yields the paths below n that it leaves out, each with the value that a guest then gets.
func (r *Reader) Assumes(n *syntax.Node) iter.Seq2[string, string] {
	return func(yield func(path, value string) bool) {
		for _, row := range r.kind.facts().rows[assumed][nameOf(n)] {
			path := "@" + row.attr
			holds := row.attr != "" && row.place.leadsTo(n) && r.applies(&row, n)
			if holds && !r.Holds(path, n) && !yield(path, row.values) {
				return
			}
		}
		for row := range r.matching(gets, ElementAt(n)) {
			for _, assignment := range strings.Fields(row.Gets) {
				if path, value, _ := strings.Cut(assignment, "="); !r.Holds(path, n) && !yield(path, value) {
					return
				}
			}
		}
	}
}

// IsBeyondSchema reports whether [Fact.BeyondSchema] holds for a setting.
func (r *Reader) IsBeyondSchema(s Setting) bool { return r.is(beyondSchema, s) }

// IsUnique reports whether [Fact.Unique] holds for a setting.
func (r *Reader) IsUnique(s Setting) bool { return r.is(unique, s) }

// IsOwn reports whether [Fact.Own] holds for a setting.
func (r *Reader) IsOwn(s Setting) bool { return r.is(own, s) }

// IsGoverned reports whether [Fact.Governed] holds for a setting.
func (r *Reader) IsGoverned(s Setting) bool { return r.is(governed, s) }

// IsRedundant reports whether [Fact.Redundant] holds for a setting.
func (r *Reader) IsRedundant(s Setting) bool { return r.is(redundant, s) }

// IsState reports whether [Fact.State] holds for a setting.
func (r *Reader) IsState(s Setting) bool { return r.is(state, s) }

// IsOmitted reports whether [Fact.Omitted] holds for a setting.
func (r *Reader) IsOmitted(s Setting) bool { return r.is(omitted, s) }

// IsUnseen reports whether [Fact.Unseen] holds for a setting.
func (r *Reader) IsUnseen(s Setting) bool { return r.is(unseen, s) }

// IsUnchecked reports whether [Fact.Unchecked] holds for a setting.
func (r *Reader) IsUnchecked(s Setting) bool { return r.is(unchecked, s) }

// IsSecret reports whether [Fact.Secret] holds for a setting by the facts of k, whatever kind its document has.
func (k *Kind) IsSecret(s Setting) bool {
	return (&Reader{Declared: s.Node.Root(), kind: k}).is(secret, s)
}
