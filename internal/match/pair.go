// Package match pairs the siblings of two trees, and says how sure it is of each pair.
//
// A planner runs the steps that suit it, each of which pairs only what the earlier ones left:
//
//	before: vda=/a  vdb=/b  vdc=/c        after: vda=/a  vdb=/x  vdd=/y
//	Equal pairs vda. ByKey pairs vdb, by its target. Nearest may guess that vdc became vdd.
//
// A report may rest on any pair. A write may rest only on a Certain one, unless every reading writes the same.
package match

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/align"
)

// None marks an item without a partner.
const None = align.None

// Confidence says how sure a pair is.
type Confidence uint8

// The values of Confidence.
const (
	Certain Confidence = iota
	Guessed            // nothing shows that the two are one, though they are the most alike
	Tied               // there is evidence for another partner too
)

// Pairing matches two lists.
type Pairing[T any] struct {
	Before, After []T
	// Old holds the index in Before for each of After, and New the reverse.
	Old, New []int
	// Confidence is that of each of Before. One without a partner is Tied if it might have had one.
	Confidence []Confidence
}

// Siblings is a Pairing of elements that have one name.
type Siblings struct{ Pairing[*Item] }

// NewPairing returns a Pairing in which nothing is paired yet.
func NewPairing[T any](before, after []T) *Pairing[T] {
	indexes := slices.Repeat([]int{None}, len(before)+len(after))
	return &Pairing[T]{before, after, indexes[:len(after)], indexes[len(after):], make([]Confidence, len(before))}
}

// New returns siblings of which none is paired yet.
func New(before, after []*Item) *Siblings { return &Siblings{*NewPairing(before, after)} }

// Link pairs Before[i] with After[j]. An earlier doubt about Before[i] stays.
func (p *Pairing[T]) Link(i, j int, c Confidence) {
	p.New[i], p.Old[j], p.Confidence[i] = j, i, max(c, p.Confidence[i])
}

// Unlink parts After[j] from its partner.
func (p *Pairing[T]) Unlink(j int) { p.New[p.Old[j]], p.Old[j] = None, None }

// Leftovers returns the indexes that have no partner.
func (p *Pairing[T]) Leftovers() (before, after []int) { return unpaired(p.New), unpaired(p.Old) }

func unpaired(partners []int) (indexes []int) {
	for i, partner := range partners {
		if partner == None {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Complete reports whether one side has nothing left to pair.
func (p *Pairing[T]) Complete() bool {
	return !slices.Contains(p.Old, None) || !slices.Contains(p.New, None)
}

// By pairs the leftovers whose keys are equal and not zero. Twins pair by their neighbours.
func By[T any, K comparable](p *Pairing[T], key func(T) K, c Confidence) {
	if p.Complete() {
		return
	}
	keyed := func(items []T, indexes []int) (at []int, keys []K) {
		for _, i := range indexes {
			if k := key(items[i]); k != *new(K) {
				at, keys = append(at, i), append(keys, k)
			}
		}
		return at, keys
	}
	before, after := p.Leftovers()
	before, oldKeys := keyed(p.Before, before)
	after, newKeys := keyed(p.After, after)
	for k, partner := range align.Equal(oldKeys, newKeys) {
		if partner != None {
			p.Link(before[partner], after[k], c)
		}
	}
}

// Ends pairs the identical items at the start and at the end of the lists. It
// saves time, but does not care which of several twins it takes.
func (p *Siblings) Ends() {
	n, m, i := len(p.Before), len(p.After), 0
	for ; i < min(n, m) && Identical(p.Before[i], p.After[i]); i++ {
		p.Link(i, i, Certain)
	}
	for k := 1; i+k <= min(n, m) && Identical(p.Before[n-k], p.After[m-k]); k++ {
		p.Link(n-k, m-k, Certain)
	}
}

// Equal pairs equal subtrees.
func (p *Siblings) Equal() { By(&p.Pairing, (*Item).Digest, Certain) }

// By pairs the leftovers for which key returns the same, unless that is "".
func (p *Siblings) By(key func(*Item) string) { By(&p.Pairing, key, Certain) }

// ByKey pairs items that alone on their sides have some key's value. Where keys
// disagree about the partner, most keys win, and all concerned are Tied.
func (p *Siblings) ByKey() {
	if p.Complete() {
		return
	}
	candidates := p.candidates()
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.strong-a.strong, a.against-b.against) })
	for _, c := range candidates {
		switch rival := p.Old[c.j]; {
		case p.New[c.i] == None && rival == None && !c.outweighed():
			p.Link(c.i, c.j, Certain)
		case p.New[c.i] == None && rival == None && c.strong > 0:
			p.Link(c.i, c.j, Guessed)
		case c.strong > 0 && p.New[c.i] != c.j && !p.decided(c.i) && !p.decided(rival):
			p.Confidence[c.i] = Tied
			if rival != None {
				p.Confidence[rival] = Tied
			}
		}
	}
}

// decided reports whether Before[i] is paired by a key that outranks all others.
func (p *Siblings) decided(i int) bool {
	return i != None && p.New[i] != None && weigh(p.Before[i], p.After[p.New[i]]).sameAlias
}

type candidate struct {
	i, j int
	evidence
}

func (p *Siblings) candidates() (found []candidate) {
	const repeated = -2
	before, after := p.Leftovers()
	unique := func(items []*Item, indexes []int, key int) map[string]int {
		owners := map[string]int{}
		for _, i := range indexes {
			if values := items[i].keyValues(); key < len(values) && values[key] != "" {
				if _, seen := owners[values[key]]; seen {
					i = repeated
				}
				owners[values[key]] = i
			}
		}
		return owners
	}
	for key := range p.Before[0].Rule.Keys {
		olds, news := unique(p.Before, before, key), unique(p.After, after, key)
		for _, i := range before {
			value := p.Before[i].keyValues()[key]
			if j, ok := news[value]; ok && j != repeated && olds[value] == i && !Redefined(p.Before[i], p.After[j]) {
				found = append(found, candidate{i, j, weigh(p.Before[i], p.After[j])})
			}
		}
	}
	return found
}

// reach is how many leftovers one item is weighed against, which keeps long lists linear.
const reach = 32

// windows calls pair with runs of the leftovers, until one side has no more. Those that a run leaves
// stay for the next: of After if it has no others, and else of Before, unless they would fill it.
func (p *Siblings) windows(width int, pair func(before, after []int)) {
	before, after := p.Leftovers()
	for len(before) > 0 && len(after) > 0 {
		olds, news := before[:min(width, len(before))], after[:min(width, len(after))]
		pair(olds, news)
		if len(news) == len(after) {
			before, after = before[len(olds):], slices.DeleteFunc(after, func(j int) bool { return p.Old[j] != None })
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(olds), func(i int) bool { return p.New[i] != None })
		if len(rest) == width {
			rest = nil
		}
		before, after = before[len(olds)-len(rest):], after[len(news):]
		copy(before, rest)
	}
}

// Nearest guesses that the leftovers which accept allows are one, the least distant first.
func (p *Siblings) Nearest(accept func(before, after *Item, distance int) bool) {
	width := reach
	if len(unpaired(p.New)) > 8*reach {
		width = 2
	}
	p.windows(width, func(olds, news []int) {
		type scored struct{ i, j, distance int }
		var pairs []scored
		for _, i := range olds {
			for _, j := range news {
				if d := Distance(p.Before[i], p.After[j]); accept(p.Before[i], p.After[j], d) {
					d *= 2
					if OtherSource(p.Before[i], p.After[j]) {
						d++ // A NIC's network says more about which NIC it is than its model does.
					}
					pairs = append(pairs, scored{i, j, d})
				}
			}
		}
		slices.SortStableFunc(pairs, func(a, b scored) int { return a.distance - b.distance })
		for _, pair := range pairs {
			if p.New[pair.i] == None && p.Old[pair.j] == None {
				p.Link(pair.i, pair.j, Guessed)
			}
		}
	})
}

// Fitting pairs as many leftovers as it can with one of After that they fit.
//
// Those in the same place come first, so that of NICs on br1 and br1, where br0 and br1 are
// declared, the second keeps the second. Then a vague declaration must not hold the only
// element that suits a precise one, so it is moved on if it can be (Kuhn's algorithm).
func (p *Siblings) Fitting(fits func(before, after *Item) bool) {
	p.windows(reach, func(olds, news []int) {
		for k := 0; k < len(news) && len(olds) >= len(news); k++ {
			if fits(p.Before[olds[k]], p.After[news[k]]) {
				p.Link(olds[k], news[k], Certain)
			}
		}
		var seat func(j int, tried map[int]bool) bool
		seat = func(j int, tried map[int]bool) bool {
			for _, displace := range [...]bool{false, true} {
				for _, i := range olds {
					if taken := p.New[i] != None; taken != displace || tried[i] || !fits(p.Before[i], p.After[j]) {
						continue
					}
					tried[i] = true
					if !displace || seat(p.New[i], tried) {
						p.Link(i, j, Certain)
						return true
					}
				}
			}
			return false
		}
		for _, j := range news {
			if p.Old[j] == None {
				seat(j, map[int]bool{})
			}
		}
	})
}
