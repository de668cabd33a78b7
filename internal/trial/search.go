package trial

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/specimen"
)

// Search tries a slow rewrite on the domains that say most first.
//
// Those are the sweep's, by how many names they have that the rewrite has not taken yet. One that is rejected
// comes again in halves. Every fourth try is an everyday domain, in case the rewrite takes nothing else.
// Chance chooses once the sweep is done.
type Search struct {
	Trial
	// Tried and Rejected count domains. Rejection is the last error.
	Tried, Rejected int
	Rejection       error
	// Failure is the first broken law, on Domain.
	Failure *Failure
	Domain  []byte

	lost   map[string]bool
	sweep  []candidate
	seeds  [][]byte
	taken  map[string]bool // the names in the sweep's domains that the rewrite took
	random *rand.Rand
}

// NewSearch returns a search whose domains depend on the seed alone.
func NewSearch(t Trial, seed uint64) *Search {
	s := &Search{Trial: t, lost: map[string]bool{}, taken: map[string]bool{}, random: rand.New(rand.NewPCG(seed, 0))}
	s.add(specimen.Sweep())
	for _, entropy := range specimen.EntropySeeds() {
		s.seeds = append(s.seeds, specimen.Realistic(entropy))
	}
	slices.Reverse(s.seeds) // the richest first
	s.seeds = slices.Insert(slices.Insert(s.seeds, 1, specimen.Realistic(nil)), 4, specimen.OddSeeds()...)
	return s
}

// candidate is a domain of the sweep, with the names in it. They are written as os/kernel and disk@type.
type candidate struct {
	domain []byte
	names  []string
}

func (s *Search) add(domains [][]byte) {
	for _, domain := range domains {
		d, _ := domainxml.Parse(domain) // the sweep's are well formed
		names := map[string]bool{}
		for n := range rootOf(d).Walk() {
			names[n.Parent().Tag()+"/"+n.Tag()] = true
			for name := range n.Props() {
				names[n.Tag()+"@"+name] = true
			}
		}
		s.sweep = append(s.sweep, candidate{domain, slices.Collect(maps.Keys(names))})
	}
}

// Swept reports whether all of the vocabulary has been tried.
func (s *Search) Swept() bool { return len(s.sweep) == 0 }

// Done reports whether more tries would say nothing new.
func (s *Search) Done() bool {
	if s.Failure != nil {
		return s.Swept() || len(s.lost) == 0
	}
	return len(s.seeds) == 0 && s.Rejected == s.Tried
}

// Lost returns the paths that were lost in any try, in order.
func (s *Search) Lost() []string { return slices.Sorted(maps.Keys(s.lost)) }

// Step tries one domain.
func (s *Search) Step() {
	t, sweeping := s.Trial, !s.Swept() && s.Tried%4 != 3
	var domain []byte
	var names []string
	switch {
	case sweeping:
		for i := range s.sweep {
			s.sweep[i].names = slices.DeleteFunc(s.sweep[i].names, func(name string) bool { return s.taken[name] })
		}
		slices.SortStableFunc(s.sweep, func(a, b candidate) int {
			return cmp.Or(len(b.names)-len(a.names), len(b.domain)-len(a.domain))
		})
		domain, names, s.sweep, t.Twice = s.sweep[0].domain, s.sweep[0].names, s.sweep[1:], false
	case len(s.seeds) > 0 && (!s.Swept() || s.Tried%2 == 0):
		domain, s.seeds = s.seeds[0], s.seeds[1:]
	default:
		domain = s.byChance()
	}
	failure, rejection := t.Judge(domain)
	s.Tried++
	if rejection != nil {
		s.Rejected, s.Rejection = s.Rejected+1, rejection
		if sweeping {
			s.add(Halves(domain))
		}
		return
	}
	for _, name := range names {
		s.taken[name] = true
	}
	if failure == nil {
		return
	}
	for _, path := range failure.Paths {
		s.lost[path] = true
	}
	if s.Failure == nil {
		s.Failure, s.Domain = failure, domain
	}
}

func (s *Search) byChance() []byte {
	entropy := make([]byte, 8+s.random.IntN(200))
	for i := range entropy {
		entropy[i] = byte(s.random.Uint32())
	}
	if s.random.IntN(2) == 0 {
		return specimen.Sampled(entropy)
	}
	return specimen.Realistic(entropy)
}
