package desired

import (
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// takenLeases judges the DHCP hosts to which the outcome gives a value of ip or name that an undeclared host has.
func (s *session) takenLeases(o *outcome, attr string) (found []*hazard) {
	hosts, declared := network.HostsBy(attr, o.root), network.HostsBy(attr, s.Desired)
	hadIt := func(host *syntax.Node) bool {
		live := s.liveOnly(o.origin(host))
		return live != nil && network.KeyOf(attr, live) == network.KeyOf(attr, host)
	}
	for _, host := range network.DHCPHosts(o.root) {
		key := network.KeyOf(attr, host)
		if len(hosts[key]) <= len(declared[key]) || hadIt(host) {
			continue
		}
		taker := match.Part{Node: o.origin(host)}
		if s.liveOnly(taker.Node) != nil {
			taker.Attr = syntax.Plain(attr)
		}
		if holder := slices.IndexFunc(hosts[key], hadIt); holder >= 0 {
			found = append(found, s.hazard(change.Clash, false, "this "+attr+" is in use by the "+locate.Label(hosts[key][holder]),
				"give each its own", []match.Part{taker}))
		}
	}
	return found
}

// takenHosts judges the DHCP hosts of other writers that the outcome rewrites, since a new declaration has their MAC,
// name or address. Without a history that is so only of one that goes to another machine. Pruning would remove them anyway.
func (s *session) takenHosts(o *outcome) (found []*hazard) {
	declared := network.HostsBy("ip", s.Desired)
	for _, live := range network.DHCPHosts(s.live) {
		now := o.now(live)
		if now == nil || s.Prune || match.Equal(match.Of(live, match.Meaning), match.Of(now, match.Meaning)) {
			continue
		}
		is, will := network.ClientOf(live), network.ClientOf(now)
		if isAdopted := s.Previous.Domain == nil && (is == "" || is == will); !isAdopted && !s.wasDeclared(live) {
			found = append(found, s.clash("this would rewrite another writer's "+locate.Label(live),
				s.orPull("give each its own MAC, name and address"),
				append(slices.Clone(declared[network.KeyOf("ip", now)]), live)...))
		}
	}
	return found
}

// wasDeclared reports whether the previous network has a live DHCP host: its machine, or else its name
// or its address for a machine that no live host is for.
func (s *session) wasDeclared(live *syntax.Node) bool {
	isFor := func(client string) func(*syntax.Node) bool {
		return func(host *syntax.Node) bool { return client != "" && network.ClientOf(host) == client }
	}
	return slices.ContainsFunc(network.DHCPHosts(s.Previous.Domain), func(previous *syntax.Node) bool {
		shares := func(attr string) bool {
			return live.Get(attr) != "" && network.KeyOf(attr, previous) == network.KeyOf(attr, live)
		}
		isItsOwn := isFor(network.ClientOf(previous))
		return isItsOwn(live) || (shares("ip") || shares("name")) && !slices.ContainsFunc(network.DHCPHosts(s.live), isItsOwn)
	})
}
