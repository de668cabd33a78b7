package trial

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/domkeep/domkeep/internal/fuzzing/frozen"
	"github.com/domkeep/domkeep/internal/fuzzing/specimen"
)

// Search tries a rewrite first on all of libvirt's vocabulary, and then on domains that chance chooses.
type Search struct {
	Trial
	// Tried and Rejected count domains. Rejection is the last error.
	Tried, Rejected int
	Rejection       error
	// Failure is the first broken law, on Domain.
	Failure *Failure
	Domain  []byte
	// Swept says that all of the vocabulary has been tried.
	Swept bool

	splitter Splitter
	lost     map[string]bool
	seeds    [][]byte // the everyday domains that are yet to be tried
	random   *rand.Rand
}

// NewSearch returns a search whose domains depend on the seed alone.
func NewSearch(t Trial, seed uint64) *Search {
	s := &Search{Trial: t, lost: map[string]bool{}, random: rand.New(rand.NewPCG(seed, 0))}
	for _, entropy := range frozen.Seeds() {
		s.seeds = append(s.seeds, frozen.Domain(entropy))
	}
	slices.Reverse(s.seeds) // The richest domain is tried first.
	s.seeds = slices.Insert(slices.Insert(s.seeds, 1, frozen.Domain(nil)), 4, specimen.OddSeeds()...)
	return s
}

// Sweep tries every setting. It ends early only if more says so, or if the rewrite breaks a law
// other than by a loss. more is asked before each try.
func (s *Search) Sweep(more func() bool) {
	cutShort := false
	goOn := func() bool {
		cutShort = cutShort || !more() || s.Failure != nil && len(s.lost) == 0
		return !cutShort
	}
	// The first seeds have the forms of qemu content that matter most. The shortest seed that the rewrite takes then
	// carries the other settings.
	const leastSeeds = 4
	for i := 0; len(s.seeds) > 0 && (i < leastSeeds || s.splitter.Carrier == nil) && goOn(); i++ {
		if seed := s.nextSeed(); s.try(s.Trial, seed) && (s.splitter.Carrier == nil || len(seed) < len(s.splitter.Carrier)) {
			s.splitter.Carrier = seed
		}
	}
	once := s.Trial
	once.Twice = false
	// Once the search is to stop, every domain counts as taken, which ends its splitting.
	s.splitter.Try = func(domain []byte) bool { return !goOn() || s.try(once, domain) }
	for _, domain := range specimen.Sweep() {
		s.splitter.Cover(domain)
	}
	s.Swept = !cutShort
}

// Step tries one more domain.
func (s *Search) Step() {
	if len(s.seeds) > 0 {
		s.try(s.Trial, s.nextSeed())
	} else {
		s.try(s.Trial, s.byChance())
	}
}

// Lost returns the paths that were lost in any try, in order.
func (s *Search) Lost() []string { return slices.Sorted(maps.Keys(s.lost)) }

// Refused returns the paths of the sweep that the rewrite refuses, and so was not tested on.
func (s *Search) Refused() []string { return s.splitter.Refused() }

func (s *Search) nextSeed() (seed []byte) {
	seed, s.seeds = s.seeds[0], s.seeds[1:]
	return seed
}

// try reports whether the rewrite took a domain.
func (s *Search) try(t Trial, domain []byte) bool {
	failure, rejection := t.Judge(domain)
	s.Tried++
	if rejection != nil {
		s.Rejected, s.Rejection = s.Rejected+1, rejection
		return false
	}
	if failure == nil {
		return true
	}
	for _, path := range failure.Paths {
		s.lost[path] = true
	}
	if s.Failure == nil {
		s.Failure, s.Domain = failure, domain
	}
	return true
}

func (s *Search) byChance() []byte {
	entropy := make([]byte, 8+s.random.IntN(200))
	for i := range entropy {
		entropy[i] = byte(s.random.Uint32())
	}
	if s.random.IntN(2) == 0 {
		return specimen.Sampled(entropy)
	}
	return frozen.Domain(entropy)
}
