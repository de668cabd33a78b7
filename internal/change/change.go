// Package change holds the one typed change that comparing, planning and reporting share. It says where a
// difference is, from what to what, whether it is a loss and, in a plan, why it is made and at what risk.
package change

import (
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Kind is what happened to something.
type Kind string

// The values of Kind.
const (
	Added     Kind = "added"
	Removed   Kind = "removed"
	Modified  Kind = "modified"
	Reordered Kind = "reordered"
)

// Loss says whether a change is one that rewrites make by accident, and of what. Package diff describes each.
type Loss string

// The values of Loss.
const (
	LossNone      Loss = "none"
	LossQEMU      Loss = "qemu"
	LossFwCfg     Loss = "fw_cfg"
	LossNamespace Loss = "namespace"
	LossAddress   Loss = "address"
	LossHarm      Loss = "harm" // only in a plan
)

// Topic is what a change is about.
type Topic uint8

// The values of Topic.
const (
	Element     Topic = iota
	Value             // an attribute or the text of an element that both sides have
	Option            // a QEMU option with its value
	Entry             // a fw_cfg entry
	Declaration       // the namespace of an element that both sides spell alike
	Order             // Before and After list the partners, in the order of before
	Displaced         // metadata that is still there, but behind another element of its namespace
	Address           // where the guest sees a device
	Effect            // content that both sides have, and that no longer works
	Kinds             // the order of the kinds of some devices
)

// Change is one difference between two documents.
type Change struct {
	Kind  Kind
	Loss  Loss
	Topic Topic
	// Before is nil for what was added, and After for what was removed.
	Before, After []*syntax.Node

	// Old and New are set for a Value. For an Address and for Kinds they hold only text.
	Old, New *match.Value
	// OldEntry and NewEntry are set for an Entry, and OldEntry for a change in Ignition's disk.
	OldEntry, NewEntry *qemu.Found
	// Moved is, for an Order, the first element of Before that is out of order.
	Moved *syntax.Node
	// Void says, for an Effect, why the effect is gone.
	Void qemu.Void
	// Guess says that After may as well be something new.
	Guess bool
	// Note is added to the change's words in a report.
	Note string
	// Origins is set if the elements are in copies of the documents. It gives the originals, where there are any.
	Origins map[*syntax.Node]*syntax.Node

	// Why is set if a plan makes the change, and Risk if the change can do harm.
	Why  Why
	Risk *Risk
}

// Subject returns the element that the change is about: the new one if it was added, and else the old one.
func (c Change) Subject() *syntax.Node {
	if c.Kind == Added {
		return c.After[len(c.After)-1]
	}
	return c.Before[len(c.Before)-1]
}

// IsHeld reports whether a plan does not write the change, because of its risk.
func (c Change) IsHeld() bool { return c.Risk != nil && c.Risk.Verdict == Held }

// Drops reports whether something was removed. That includes the unit of an amount, which then reads as another.
func (c Change) Drops() bool { return c.Kind == Removed || c.DropsUnit() }

// DropsUnit reports whether an amount has kept its number and lost its unit.
func (c Change) DropsUnit() bool {
	if c.Topic != Value || c.Kind != Modified {
		return false
	}
	size := libvirt.RuleOf(c.Before[0]).Size
	if size == nil || c.Old.Name.Local != size.Attr || c.Before[0].Get("unit") == "" || c.After[0].Get("unit") != "" {
		return false
	}
	was, _ := size.Number(c.Before[0])
	is, _ := size.Number(c.After[0])
	return was == is
}
