package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// DescribeDrift is Describe for the findings from the wanted domain to the live one. Its
// summaries say what is and what is wanted, and only what is live has a line.
func (o Options) DescribeDrift(wanted, live *syntax.Node) []Change {
	findings := compare.All(wanted, live).Findings
	habits := schema.HabitsFor(live, live, 0)
	caused := slices.ContainsFunc(findings, func(f compare.Finding) bool { return f.Kind != compare.Added })
	return (&describer{Options: o, drift: true}).all(findings, func(c *Change, f compare.Finding) bool {
		if c.Kind != compare.Added {
			c.Line = 0
		}
		if c.Kind == compare.Added && f.Topic <= compare.Value {
			o.wordDerived(c, f, wanted, habits, caused)
		}
		if f.Topic == compare.Value && f.Kind == compare.Removed && schema.HiddenInDumps(f.Subject(), f.Old.Name.Local) {
			c.Summary += "; a dump without --security-info looks the same"
		}
		return true
	})
}

// wordDerived rewords an undeclared part that follows from a declared value, or that libvirt
// added for one that changes.
func (o Options) wordDerived(c *Change, f compare.Finding, wanted *syntax.Node, habits *schema.Habits, caused bool) {
	n, attr := f.Subject(), ""
	var added bool
	if f.Topic == compare.Value {
		attr, added = f.New.Name.Local, habits.AddsValue(n, f.New.Name.Local, f.New.Value) &&
			!habits.GovernsValue(n, f.New.Name.Local, f.New.Value)
	} else {
		added = habits.Adds(n) && !habits.GovernsElement(n)
	}
	rest := strings.TrimPrefix(c.Summary, notDeclared)
	if source := schema.SourceOf(n, attr, wanted); source != nil {
		subject, live, _ := strings.Cut(rest, ": ")
		c.Summary = subject + " is " + live + ", want " + amount(source, o.Value(source, "", syntax.Trim(source.Text())))
	} else if added && caused {
		c.Summary = "libvirt must choose again: " + rest
	}
}

const notDeclared = "not declared: "

func driftSentence(c *Change, subject, wanted, live string) string {
	switch c.Kind {
	case compare.Added:
		return notDeclared + subject + ": " + brief(live)
	case compare.Removed:
		return "missing: " + subject + ": " + brief(wanted)
	}
	return subject + " is " + brief(live) + ", want " + brief(wanted)
}

// amount returns the size that n states in the largest unit that keeps it whole, or text if n states none.
func amount(n *syntax.Node, text string) string {
	size := schema.RuleOf(n).Size
	if size == nil || text == "" {
		return text
	}
	bytes, readable := size.Bytes(n)
	if !readable {
		return text
	}
	number, unit := schema.InLargestUnit(bytes)
	return fmt.Sprintf("%d %s", number, unit)
}
