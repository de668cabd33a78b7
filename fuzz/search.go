package fuzz

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/fuzzing/trial"
)

// SearchOptions steer a [Search].
type SearchOptions struct {
	// Policy, if it is set, returns what counts as a loss from one input.
	Policy func(input *domainxml.Document) diff.Policy
	// Seed decides the random domains.
	Seed uint64
	// Time is how long random domains are tried. Cutting a failing one down may take as long again, or five seconds.
	Time time.Duration
	// Progress, if it is set, is called before each try with a line for a person.
	Progress func(line string)
}

// Result is what a [Search] found.
type Result struct {
	// Tried and Refused count domains.
	Tried, Refused int
	// Swept says that all of libvirt's schema was tried.
	Swept bool
	// Lost has the paths that any try lost, and Untested those that the rewrite refuses.
	Lost, Untested []string
	// Failure names the first law that the rewrite broke, or is "". Input is a short
	// domain that shows the failure, and Report explains it to a person.
	Failure, Input, Report string
}

// ErrAllRefused says that a rewrite took no domain, so that nothing is known of it.
var ErrAllRefused = errors.New("the rewrite refused all domains")

// Crash marks an error of a rewrite as a crash, which is a failure. Any other error only refuses the domain.
func Crash(cause error) error { return trial.Crash{Cause: cause} }

// Search is [Rewrite] outside go test. It tries a rewrite on domains that have all that libvirt's
// schema has, and then on random ones. If ctx ends before a failure is found, Search returns its cause.
func Search(ctx context.Context, rewrite func([]byte) ([]byte, error), o SearchOptions) (Result, error) {
	if o.Policy == nil {
		o.Policy = func(*domainxml.Document) diff.Policy { return diff.Policy{} }
	}
	s := trial.NewSearch(trial.Trial{Rewrite: rewrite, Policy: o.Policy, Twice: true}, o.Seed)
	until := func(limit time.Duration, doing string) func() bool {
		start := time.Now()
		return func() bool {
			if o.Progress != nil {
				o.Progress(fmt.Sprintf("%s, %s: %d tried, %d refused", doing, time.Since(start).Round(time.Second), s.Tried,
					s.Rejected))
			}
			return ctx.Err() == nil && time.Since(start) < limit
		}
	}
	s.Sweep(until(math.MaxInt64, "sweeping"))
	for more := until(o.Time, "searching"); s.Failure == nil && s.Rejected < s.Tried && more(); {
		s.Step()
	}
	r := Result{Tried: s.Tried, Refused: s.Rejected, Swept: s.Swept, Lost: s.Lost(), Untested: s.Refused()}
	switch {
	case s.Failure != nil:
		input, failure := s.Shrink(s.Domain, s.Failure, until(max(o.Time, 5*time.Second), "cutting down"))
		r.Failure, r.Input, r.Report = failure.Law, string(input), failure.Report(input)
	case ctx.Err() != nil:
		return r, context.Cause(ctx)
	case s.Rejected == s.Tried:
		return r, fmt.Errorf("%w; its last failure: %w", ErrAllRefused, s.Rejection)
	}
	return r, nil
}
