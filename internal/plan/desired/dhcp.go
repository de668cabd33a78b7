package desired

import (
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// takenAddresses judges the DHCP hosts that the outcome gives an address which another writer's host has.
func (s *session) takenAddresses(o *outcome) (found []*hazard) {
	hosts, declared := network.HostsByAddress(o.root), network.HostsByAddress(s.Desired)
	hadIt := func(host *syntax.Node) bool {
		live := s.liveOnly(o.origin(host))
		return live != nil && network.AddressOf(live) == network.AddressOf(host)
	}
	for _, host := range network.DHCPHosts(o.root) {
		address := network.AddressOf(host)
		holder := slices.IndexFunc(hosts[address], hadIt)
		if holder < 0 || hadIt(host) || len(hosts[address]) <= len(declared[address]) {
			continue
		}
		taker := match.Part{Node: o.origin(host)}
		if s.liveOnly(taker.Node) != nil {
			taker.Attr = syntax.Plain("ip")
		}
		found = append(found, s.hazard(change.Clash, false,
			"this address is in use by another writer's "+locate.Label(hosts[address][holder]), "give each its own",
			[]match.Part{taker}))
	}
	return found
}

// takenHosts judges the DHCP hosts of other writers that the outcome gives to another machine. A new
// declaration pairs with such a host if it has its name or its address. Pruning would remove that host anyway.
func (s *session) takenHosts(o *outcome) (found []*hazard) {
	hostOf := func(root *syntax.Node, client string) *syntax.Node {
		all := network.DHCPHosts(root)
		if i := slices.IndexFunc(all, func(host *syntax.Node) bool { return network.ClientOf(host) == client }); i >= 0 {
			return all[i]
		}
		return nil
	}
	for _, live := range network.DHCPHosts(s.live) {
		is, will := network.ClientOf(live), network.ClientOf(o.now(live))
		if is == "" || will == "" || is == will || s.Prune {
			continue
		}
		// The host is ours if we declared its client, or its name or address for a client that has gone.
		wasDeclared := slices.ContainsFunc(network.DHCPHosts(s.Previous.Domain), func(previous *syntax.Node) bool {
			isAlike := network.AddressOf(previous) == network.AddressOf(live) ||
				live.Get("name") != "" && previous.Get("name") == live.Get("name")
			return network.ClientOf(previous) == is || isAlike && hostOf(s.live, network.ClientOf(previous)) == nil
		})
		if !wasDeclared {
			found = append(found, s.clash("this name or address is in use by another writer's "+locate.Label(live),
				s.orPull("give each its own"), hostOf(s.Desired, will), live))
		}
	}
	return found
}
