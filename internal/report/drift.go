package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// DescribeDrift words the changes from the wanted domain to the live one. Its summaries
// say what is and what is wanted, and only what is live has a line.
func (o Options) DescribeDrift(wanted *syntax.Node, changes []change.Change) []Worded {
	d := &describer{Options: o, drift: true}
	caused := slices.ContainsFunc(changes, func(c change.Change) bool { return c.Why != change.Derived })
	return d.all(changes, func(c *Worded, planned change.Change) bool {
		if c.Kind != change.Added {
			c.Line = 0
		}
		if c.Kind == change.Added && planned.Topic <= change.Value {
			d.wordUndeclared(c, planned, wanted, caused)
		}
		if planned.Topic == change.Value && c.Kind == change.Removed && !o.WholeDump &&
			domain.HiddenInDumps(planned.Subject(), planned.Old.Name.Local) {
			c.Summary += "; a dump without --security-info looks the same"
		}
		if planned.IsHeld() {
			addRisk(c, planned.Risk, "to revert it is held, since ")
		}
		return true
	})
}

// wordUndeclared rewords a live part that must equal a declared amount, or that libvirt derived
// from something that changes.
func (d *describer) wordUndeclared(c *Worded, planned change.Change, wanted *syntax.Node, caused bool) {
	n, attr := planned.Subject(), ""
	subject, live := d.subject(n), c.New
	if planned.Topic == change.Value {
		attr = planned.New.Name.Local
		subject = strings.TrimSuffix(subject+" "+attr, " ")
	} else if n.First() == nil {
		live = amount(n, live)
	}
	want := live
	if source := domain.SourceOf(n, attr, wanted); source != nil {
		want = amount(source, d.Value(source, "", syntax.Trim(source.Text())))
	}
	if want != live {
		c.Summary = subject + " is " + brief(live) + ", want " + want
	} else if planned.Why == change.Derived && caused {
		c.Summary = "libvirt must choose again: " + subject + ": " + brief(live)
	}
	c.Summary = syntax.Printable(c.Summary)
}

func driftSentence(c *Worded, subject, wanted, live string) string {
	switch c.Kind {
	case change.Added:
		return "not declared: " + subject + ": " + brief(live)
	case change.Removed:
		return "missing: " + subject + ": " + brief(wanted)
	}
	return subject + " is " + brief(live) + ", want " + brief(wanted)
}

// amount returns the size that n states in the largest unit that keeps it whole, or text if n states none.
func amount(n *syntax.Node, text string) string {
	size := libvirt.RuleOf(n).Size
	if size == nil || text == "" {
		return text
	}
	bytes, readable := size.Bytes(n)
	if !readable {
		return text
	}
	number, unit := libvirt.InLargestUnit(bytes)
	return fmt.Sprintf("%d %s", number, unit)
}
