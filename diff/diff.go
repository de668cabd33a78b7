// Package diff compares two domains by meaning, and says what a rewrite lost.
//
// Devices are matched by identity, not position. Quotes, attribute order,
// prefixes, comments, indentation, units, number bases, the case of a UUID or
// MAC, and order that libvirt ignores are no difference.
//
// Results are deterministic. The fields of a [Change] other than Summary are for
// programs; Summary and all String methods are for people, and may be reworded.
package diff

import (
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Kind is what happened to something.
type Kind = change.Kind

// The kinds of change.
const (
	Added     Kind = "added"
	Removed   Kind = "removed"
	Modified  Kind = "modified"
	Reordered Kind = "reordered"
)

// Loss says whether a change is one that rewrites make by accident, and of what.
type Loss = change.Loss

const (
	// LossNone marks an ordinary change.
	LossNone Loss = "none"
	// LossQEMU marks content of the qemu namespace that was dropped, altered or
	// reordered, whose namespace declaration was lost, or that is still there but has
	// lost its effect: something later overrides it, or what it refers to has gone.
	LossQEMU Loss = "qemu"
	// LossFwCfg marks a fw_cfg entry or Ignition config that was dropped or
	// altered, or that no longer reaches the guest. One that only moved to another source is no loss.
	LossFwCfg Loss = "fw_cfg"
	// LossNamespace marks metadata that was dropped, and content of another
	// driver's namespace that was dropped, altered or reordered.
	LossNamespace Loss = "namespace"
	// LossAddress marks a device that the guest will see at another address.
	LossAddress Loss = "address"
	// LossHarm marks a change of a plan that does [Harm], and was made though no history shows that its author meant it.
	LossHarm Loss = "harm"
)

// Why is the reason for which a plan makes a change.
type Why = change.Why

const (
	// Declared means that the desired domain says so, and that the previous one, if there is one, did not.
	Declared Why = "declared"
	// Reverted means that the live domain has departed from what was declared already.
	Reverted Why = "reverted"
	// Retracted means that it was declared before, and no longer is.
	Retracted Why = "retracted"
	// Derived means that it follows from another change, as a backing chain does from its image.
	Derived Why = "derived"
	// Pruned means that nobody declares it.
	Pruned Why = "pruned"
)

// Harm is what a change of a plan can cost a guest. docs/apply.md says when each is held.
type Harm = change.Harm

const (
	// HarmData gives a writable disk or the NVRAM another image or format, or removes a disk or a TPM.
	HarmData Harm = "data"
	// HarmIdentity replaces a MAC with one that libvirt invents.
	HarmIdentity Harm = "identity"
	// HarmExposure leaves a display without the password that it had.
	HarmExposure Harm = "exposure"
	// HarmWholesale leaves a VM that had disks with none.
	HarmWholesale Harm = "wholesale"
	// HarmClash takes another writer's device, another owner's value, or another VM's image, NVRAM file or MAC.
	HarmClash Harm = "clash"
)

// Change is one difference. A QEMU option with its value is one thing.
type Change struct {
	Kind Kind `json:"kind"`
	Loss Loss `json:"loss"`
	// Path is an XPath that selects the element or attribute: in the second domain
	// if it was added, else in the first. It uses libvirt's well-known prefixes:
	// /domain/devices/disk[target/@dev='vda']/source/@file.
	Path string `json:"path"`
	// Line is where that element starts, in the same domain; 0 if it is not known.
	Line int `json:"line"`
	// Old and New are values, options, XML or guest addresses. A password or inline
	// payload appears as [masked], so the two may be equal though the value has changed.
	Old string `json:"old"`
	New string `json:"new"`
	// Summary says it in the user's terms, with control characters escaped.
	Summary string `json:"summary"`

	// Why is set if the change is a plan's, as those of drift, apply and sync are. Harm is set if it can do any.
	Why  Why  `json:"why,omitempty"`
	Harm Harm `json:"harm,omitempty"`
	// Held says that the change is not made, because of its Harm. To force the XPath in Force lets it through.
	Held  bool   `json:"held,omitempty"`
	Force string `json:"force,omitempty"`
	// Waits says why a change is not made in a running VM, if that was asked for.
	Waits string `json:"waits,omitempty"`
}

// Lost reports whether the change is a loss.
func (c Change) Lost() bool { return c.Loss != LossNone && c.Loss != "" }

// String returns the change as one line that is safe to show in a terminal.
func (c Change) String() string {
	var line strings.Builder
	switch {
	case c.Held:
		line.WriteString("HELD (" + string(c.Harm) + ") ")
	case c.Loss == LossHarm:
		line.WriteString("LOST (" + string(c.Harm) + ") ")
	case c.Lost():
		line.WriteString("LOST (" + string(c.Loss) + ") ")
	}
	line.WriteString(c.Summary)
	if c.Waits != "" {
		line.WriteString("; it waits, since " + c.Waits)
	}
	line.WriteString(" (")
	if c.Line > 0 {
		fmt.Fprintf(&line, "line %d, ", c.Line)
	}
	return syntax.Printable(line.String() + c.Path + ")")
}

// Report lists changes. An empty one means that there is no difference. One of more than
// 16 MiB of text ends in a change with the path "/" that counts the rest, and is a loss if one of them is.
type Report []Change

// Lost returns the changes that are losses.
func (r Report) Lost() Report { return r.where(Change.Lost) }

// Held returns the changes that a plan did not make, because of their [Harm].
func (r Report) Held() Report { return r.where(func(c Change) bool { return c.Held }) }

// Made returns the changes that are not held.
func (r Report) Made() Report { return r.where(func(c Change) bool { return !c.Held }) }

func (r Report) where(test func(Change) bool) (found Report) {
	for _, c := range r {
		if test(c) {
			found = append(found, c)
		}
	}
	return found
}

// String returns a line for each change, the losses first.
func (r Report) String() string {
	var text strings.Builder
	for _, lost := range [...]bool{true, false} {
		for _, c := range r {
			if c.Lost() == lost {
				text.WriteString(c.String() + "\n")
			}
		}
	}
	return text.String()
}

// Options change how a comparison is reported. The zero value is what [Compare] uses.
type Options struct {
	// ShowSecrets leaves passwords and inline payloads readable.
	ShowSecrets bool
}

// Compare returns every change in meaning from before to after. It changes neither.
// A nil document counts as an empty domain.
func Compare(before, after *domainxml.Document) Report { return Options{}.Compare(before, after) }

// Compare is like the function of that name.
func (o Options) Compare(before, after *domainxml.Document) Report {
	return o.describe(compare.All(tree.Root(before), tree.Root(after)).Changes, nil)
}

func (o Options) describe(changes []change.Change, allow func(Change) bool) (r Report) {
	accept := func(w report.Worded) bool { return allow != nil && allow(Change(w)) }
	for _, w := range (report.Options{Secrets: o.ShowSecrets}).Describe(changes, accept) {
		r = append(r, Change(w))
	}
	return r
}
