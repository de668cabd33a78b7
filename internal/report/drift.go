package report

import (
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// DescribeDrift is Describe for findings from the wanted domain to the live one. Its
// summaries say what is and what is wanted, and only what is live has a line.
func (o Options) DescribeDrift(findings []compare.Finding) []Change {
	changes := o.describe(findings, true)
	for i, f := range findings {
		c := &changes[i]
		if c.Kind != compare.Added {
			c.Line = 0
		}
		if f.Topic == compare.Value && f.Kind == compare.Removed && schema.HiddenInDumps(f.Subject(), f.Old.Name.Local) {
			c.Summary += "; a dump without --security-info looks the same"
		}
	}
	return changes
}

func driftSentence(c *Change, subject, wanted, live string) string {
	switch c.Kind {
	case compare.Added:
		return "not declared: " + subject + ": " + brief(live)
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
	units := strings.Fields("bytes KiB MiB GiB TiB")
	for len(units) > 1 && bytes > 0 && bytes%1024 == 0 {
		bytes, units = bytes/1024, units[1:]
	}
	return fmt.Sprintf("%d %s", bytes, units[0])
}
