package reconcile

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/match"
)

// pair matches live with desired. It also returns how the previous domain declared
// each desired element, and each live one that is no longer desired.
func (g *group) pair() (p *match.Pairing, before, retracted []*match.Item) {
	history := match.NewPairing(g.previous, g.desired)
	history.Equal()
	history.ByKey()
	history.Nearest(func(a, b *match.Item, _ int) bool { return !match.Distinct(a, b) })
	before, retracted = make([]*match.Item, len(g.desired)), make([]*match.Item, len(g.live))
	fresh := map[*match.Item]bool{} // desired elements that the previous domain lacked
	for j, k := range history.Old {
		if k != match.None {
			before[j] = g.previous[k]
		} else if g.hasPrevious {
			fresh[g.desired[j]] = true
		}
	}

	p = match.NewPairing(g.live, g.desired)
	p.Equal()
	p.ByKey()
	for j, i := range p.Old {
		// Two disks may well share a source, so that alone does not make another's disk ours.
		if i != match.None && match.Renamed(g.live[i], g.desired[j]) && (fresh[g.desired[j]] || claimed(g.live[i], g.desired[j]) || shareable(g.live[i])) {
			p.Unlink(j)
		}
	}
	pairFitting(p, g.satisfies)

	// The previous declarations find their live elements among those that are left.
	var lost []*match.Item
	var successors []int
	for k, j := range history.New {
		if j == match.None || p.Old[j] == match.None {
			lost, successors = append(lost, g.previous[k]), append(successors, j)
		}
	}
	left, _ := p.Leftovers()
	trace := match.NewPairing(pick(g.live, left), lost)
	trace.Equal()
	trace.ByKey()
	pairFitting(trace, func(live, declared *match.Item) bool { return !claimed(live, declared) && g.satisfies(live, declared) })
	gone := map[*match.Item]bool{}
	for l, k := range trace.New {
		switch i := left[l]; {
		case k == match.None || trace.Doubt[l] || match.Renamed(g.live[i], lost[k]):
		case successors[k] != match.None:
			p.Link(i, successors[k])
		default:
			retracted[i], gone[g.live[i]] = lost[k], true
		}
	}

	// What remains was changed by hand, unless it shows signs of being someone else's.
	p.Nearest(func(live, desired *match.Item, _ int) bool {
		return !match.Distinct(live, desired) && !match.Renamed(live, desired) && !gone[live] && !claimed(live, desired) &&
			(!fresh[desired] || live.Rule.Foreign() || g.habits.Adds(live.Node))
	})
	return p, before, retracted
}

// claimed reports whether somebody has given a live device an alias that the declaration lacks.
func claimed(live, declared *match.Item) bool {
	alias := live.Node.Child("alias").Get("name")
	return strings.HasPrefix(alias, "ua-") && alias != declared.Node.Child("alias").Get("name")
}

func shareable(disk *match.Item) bool {
	return disk.Node.Child("readonly") != nil || disk.Node.Child("shareable") != nil
}

func pick(items []*match.Item, indexes []int) []*match.Item {
	picked := make([]*match.Item, len(indexes))
	for k, i := range indexes {
		picked[k] = items[i]
	}
	return picked
}

// pairFitting pairs the leftover live elements with declarations that they fit.
func pairFitting(p *match.Pairing, fits func(live, declared *match.Item) bool) {
	lives, declared := p.Leftovers()
	for len(lives) > 0 && len(declared) > 0 {
		// A vague declaration must not take the only element that suits a precise
		// one, so this is a maximum matching, within a window.
		window := lives[:min(match.Reach, len(lives))]
		batch := declared[:min(match.Reach, len(declared))]
		var seat func(j int, tried map[int]bool) bool
		seat = func(j int, tried map[int]bool) bool {
			for _, displace := range [...]bool{false, true} {
				for _, i := range window {
					if taken := p.New[i] != match.None; taken != displace || tried[i] || !fits(p.Before[i], p.After[j]) {
						continue
					}
					if tried[i] = true; !displace || seat(p.New[i], tried) {
						p.Link(i, j)
						return true
					}
				}
			}
			return false
		}
		for _, j := range batch {
			seat(j, map[int]bool{})
		}
		// Unpaired live elements stay for the next batch, unless they would fill its window.
		rest := slices.DeleteFunc(slices.Clone(window), func(i int) bool { return p.New[i] != match.None })
		if len(rest) == match.Reach {
			rest = nil
		}
		lives = lives[len(window)-len(rest):]
		copy(lives, rest)
		declared = declared[len(batch):]
	}
}
