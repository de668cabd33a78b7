// Package fuzz finds the domains on which your rewrite loses content.
//
//	func FuzzRewrite(f *testing.F) {
//		fuzz.Rewrite(f, myRewrite, nil)
//	}
//
// Plain go test runs the seeds; go test -fuzz=FuzzRewrite searches further. [Survey] lists
// every setting that a rewrite drops or alters.
package fuzz

import (
	"fmt"
	"slices"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/fuzzing/frozen"
	"github.com/domkeep/domkeep/internal/fuzzing/specimen"
	"github.com/domkeep/domkeep/internal/fuzzing/trial"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Options change what [Rewrite] demands. A nil *Options is valid.
type Options struct {
	// Seeds are domains of your own to try as well.
	Seeds [][]byte
	// Allow accepts a loss that the rewrite means to cause.
	Allow func(diff.Change) bool
	// Idempotent demands that the rewrite changes no byte of its own output.
	Idempotent bool
	// Strict fails on any setting that is dropped, and tries all that libvirt's schema has.
	Strict bool
}

// Rewrite fuzzes a function that takes a domain and returns one. Each domain goes
// through it twice, the second time as its own output, since a rewrite may lose
// only what it added itself.
//
// The test fails on a loss as [diff.Check] sees it, on output that is not a domain,
// and on a panic. The failure shows a domain cut down to what it takes. Returning
// an error rejects the input, which go test -v shows as skipped. That is no
// failure unless every seed is rejected.
//
// Rewrite calls f.Fuzz, with one []byte of entropy for [Domain].
func Rewrite(f *testing.F, rewrite func([]byte) ([]byte, error), o *Options) {
	f.Helper()
	h, err := newHarness(rewrite, o)
	if err != nil {
		f.Fatal(err)
	}
	seeds := map[string]bool{}
	for _, seed := range h.seeds {
		f.Add(seed)
		seeds[string(seed)] = true
	}
	reported := map[string]bool{}
	f.Fuzz(func(t *testing.T, input []byte) {
		switch domain, found, rejection := h.try(input); {
		case rejection != nil:
			t.Skip("the rewrite rejected this domain:", syntax.Printable(rejection.Error()))
		case found != nil && seeds[string(input)] && reported[found.Law]:
			t.Skip("like an earlier seed,", found.Law)
		case found != nil:
			reported[found.Law] = seeds[string(input)]
			t.Fatal(h.report(domain, found))
		}
	})
}

type harness struct {
	trial.Trial
	strict   bool
	seeds    [][]byte
	verbatim map[string]bool // seeds that are domains, not entropy
}

func newHarness(rewrite func([]byte) ([]byte, error), o *Options) (*harness, error) {
	if rewrite == nil {
		return nil, errNoRewrite
	}
	if o == nil {
		o = &Options{}
	}
	for i, seed := range o.Seeds {
		if _, err := domainxml.Parse(seed); err != nil {
			return nil, fmt.Errorf("fuzz: Options.Seeds[%d]: %w", i, err)
		}
	}
	policy := func(*domainxml.Document) diff.Policy { return diff.Policy{Strict: o.Strict, Allow: o.Allow} }
	h := &harness{Trial: trial.Trial{Rewrite: rewrite, Policy: policy, Twice: true, Idempotent: o.Idempotent},
		strict: o.Strict, verbatim: map[string]bool{}}
	domains := specimen.OddSeeds()
	if o.Strict {
		domains = append(domains, specimen.Sweep()...)
	}
	for _, domain := range slices.Concat(o.Seeds, domains) {
		h.verbatim[string(domain)] = true
	}
	h.seeds = slices.Concat(o.Seeds, frozen.Seeds(), domains)
	var rejection error
	for _, seed := range h.seeds {
		_, _, rejection = h.try(seed)
		if rejection == nil {
			return h, nil
		}
	}
	return nil, fmt.Errorf("fuzz: the rewrite rejected every seed, so nothing is tested; give domains that it accepts in Options.Seeds. The last error: %w", rejection)
}

// try judges the domains that an input stands for, and returns the first that fails. A mutated
// seed is entropy too: as XML it would soon be one that libvirt refuses.
func (h *harness) try(input []byte) (domain []byte, found *trial.Failure, rejection error) {
	pending := [][]byte{input}
	if !h.verbatim[string(input)] {
		pending[0] = Domain(input)
		if h.strict {
			pending = append(pending, specimen.Sampled(input))
		}
	}
	accepted := false
	judge := func(candidate []byte) bool {
		if found == nil {
			domain = candidate
			found, rejection = h.Judge(candidate)
			accepted = accepted || rejection == nil
		}
		return rejection == nil
	}
	for _, candidate := range pending {
		if h.strict && h.verbatim[string(input)] {
			(&trial.Splitter{Try: judge}).Cover(candidate)
		} else {
			judge(candidate)
		}
	}
	if accepted {
		rejection = nil
	}
	return domain, found, rejection
}

func (h *harness) report(domain []byte, found *trial.Failure) string {
	domain, found = h.Shrink(domain, found, trial.Tries(4000))
	return found.Report(domain)
}
