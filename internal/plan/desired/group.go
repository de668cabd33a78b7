package desired

import (
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

// group plans the children of one name.
type group struct {
	*planner
	parent                  *match.Item
	inDeclared              bool // the desired domain has the parent
	live, desired, previous []*match.Item
	appended                *syntax.Node // the element last added at the end
}

func (g *group) plan() {
	single := len(g.live) == 1 && len(g.desired) <= 1 && len(g.previous) <= 1 && !g.live[0].Rule.List
	switch {
	case single && len(g.desired) == 1:
		g.element(g.live[0], g.desired[0], at(g.previous, 0))
	case len(g.desired) == 0 && (single || len(g.previous) == 0):
		for _, item := range g.live {
			g.undeclared(item, at(g.previous, 0))
		}
	case len(g.desired) > 0 && g.desired[0].Rule.Atomic:
		g.atomic()
	default:
		g.list()
	}
}

func at(items []*match.Item, i int) *match.Item {
	if i < len(items) {
		return items[i]
	}
	return nil
}

func (g *group) list() {
	pair := g.pair
	if declared := slices.Concat(g.desired, g.previous); isListedDevice(declared[0].Node) {
		pair = g.boundPairs
	}
	pairs, before, retracted := pair()
	var ours []*syntax.Node // These are our elements whose order matters, in the desired order.
	var positions []int
	var last *syntax.Node
	for j, item := range g.desired {
		var n *syntax.Node
		i := pairs.Old[j]
		if i == match.None {
			n, i = g.add(item, last, before[j] == nil), len(g.live)+j
		} else if n = g.live[i].Node; !g.probing || !g.satisfies(g.live[i], item) {
			g.element(g.live[i], item, before[j])
		}
		if n == nil {
			continue
		}
		last = n
		if item.Rule.OrderMatters(n) {
			ours, positions = append(ours, n), append(positions, i)
		}
	}
	for i, item := range g.live {
		if pairs.New[i] == match.None {
			g.undeclared(item, retracted[i])
		}
	}
	if !align.Sorted(positions) {
		g.Reorder(ours)
	}
}

// atomic plans a list that is one setting, item by item.
func (g *group) atomic() {
	var last *syntax.Node
	for j, item := range g.desired {
		if j >= len(g.live) {
			last = g.add(item, last, j >= len(g.previous))
			continue
		}
		// An item that differs is another item, so nothing of the old one stays.
		prune := g.prune
		g.prune = !g.probing && (prune || !g.satisfies(g.live[j], item))
		g.element(g.live[j], item, at(g.previous, j))
		last, g.prune = g.live[j].Node, prune
	}
	for i := len(g.desired); i < len(g.live); i++ {
		if !g.ignores(syntax.Name{}, g.live[i]) {
			g.remove(g.live[i].Node, g.whyRemoved(i < len(g.previous)))
		}
	}
}

// add plans a desired element that live lacks, unless libvirt would leave it out, and returns it
// or nil. predecessor stands for the desired element before it.
func (g *group) add(item *match.Item, predecessor *syntax.Node, fresh bool) *syntax.Node {
	// The host's libvirt may be newer than domkeep, so an unknown element is written once to see whether it is kept.
	unknown := fresh && g.hasPrevious() && !g.probing && item.Rule.Term == nil && !item.Rule.Opaque
	kept := slices.ContainsFunc(item.Blocks(),
		func(n *syntax.Node) bool { return !g.defaults.Omits(libvirt.ElementAt(n), g.parent.Node) })
	for _, block := range item.Blocks() {
		g.because(whyWritten(!fresh), block, syntax.Name{})
	}
	switch {
	case !kept && !unknown, g.ignores(syntax.Name{}, item):
		return nil
	case item.Rule.Merged && item.Rule.Silent:
		// The arguments of <qemu:commandline> are planned apart, and that plan may have made the block already.
		for _, block := range item.Blocks() {
			for n := range block.Children() {
				if n.Name() != libvirt.Arg && !g.ignored.Has(n, syntax.Name{}) {
					g.because(whyWritten(!fresh), n, syntax.Name{})
					g.Append(g.Ensure(g.parent.Node, item.Name), n)
				}
			}
		}
		return nil
	case item.Rule.Order == libvirt.Ordered && predecessor != nil:
		return g.InsertAfter(predecessor, item.Node)
	case g.appended == nil:
		g.appended = g.Append(g.parent.Node, item.Node)
	default:
		g.appended = g.InsertAfter(g.appended, item.Node)
	}
	return g.appended
}

// undeclared deals with a live element that the desired domain lacks. before is
// how the previous one declared it, or nil.
func (g *group) undeclared(live, before *match.Item) {
	n := live.Node
	// An element that follows from what we declare cannot be another writer's.
	governed := before == nil && !g.prune && g.inDeclared && !g.probing && g.defaults.IsGoverned(libvirt.ElementAt(n))
	switch {
	case g.ignores(syntax.Name{}, live, before):
		g.element(live, live, nil)
	case g.devices.displaced[g.origin(n)]:
		g.remove(n, change.Declared)
	case before == nil && !g.prune && !governed:
		return // The element is another writer's.
	case before != nil && n.Is("address") && g.origin(n.Parent()).Root() == g.Desired:
		return // This plan has added the device, so its address is one that makeDefinable has pinned.
	case domain.Required(n, ""), domain.HoldsOwn(n) && n.Is("source"):
		return // The VM cannot do without the element.
	case domain.HoldsOwn(n), slices.ContainsFunc(libvirt.ValuesOf(n), g.defaults.IsOwn), g.isOtherOwners(n):
		// The element stays, and only what we had declared inside it goes.
		g.values(live, nil, before, false)
		g.children(live, nil, before)
	case (live.Rule.List || domain.IsDevice(n)) && g.holdsIgnored(n), g.servesIgnored(n):
		g.element(live, live, nil) // The ignored part means nothing without the element that holds it.
	case g.isPortInUse(n):
		// The port stays, and only what we had declared inside it goes.
		for name := range match.Names(before) {
			if name != libvirt.Address { // The port's address stays, since the devices behind the port would move with it.
				(&group{planner: g.planner, parent: live, live: live.Group(name), previous: before.Group(name)}).plan()
			}
		}
	case g.defaults.AddsWhole(n) && (before == nil || !g.satisfies(live, before)):
		return // The element is just what libvirt adds by itself.
	case shared(live, before) || g.holdsIgnored(n) || before == nil && g.comesBack(live):
		// A part of the element may be ignored or another writer's, and then stays.
		g.retract(live, before, g.prune || governed)
	default:
		g.remove(n, g.whyRemoved(before != nil))
	}
}

// isPortInUse reports whether n is a PCI controller without which a device would move. Those
// below one that is in use count, since libvirt fills a gap in the indexes in its own way.
// If ports are to be kept free, all count.
func (in *inputs) isPortInUse(n *syntax.Node) bool {
	index, isPort := pci.BusIndex(n)
	return isPort && (in.FreePorts > 0 || index <= in.lastBus())
}

// shared reports whether an element is a place for settings rather than one setting.
func shared(live, before *match.Item) bool {
	rule := live.Rule
	switch {
	case rule.Container || rule.Silent || rule.Shared:
		return true
	case before == nil || rule.List || domain.IsDevice(live.Node) || before.Node.HasText():
		return false
	}
	// What is left of a device's address or backend means nothing without its type.
	return rule.Variant == nil || before.Node.Get(rule.Variant.Attr) == "" || live.Node.Parent().Parent() == nil
}

func (in *inputs) holdsIgnored(n *syntax.Node) bool { return in.aroundIgnored[n] }

func (in *inputs) isOtherOwners(device *syntax.Node) bool {
	_, owned := in.theirs.devices[in.origin(device)]
	return owned
}

// servesIgnored reports whether n is the controller of a device that is ignored.
func (in *inputs) servesIgnored(n *syntax.Node) bool {
	if !n.Is("controller") {
		return false
	}
	for part := range in.ignored {
		if part.Node.Parent() == n.Parent() && domain.Serves(n, part.Node) {
			return true
		}
	}
	return false
}

// retract takes an element apart piece by piece, since others may have their say in it too.
// If none has, it goes whole, with what libvirt had added to it.
func (g *group) retract(live, before *match.Item, prune bool) {
	pieces := func(p *planner) {
		if !live.Rule.List { // The attributes of a list's item say which item it is, so they stay.
			p.values(live, nil, before, false)
		}
		p.children(live, nil, before)
	}
	planned, was := len(g.Ops), g.prune
	g.prune = prune
	pieces(g.planner)
	g.prune = was
	hasContent := live.Node.First() != nil || live.Node.HasAttrs()
	if len(g.Ops) == planned && before == nil && hasContent {
		return // Nothing in the element is to go.
	}
	oneSetting := !live.Rule.Container && !live.Rule.List && !live.Rule.Shared
	if before != nil && oneSetting && !g.holdsIgnored(live.Node) {
		// If pruning the element would remove no more than this plan does, no other writer has a part in it.
		thorough := g.planner.planner(true)
		pieces(thorough)
		if len(thorough.Ops) == len(g.Ops)-planned {
			g.remove(live.Node, change.Retracted)
			return
		}
	}
	for _, block := range live.Blocks() {
		if len(g.Ops) > planned || block.Empty() && !block.HasAttrs() {
			g.Tidy(block)
		}
	}
}

// comesBack reports whether libvirt would add an element again if it were removed, so that only its content can go.
func (g *group) comesBack(live *match.Item) bool {
	n := live.Node
	return g.defaults.Adds(libvirt.ElementAt(n)) && !n.HasText() && (!live.Rule.List || g.defaults.AddsValues(n))
}
