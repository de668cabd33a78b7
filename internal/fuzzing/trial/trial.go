// Package trial puts a rewrite to the test: it judges what becomes of a domain, and cuts down one on which it fails.
package trial

import (
	"bytes"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Crash is the error of a Rewrite that did not refuse the domain but died of it, as with a panic.
type Crash struct{ Cause error }

func (c Crash) Error() string { return c.Cause.Error() }

// Trial is a rewrite with what is demanded of it.
type Trial struct {
	Rewrite func([]byte) ([]byte, error)
	// Policy returns what the rewrite may do to an input.
	Policy func(input *domainxml.Document) diff.Policy
	// Twice has it run on its own output too, and Idempotent demands that it changes nothing then.
	Twice, Idempotent bool
}

// Failure is a broken law. Two of a kind have the same Law.
type Failure struct {
	Law, Detail string
	// Paths has what was lost, without the predicates that tell namesakes apart.
	Paths []string

	first *syntax.Node // that was lost, in the input
}

// Judge runs the rewrite on a domain. rejection is its error on the first pass.
func (t Trial) Judge(domain []byte) (found *Failure, rejection error) {
	once, found, rejection := t.pass(domain, "")
	if found != nil || rejection != nil || !t.Twice {
		return found, rejection
	}
	twice, found, err := t.pass(once, " when run on its own output")
	switch {
	case found != nil:
		found.first = nil
	case t.Idempotent && err != nil:
		found = &Failure{Law: "the rewrite is not idempotent: it rejects its own output", Detail: err.Error()}
	case t.Idempotent && !bytes.Equal(once, twice):
		found = &Failure{Law: "the rewrite is not idempotent: it changes its own output", Detail: changes(once, twice)}
	}
	return found, nil
}

// run returns the rewrite's output both as it is and parsed, or else why there is none.
func (t Trial) run(input []byte) (output []byte, d *domainxml.Document, found *Failure, rejection error) {
	defer func() {
		if cause := recover(); cause != nil {
			found = &Failure{Law: "the rewrite panicked", Detail: fmt.Sprintf("%v\n%s", cause, debug.Stack())}
		}
	}()
	output, rejection = t.Rewrite(bytes.Clone(input))
	if errors.As(rejection, new(Crash)) {
		return nil, nil, &Failure{Law: "the rewrite crashed", Detail: rejection.Error()}, nil
	}
	if rejection != nil {
		return nil, nil, nil, rejection
	}
	d, err := domainxml.Parse(output)
	if err != nil {
		return nil, nil, &Failure{Law: "the rewrite's output is malformed", Detail: err.Error()}, nil
	}
	return bytes.Clone(output), d, nil, nil // The rewrite may reuse its buffer.
}

func (t Trial) pass(input []byte, when string) (output []byte, found *Failure, rejection error) {
	before, err := domainxml.Parse(input)
	if err != nil {
		return nil, nil, err
	}
	output, after, found, rejection := t.run(input)
	if after != nil {
		found = losses(before, t.Policy(before).Violations(before, after))
	}
	if found != nil {
		found.Law += when
	}
	return output, found, rejection
}

func losses(input *domainxml.Document, violations diff.Report) *Failure {
	if len(violations) == 0 {
		return nil
	}
	found, first := &Failure{Law: "the rewrite dropped a setting", Detail: violations.String()}, violations[0]
	if lost := violations.Lost(); lost != nil {
		found.Law, first = "the rewrite caused a loss of kind "+string(lost[0].Loss), lost[0]
	}
	var places locate.Locator
	byPath := map[string]*syntax.Node{}
	for n := range tree.Root(input).Walk() {
		byPath[places.Path(n)] = n
	}
	for _, c := range violations {
		n, attr := byPath[c.Path], ""
		if i := strings.LastIndex(c.Path, "/@"); n == nil && i >= 0 {
			n, attr = byPath[c.Path[:i]], c.Path[i:]
		}
		found.Paths = append(found.Paths, locate.Outline(n)+attr)
		if c == first {
			found.first = n
		}
	}
	return found
}

func changes(before, after []byte) string {
	a, errA := domainxml.Parse(before)
	b, errB := domainxml.Parse(after)
	if report := diff.Compare(a, b); len(report) > 0 && errors.Join(errA, errB) == nil {
		return report.String()
	}
	return "the meaning is the same, but not the bytes"
}

// Report words a failure with the domain that shows it, in lines that are safe for a terminal.
func (f *Failure) Report(domain []byte) string {
	lines := strings.Split(fmt.Sprintf("%s:\n%s\n\nthe smallest domain found that shows it:\n%s",
		f.Law, strings.TrimSpace(f.Detail), bytes.TrimSpace(domain)), "\n")
	for i, line := range lines {
		lines[i] = syntax.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return strings.Join(lines, "\n")
}
