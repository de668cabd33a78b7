package testkit

import (
	"cmp"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Root returns the root of a domain with the given content.
func Root(t testing.TB, content ...string) *syntax.Node {
	t.Helper()
	return tree.Root(Parse(t, Domain(content...)))
}

// Outline writes the typed fields of changes, such as "removed arg loss=qemu; modified vcpu/@current why=declared".
// It uses none of the wording of reports.
func Outline(changes []change.Change) string {
	var lines []string
	for _, c := range changes {
		line := string(c.Kind) + " " + strings.TrimPrefix(locate.Outline(c.Subject()), "/domain/")
		if value := cmp.Or(c.Old, c.New); c.Topic == change.Value && !value.IsText() {
			line += "/@" + value.Name.Local
		}
		if c.Loss != change.LossNone && c.Loss != "" {
			line += " loss=" + string(c.Loss)
		}
		if c.Why != "" {
			line += " why=" + string(c.Why)
		}
		if c.IsHeld() {
			line += " held=" + string(c.Risk.Harm)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}
