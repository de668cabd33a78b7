package trial

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/domkeep/domkeep/internal/specimen"
)

// Search tries a slow rewrite on the domains that say most first.
//
// Those are the sweep's, the largest first. One that is rejected comes again in halves. Every fourth try
// is an everyday domain, in case the rewrite takes nothing else. Chance chooses once the sweep is done.
type Search struct {
	Trial
	// Tried and Rejected count domains. Rejection is the last error.
	Tried, Rejected int
	Rejection       error
	// Failure is the first broken law, on Domain.
	Failure *Failure
	Domain  []byte

	lost         map[string]bool
	sweep, seeds [][]byte
	random       *rand.Rand
}

// NewSearch returns a search whose domains depend on the seed alone.
func NewSearch(t Trial, seed uint64) *Search {
	s := &Search{Trial: t, lost: map[string]bool{}, sweep: specimen.Sweep(), random: rand.New(rand.NewPCG(seed, 0))}
	for _, entropy := range specimen.EntropySeeds() {
		s.seeds = append(s.seeds, specimen.Realistic(entropy))
	}
	slices.Reverse(s.seeds) // the richest first
	s.seeds = slices.Insert(slices.Insert(s.seeds, 1, specimen.Realistic(nil)), 4, specimen.OddSeeds()...)
	return s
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
	switch {
	case sweeping:
		slices.SortStableFunc(s.sweep, func(a, b []byte) int { return len(b) - len(a) })
		domain, s.sweep, t.Twice = s.sweep[0], s.sweep[1:], false
	case len(s.seeds) > 0 && (!s.Swept() || s.Tried%2 == 0):
		domain, s.seeds = s.seeds[0], s.seeds[1:]
	default:
		domain = s.byChance()
	}
	failure, rejection := t.Judge(domain)
	if s.Tried++; rejection != nil {
		if s.Rejected, s.Rejection = s.Rejected+1, rejection; sweeping {
			s.sweep = append(s.sweep, Halves(domain)...)
		}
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
