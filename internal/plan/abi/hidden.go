package abi

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// hiddenFromGuest returns the settings of a domain that a guest cannot see, or that libvirt drops.
func hiddenFromGuest(dom *syntax.Node) (hidden []libvirt.Setting) {
	d := libvirt.DefaultsFor(dom, dom, 0)
	// visit lists what is hidden of n, and reports whether that is all of it.
	var visit func(n *syntax.Node) bool
	visit = func(n *syntax.Node) bool {
		element, rule, first := libvirt.ElementAt(n), libvirt.RuleOf(n), len(hidden)
		// An unknown name may be a newer libvirt's, so it counts as seen.
		knownAndEmpty := rule.Term != nil && n.First() == nil && !n.HasAttrs()
		whole := d.IsUnseen(element) || (knownAndEmpty || d.IsOmitted(element)) && d.Omits(element, nil)
		if !whole {
			whole = !d.SpeaksWhenEmpty(n) && (!holdsVirtioOptions(n) || d.Omits(element, nil))
			for child := range n.Children() {
				whole = visit(child) && whole
			}
			for _, s := range libvirt.ValuesOf(n) {
				if d.IsUnseen(s) || rule.Content().Attr(s.Attr) != nil && d.Omits(s, nil) || s.Attr == "primary" {
					hidden = append(hidden, s)
				} else {
					whole = false
				}
			}
		}
		if whole {
			hidden = append(hidden[:first], element)
		}
		return whole
	}
	for n := range dom.Children() {
		if n.Name().Space == "" {
			visit(n)
		}
	}
	return append(hidden, libvirt.ValueOf(dom, "id"))
}

// isUnchecked reports whether libvirt's own check of a guest's ABI passes over a setting and all that is in it.
func isUnchecked(s libvirt.Setting) bool {
	r := libvirt.ReaderOf(s.Node.Root(), 0)
	if r.IsUnchecked(s) {
		return true
	}
	for n := s.Node; n != nil; n = n.Parent() {
		if r.IsUnchecked(libvirt.ElementAt(n)) || n.Name().Space != "" {
			return true
		}
	}
	if s.IsValue || r.SpeaksWhenEmpty(s.Node) || holdsVirtioOptions(s.Node) {
		return false
	}
	return !slices.ContainsFunc(libvirt.ValuesOf(s.Node),
		func(value libvirt.Setting) bool { return !isUnchecked(value) }) &&
		libvirt.AllChildren(s.Node, func(child *syntax.Node) bool { return isUnchecked(libvirt.ElementAt(child)) })
}

// holdsVirtioOptions reports whether n is a <driver> that libvirt tells from none, even if
// it is empty. A disk always has the options.
func holdsVirtioOptions(n *syntax.Node) bool {
	return n.Is("driver") && domain.IsDevice(n.Parent()) && !n.Parent().Is("disk") && !n.Parent().Is("hostdev")
}

// mayChoose reports whether libvirt may give a setting to a domain that leaves it out.
func mayChoose(s libvirt.Setting) bool {
	d := &libvirt.Defaults{Reader: libvirt.ReaderOf(s.Node.Root(), 0)}
	d.SetVariable("$implied", nil) // A device that another one implies is no matter of choice.
	return d.Explains(s)
}
