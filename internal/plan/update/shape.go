package update

import (
	"slices"
	"sync"

	"github.com/domkeep/domkeep/internal/match"
)

// Shape is an element of a view as Go holds it: which memory it is made of.
//
// Keys cannot tell "drop the first disk and rename the second to vda" from "drop the second and
// change the first one's source". Memory can, since code that moves a slice's element moves its
// pointers and its strings' bytes with it. So each of them is noted before the edit, and afterwards
// an element is the one whose memory it holds:
//
//	before  Disks[0] {0xa0 0xa1}   Disks[1] {0xb0 0xb1}
//	after   Disks[0] {0xb0 0xf0}                          is the old Disks[1], with one string set
type Shape struct {
	name     string // local
	children []*Shape
	byName   map[string][]*Shape // the children, once named has been called
	from, to int                 // its part of memory.addresses, which includes its children's
	marks    int                 // how many of its fields hold memory
	changed  bool
	memory   *memory
}

// memory lists the addresses that a view holds, in the order of a walk.
type memory struct {
	addresses []uintptr
	direct    []mark  // for each address
	earlier   *memory // before the edit
	places    map[uintptr]int
	keepsAny  func() bool // of earlier
}

// mark is a field of a list's element that holds an address without a pointer in between. The zero value is none.
type mark struct {
	element *Shape
	field   int // from 1
}

func (m *memory) follow(earlier *memory) {
	if m.earlier == nil {
		m.earlier, m.keepsAny = earlier, sync.OnceValue(func() bool {
			return slices.ContainsFunc(m.addresses, func(a uintptr) bool { return earlier.place(a) != match.None })
		})
	}
}

// place returns the index of an address, or None if m lacks it or holds it twice.
func (m *memory) place(address uintptr) int {
	if m.places == nil {
		m.places = make(map[uintptr]int, len(m.addresses))
		for k, address := range m.addresses {
			if _, shared := m.places[address]; shared {
				k = match.None
			}
			m.places[address] = k
		}
	}
	if k, held := m.places[address]; held {
		return k
	}
	return match.None
}

// hasOtherMemory reports whether the element holds other memory than it did, so that it may differ from
// what was in its place though its XML does not.
func (s *Shape) hasOtherMemory() bool { return s != nil && s.changed }

// named returns the children called name, if there are as many as the view's XML has. A type that
// writes its own XML need not follow its tags.
func (s *Shape) named(name string, count int) []*Shape {
	if s == nil {
		return nil
	}
	if s.byName == nil {
		s.byName = map[string][]*Shape{}
		for _, c := range s.children {
			s.byName[c.name] = append(s.byName[c.name], c)
		}
	}
	if len(s.byName[name]) != count {
		return nil
	}
	return slices.Clone(s.byName[name]) // The caller may change the slice.
}

// relate prepares after to be traced to before, which may be nil.
func relate(before, after *Shape) {
	if before != nil {
		after.memory.follow(before.memory)
	}
	after.changed = before == nil ||
		!slices.Equal(before.memory.addresses[before.from:before.to], after.memory.addresses[after.from:after.to])
	for k := 0; k < len(after.children) && after.changed; k++ {
		var old *Shape
		if before != nil {
			old = at(before.children, k)
		}
		relate(old, after.children[k])
	}
}

// claim says how much of Before[i]'s memory After[j] holds.
type claim struct {
	i, j       int
	all, marks int
	last       mark
}

// byMemory pairs each element with the one whose memory it holds, and reports whether that could be told.
// lost gives, for each of Before that it pairs, how many of its strings and pointers the partner lacks.
func (g *group) byMemory() (traced bool, lost []int) {
	if len(g.olds) == 0 || len(g.news) == 0 || g.news[0].memory.earlier == nil {
		return false, nil
	}
	claims, holders := g.claims()
	// If the rest of the view has lost its memory too, the edit began with a deep copy.
	m, inGroup := g.news[0].memory, g.olds[len(g.olds)-1].to-g.olds[0].from
	if len(m.earlier.addresses) > inGroup && !m.keepsAny() {
		return false, nil
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return b.all - a.all })
	best := make([]claim, len(g.Before))
	g.copies = map[int]bool{}
	for _, c := range claims {
		switch old := g.Old[c.j]; {
		case old == match.None && g.New[c.i] == match.None:
			best[c.i] = c
			g.Link(c.i, c.j, match.Certain)
			if 2*c.marks < g.olds[c.i].marks {
				g.Confidence[c.i] = match.Guessed // A new item may have borrowed a part of the old one's memory.
			}
		case old == match.None:
			// The item is a copy, and therefore new. But if two items hold as much of the old memory, either may be the
			// original.
			g.copies[c.j] = true
			if c.all == best[c.i].all && !match.Equal(g.After[c.j], g.After[best[c.i].j]) {
				g.Confidence[c.i] = match.Tied
			}
		case c.all == best[old].all && g.New[c.i] == match.None:
			g.Confidence[c.i], g.Confidence[old] = match.Tied, match.Tied
		}
	}
	// If memory has moved between two elements that both remain, as with swapped sources, both are in doubt.
	for k, js := range holders {
		i := g.owner(k)
		if g.New[i] == match.None || slices.Contains(js, g.New[i]) {
			continue
		}
		for _, j := range js {
			if g.Old[j] != match.None {
				g.Confidence[i], g.Confidence[g.Old[j]] = match.Tied, match.Tied
			}
		}
	}
	for i, old := range g.olds {
		lost = append(lost, old.to-old.from-best[i].all)
	}
	return slices.ContainsFunc(g.olds, func(s *Shape) bool { return s.marks > 1 }), lost
}

// claims also returns which of After hold each address of Before.
func (g *group) claims() (claims []claim, holders map[int][]int) {
	holders = map[int][]int{}
	for j, s := range g.news {
		first := len(claims)
		for _, address := range s.memory.addresses[s.from:s.to] {
			k := s.memory.earlier.place(address)
			i := g.owner(k)
			if i == match.None {
				continue
			}
			at := first + slices.IndexFunc(claims[first:], func(c claim) bool { return c.i == i })
			if at < first {
				at, claims = len(claims), append(claims, claim{i: i, j: j})
			}
			c, held := &claims[at], g.olds[i].memory.direct[k]
			c.all++
			if held.element == g.olds[i] && held != c.last {
				c.marks, c.last = c.marks+1, held
			}
			holders[k] = append(holders[k], j)
		}
	}
	return claims, holders
}

// owner returns which of Before held the address at k, or None.
func (g *group) owner(k int) int {
	i, _ := slices.BinarySearchFunc(g.olds, k, func(s *Shape, k int) int { return s.to - 1 - k })
	if i == len(g.olds) || k < g.olds[i].from {
		return match.None
	}
	return i
}

// TreeShape returns the Shape of a view that is a tree of pointers, each of which is an element.
func TreeShape[N comparable](root N, address func(N) uintptr, name func(N) string, children func(N) []N) *Shape {
	m := &memory{}
	var build func(n N) *Shape
	build = func(n N) *Shape {
		// A pointer is the element itself, so it weighs as much as all the strings of a struct.
		const weight = 3
		s := &Shape{name: name(n), from: len(m.addresses), marks: weight, memory: m}
		for k := range uintptr(weight) {
			m.addresses, m.direct = append(m.addresses, address(n)+k), append(m.direct, mark{s, int(k) + 1})
		}
		for _, child := range children(n) {
			s.children = append(s.children, build(child))
		}
		s.to = len(m.addresses)
		return s
	}
	return build(root)
}
