package desired

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
)

// pair matches the items of a list of settings, such as timers or pins; devices.go does so for devices. It also returns
// how the previous domain declared each desired element, and each live one that is no longer desired.
//
// The evidence is taken from the strongest down: keys, then that a live element has all that is
// declared, then that it has all that was declared before, and last that it is the most alike.
func (g *group) pair() (pairs *match.Siblings, before, retracted []*match.Item) {
	history := match.New(g.previous, g.desired)
	history.Equal()
	history.ByKey()
	history.Nearest(func(a, b *match.Item, _ int) bool { return !match.Distinct(a, b) })
	fresh := map[*match.Item]bool{} // These are the desired elements that the previous domain lacked.
	for j, k := range history.Old {
		fresh[g.desired[j]] = k == match.None && g.hasPrevious() && !g.probing
	}

	pairs = match.New(g.live, g.desired)
	pairs.ByKey()
	for j, i := range pairs.Old {
		if i != match.None && fresh[g.desired[j]] && match.Renamed(g.live[i], g.desired[j]) {
			pairs.Unlink(j)
		}
	}
	pairs.Equal()
	pairs.Fitting(g.satisfies)
	before = make([]*match.Item, len(g.desired))
	for j, k := range history.Old {
		if k != match.None {
			before[j] = g.previous[k]
		}
	}
	retracted, leaving := g.trace(pairs, history)

	// The remaining live elements were changed by hand, unless they show signs of being another writer's.
	pairs.Nearest(func(live, desired *match.Item, _ int) bool {
		return !match.Distinct(live, desired) && !match.Renamed(live, desired) &&
			!leaving[live] && (!fresh[desired] || live.Rule.Foreign() || g.defaults.AddsWhole(live.Node))
	})
	return pairs, before, retracted
}

// trace finds, among the live elements that pairs has left, those of the previous declarations. It
// pairs each with its declaration's successor, and returns those that have none.
func (g *group) trace(pairs, history *match.Siblings) (retracted []*match.Item, leaving map[*match.Item]bool) {
	retracted, leaving = make([]*match.Item, len(g.live)), map[*match.Item]bool{}
	var candidates, lost []*match.Item
	var successors []int
	for k, j := range history.New {
		// We guessed that previous[k] became desired[j]. But desired[j] matches a live element that previous[k] does not
		// fit, so the guess is dropped.
		if j != match.None && pairs.Old[j] != match.None && history.Confidence[k] != match.Certain &&
			!g.satisfies(g.live[pairs.Old[j]], g.previous[k]) {
			j = match.None
		}
		if j == match.None || pairs.Old[j] == match.None {
			lost, successors = append(lost, g.previous[k]), append(successors, j)
		}
	}
	left, _ := pairs.Leftovers()
	for _, i := range left {
		candidates = append(candidates, g.live[i])
	}
	t := match.New(candidates, lost)
	t.Equal()
	t.ByKey()
	t.Fitting(g.satisfies)
	others, _ := t.Leftovers()
	for l, k := range t.New {
		switch i := left[l]; {
		case k == match.None || match.Renamed(g.live[i], lost[k]):
			continue
		case t.Confidence[l] != match.Certain && !g.satisfies(g.live[i], lost[k]):
			continue
		case successors[k] != match.None:
			pairs.Link(i, successors[k], match.Certain)
			continue
		default:
			retracted[i], leaving[g.live[i]] = lost[k], true
		}
		twin := func(o int) bool {
			return g.satisfies(candidates[o], lost[k]) && !g.defaults.AddsWhole(candidates[o].Node)
		}
		const reach = 256 // The bound keeps the time linear for huge lists.
		if n := candidates[l].Node; !g.prune && slices.ContainsFunc(others[:min(len(others), reach)], twin) {
			g.refusal = cmp.Or(g.refusal, error(&patch.Error{Node: n, Err: fmt.Errorf("%w: this and another <%s> both fit what the previous domain declared, "+
				"so it is unclear which is to go; remove yours by hand", patch.ErrAmbiguous, n.Tag())}))
		}
	}
	return retracted, leaving
}
