package libvirt

import (
	"github.com/domkeep/domkeep/internal/syntax"
)

// Defaults knows what libvirt does by itself to one document between define and dump.
type Defaults struct {
	*Reader
	// Running says that the dump is of something that runs.
	Running bool
}

// DefaultsFor returns the Defaults that explain a dump of the declared document.
func DefaultsFor(declared, dump *syntax.Node, v Version) *Defaults {
	r := ReaderOf(declared, v)
	r.Dump = dump
	return &Defaults{r, r.kind.Running != nil && r.kind.Running(dump)}
}

// Adds reports whether libvirt may have added a value, or an element whatever is in it.
func (d *Defaults) Adds(s Setting) bool {
	if RuleOf(s.Node).Opaque {
		return false
	}
	return d.is(added, s) || d.Running && d.is(addedAtStart, s) || d.kind.Copies != nil && d.kind.Copies(d, s.Node)
}

// AddsValues reports whether libvirt may have added all attributes and the text of n.
func (d *Defaults) AddsValues(n *syntax.Node) bool { return AllValues(n, d.Adds) }

// AddsWhole reports whether libvirt may have added the element n with all that is in it.
func (d *Defaults) AddsWhole(n *syntax.Node) bool {
	return d.Adds(ElementAt(n)) && d.AddsValues(n) && AllChildren(n, d.AddsWhole)
}

// Explains is Adds for a value, and AddsWhole for an element other than the root.
func (d *Defaults) Explains(s Setting) bool {
	if s.IsValue {
		return d.Adds(s)
	}
	return s.Node.Parent() != nil && d.AddsWhole(s.Node)
}

// Omits reports whether libvirt leaves a declared setting out of its dumps. dumpedHolder,
// which may be nil, is the element of the dump that would hold the setting.
func (d *Defaults) Omits(s Setting, dumpedHolder *syntax.Node) bool {
	n := s.Node
	switch {
	case !s.IsValue && RuleOf(n).Foreign():
		return dropsFromMetadata(n)
	case d.kind.Resolves != nil && d.kind.Resolves(d, s, dumpedHolder):
		return true
	case d.is(omitted, s), d.drops(s, dumpedHolder).Fate != Kept:
		return true
	case s.IsValue:
		return s.Value == ""
	case d.SpeaksWhenEmpty(n) && !d.isAllTooNew(n):
		return false
	}
	return AllValues(n, func(value Setting) bool { return d.Omits(value, nil) }) &&
		AllChildren(n, func(child *syntax.Node) bool { return d.Omits(ElementAt(child), nil) })
}

// SpeaksWhenEmpty reports whether an element would mean something with nothing in it.
func (r *Reader) SpeaksWhenEmpty(n *syntax.Node) bool {
	if rule := RuleOf(n); rule.Term == nil || len(rule.Content().Terms) == 0 {
		return !rule.Container
	}
	return r.is(flag, ElementAt(n))
}

// isAllTooNew reports whether n has attributes, and this libvirt knows none of them yet.
func (d *Defaults) isAllTooNew(n *syntax.Node) bool {
	return n.HasAttrs() && AllValues(n, func(s Setting) bool {
		t := termOf(s)
		return t != nil && d.Version.lacks(t.After)
	})
}

// dropsFromMetadata reports whether n is a child of <metadata> that libvirt drops. It
// keeps the first child of each namespace, and none that has no namespace.
func dropsFromMetadata(n *syntax.Node) bool {
	if !RuleOf(n.Parent()).Container {
		return false
	}
	space := n.Name().Space
	for earlier := n.Prev(); earlier != nil && space != ""; earlier = earlier.Prev() {
		if earlier.Name().Space == space {
			return true
		}
	}
	return space == ""
}

// Respells reports whether libvirt turns the attribute (or the text) of declared into that of dumped.
func (d *Defaults) Respells(declared, dumped *syntax.Node, attr string) bool {
	from, to := ValueOf(declared, attr), ValueOf(dumped, attr)
	if amount, cause := d.rounded(from); cause != nil {
		return amount == to.Canonical()
	}
	if notGiven := from.Value == "" || isZero(from.Value) && d.Omits(from, dumped); notGiven && d.Adds(to) {
		return true
	}
	if size := RuleOf(declared).Size; size != nil && attr == size.Attr {
		return d.kind.Resizes != nil && d.kind.Resizes(d, declared, dumped)
	}
	if attr != "" && syntax.BreaksToSpaces(from.Value) == to.Value {
		return true
	}
	if d.becomes(replaced, from, to) != nil || d.Running && d.becomes(replacedAtStart, from, to) != nil {
		return true
	}
	if row := d.becomes(dropped, from, to); row != nil && (row.Becomes != "" || d.Adds(to)) {
		return true
	}
	row := d.find(rewrites, from)
	return row != nil && row.Rewrites(d, from, to)
}

// becomes returns the first row of a role that holds for from, and lets it become to; or nil.
func (d *Defaults) becomes(role role, from, to Setting) *row {
	for row := range d.matching(role, from) {
		if row.Becomes == "" || d.among(row.Becomes, to, from.Node) {
			return row
		}
	}
	return nil
}
