package compare

import (
	"slices"

	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// onlyGrew is a quick proof, for the commonest rewrites, that no element was lost
// and no device moved: after holds all of before, to the letter and in order, any
// new options come last, and any new devices are PCI controllers that leave the
// others in place.
func onlyGrew(before, after *syntax.Node) bool {
	g := growth{make([]*syntax.Node, 0, 16)}
	if !syntax.ExtendsTag(before, after) || !g.within(before, after, schema.Root()) {
		return false
	}
	if olds := qemuopt.Options(before); len(olds) > 0 {
		news := qemuopt.Options(after)
		if len(news) < len(olds) || !slices.EqualFunc(olds, news[:len(olds)], func(a, b qemuopt.Option) bool {
			return a.Flag == b.Flag && a.Value == b.Value && len(a.Nodes) == len(b.Nodes)
		}) {
			return false
		}
	}
	if len(g.devices) == 0 {
		return true
	}
	controllers, ok := pci.ReadControllers(g.devices)
	if !ok {
		return false
	}
	layout, err := pci.Predict(before, 0)
	if err != nil || !layout.Plain || layout.Machine == schema.I440FX {
		return false
	}
	grown, err := layout.With(controllers)
	return err == nil && layout.Moved(grown) == nil
}

type growth struct{ devices []*syntax.Node } // that are new

func (g *growth) within(before, after *syntax.Node, rule *schema.Rule) bool {
	old := before.First()
	for n := range after.Children() {
		switch {
		case old != nil && syntax.Identical(old, n):
		case old != nil && rule == schema.Root() && syntax.ExtendsTag(old, n) && old.Name() == n.Name():
			inner := rule.Child(n.Name())
			if !inner.Container || n.HasAttrs() || old.HasText() || !g.within(old, n, inner) {
				return false
			}
		case old != nil && (rule.Opaque || rule.Child(n.Name()).FirstWins): // it could displace an old one
			return false
		case n.Is("os") || n.Is("devices") || after.Is("devices") && !n.Is("controller"):
			return false
		default:
			if after.Is("devices") {
				g.devices = append(g.devices, n)
			}
			continue
		}
		old = old.Next()
	}
	return old == nil
}
