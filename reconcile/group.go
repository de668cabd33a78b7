package reconcile

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// group is the overlay of the children of one name.
type group struct {
	*writer
	parent                  *match.Item
	live, desired, previous []*match.Item
	appended                *syntax.Node // the element last added at the end
}

func (g *group) overlay() error {
	if len(g.desired)+len(g.previous) == 0 && !g.prune {
		return nil
	}
	if len(g.live) == 1 && len(g.desired) <= 1 && len(g.previous) <= 1 && !g.live[0].Rule.List {
		if len(g.desired) == 0 {
			return g.undeclared(g.live[0], first(g.previous))
		}
		return g.element(g.live[0], g.desired[0], first(g.previous))
	}
	if len(g.desired) > 0 && g.desired[0].Rule.Atomic {
		return g.atomic()
	}

	p, before, retracted := g.pair()
	var final []*syntax.Node // those whose order is ours, in the desired order
	var last *syntax.Node
	for j, item := range g.desired {
		var n *syntax.Node
		var err error
		switch i := p.Old[j]; {
		case i == match.None:
			n, err = g.add(item, last)
		case g.dry && g.satisfies(g.live[i], item):
			n = g.live[i].Node
		case g.dry:
			err = errWouldChange
		default:
			n, err = g.live[i].Node, g.element(g.live[i], item, before[j])
		}
		if err != nil {
			return err
		}
		if n.Parent() != nil {
			if last = n; item.Rule.OrderMatters(n) {
				final = append(final, n)
			}
		}
	}
	for i, item := range g.live {
		if p.New[i] == match.None {
			if err := g.undeclared(item, retracted[i]); err != nil {
				return err
			}
		}
	}
	if align.Sorted(p.Old) && g.appended == nil {
		return nil
	}
	return g.reorder(final)
}

func first(items []*match.Item) *match.Item {
	if len(items) == 0 {
		return nil
	}
	return items[0]
}

func (w *writer) reorder(order []*syntax.Node) error {
	if slices.Equal(order, syntax.InDocumentOrder(order)) {
		return nil
	}
	return w.edit(order[0].Parent(), func() error { return syntax.Permute(order) })
}

// atomic overlays a list that is one setting, item by item.
func (g *group) atomic() error {
	var last *syntax.Node
	for j, item := range g.desired {
		var err error
		if j < len(g.live) {
			// An item that differs is another item, so nothing of the old one stays.
			last, err = g.live[j].Node, g.pruning(!g.dry && (g.prune || !g.satisfies(g.live[j], item)), func() error {
				return g.element(g.live[j], item, first(g.previous[min(j, len(g.previous)):]))
			})
		} else {
			last, err = g.add(item, last)
		}
		if err != nil {
			return err
		}
	}
	for _, item := range g.live[min(len(g.desired), len(g.live)):] {
		if err := g.remove(item.Node); err != nil {
			return err
		}
	}
	return nil
}

// add inserts a desired element that live lacks, unless libvirt would leave it out.
// predecessor stands for the desired element before it.
func (g *group) add(item *match.Item, predecessor *syntax.Node) (added *syntax.Node, err error) {
	if !slices.ContainsFunc(item.Blocks(), func(n *syntax.Node) bool { return !g.habits.Omits(n, g.parent.Node) }) && !g.newlyDeclared(item) {
		return nil, nil
	}
	err = g.edit(g.parent.Node, func() (err error) {
		switch {
		case item.Rule.Order == schema.Ordered && predecessor != nil:
			added, err = schema.Insert(predecessor.Parent(), item.Node, predecessor)
			return err
		case g.appended == nil:
			added, err = schema.Append(g.parent.Node, item.Node)
		default:
			added, err = schema.Insert(g.parent.Node, item.Node, g.appended)
		}
		g.appended = added
		return err
	})
	return added, err
}

// newlyDeclared reports whether an element that domkeep takes to be unknown to libvirt
// has never been applied. It is written once, since this libvirt may be newer.
func (g *group) newlyDeclared(item *match.Item) bool {
	return g.hasPrevious && item.Rule.Term == nil && !item.Rule.Opaque && len(g.previous) == 0
}

// undeclared deals with a live element that the desired domain lacks. before is
// how the previous one declared it, or nil.
func (g *group) undeclared(live, before *match.Item) error {
	if before == nil && !g.prune {
		return nil
	}
	n := live.Node
	switch {
	case schema.Required(n, ""), g.habits.Adds(n) && (before == nil || !g.satisfies(live, before)):
		return nil
	case shared(live, before) || before == nil && g.habits.AddsElement(n) && !n.HasText() && (!live.Rule.List || g.habits.AddsValues(n)):
	case g.again && !g.prune && live.Rule.List:
		return fmt.Errorf("%s: %w: this and another <%s> both fit what the previous domain declared, so it is unclear which is to go; "+
			"give the previous declaration a key, such as a MAC or an alias", locate.Path(n), domainxml.ErrAmbiguous, n.Tag())
	default:
		return g.remove(n)
	}
	// Others may have their say in it too, so it goes piece by piece.
	overlay := g.element
	if live.Rule.List {
		overlay = g.children // its attributes say which one it is
	}
	if err := overlay(live, nil, before); err != nil {
		return err
	}
	for _, block := range live.Blocks() {
		if block.Parent() != nil && g.husk(block, before != nil) {
			if err := g.remove(block); err != nil {
				return err
			}
		}
	}
	return nil
}

// shared reports whether an element is a place for settings rather than one setting.
func shared(live, before *match.Item) bool {
	rule := live.Rule
	switch {
	case rule.Container || rule.Silent || live.Node.Is("sysinfo") && !rule.Opaque, live.Node.Is("os") && !rule.Opaque:
		return true
	case before == nil || rule.List || schema.IsDevice(live.Node) || before.Node.HasText():
		return false
	}
	// What is left of a device's address or backend means nothing without its type.
	return rule.Variant == nil || before.Node.Get(rule.Variant.Attr) == "" || live.Node.Parent().Parent() == nil
}

// husk reports whether nothing worth keeping is left of a shared element.
func (g *group) husk(n *syntax.Node, retracted bool) bool {
	if rule := schema.RuleOf(n); rule.Container || rule.List {
		return n.Empty()
	}
	return n.Empty() && !n.HasAttrs() || retracted && g.habits.AddsContent(n)
}
