package specimen

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
)

// A sweep unfolds the vocabulary into a tree of places, and writes domains until each place has been in one.
//
// Every element is written with an aim: a place at or below it that is still missing. The aim decides the
// element's variant, and all else that is missing and fits that variant comes along. To reach
// disk/source/host, a disk gets the type network, and its source a protocol that has hosts.

// place is a path of the vocabulary, or one value of a selecting attribute.
type place struct {
	*vocabulary.Term
	value   string
	parent  *place
	nested  *place // the first place on the way here that is inside one of its own kind
	inner   []*place
	rivals  []*place // the siblings that it, or a value of it, may rule out, and the reverse
	sample  string   // see samplesByPlace
	written int
	missing int // places at or below it
}

// unfold makes the places inside p. An element inside one of its own kind gets only the children that it needs.
func (p *place) unfold(depth int) *place {
	p.missing, p.sample = 1, sampleAt(p)
	add := func(inner *place) {
		p.inner, p.missing = append(p.inner, inner.unfold(depth+1)), p.missing+inner.missing
	}
	for i := 0; p.Content != nil && i < len(p.Content.Terms); i++ {
		t := p.Content.Terms[i]
		inner := &place{Term: t, parent: p, nested: p.nested}
		if t.Content != nil && p.nested != nil && (!t.Required || t.Name == p.nested.Name) {
			continue
		}
		if t.Content != nil && p.nested == nil && p.isInside(t) {
			inner.nested = inner
		}
		add(inner)
		for k := 0; p.Repeats && depth <= 2 && isSelector(t) && k < len(t.Values); k++ {
			add(&place{Term: t, value: t.Values[k].Text, parent: p})
		}
	}
	for _, inner := range p.inner {
		if inner.Name == "address" && p.Content.Term("vendor") != nil && p.Name == "source" {
			// Together these children need an order, and an address of another form. The vocabulary does not say so.
			term := *inner.Term
			term.Rivals, inner.Term = []string{"vendor", "product"}, &term
		}
		for _, rival := range inner.Rivals {
			name, _, _ := strings.Cut(rival, "=")
			if i := slices.IndexFunc(p.inner, func(other *place) bool { return other.Name == name }); i >= 0 {
				inner.rivals, p.inner[i].rivals = append(inner.rivals, p.inner[i]), append(p.inner[i].rivals, inner)
			}
		}
	}
	return p
}

func (p *place) isInside(t *vocabulary.Term) bool {
	return p != nil && (p.Name == t.Name && p.Content == t.Content || p.parent.isInside(t))
}

func (p *place) markWritten() {
	p.written++
	if p.written == 1 {
		for ; p != nil; p = p.parent {
			p.missing--
		}
	}
}

// toward returns the place inside p on the way to aim, or nil if aim is p.
func (p *place) toward(aim *place) *place {
	for aim != nil && aim.parent != p {
		aim = aim.parent
	}
	return aim
}

type sweeper struct {
	turn   int        // which of a place's variants and values comes first
	single bool       // no element gets a namesake
	random *rand.Rand // if set, chance chooses, and nothing is aimed at
}

// Sweep returns a few large domains that together have every element and attribute of libvirt's schema.
func Sweep() [][]byte { return sweeper{}.all() }

// SweepSingly is Sweep with no element repeated, which takes more domains. Each turn gives other variants and values.
func SweepSingly(turn int) [][]byte { return sweeper{turn: turn, single: true}.all() }

// Sampled turns any bytes into a domain with a random part of libvirt's vocabulary.
func Sampled(entropy []byte) []byte {
	seed := fnv.New64a()
	seed.Write(entropy)
	root := rootPlace()
	return sweeper{random: rand.New(rand.NewPCG(seed.Sum64(), 0))}.write(root, nil, root).domain()
}

func rootPlace() *place { return (&place{Term: domain.Kind.Root().Term}).unfold(0) }

func (s sweeper) all() (domains [][]byte) {
	root := rootPlace()
	for e := s.next(root, nil); e != nil; e = s.next(root, nil) {
		domains = append(domains, e.domain())
	}
	return domains
}

// next writes the element at p for the first missing place that can stand in parent, or returns nil.
func (s sweeper) next(p *place, parent *element) *element {
	var search func(aim *place) *element
	search = func(aim *place) (e *element) {
		if aim.written == 0 {
			before := p.missing
			e = s.write(p, parent, aim)
			if e != nil && p.missing < before {
				return e
			}
		}
		for _, inner := range aim.inner {
			if inner.missing > 0 && parent.allows(inner, p) {
				e = search(inner)
				if e != nil {
					return e
				}
			}
		}
		return nil
	}
	return search(p)
}

// write returns the element at p with aim in it, or nil if no variant has that.
func (s sweeper) write(p *place, parent *element, aim *place) *element {
	e := &element{place: p, parent: parent, values: map[string]string{}}
	variants := e.variants(aim)
	if len(variants) == 0 {
		return nil
	}
	step := p.toward(aim)
	e.values, e.aimed = variants[s.below(len(variants), p)], step
	for _, inner := range p.inner {
		if inner.Content == nil && inner.value == "" && !isSelector(inner.Term) && e.admits(inner) {
			s.setValue(e, inner)
		}
	}
	if step != nil && step.Content == nil && !e.has(step) {
		return nil
	}
	if step != nil && step.Content != nil {
		child := s.write(step, e, aim)
		if child == nil {
			return nil
		}
		e.children = append(e.children, child)
	}
	for _, inner := range p.inner {
		if inner.Content != nil && e.admits(inner) {
			s.addChildren(e, inner)
		} else if e.has(inner) {
			inner.markWritten()
		}
	}
	p.markWritten()
	return e
}

// below chooses among n: in turn, so that many elements at one place differ.
func (s sweeper) below(n int, p *place) int {
	if s.random != nil {
		return s.random.IntN(n)
	}
	return (p.written + s.turn) % n
}

func (s sweeper) setValue(e *element, p *place) {
	if values := e.choices(p); len(values) > 0 {
		e.values[p.Name] = values[s.below(len(values), p)]
	}
}

func (s sweeper) addChildren(e *element, p *place) {
	add := func(child *element) bool {
		if child != nil {
			e.children = append(e.children, child)
		}
		return child != nil
	}
	odds := 1 + len(e.inner)/8 // An optional child is in a random domain once in this many times.
	for !e.has(p) || p.Repeats && !s.single {
		if s.random != nil && (s.random.IntN(odds+1) > 0 || !add(s.write(p, e, p))) || s.random == nil && !add(s.next(p, e)) {
			break
		}
	}
	for p.Name == "certificate" && !s.single && len(e.children) < 3 && add(s.write(p, e, p)) {
		continue // A smartcard has exactly three certificates.
	}
	if !e.has(p) && (p.Required || essential(p) || e.needsAChild(p)) {
		add(s.write(p, e, p))
	}
}

// essential reports whether libvirt needs an element that its schema leaves optional.
func essential(p *place) bool {
	return p.parent.parent == nil && slices.Contains([]string{"name", "memory", "os"}, p.Name) ||
		p.Name == "type" && p.parent.Name == "os"
}
