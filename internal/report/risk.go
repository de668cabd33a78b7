package report

import (
	"strings"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/syntax"
)

// DescribeChanges words a plan's changes. One that does harm, and that the history does not show
// to be meant, is a loss.
func (o Options) DescribeChanges(changes []change.Change) []Worded {
	return (&describer{Options: o}).all(changes, func(c *Worded, planned change.Change) bool {
		switch risk := planned.Risk; {
		case planned.IsHeld():
			addRisk(c, risk, "held, since ")
		case risk != nil && risk.Verdict == change.Written:
			c.Summary += "; written, though " + risk.Cause
			if c.Loss == change.LossNone {
				c.Loss = change.LossHarm
			}
		}
		return true
	})
}

// addRisk says why a change is held, and gives the two ways out.
func addRisk(c *Worded, risk *change.Risk, lead string) {
	c.Summary += syntax.Printable("; " + lead + risk.Cause + "; " + risk.Remedy + ", or give --force " + shellWord(risk.Force))
}

// shellWord quotes a text so that a shell passes it on as it is.
func shellWord(text string) string {
	if !strings.ContainsAny(text, "\"$`\\!") {
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
