package match

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/align"
)

// None marks an item without a partner.
const None = align.None

// Pairing matches two lists of namesakes, step by step. Each step pairs only
// what the earlier ones left over.
type Pairing struct {
	Before, After []*Item
	// Old holds the index in Before for each of After, and New the reverse.
	Old, New []int
	// Doubt marks those of Before whose keys allow another reading.
	Doubt []bool
}

// NewPairing returns a pairing in which nothing is paired yet.
func NewPairing(before, after []*Item) *Pairing {
	indexes := make([]int, len(before)+len(after))
	for i := range indexes {
		indexes[i] = None
	}
	return &Pairing{before, after, indexes[:len(after)], indexes[len(after):], make([]bool, len(before))}
}

// Link pairs Before[i] with After[j].
func (p *Pairing) Link(i, j int) { p.New[i], p.Old[j] = j, i }

// Unlink parts After[j] from its partner.
func (p *Pairing) Unlink(j int) { p.New[p.Old[j]], p.Old[j] = None, None }

// Leftovers returns the indexes that have no partner.
func (p *Pairing) Leftovers() (before, after []int) { return unpaired(p.New), unpaired(p.Old) }

func unpaired(partners []int) []int {
	var indexes []int
	for i, partner := range partners {
		if partner == None {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Complete reports whether one side has nothing left to pair.
func (p *Pairing) Complete() bool {
	return !slices.Contains(p.Old, None) || !slices.Contains(p.New, None)
}

// Ends pairs the identical items at the start and at the end of the lists. It
// saves time, but does not care which of several twins it takes.
func (p *Pairing) Ends() {
	n, m, i := len(p.Before), len(p.After), 0
	for ; i < min(n, m) && Identical(p.Before[i], p.After[i]); i++ {
		p.Link(i, i)
	}
	for k := 1; i+k <= min(n, m) && Identical(p.Before[n-k], p.After[m-k]); k++ {
		p.Link(n-k, m-k)
	}
}

// Equal pairs equal subtrees.
func (p *Pairing) Equal() {
	if p.Complete() {
		return
	}
	before, after := p.Leftovers()
	digests := func(items []*Item, indexes []int) []uint64 {
		out := make([]uint64, len(indexes))
		for k, i := range indexes {
			out[k] = items[i].Digest()
		}
		return out
	}
	for k, partner := range align.Equal(digests(p.Before, before), digests(p.After, after)) {
		if partner != None {
			p.Link(before[partner], after[k])
		}
	}
}

type candidate struct {
	i, j int
	evidence
}

// ByKey pairs items that alone on their sides have some key's value. Where keys
// disagree about the partner the majority wins, and a tie is marked as a doubt.
func (p *Pairing) ByKey() {
	if p.Complete() {
		return
	}
	candidates := p.candidates()
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.strong-a.strong, a.against-b.against) })
	support := make([]int, len(p.Before))
	for _, c := range candidates {
		switch rival := p.Old[c.j]; {
		case p.New[c.i] == c.j:
		case p.New[c.i] == None && rival == None:
			if c.strong > 0 || !c.outweighed() {
				p.Link(c.i, c.j)
				support[c.i], p.Doubt[c.i] = c.strong, p.Doubt[c.i] || c.outweighed()
			}
		case c.strong == 0:
		case p.New[c.i] != None && support[c.i] > c.strong, rival != None && support[rival] > c.strong:
		default:
			if p.Doubt[c.i] = true; rival != None {
				p.Doubt[rival] = true
			}
		}
	}
}

func (p *Pairing) candidates() []candidate {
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
	var found []candidate
	for key := range p.Before[0].Rule.Keys {
		olds := unique(p.Before, before, key)
		if len(olds) == 0 {
			continue
		}
		news := unique(p.After, after, key)
		for _, i := range before {
			value := p.Before[i].keyValues()[key]
			if j, ok := news[value]; ok && j != repeated && olds[value] == i {
				found = append(found, candidate{i, j, weigh(p.Before[i], p.After[j])})
			}
		}
	}
	return found
}

// Reach is how many leftovers one item is weighed against, which keeps long lists linear.
const Reach = 32

// Nearest pairs the leftovers that accept allows, the least distant first.
// It is a guess: good for display, and for writing only where a miss is harmless.
func (p *Pairing) Nearest(accept func(before, after *Item, distance int) bool) {
	before, after := p.Leftovers()
	type scored struct{ i, j, distance int }
	for len(before) > 0 && len(after) > 0 {
		width := Reach
		if len(before) > 8*Reach {
			width = 2
		}
		olds, news := before[:min(width, len(before))], after[:min(width, len(after))]
		var pairs []scored
		for _, i := range olds {
			for _, j := range news {
				if d := Distance(p.Before[i], p.After[j]); accept(p.Before[i], p.After[j], d) {
					pairs = append(pairs, scored{i, j, d})
				}
			}
		}
		slices.SortStableFunc(pairs, func(a, b scored) int { return a.distance - b.distance })
		for _, pair := range pairs {
			if p.New[pair.i] == None && p.Old[pair.j] == None {
				p.Link(pair.i, pair.j)
			}
		}
		before, after = before[len(olds):], after[len(news):]
	}
}
