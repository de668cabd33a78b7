package hotplug

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// PlanEntries is Plan for an active network or storage pool. An entry, such as a DHCP host,
// is a Group with the call UpdateNetwork. Those that lose an entry come first, to make room.
func (job Job) PlanEntries(active *syntax.Node) ([]*Group, error) {
	p, err := job.planner(active)
	if p == nil {
		return nil, err
	}
	for _, c := range p.mirror.Changes {
		p.addEntry(c)
	}
	for _, g := range p.groups {
		if g.Call != "" && g.Wanted == nil && p.Keep.Has(g.Running, syntax.Name{}) {
			g.Waits = "another writer may have added it"
		}
	}
	slices.SortStableFunc(p.groups, func(a, b *Group) int {
		gains := map[bool]int{true: 1}
		return gains[a.Running == nil] - gains[b.Running == nil]
	})
	return p.groups, nil
}

// EntryAround returns the entry that an element is or is in, or nil.
func EntryAround(n *syntax.Node) (entry *syntax.Node) {
	facts := libvirt.ReaderOf(n.Root(), 0)
	for ; n != nil && facts.LiveCall(libvirt.ElementAt(n)) == libvirt.UpdateNetwork; n = n.Parent() {
		entry = n
	}
	return entry
}

func (p *planner) addEntry(c change.Change) {
	n := c.Subject()
	entry := EntryAround(n)
	waits := func() {
		p.groups = append(p.groups, &Group{Changes: []change.Change{c},
			Waits: "libvirt cannot change it while the " + libvirt.KindOf(n).Name + " is active"})
	}
	switch {
	case entry != nil && c.Topic != change.Order:
		p.join(Group{Call: libvirt.UpdateNetwork}, c, EntryAround)
	case c.Topic == change.Element && libvirt.MatchesAny("dhcp|dns", n.Tag()):
		// These come with their first entry, and go with their last.
		if n.HasAttrs() {
			waits()
		}
		for _, part := range byChildren(c) {
			p.addEntry(part)
		}
	case isByProduct(c) && p.Preview:
		return
	default:
		waits()
	}
}

// IndexOfIP returns the number by which libvirt knows the <ip> of the active network that a group's entry is in, or -1.
func (g *Group) IndexOfIP(active *syntax.Node) int {
	ip := cmp.Or(g.Running, g.Wanted).Parent().Parent()
	address := libvirt.ValueOf(ip, "address").Canonical()
	return slices.IndexFunc(slices.Collect(active.Named(syntax.Plain("ip"))),
		func(n *syntax.Node) bool { return ip.Is("ip") && libvirt.ValueOf(n, "address").Canonical() == address })
}
