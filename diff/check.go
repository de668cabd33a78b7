package diff

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/plan/abi"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/syntax"
)

// LossError is the error with which [Check] reports losses. Under a [Policy], Lost also has the
// other changes that fail it, for which [Change.Lost] is false.
type LossError struct{ Lost Report }

func (e *LossError) Error() string {
	cause := "lost content or moved a device"
	if e.Lost.Lost() == nil {
		cause = "made changes that the policy does not allow"
	}
	return "diff: the rewrite " + cause + ":\n" + strings.TrimSuffix(e.Lost.String(), "\n")
}

// Check returns a [*LossError] if the rewrite from before to after lost anything,
// and the error of [domainxml.Parse], wrapped, if either is not a domain.
func Check(before, after []byte) error { return Policy{}.Check(before, after) }

// Policy says which changes fail a check. The zero value is that of [Check].
type Policy struct {
	// Strict also fails on anything else that was removed.
	Strict bool
	// ABI also fails on all that a running guest would notice, as before a migration or a restore: the machine,
	// the CPU, the memory layout, and each device's model and address. It passes what backs a device, tuning
	// and, unless Strict is set, metadata. It fails on all that libvirt's own check would, and on some more.
	ABI bool
	// Allow, if it is set, accepts the changes for which it returns true.
	Allow func(Change) bool
}

// Check is the function [Check] under the policy. The error's Lost holds all that fails, losses or not.
func (p Policy) Check(before, after []byte) error {
	// No element outlives this call, so their memory can be borrowed.
	scratches := [...]*syntax.Scratch{syntax.Borrow(), syntax.Borrow()}
	defer scratches[0].Release()
	defer scratches[1].Release()
	var roots [2]*syntax.Node
	for i, data := range [...][]byte{before, after} {
		tree, err := p.parse(scratches[i], data)
		roots[i] = tree.Root
		if err != nil || !tree.Root.Is("domain") {
			_, err = domainxml.Parse(data)
			return fmt.Errorf("diff: %s: %w", [...]string{"before", "after"}[i], err)
		}
	}
	if failed := p.violations(roots[0], roots[1], Options{}); len(failed) > 0 {
		return &LossError{failed}
	}
	return nil
}

// parse reads data where it is, which is safe since describe copies what it quotes.
// It takes a copy if there is an Allow, which might write to data.
func (p Policy) parse(scratch *syntax.Scratch, data []byte) (syntax.Document, error) {
	if p.Allow != nil {
		return scratch.Parse(data)
	}
	return scratch.ParseText(unsafe.String(unsafe.SliceData(data), len(data)), nil)
}

// Violations returns the changes from before to after that fail the policy, reported as o says.
func (p Policy) Violations(before, after *domainxml.Document, o Options) Report {
	return p.violations(rootOf(before), rootOf(after), o)
}

func (p Policy) violations(before, after *syntax.Node, o Options) Report {
	var findings []compare.Finding
	if p.Strict {
		findings = slices.DeleteFunc(compare.All(before, after).Findings, func(f compare.Finding) bool {
			return f.Loss == compare.LossNone && !f.Drops()
		})
	} else {
		findings = compare.Losses(before, after)
	}
	if p.ABI {
		findings = abi.Add(findings, before, after, p.Strict)
	}
	return o.describe(findings, p.Allow)
}
