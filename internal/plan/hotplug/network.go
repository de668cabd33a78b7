package hotplug

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// PlanEntries is Plan for an active network or storage pool. An entry, such as a DHCP host,
// is a Group with the call UpdateNetwork.
func (job Job) PlanEntries(active *syntax.Node) ([]*Group, error) {
	p, err := job.planner(active)
	if p == nil {
		return nil, err
	}
	for _, c := range p.mirror.Changes {
		p.addEntry(c)
	}
	renumbered := p.renumbered()
	for _, g := range p.groups {
		switch {
		case g.Call == "":
			continue
		case renumbered[cmp.Or(g.Running, g.Wanted).Parent().Parent()]:
			g.Waits = "it goes with its subnet, which libvirt cannot change while the network is active"
		case p.Keep.Has(g.Running, syntax.Name{}):
			g.Waits = "another writer may have added it; --prune takes it out of the running network"
		}
	}
	// An entry changes by being deleted and added, so one that libvirt would not take back must not be deleted.
	for blocked := true; blocked; {
		blocked = false
		for _, g := range p.groups {
			if rival := p.rivalOf(g, active); rival != nil {
				g.Waits, blocked = "the running network's "+locate.Label(rival)+" has its name or its address", true
			}
		}
	}
	return p.groups, nil
}

// renumbered returns each <ip> that is to get another address or size, both as it is and as it is to be.
func (p *planner) renumbered() map[*syntax.Node]bool {
	ips := map[*syntax.Node]bool{}
	for ip := range p.running.Named(syntax.Plain("ip")) {
		if now := p.mirror.Now(ip); !network.SameSubnet(ip, now) {
			ips[ip], ips[now] = true, now != nil
		}
	}
	return ips
}

// rivalOf returns an entry that stays in the active network, and shares a key with the one that a group is to add.
func (p *planner) rivalOf(g *Group, active *syntax.Node) *syntax.Node {
	if g.Call == "" || g.Waits != "" || g.Wanted == nil {
		return nil
	}
	wanted := match.KeysOf(match.Of(g.Wanted, match.Meaning))
	isShared := func(key match.Key) bool { return !key.Common && slices.Contains(wanted, key) }
	for n := range active.Walk() {
		if n.Name() == g.Wanted.Name() && slices.ContainsFunc(match.KeysOf(match.Of(n, match.Meaning)), isShared) &&
			p.will(libvirt.UpdateNetwork, n) == nil {
			return n
		}
	}
	return nil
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
