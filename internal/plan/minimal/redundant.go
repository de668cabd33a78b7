package minimal

import (
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// redundant returns the settings of a dump that libvirt would put back as they are, and the state of a running domain.
func redundant(dump *syntax.Node) (found []libvirt.Setting) {
	d := libvirt.DefaultsFor(dump, dump, 0)
	goes := func(s libvirt.Setting) bool {
		return domain.FactsHold(dump) && d.IsRedundant(s) || d.Running && d.IsState(s)
	}
	// visit lists what goes from n, and reports whether n goes whole.
	var visit func(n *syntax.Node) bool
	visit = func(n *syntax.Node) bool {
		first, whole := len(found), n.Parent() != nil && !n.HasComments()
		for child := range n.Children() {
			whole = !libvirt.RuleOf(child).Opaque && child.Name().Space == "" && visit(child) && whole
		}
		own := libvirt.SettingsOf(n)
		for _, p := range own[1:] {
			if !goes(p) {
				whole = false
			} else if p.Attr != "" {
				found = append(found, p)
			}
		}
		whole = whole && goes(own[0])
		if whole {
			found = append(found[:first], own[0])
		} else if n.HasComments() && !libvirt.RuleOf(n).Container && n.Parent() != nil {
			found = found[:first] // An element that a person has commented on stays as it is.
		}
		return whole
	}
	visit(dump)
	return found
}
