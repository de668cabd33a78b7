package lint

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// ordinary checks an element outside the qemu namespace whose parent libvirt reads.
func (in *inspector) ordinary(n *syntax.Node) {
	switch d := in.libvirt.Discards(libvirt.ElementAt(n)); {
	case d.Fate == libvirt.Unlisted, libvirt.RuleOf(n).Term == nil: // A fact may excuse all children, whatever their names.
		in.unknownElement("unknown-element", n)
		return
	case d.Fate == libvirt.TooNew, d.Fate == libvirt.Inapplicable:
		in.fate(d, n, "", tag(n))
		return
	default: // A mistake inside the element may be the cause, so the checks go on.
		in.fate(cmp.Or(d, in.libvirt.Refuses(libvirt.ElementAt(n))), n, "", tag(n))
	}
	in.declarations(n)
	in.values(n)
	in.missing(n)
	in.children(n, in.element)
}

// children checks the children of n with check, other than surplus ones.
func (in *inspector) children(n *syntax.Node, check func(*syntax.Node)) {
	rule := libvirt.RuleOf(n)
	var seen []*libvirt.Rule
	for child := range n.Children() {
		own := rule.Child(child.Name())
		if own.Term == nil || own.Term.Repeats || own.Merged || own.FirstWins {
			check(child)
			continue
		}
		if slices.Contains(seen, own) {
			in.report("duplicate-element", child,
				"libvirt takes one "+tag(child)+" inside "+tag(n)+", and drops or refuses a second", "merge the two", nil)
		} else {
			seen = append(seen, own)
			check(child)
		}
	}
}

// conflictMarker matches those of git's markers that are well-formed XML.
var conflictMarker = regexp.MustCompile(`(?m)^\s*(={7}|>{7}|\|{7})(\s|$)`)

func (in *inspector) values(n *syntax.Node) {
	for a := range n.Attrs() {
		if a.Name.Space == "" {
			in.value(n, a.Name.Local, a.Value)
		}
	}
	if !n.HasText() {
		return
	}
	if n.First() != nil && conflictMarker.MatchString(n.Text()) {
		in.report("conflict-marker", n, tag(n)+" holds a marker of a merge conflict, so it may hold both sides",
			"finish the merge, and remove the marker", nil)
	} else {
		in.value(n, "", n.Text())
	}
}

// value checks an attribute of n, or its text if attr is "".
func (in *inspector) value(n *syntax.Node, attr, value string) {
	rule, s := libvirt.RuleOf(n), libvirt.ValueAt(n, attr, value)
	switch d := in.libvirt.Discards(s); {
	case d.Fate == libvirt.Unlisted && attr == "":
		in.report("discarded-setting", n, "libvirt ignores the text inside "+tag(n),
			"remove it; the element counts whatever it says", nil)
		return
	case d.Fate == libvirt.Unlisted:
		in.unknownAttr("unknown-attribute", n, attr)
		return
	case d.Fate != libvirt.Kept && in.fate(d, n, attr, setting(n, attr, value)):
		return
	}
	if d := in.libvirt.Refuses(s); d.Fate != libvirt.Kept {
		in.fate(d, n, attr, setting(n, attr, value))
	}
	if t := rule.Content().Attr(attr); t != nil {
		in.enumerated(n, t, attr, value)
	}
	if t, mistyped := in.libvirt.Mistyped(s); mistyped && in.libvirt.Discards(libvirt.ElementAt(n)).Fate == libvirt.Kept {
		in.reportAttr("invalid-value", n, attr, "libvirt cannot read "+setting(n, attr, value), "write "+t.Wanted)
	}
	if size := rule.Size; size != nil && attr == size.Attr && value != "" {
		if _, readable := size.Bytes(n); !readable {
			in.reportAttr("refused-setting", n, attr, "libvirt cannot read the amount in "+tag(n),
				"write a whole number, and a unit such as KiB, MiB or GiB")
		}
	}
	if in.libvirt.IsUnique(s) && domain.FactsHold(in.root) {
		key := [2]string{n.Tag(), rule.Canonical(n, attr, value)}
		if in.taken[key] {
			in.reportAttr("refused-setting", n, attr,
				"libvirt refuses "+setting(n, attr, value)+": another has the same", "give each its own")
		}
		in.taken[key] = true
	}
}

// fate reports what libvirt does to a setting, and whether there was anything to report.
func (in *inspector) fate(d libvirt.Discard, n *syntax.Node, attr, what string) bool {
	if d.Fate == libvirt.Kept || d.Fate >= libvirt.Dropped && !domain.FactsHold(in.root) {
		return false
	}
	rule, verb := "discarded-setting", "drops or changes "
	switch d.Fate {
	case libvirt.TooNew:
		rule, verb = "newer-than-libvirt", "drops "
	case libvirt.Inapplicable:
		verb = "ignores or refuses "
	case libvirt.Changed:
		verb = "changes "
	case libvirt.Refused:
		rule, verb = "refused-setting", "refuses "
	}
	in.reportAttr(rule, n, attr, "libvirt "+verb+what+": "+d.Why, d.Remedy)
	return true
}
