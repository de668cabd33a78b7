// Package report words findings and parts of a domain for a person, with their secrets left out.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// describer turns findings into changes.
type describer struct {
	Options
	locate.Locator
	drift    bool // the findings go from what is wanted to what is live
	subjects map[*syntax.Node]string
}

// Worded is a change in words. It has the fields of diff.Change, which documents them and converts from it.
type Worded struct {
	Kind              change.Kind
	Loss              change.Loss
	Path              string
	Line              int
	Old, New, Summary string
	Why               change.Why
	Harm              change.Harm
	Held              bool
	Force             string
	Waits             string
}

// Describe words each change that accept, which may be nil, does not take. Once the changes have filled
// the room of a report, one more counts the rest. That one is a loss if any of the rest is.
func (o Options) Describe(changes []change.Change, accept func(Worded) bool) []Worded {
	return (&describer{Options: o}).all(changes, func(w *Worded, _ change.Change) bool {
		return accept == nil || !accept(*w)
	})
}

// Room is the bytes of text at which a report stops. A path alone may have kilobytes, so input of any size can fill it.
const Room = 16 << 20

// all describes changes. keep may reword one.
func (d *describer) all(planned []change.Change, keep func(*Worded, change.Change) bool) (changes []Worded) {
	size := 0
	for i, f := range planned {
		if size > Room {
			return append(changes, d.rest(planned[i:]))
		}
		c := d.word(f)
		c.Why, c.Held = f.Why, f.IsHeld()
		if f.Risk != nil {
			c.Harm = f.Risk.Harm
		}
		if c.Held {
			c.Force = f.Risk.Force
		}
		size += len(c.Path) + len(c.Old) + len(c.New) + len(c.Summary)
		if keep(&c, f) {
			changes = append(changes, c)
		}
	}
	return changes
}

func (d *describer) rest(findings []change.Change) Worded {
	c, lost := Worded{Kind: change.Modified, Loss: change.LossNone, Path: "/"}, 0
	for _, f := range slices.Backward(findings) {
		if f.Loss != change.LossNone {
			c.Loss, lost = f.Loss, lost+1
		}
		c.Held = c.Held || f.IsHeld()
	}
	c.Summary = fmt.Sprintf("%d more changes, of which %d are losses, do not fit in the report", len(findings), lost)
	return c
}

func (d *describer) word(f change.Change) Worded {
	c := Worded{Kind: f.Kind, Loss: f.Loss}
	n, attr := f.Subject(), syntax.Name{}
	switch f.Topic {
	case change.Element:
		c.Old, c.New = d.XML(f.Before...), d.XML(f.After...)
		c.Summary = d.sentence(&c, d.subject(n))
		if d.drift && n.First() == nil {
			c.Summary = driftSentence(&c, d.subject(n), amount(n, c.Old), amount(n, c.New))
		}
	case change.Value:
		attr = d.value(&c, f, n)
	case change.Option:
		c.Old, c.New = d.Args(f.Before), d.Args(f.After)
		c.Summary = d.sentence(&c, "QEMU option")
	case change.Entry:
		d.entry(&c, f)
	case change.Declaration:
		c.Old, c.New = n.Name().Space, f.After[0].Name().Space
		c.Summary = fmt.Sprintf("<%s> lost the declaration of its namespace, %s, so libvirt ignores it", n.Tag(), c.Old)
	case change.Displaced:
		c.Old = d.XML(n)
		c.Summary = d.subject(n) + " now follows another element of its namespace, so libvirt drops it"
	case change.Effect:
		d.effect(&c, f)
	case change.Order:
		n = f.Moved
		d.order(&c, f)
	case change.Kinds:
		c.Old, c.New = f.Old.Value, f.New.Value
		c.Summary = d.sentence(&c, "the order in which libvirt lists each kind of "+f.Old.Name.Local)
	case change.Address:
		c.Old, c.New = f.Old.Value, f.New.Value
		c.Summary = d.subject(n) + " moved " + movement(c.Old, c.New)
		if d.drift {
			c.Summary = d.subject(n) + " would move " + movement(c.New, c.Old)
		}
		if address := n.Child("address"); address != nil {
			n = address
		}
	}
	if f.OldEntry != nil && f.Topic < change.Entry {
		c.Summary = "Ignition config: " + c.Summary
	}
	if d.hidesDifference(c, f) {
		c.Summary += "; the masked values differ"
	}
	if f.Note != "" {
		c.Summary += "; " + f.Note
	}
	if len(f.Origins) > 0 {
		n, attr = original(n, attr, f.Origins)
	}
	c.Path = d.Path(n)
	if attr.Local != "" {
		c.Path = d.AttrPath(n, attr)
	}
	c.Line, c.Summary = d.Line(n), syntax.Printable(c.Summary)
	return c
}

// original returns the nearest place that the original of a copied domain has.
func original(n *syntax.Node, attr syntax.Name, origins map[*syntax.Node]*syntax.Node) (*syntax.Node, syntax.Name) {
	for ; origins[n] == nil && n.Parent() != nil; n = n.Parent() {
		attr = syntax.Name{}
	}
	n = cmp.Or(origins[n], n)
	if _, stated := n.Lookup(attr); !stated {
		attr = syntax.Name{}
	}
	return n, attr
}

func (d *describer) sentence(c *Worded, subject string) string {
	if d.drift {
		return driftSentence(c, subject, c.Old, c.New)
	}
	switch c.Kind {
	case change.Added:
		return subject + " added: " + brief(c.New)
	case change.Removed:
		return subject + " removed: " + brief(c.Old)
	default:
		return subject + " changed from " + brief(c.Old) + " to " + brief(c.New)
	}
}

func brief(text string) string {
	const limit = 240
	switch {
	case text == "":
		return `""`
	case len(text) > limit:
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}

// subject names an element by the labels on the way to it: "disk vda source".
func (d *describer) subject(n *syntax.Node) string {
	parent := n.Parent()
	if parent == nil {
		return n.Tag()
	}
	subject, known := d.subjects[n]
	if !known {
		subject = locate.Label(n)
		for parent.Parent() != nil &&
			(parent.Is("devices") || parent.Name().Space == libvirt.QEMUSpace && libvirt.RuleOf(parent).Container) {
			parent = parent.Parent()
		}
		if parent.Parent() != nil {
			subject = brief(d.subject(parent)) + " " + subject
		}
		if d.subjects == nil {
			d.subjects = map[*syntax.Node]string{}
		}
		d.subjects[n] = subject
	}
	return subject
}

// value words a changed value, and returns its name.
func (d *describer) value(c *Worded, f change.Change, n *syntax.Node) (name syntax.Name) {
	text := func(holder *syntax.Node, v *match.Value) string {
		if v == nil {
			return ""
		}
		if holder == n {
			// The path must name the attribute as this domain has it.
			name = v.Written(holder)
		}
		value := d.Value(holder, v.Name.Local, v.Value)
		if size := libvirt.RuleOf(holder).Size; size != nil && v.Name == syntax.Plain(size.Attr) {
			return strings.TrimSpace(syntax.Trim(value) + " " + holder.Get("unit"))
		}
		return value
	}
	c.Old, c.New = text(f.Before[0], f.Old), text(f.After[0], f.New)
	subject := d.subject(n)
	if name.Local != "" {
		subject += " " + name.Local
	}
	c.Summary = d.sentence(c, subject)
	if size := libvirt.RuleOf(n).Size; d.drift && size != nil && name == syntax.Plain(size.Attr) {
		c.Summary = driftSentence(c, subject, amount(f.Before[0], c.Old), amount(f.After[0], c.New))
	} else if f.DropsUnit() {
		c.Summary = subject + " lost its unit, and so changed from " + c.Old + " to " + amount(f.After[0], c.New)
	}
	return name
}

func (d *describer) entry(c *Worded, f change.Change) {
	e := f.OldEntry
	if e == nil {
		e = f.NewEntry
	}
	subject := entrySubject(e)
	c.Old, c.New = d.Entry(f.OldEntry), d.Entry(f.NewEntry)
	c.Summary = d.sentence(c, subject)
	if f.OldEntry == nil || f.NewEntry == nil {
		return
	}
	if fault := f.NewEntry.Mangled(); fault != nil && f.Loss != change.LossNone {
		c.Summary += "; " + fault.Error()
	} else if f.Loss == change.LossNone {
		c.Summary = fmt.Sprintf("%s moved from %s to %s", subject, sourceName(e.Source), sourceName(f.NewEntry.Source))
	}
}

func entrySubject(e *qemu.Found) string {
	subject := "fw_cfg entry"
	if e.IsIgnition() {
		subject = "Ignition config"
	}
	return strings.TrimSpace(subject + " " + entryName(*e))
}

func (d *describer) effect(c *Worded, f change.Change) {
	subject := d.subject(f.Subject())
	c.Old = d.XML(f.Before...)
	switch {
	case f.OldEntry != nil:
		subject, c.Old = entrySubject(f.OldEntry), d.Entry(f.OldEntry)
	case f.Subject().Name() == libvirt.Arg:
		c.Old = d.Args(f.Before)
		subject = "QEMU option " + brief(c.Old)
	}
	c.Summary = subject + " has lost its effect: " + brief(f.Void.Why)
}

func sourceName(s qemu.Source) string {
	return map[qemu.Source]string{qemu.CommandLine: "the command line", qemu.Sysinfo: "sysinfo", qemu.Disk: "a disk"}[s]
}

func (d *describer) order(c *Worded, f change.Change) {
	describe := func(nodes []*syntax.Node) string {
		labels := make([]string, len(nodes))
		for i, n := range nodes {
			labels[i] = locate.Label(n)
			if !strings.Contains(labels[i], " ") {
				labels[i] = d.XML(n)
			}
		}
		return strings.Join(labels, ", ")
	}
	subject := "the order of <" + f.Moved.Tag() + "> elements"
	if f.Moved.Name() == libvirt.QEMU("arg") {
		describe, subject = d.Args, "the order of QEMU options"
	}
	c.Old, c.New = describe(f.Before), describe(syntax.InDocumentOrder(f.After))
	c.Summary = d.sentence(c, subject)
}

// movement words a change of address. Of two PCI addresses it gives the bus first: names depend on it.
func movement(from, to string) string {
	bus := func(address string) int64 {
		parts := strings.Split(strings.TrimPrefix(address, "pci-"), ":")
		if len(parts) < 3 || parts[0] != "0000" {
			return -1
		}
		number, _ := strconv.ParseInt(parts[1], 16, 0) // The pattern has matched two hexadecimal digits.
		return number
	}
	if x, y := bus(from), bus(to); x >= 0 && y >= 0 && x != y {
		return fmt.Sprintf("from bus %d to bus %d in the guest: %s became %s", x, y, from, to)
	}
	return "in the guest from " + from + " to " + to
}
