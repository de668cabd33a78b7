package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/schema/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Discard says why libvirt does not keep a setting as it was declared.
type Discard struct {
	Kind DiscardKind
	// Why and Remedy are for a person, and hold nothing from the domain.
	Why, Remedy string
}

// DiscardKind is a kind of Discard.
type DiscardKind uint8

// The values of DiscardKind.
const (
	Unknown      DiscardKind = iota // no libvirt has the name in this place
	TooNew                          // the libvirt in question does not have it yet
	Inapplicable                    // it belongs to another variant of its element
	Dropped                         // libvirt reads it, and then drops it
	Changed                         // libvirt puts another value in its place
	Refused                         // libvirt does not define the domain
)

// Reader tells what one libvirt does with the settings of one declared domain.
type Reader struct{ facts }

// ReaderOf returns the Reader for a domain. With the zero Version it takes libvirt to know every name.
func ReaderOf(declared *syntax.Node, v Version) *Reader {
	r := &Reader{facts{declared: declared, machine: MachineOf(declared, v), version: v}}
	for devices := range declared.Named(syntax.Plain("devices")) {
		for n := range devices.Children() {
			for _, kind := range implies(n) {
				if !slices.Contains(r.implied, kind) {
					r.implied = append(r.implied, kind)
				}
			}
		}
	}
	if vcpuCount(declared) > 255 {
		r.implied = append(r.implied, "iommu")
	}
	return r
}

// implies returns the kinds of device that libvirt may add for n.
func implies(n *syntax.Node) []string {
	switch target := n.Child("target").Get("type"); {
	case n.Is("disk") && DiskBus(n) == "usb", n.Is("hostdev") && n.Get("type") == "usb", target == "usb-serial",
		n.Is("redirdev"), n.Is("input") && n.Get("bus") != "ps2" &&
			n.Get("bus") != "virtio", n.Is("sound") && n.Get("model") == "usb":
		return []string{"hub"}
	case n.Is("disk") && DiskBus(n) == "xen":
		return []string{"xenbus"}
	case n.Is("disk"):
		return []string{DiskBus(n)}
	case n.Is("hostdev") && n.Get("type") == "scsi":
		return []string{"scsi"}
	case n.Is("smartcard"):
		return []string{"ccid", "hub"}
	case n.Is("serial"):
		return []string{"console"}
	case target == "virtio":
		return []string{"virtio-serial"}
	case n.Is("console"):
		return []string{"serial"}
	}
	return nil
}

// DiscardsElement says why libvirt drops the element n whole, or returns nil.
func (r *Reader) DiscardsElement(n *syntax.Node) *Discard {
	return r.discards(elementAt(n), RuleOf(n).Term, nil)
}

// DiscardsValue says why libvirt drops or changes an attribute of n (or its text, if attr is ""), or returns nil.
func (r *Reader) DiscardsValue(n *syntax.Node, attr, value string) *Discard {
	s := valueAt(n, attr, value)
	if d := r.discards(s, RuleOf(n).Content().Attr(attr), nil); d != nil {
		return d
	}
	if _, d := rounded(s); d != nil {
		return d
	}
	return overruled(s)
}

// RefusesElement says why libvirt does not define a domain with the element n, or returns nil.
func (r *Reader) RefusesElement(n *syntax.Node) *Discard {
	return refused().find(&r.facts, elementAt(n), nil).reason()
}

// RefusesValue is RefusesElement for an attribute of n, or its text if attr is "".
func (r *Reader) RefusesValue(n *syntax.Node, attr, value string) *Discard {
	return refused().find(&r.facts, valueAt(n, attr, value), nil).reason()
}

// TakesValue reports whether libvirt reads a value that its schema does not list.
func (r *Reader) TakesValue(n *syntax.Node, attr, value string) bool {
	return beyondSchema().find(&r.facts, valueAt(n, attr, value), nil) != nil
}

// Lacks reports whether this libvirt is from before an enumerated value.
func (r *Reader) Lacks(v vocabulary.Value) bool { return r.version.lacks(v.After) }

// discards judges s, whose term is t. dumped, which may be nil, stands for the element
// that holds s, and supplies the selecting attributes that the declaration leaves out.
func (r *Reader) discards(s setting, t *vocabulary.Term, dumped *syntax.Node) *Discard {
	var d *Discard
	switch {
	case t == nil:
		d = &Discard{Kind: Unknown}
	case r.version.lacks(t.After):
		return &Discard{TooNew, "it came after libvirt " + t.After, "upgrade libvirt, or remove it"}
	case s.isValue:
		d = inapplicable(t, s.node, dumped)
	default:
		d = inapplicable(t, s.node.Parent(), dumped)
	}
	if d != nil && beyondSchema().find(&r.facts, s, nil) == nil {
		return d
	}
	return discarded().find(&r.facts, s, nil).reason()
}

// inapplicable returns the first of the term's conditions that its holder fails, or nil.
func inapplicable(t *vocabulary.Term, holder, dumped *syntax.Node) *Discard {
	// The outermost selector is the one that a person would name.
	for _, c := range slices.Backward(t.When) {
		n, other := holder, dumped
		for range c.Up {
			n, other = n.Parent(), other.Parent()
		}
		value, declared := n.Prop(c.Attr)
		if !declared && slices.Contains(c.Allowed, other.Get(c.Attr)) || !slices.Contains(c.Excluded, value) {
			continue
		}
		allowed := slices.DeleteFunc(slices.Clone(c.Allowed), func(v string) bool { return v == "" })
		why := fmt.Sprintf("it applies only where <%s> has the %s %s", n.Tag(), c.Attr, OneOf(allowed))
		return &Discard{Inapplicable, why, "correct the " + c.Attr + ", or remove it"}
	}
	return nil
}

// OneOf lists alternatives for a person: "a, b or c".
func OneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
