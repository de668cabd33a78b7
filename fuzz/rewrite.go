// Package fuzz finds the domains on which your rewrite loses content.
//
//	func FuzzRewrite(f *testing.F) {
//		fuzz.Rewrite(f, myRewrite, nil)
//	}
//
// Plain go test runs the seeds; go test -fuzz=FuzzRewrite searches further.
package fuzz

import (
	"bytes"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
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
	h := harness{rewrite: rewrite}
	if o != nil {
		h.Options = *o
	}
	if err := h.prepare(); err != nil {
		f.Fatal(err)
	}
	seeds := map[string]bool{}
	for _, seed := range h.inputs {
		f.Add(seed)
		seeds[string(seed)] = true
	}
	reported := map[string]bool{}
	f.Fuzz(func(t *testing.T, input []byte) {
		domain := h.domain(input)
		switch found, rejection := h.judge(domain); {
		case rejection != nil:
			t.Skip("the rewrite rejected this domain:", syntax.Printable(rejection.Error()))
		case found == nil:
		case seeds[string(input)] && reported[found.law]:
			t.Skip("like an earlier seed,", found.law)
		default:
			reported[found.law] = seeds[string(input)]
			t.Fatal(h.report(domain, found))
		}
	})
}

type harness struct {
	Options
	rewrite  func([]byte) ([]byte, error)
	inputs   [][]byte
	verbatim map[string]bool // inputs that are domains, not entropy
}

func (h *harness) prepare() error {
	if h.rewrite == nil {
		return errors.New("fuzz: the rewrite is nil")
	}
	for i, seed := range h.Seeds {
		if _, err := domainxml.Parse(seed); err != nil {
			return fmt.Errorf("fuzz: Options.Seeds[%d]: %w", i, err)
		}
	}
	h.verbatim = map[string]bool{}
	for _, seed := range slices.Concat(h.Seeds, oddSeeds()) {
		h.verbatim[string(seed)] = true
	}
	h.inputs = slices.Concat(h.Seeds, entropySeeds(), oddSeeds())
	var rejection error
	for _, input := range h.inputs {
		if _, rejection = h.judge(h.domain(input)); rejection == nil {
			return nil
		}
	}
	return fmt.Errorf("fuzz: the rewrite rejected every seed, so nothing is tested; give domains that it accepts in Options.Seeds. The last error: %w", rejection)
}

// domain treats a mutated seed as entropy too: as XML it would soon be one that libvirt refuses.
func (h *harness) domain(input []byte) []byte {
	if h.verbatim[string(input)] {
		return input
	}
	return Domain(input)
}

// failure is a broken law. Two of a kind have the same law.
type failure struct{ law, detail string }

func (h *harness) report(domain []byte, found *failure) string {
	domain, found = h.shrink(domain, found)
	lines := strings.Split(fmt.Sprintf("%s:\n%s\n\nthe smallest domain found that shows it:\n%s", found.law, strings.TrimSpace(found.detail), domain), "\n")
	for i, line := range lines {
		lines[i] = syntax.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// judge runs both passes. rejection is the rewrite's error on the first.
func (h *harness) judge(domain []byte) (found *failure, rejection error) {
	once, found, rejection := h.pass(domain, "")
	if found != nil || rejection != nil {
		return found, rejection
	}
	twice, found, err := h.pass(once, " when run on its own output")
	switch {
	case found != nil || !h.Idempotent:
	case err != nil:
		found = &failure{"the rewrite is not idempotent: it rejects its own output", err.Error()}
	case !bytes.Equal(once, twice):
		found = &failure{"the rewrite is not idempotent: it changes its own output", changes(once, twice)}
	}
	return found, nil
}

func (h *harness) pass(input []byte, when string) (output []byte, found *failure, rejection error) {
	defer func() {
		if cause := recover(); cause != nil {
			found = &failure{"the rewrite panicked" + when, fmt.Sprintf("%v\n%s", cause, debug.Stack())}
		}
	}()
	if output, rejection = h.rewrite(bytes.Clone(input)); rejection != nil {
		return nil, nil, rejection
	}
	output = bytes.Clone(output) // the rewrite may reuse its buffer
	var loss *diff.LossError
	switch err := diff.Check(input, output); {
	case errors.As(err, &loss):
		if lost := slices.DeleteFunc(loss.Lost, func(c diff.Change) bool { return h.Allow != nil && h.Allow(c) }); len(lost) > 0 {
			found = &failure{fmt.Sprintf("the rewrite caused a loss of kind %s%s", lost[0].Loss, when), lost.String()}
		}
	case err != nil:
		found = &failure{"the rewrite's output is malformed" + when, errors.Unwrap(err).Error()}
	}
	return output, found, nil
}

func changes(before, after []byte) string {
	a, _ := domainxml.Parse(before) // both have passed diff.Check
	b, _ := domainxml.Parse(after)
	if report := diff.Compare(a, b); len(report) > 0 {
		return report.String()
	}
	return "the meaning is the same, but not the bytes"
}
