package diff

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/compare"
	"github.com/domkeep/domkeep/internal/firmware"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/show"
	"github.com/domkeep/domkeep/internal/syntax"
)

// describer turns findings into changes.
type describer struct {
	show.Options
	locate.Locator
	subjects map[*syntax.Node]string
}

func (o Options) describe(findings []compare.Finding) Report {
	if len(findings) == 0 {
		return nil
	}
	d := describer{Options: show.Options{Secrets: o.ShowSecrets}, subjects: map[*syntax.Node]string{}}
	report := make(Report, len(findings))
	for i, f := range findings {
		report[i] = d.change(f)
	}
	return report
}

func (d *describer) change(f compare.Finding) Change {
	c := Change{Kind: Kind(f.Kind), Loss: Loss(f.Loss)}
	nodes := f.Before
	if c.Kind == Added {
		nodes = f.After
	}
	n := nodes[len(nodes)-1]
	switch f.Topic {
	case compare.Element:
		c.Old, c.New = d.XML(f.Before...), d.XML(f.After...)
		c.Summary = c.sentence(d.subject(n))
	case compare.Value:
		d.value(&c, f, n)
	case compare.Option:
		c.Old, c.New = d.Args(f.Before), d.Args(f.After)
		c.Summary = c.sentence("QEMU option")
	case compare.Entry:
		d.entry(&c, f)
	case compare.Declaration:
		c.Old, c.New = n.Name().Space, f.After[0].Name().Space
		c.Summary = fmt.Sprintf("<%s> lost the declaration of its namespace, %s, so libvirt ignores it", n.Tag(), c.Old)
	case compare.Displaced:
		c.Old = d.XML(n)
		c.Summary = d.subject(n) + " now follows another element of its namespace, so libvirt drops it"
	case compare.Order:
		n = f.Moved
		d.order(&c, f)
	case compare.Address:
		c.Old, c.New = f.Old.Value, f.New.Value
		c.Summary = d.subject(n) + " moved " + movement(c.Old, c.New)
		if address := n.Child("address"); address != nil {
			n = address
		}
	}
	if f.OldEntry != nil && f.Topic != compare.Entry {
		c.Summary = "Ignition config: " + c.Summary
	}
	if c.Path == "" {
		c.Path = d.Path(n)
	}
	c.Line, c.Summary = d.Line(n), syntax.Printable(c.Summary)
	return c
}

func (c *Change) sentence(subject string) string {
	switch c.Kind {
	case Added:
		return subject + " added: " + brief(c.New)
	case Removed:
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
		return "domain"
	}
	subject, known := d.subjects[n]
	if !known {
		subject = locate.Label(n)
		for parent.Parent() != nil && (parent.Is("devices") || parent.Name().Space == schema.QEMUSpace && schema.RuleOf(parent).Container) {
			parent = parent.Parent()
		}
		if parent.Parent() != nil {
			subject = brief(d.subject(parent)) + " " + subject
		}
		d.subjects[n] = subject
	}
	return subject
}

func (d *describer) value(c *Change, f compare.Finding, n *syntax.Node) {
	var name syntax.Name
	text := func(holder *syntax.Node, v *match.Value) string {
		if v == nil {
			return ""
		}
		if holder == n {
			// The path must name the attribute as this domain has it.
			name = syntax.Name{Space: holder.Scope().URI(v.Prefix), Local: v.Name.Local}
			if v.Prefix == "" {
				name = v.Name
			}
		}
		value := d.Value(holder, v.Name.Local, v.Value)
		if size := schema.RuleOf(holder).Size; size != nil && v.Name == syntax.Plain(size.Attr) {
			return strings.TrimSpace(syntax.Trim(value) + " " + holder.Get("unit"))
		}
		return value
	}
	c.Old, c.New = text(f.Before[0], f.Old), text(f.After[0], f.New)
	subject := d.subject(n)
	if name.Local != "" {
		c.Path, subject = d.AttrPath(n, name), subject+" "+name.Local
	}
	c.Summary = c.sentence(subject)
}

func (d *describer) entry(c *Change, f compare.Finding) {
	e := f.OldEntry
	if e == nil {
		e = f.NewEntry
	}
	subject := "fw_cfg entry"
	if e.IsIgnition() {
		subject = "Ignition config"
	}
	if name := show.EntryName(*e); name != "" {
		subject += " " + name
	}
	c.Old, c.New = d.Entry(f.OldEntry), d.Entry(f.NewEntry)
	c.Summary = c.sentence(subject)
	if f.OldEntry == nil || f.NewEntry == nil {
		return
	}
	if fault := f.NewEntry.Mangled(); fault != nil && c.Lost() {
		c.Summary += "; " + fault.Error()
	} else if !c.Lost() {
		c.Summary = fmt.Sprintf("%s moved from %s to %s", subject, sourceName(e.Source), sourceName(f.NewEntry.Source))
	}
}

func sourceName(s firmware.Source) string {
	return map[firmware.Source]string{firmware.CommandLine: "the command line", firmware.Sysinfo: "sysinfo", firmware.Disk: "a disk"}[s]
}

func (d *describer) order(c *Change, f compare.Finding) {
	describe := func(nodes []*syntax.Node) string {
		labels := make([]string, len(nodes))
		for i, n := range nodes {
			if labels[i] = locate.Label(n); !strings.Contains(labels[i], " ") {
				labels[i] = d.XML(n)
			}
		}
		return strings.Join(labels, ", ")
	}
	subject := "the order of <" + f.Moved.Tag() + "> elements"
	if f.Moved.Name() == schema.QEMU("arg") {
		describe, subject = d.Args, "the order of QEMU options"
	}
	c.Old, c.New = describe(f.Before), describe(syntax.InDocumentOrder(f.After))
	c.Summary = c.sentence(subject)
}

// movement words a change of address. Of two PCI addresses it gives the bus first: names depend on it.
func movement(from, to string) string {
	bus := func(address string) int64 {
		parts := strings.Split(strings.TrimPrefix(address, "pci-"), ":")
		if len(parts) < 3 || parts[0] != "0000" {
			return -1
		}
		number, _ := strconv.ParseInt(parts[1], 16, 0) // two hex digits, by construction
		return number
	}
	if x, y := bus(from), bus(to); x >= 0 && y >= 0 && x != y {
		return fmt.Sprintf("from bus %d to bus %d in the guest: %s became %s", x, y, from, to)
	}
	return "in the guest from " + from + " to " + to
}
