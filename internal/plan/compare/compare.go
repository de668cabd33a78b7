// Package compare finds the differences in meaning between two domains, with the
// elements concerned, and says which of them are losses.
//
// It walks both trees at once, pairs the siblings of each name, and passes over subtrees whose
// bytes are equal. What no single element shows comes afterwards: the command line as QEMU
// reads it, where the guest sees each device, and content that is still there but has no effect.
// There is no other way to a verdict, so none depends on spelling.
package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// KindOrder returns the change that the kinds of the devices called name come in another order.
func KindOrder(before, after *syntax.Node, name string, was, is []string) change.Change {
	list := func(kinds []string) *match.Value {
		return &match.Value{Attr: syntax.Attr{Name: syntax.Plain(name), Value: strings.Join(kinds, ", ")}}
	}
	return change.Change{Kind: change.Reordered, Loss: change.LossNone, Topic: change.Kinds,
		Before: one(cmp.Or(before.Find(libvirt.Devices), before)),
		After:  one(after), Old: list(was), New: list(is)}
}

// Result is the outcome of Domains.
type Result struct {
	Changes []change.Change
	// Partner maps elements of before to those of after, but not inside equal subtrees.
	Partner map[*syntax.Node]*syntax.Node
}

type comparer struct {
	Result
	before, after *syntax.Node
	devices       [][2]*syntax.Node             // partners
	placing       bool                          // something that places devices has changed
	working       map[uint64]bool               // see mended
	known         map[*syntax.Node]*syntax.Node // see Edited
}

// All compares two domains.
func All(before, after *syntax.Node) Result { return Edited(before, after, nil) }

// Edited is All for a caller who knows which device became which: known maps the devices of before to those
// of after. A device that it lacks was removed, however much another resembles it. With nil, nothing is known.
func Edited(before, after *syntax.Node, known map[*syntax.Node]*syntax.Node) Result {
	c := comparer{before: before, after: after, known: known,
		Result: Result{Partner: map[*syntax.Node]*syntax.Node{before: after}}}
	c.run()
	return c.Result
}

func (c *comparer) run() {
	if c.before != nil && c.after != nil && syntax.Identical(c.before, c.after) {
		return
	}
	areDomains := libvirt.KindOf(c.before) == domain.Kind && libvirt.KindOf(c.after) == domain.Kind
	if c.before != nil && c.after != nil && !areDomains && c.before.Name() != c.after.Name() {
		c.report(change.Change{Kind: change.Removed, Loss: change.LossNone, Before: one(c.before)})
		c.report(change.Change{Kind: change.Added, Loss: change.LossNone, After: one(c.after)})
		c.removedWithin(c.before)
		return
	}
	before, after := match.Root(c.before, match.Meaning), match.Root(c.after, match.Meaning)
	c.children(before, after, ordinary)
	if before != nil && after != nil {
		c.values(before, after, ordinary)
	}
	c.addresses()
	c.commandLine()
}

func (c *comparer) report(f change.Change) { c.Changes = append(c.Changes, f) }

// addresses reports the devices that the guest will see elsewhere, in place of the changes in their <address>.
func (c *comparer) addresses() {
	if !c.placing || len(c.devices) == 0 {
		return
	}
	moves, moved := pci.MovesBetween(c.before, c.after), map[*syntax.Node]change.Change{}
	text := func(s string) *match.Value { return &match.Value{Attr: syntax.Attr{Value: s}} }
	for _, pair := range c.devices {
		if from, to := moves.Of(pair[0], pair[1]); from != to {
			moved[pair[0]] = change.Change{Kind: change.Modified, Loss: change.LossAddress, Topic: change.Address,
				Before: one(pair[0]), After: one(pair[1]), Old: text(from), New: text(to)}
		}
	}
	if len(moved) == 0 {
		return
	}
	told := map[*syntax.Node]bool{}
	for _, device := range syntax.InDocumentOrder(slices.Collect(maps.Keys(moved))) {
		c.report(moved[device])
		told[device.Find(libvirt.Address)], told[moved[device].After[0].Find(libvirt.Address)] = true, true
	}
	delete(told, nil)
	c.Changes = slices.DeleteFunc(c.Changes, func(f change.Change) bool {
		return f.Loss == change.LossNone && (told[f.Subject()] || told[f.Subject().Parent()])
	})
}

func (c *comparer) link(before, after *syntax.Node) {
	c.Partner[before] = after
	if domain.IsDevice(before) && before.Name().Space == "" {
		c.devices = append(c.devices, [2]*syntax.Node{before, after})
	}
}

// identical links partners that need no comparing. Their devices may still move.
func (c *comparer) identical(before, after *syntax.Node) {
	c.link(before, after)
	if before.Parent() == c.before && before.Name() == libvirt.Devices {
		for x, y := before.First(), after.First(); x != nil; x, y = x.Next(), y.Next() {
			c.devices = append(c.devices, [2]*syntax.Node{x, y})
		}
	}
}

// owner says whose content an element is, and so what counts as losing it.
type owner uint8

const (
	ordinary    owner = iota
	application       // metadata: its writer may change values, but nobody may drop them
	driver            // another driver's namespace, or an unknown one
	qemuOwned
)

func (o owner) of(name syntax.Name) owner {
	switch {
	case o != ordinary:
		return o
	case name.Space == "":
		if prefix, _ := syntax.SplitTag(name.Local); prefix == "" {
			return ordinary
		}
	case name.Space == syntax.XMLSpace:
		return ordinary
	}
	if name.Space == libvirt.QEMUSpace || libvirt.MeantForQEMU(name) {
		return qemuOwned
	}
	return driver
}

func (o owner) loss(kind change.Kind) change.Loss {
	switch {
	case o == ordinary || kind == change.Added || o == application && kind != change.Removed:
		return change.LossNone
	case o == qemuOwned:
		return change.LossQEMU
	}
	return change.LossNamespace
}

func one(n *syntax.Node) []*syntax.Node { return []*syntax.Node{n} }

// element compares partners.
func (c *comparer) element(before, after *match.Item, o owner) {
	switch {
	case before.Node.Embedded() && after.Node.Embedded():
		c.link(before.Node, after.Node)
		inner := comparer{Result: c.Result, before: before.Node, after: after.Node}
		inner.run()
		c.Result = inner.Result
	case match.Identical(before, after):
		c.identical(before.Node, after.Node)
	default:
		c.link(before.Node, after.Node)
		c.placing = c.placing || before.Node.Parent() == c.before && domain.Placing(before.Name)
		c.values(before, after, o)
		c.children(before, after, o)
	}
}

func (c *comparer) values(before, after *match.Item, o owner) {
	for old, now := range match.Join(before.Values(), after.Values()) {
		if old == nil || now == nil || old.Canonical != now.Canonical {
			c.value(before.Node, after.Node, old, now, o)
		}
	}
}

func (c *comparer) value(before, after *syntax.Node, old, now *match.Value, o owner) {
	f := change.Change{Kind: change.Modified, Topic: change.Value, Before: one(before), After: one(after), Old: old,
		New: now}
	switch {
	case old == nil:
		f.Kind, f.Loss = change.Added, change.LossNone
		if o == qemuOwned && now.Name == syntax.Plain("value") {
			f.Loss = change.LossQEMU // A variable or a property that had no value has been given one.
		}
	case now == nil:
		f.Kind, f.Loss = change.Removed, o.of(old.Name).loss(change.Removed)
	default:
		f.Loss = o.of(old.Name).loss(change.Modified)
	}
	c.report(f)
}

// children compares the children of partners, either of which may be nil.
func (c *comparer) children(before, after *match.Item, o owner) {
	either := before
	if either == nil {
		either = after
	}
	if either == nil {
		return
	}
	if either.Rule.Opaque && o == ordinary {
		o = application
	}
	if before != nil && after != nil {
		old, now := *before, *after // Other comparisons may still need the whole items, so copies are cut down.
		before, after = &old, &now
		match.Trim(before, after, c.identical)
	}
	undeclared := c.lostDeclarations(before, after, o)
	for name := range match.Names(before, after) {
		olds, news := before.Group(name), after.Group(name)
		if qemu.OwnsChildren(either.Node, name) || undeclared[name] && (olds == nil || !olds[0].Rule.Silent) {
			continue // commandLine and lostDeclarations compare these children.
		}
		switch {
		case len(olds) == 1 && len(news) == 1 && !olds[0].Rule.List:
			c.element(olds[0], news[0], o.of(name))
		case len(olds) > 0 && len(news) > 0 && olds[0].Rule.FirstWins:
			c.element(olds[0], news[0], o.of(name))
			c.group(olds[1:], news[1:], o.of(name), false)
		default:
			c.group(olds, news, o.of(name), !either.Rule.Foreign())
		}
	}
	if either.Rule.Opaque && either.Rule.Container && before != nil && after != nil {
		c.displaced(before, after)
	}
	if either.Rule.Foreign() && before != nil && after != nil {
		c.foreignOrder(before.Node, after.Node)
	}
}

func (c *comparer) group(olds, news []*match.Item, o owner, checkOrder bool) {
	if len(olds) == 0 || len(news) == 0 {
		for _, item := range olds {
			c.removed(item, o)
		}
		for _, item := range news {
			c.added(item, o)
		}
		return
	}
	p := c.pair(olds, news)
	for i, item := range olds {
		if j := p.New[i]; j != match.None {
			c.element(item, news[j], o)
		} else {
			c.removed(item, o)
		}
	}
	for j, item := range news {
		if p.Old[j] == match.None {
			c.added(item, o)
		}
	}
	if checkOrder && olds[0].Rule.Order != libvirt.Unordered && !align.Sorted(p.New) {
		var before, after []*syntax.Node
		var positions []int
		for i, j := range p.New {
			if rule := olds[i].Rule; j != match.None && rule.OrderMatters(olds[i].Node) && rule.OrderMatters(news[j].Node) {
				before, after, positions = append(before, olds[i].Node), append(after, news[j].Node), append(positions, j)
			}
		}
		c.order(before, after, positions, o.loss(change.Reordered))
	}
}

func (c *comparer) pair(olds, news []*match.Item) *match.Siblings {
	if c.known == nil || !domain.IsDevice(olds[0].Node) {
		return Pair(olds, news)
	}
	p := match.New(olds, news)
	place := make(map[*syntax.Node]int, len(news))
	for j, item := range news {
		place[item.Node] = j
	}
	for i, item := range olds {
		if j, found := place[c.known[item.Node]]; found {
			p.Link(i, j, match.Certain)
		}
	}
	p.Equal()
	return p
}

// Pair says which of some namesakes became which.
func Pair(olds, news []*match.Item) *match.Siblings {
	p := match.New(olds, news)
	p.Ends()
	p.Equal()
	p.ByKey()
	p.Nearest(alike)
	return p
}

// alike accepts leftovers that do not claim to be different things, and a device
// in which nothing but what identifies it has changed.
func alike(before, after *match.Item, distance int) bool {
	if qemu.IsSysinfo(before.Node) != qemu.IsSysinfo(after.Node) || match.Redefined(before, after) {
		return false
	}
	return !match.Distinct(before, after) || distance == 1 && before.Node.First() != nil && !before.Rule.Silent
}

// order reports partners that have changed places. positions gives each one's place in after.
func (c *comparer) order(before, after []*syntax.Node, positions []int, loss change.Loss) {
	for i, inOrder := range align.InOrder(positions) {
		if !inOrder {
			c.report(change.Change{Kind: change.Reordered, Loss: loss, Topic: change.Order, Before: before, After: after,
				Moved: before[i]})
			return
		}
	}
}

// foreignOrder checks the order of all children, whatever their names: another
// application's schema may care.
func (c *comparer) foreignOrder(before, after *syntax.Node) {
	place := map[*syntax.Node]int{}
	for n := range after.Children() {
		place[n] = len(place)
	}
	var olds, news []*syntax.Node
	var positions []int
	for n := range before.Children() {
		if partner := c.Partner[n]; partner != nil {
			olds, news, positions = append(olds, n), append(news, partner), append(positions, place[partner])
		}
	}
	c.order(olds, news, positions, change.LossNone)
}

// byContent reports whether an element is reported by its content instead of as a whole.
func byContent(item *match.Item) bool {
	return item.Rule.Silent || item.Node.Parent().Parent() == nil && qemu.IsSysinfo(item.Node)
}

func (c *comparer) added(item *match.Item, o owner) {
	if byContent(item) {
		c.children(nil, item, o)
	} else {
		c.report(change.Change{Kind: change.Added, Loss: change.LossNone, After: one(item.Node)})
	}
}

func (c *comparer) removed(item *match.Item, o owner) {
	if byContent(item) {
		c.children(item, nil, o)
		return
	}
	loss := o.loss(change.Removed)
	if o == qemuOwned && c.mended(item.Node) {
		loss = change.LossNone
	}
	c.report(change.Change{Kind: change.Removed, Loss: loss, Before: one(item.Node)})
	if o == ordinary {
		c.removedWithin(item.Node)
	}
}

// removedWithin reports the content of other namespaces that went with an ordinary element.
func (c *comparer) removedWithin(n *syntax.Node) {
	for child := range n.Children() {
		if o := ordinary.of(child.Name()); o == ordinary {
			c.removedWithin(child)
		} else if o != qemuOwned || !c.mended(child) {
			c.report(change.Change{Kind: change.Removed, Loss: o.loss(change.Removed), Before: one(child)})
		}
	}
}
