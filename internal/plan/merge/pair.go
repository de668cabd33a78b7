package merge

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
)

// paired is the versions of one element of a list.
type paired struct {
	versions
	// inDoubt says that a side's version could as well be another element.
	inDoubt bool
}

// pairing pairs the items of two lists.
type pairing[T any] func(a, b []T) *match.Pairing[T]

// threeWay returns the versions of each item of the base, and then those of the sides' additions.
func threeWay[T any](lists [3][]T, withBase, additions pairing[T]) [][3]*T {
	return join([3]*match.Pairing[T]{
		Ours: withBase(lists[Base], lists[Ours]), Theirs: withBase(lists[Base], lists[Theirs]),
	}, additions)
}

// join is threeWay for sides that have each been paired with the base.
func join[T any](withBase [3]*match.Pairing[T], additions pairing[T]) (all [][3]*T) {
	for i := range withBase[Ours].Before {
		all = append(all, [3]*T{Base: &withBase[Ours].Before[i]})
	}
	var added [3][]T
	for _, s := range sides {
		for j, i := range withBase[s].Old {
			if i == match.None {
				added[s] = append(added[s], withBase[s].After[j])
			} else {
				all[i][s] = &withBase[s].After[j]
			}
		}
	}
	both := additions(added[Ours], added[Theirs])
	for i, j := range both.New {
		if all = append(all, [3]*T{Ours: &added[Ours][i]}); j != match.None {
			all[len(all)-1][Theirs] = &added[Theirs][j]
		}
	}
	_, onlyTheirs := both.Leftovers()
	for _, j := range onlyTheirs {
		all = append(all, [3]*T{Theirs: &added[Theirs][j]})
	}
	return all
}

// pair is threeWay for sibling elements.
func (m *merger) pair(groups [3][]*match.Item) (all []paired) {
	var withBase [3]*match.Pairing[*match.Item]
	var doubts [3][]bool
	for _, s := range sides {
		p := m.pairWithBase(groups[Base], groups[s], s)
		withBase[s], doubts[s] = &p.Pairing, doubtsIn(p)
	}
	for i, items := range join(withBase, m.pairAdditions) {
		element := paired{inDoubt: at(doubts[Ours], i) || at(doubts[Theirs], i)}
		for s, item := range items {
			if item != nil {
				element.versions[s] = *item
			}
		}
		all = append(all, element)
	}
	return all
}

func (m *merger) pairWithBase(olds, news []*match.Item, s Side) *match.Siblings {
	p := match.New(olds, news)
	switch {
	case len(olds) == 0 || len(news) == 0:
		return p
	case olds[0].Rule.Foreign():
		return pairByName(p)
	case !olds[0].Rule.List:
		for i := range min(len(olds), len(news)) {
			p.Link(i, i, match.Certain)
		}
		return p
	case m.Recalled == nil:
		return compare.Pair(olds, news)
	case !domain.IsDevice(olds[0].Node):
		return m.pairWithheld(compare.Pair(olds, news))
	}
	place := map[*syntax.Node]int{}
	for i, item := range olds {
		place[item.Node] = i
	}
	for j, item := range news {
		if i, known := place[m.Recalled.Devices[s][item.Node]]; known {
			p.Link(i, j, match.Certain)
		}
	}
	return p
}

// pairWithheld also pairs the elements whose key is a secret that the base lacks. Such an element has the host's value
// in the base, so a file with another would seem to have replaced it, though the host may be the one that has changed.
func (m *merger) pairWithheld(p *match.Siblings) *match.Siblings {
	p.By(func(item *match.Item) string {
		n := item.Node
		if n.Root() == m.Documents[Base].Root && !m.withholds([]*syntax.Node{n}) {
			return ""
		}
		return secret.Redact(n, "value", n.Get("value")) + secret.Redact(n, "", n.Text())
	})
	return p
}

// pairByName pairs siblings of different names as if each name made a list of its own.
func pairByName(p *match.Siblings) *match.Siblings {
	var lists [2]map[syntax.Name][]*match.Item
	place := map[*match.Item]int{}
	for k, items := range [...][]*match.Item{p.Before, p.After} {
		lists[k] = map[syntax.Name][]*match.Item{}
		for i, item := range items {
			lists[k][item.Name], place[item] = append(lists[k][item.Name], item), i
		}
	}
	for name, olds := range lists[0] {
		namesakes := compare.Pair(olds, lists[1][name])
		for i, j := range namesakes.New {
			if len(olds) == 1 && j != match.None {
				namesakes.Confidence[i] = match.Certain
			}
			if j != match.None {
				p.Link(place[olds[i]], place[namesakes.After[j]], namesakes.Confidence[i])
			}
		}
	}
	return p
}

// pairAdditions pairs what both sides have added: equal elements, and those that a document can have only one of.
func (m *merger) pairAdditions(ours, theirs []*match.Item) *match.Pairing[*match.Item] {
	p := match.New(ours, theirs)
	p.Equal()
	p.By(func(item *match.Item) string {
		switch {
		case item.Rule.Foreign():
			if parent := item.Node.Parent(); parent.Parent().Parent() == nil && item.Name.Space != "" {
				return item.Name.Space // libvirt keeps one element of each namespace.
			}
			return ""
		case !item.Rule.List:
			return item.Name.Local
		}
		return match.Name(item)
	})
	p.By(func(item *match.Item) string {
		// An application's schema is not known, so two new namesakes may well be one setting.
		if item.Rule.Foreign() && item.Node.Parent().Find(item.Name) == item.Node {
			return item.Name.Space + " " + item.Name.Local
		}
		if m.Recalled != nil && domain.IsDevice(item.Node) && match.Name(item) == "" {
			return cmp.Or(domain.UserAlias(item.Node), domain.AddressOf(item.Node))
		}
		return ""
	})
	return &p.Pairing
}

// doubtsIn returns, for each element of the base, whether its partner is one of several readings. That is so if keys
// contradict each other. It is also so for a guess that has moved past a certain pair, or beside which
// an element that fits as well has come or gone.
func doubtsIn(p *match.Siblings) []bool {
	const reach = 32 // The bound keeps the time linear for huge lists.
	doubts := make([]bool, len(p.Before))
	removed, added := p.Leftovers()
	certainBefore := func(partners []int, isCertain func(own, partner int) bool) []int {
		counts := make([]int, len(partners)+1)
		for own, partner := range partners {
			if counts[own+1] = counts[own]; partner != match.None && isCertain(own, partner) {
				counts[own+1]++
			}
		}
		return counts
	}
	inBase := certainBefore(p.New, func(i, _ int) bool { return p.Confidence[i] == match.Certain })
	inSide := certainBefore(p.Old, func(_, i int) bool { return p.Confidence[i] == match.Certain })
	for i, j := range p.New {
		if doubts[i] = p.Confidence[i] == match.Tied; j == match.None || p.Confidence[i] != match.Guessed {
			continue
		}
		old, now := p.Before[i], p.After[j]
		fitsAsWell := func(a, b *match.Item) bool {
			return a.Name == b.Name && !match.Distinct(a, b) && match.Distance(a, b) <= match.Distance(old, now) &&
				match.OtherSource(a, b) == match.OtherSource(old, now)
		}
		doubts[i] = inBase[i] != inSide[j] ||
			slices.ContainsFunc(removed[:min(len(removed), reach)], func(k int) bool { return fitsAsWell(p.Before[k], now) }) ||
			slices.ContainsFunc(added[:min(len(added), reach)], func(k int) bool { return fitsAsWell(old, p.After[k]) })
	}
	return doubts
}
