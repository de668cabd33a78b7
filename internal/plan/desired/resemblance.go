package desired

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// resemble pairs the live devices of a list, which are its Before, with declarations that nothing binds to them:
// by their keys, and then by the best assignment of the weights. It adds to tied the pairs that have an equal rival.
func (in *inputs) resemble(pairs *match.Siblings, tied map[*syntax.Node]*syntax.Node,
	weight func(live, declared *match.Item) int) error {
	pairs.By(userAlias)
	pairs.By(match.Name)
	earlier := slices.Clone(pairs.Old)
	pairs.ByKey()
	for j, i := range pairs.Old {
		if i == earlier[j] {
			continue
		}
		// Two disks may read one image, and two tablets may be of one sort. So such a match alone does not make another
		// writer's device ours.
		live, declared := pairs.Before[i], pairs.After[j]
		othersDisk := match.Renamed(live, declared) && (claimed(live, declared) || domain.Shareable(live.Node))
		if othersDisk || live.Rule.Keys[0].Common && !sharesKey(live, declared) {
			pairs.Unlink(j)
		}
	}
	earlier = slices.Clone(pairs.Old)
	pairs.Equal()
	for j, i := range pairs.Old {
		if i != earlier[j] && weight(pairs.Before[i], pairs.After[j]) == 0 {
			pairs.Unlink(j)
		}
	}
	if allNamed(pairs) {
		return nil
	}
	rivals, err := pairs.Best(func(i, j int) int { return weight(pairs.Before[i], pairs.After[j]) })
	for i, j := range pairs.New {
		if j == match.None || pairs.Confidence[i] != match.Tied || in.addedByLibvirt(pairs.Before[i].Node) {
			continue
		}
		// The rival is a device that the other pairing takes and this one leaves. If there is none, the tie is between
		// declarations.
		rival := pairs.Before[i].Node
		if k := slices.IndexFunc(rivals, func(pair [2]int) bool { return pairs.New[pair[0]] == match.None }); k >= 0 {
			rival = pairs.Before[rivals[k][0]].Node
		}
		if !in.addedByLibvirt(rival) {
			tied[pairs.Before[i].Node] = rival
		}
	}
	return err
}

// allNamed reports whether each item without a partner has a name that the other side lacks, so
// that no more can be paired.
func allNamed(pairs *match.Siblings) bool {
	before, after := pairs.Leftovers()
	names := map[string]bool{}
	for _, i := range before {
		names[match.Name(pairs.Before[i])] = true
	}
	return !names[""] && !slices.ContainsFunc(after, func(j int) bool {
		name := match.Name(pairs.After[j])
		return name == "" || names[name]
	})
}

// likeness weighs the guess that a declaration became a live device. Any device that has all that is declared
// outweighs any that does not, and of those the one with the least besides is the most likely.
func (in *inputs) likeness(live, declared *match.Item) int {
	_, otherOwners := in.theirs.devices[live.Node]
	switch marked := claimed(live, declared) || otherOwners; {
	case in.satisfies(live, declared) && marked:
		return 3600 - 100*min(in.extras(live, declared), 15)
	case in.satisfies(live, declared):
		return 4000 - 100*min(in.extras(live, declared), 15)
	case marked || match.Distinct(live, declared) || match.Renamed(live, declared):
		return 0
	case match.OtherSource(live, declared):
		// A NIC's network says more about which NIC it is than its model does.
		return max(59-2*match.Distance(live, declared), 1)
	}
	return max(60-2*match.Distance(live, declared), 1)
}

// extras counts what a live device has that neither the declaration nor libvirt accounts for.
func (in *inputs) extras(live, declared *match.Item) int {
	pruner := in.planner(true)
	pruner.element(live, declared, declared)
	return len(pruner.Ops)
}

// addedByLibvirt reports whether a live device may be one that nobody asked for, such as a default controller.
func (in *inputs) addedByLibvirt(device *syntax.Node) bool {
	if in.earlierDefaults == nil {
		in.earlierDefaults = []*libvirt.Defaults{in.defaults, libvirt.DefaultsFor(in.root, in.root, in.Libvirt)}
		if in.Previous.Domain != nil {
			in.earlierDefaults = append(in.earlierDefaults, libvirt.DefaultsFor(in.Previous.Domain, in.root, in.Libvirt))
		}
	}
	return slices.ContainsFunc(in.earlierDefaults, func(h *libvirt.Defaults) bool { return h.AddsWhole(device) })
}

func userAlias(device *match.Item) string { return domain.UserAlias(device.Node) }

// claimed reports whether somebody has given a live device an alias that the declaration lacks.
func claimed(live, declared *match.Item) bool {
	return userAlias(live) != "" && userAlias(live) != userAlias(declared)
}

// sharesKey reports whether a declaration states something that only this live device has.
func sharesKey(live, declared *match.Item) bool {
	if alias := userAlias(declared); alias != "" {
		return alias == userAlias(live) || match.Name(declared) != "" && match.Name(declared) == match.Name(live)
	}
	if name := match.Name(declared); name != "" {
		return name == match.Name(live) || match.Edited(live, declared)
	}
	return domain.AddressOf(declared.Node) != "" && domain.AddressOf(declared.Node) == domain.AddressOf(live.Node)
}
