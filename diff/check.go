package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/plan/abi"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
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
// and the error of [domainxml.Parse], wrapped, if either is no domain, network or storage pool.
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
	// ShowSecrets leaves passwords and inline payloads readable in what is reported.
	ShowSecrets bool
}

// Check is the function [Check] under the policy. The error's Lost holds all that fails, losses or not.
func (p Policy) Check(before, after []byte) error {
	var documents [2]*domainxml.Document
	for i, data := range [...][]byte{before, after} {
		d, err := domainxml.ParseAny(data)
		if documents[i] = d; err == nil {
			err = kinds.Need(tree.Root(documents[0]), tree.Root(d))
		}
		if err != nil {
			return fmt.Errorf("diff: %s: %w", [...]string{"before", "after"}[i], err)
		}
	}
	if failed := p.Violations(documents[0], documents[1]); len(failed) > 0 {
		return &LossError{failed}
	}
	return nil
}

// Violations returns the changes from before to after that fail the policy.
func (p Policy) Violations(before, after *domainxml.Document) Report {
	changes := slices.DeleteFunc(compare.All(tree.Root(before), tree.Root(after)).Changes, func(f change.Change) bool {
		return f.Loss == change.LossNone && (!p.Strict || !f.Drops())
	})
	if p.ABI {
		changes = abi.Add(changes, tree.Root(before), tree.Root(after), p.Strict)
	}
	return Options{ShowSecrets: p.ShowSecrets}.describe(changes, p.Allow)
}

// Allowing returns a function for [Policy.Allow] that accepts any change of what a selector selects in
// before, or of what is inside that. A part of a QEMU option stands for all of the option. A nil
// selector allows nothing.
func Allowing(before *domainxml.Document, selector domainxml.Selector) (func(Change) bool, error) {
	if selector == nil {
		return nil, nil
	}
	selected, err := selector.Select(before)
	if err != nil {
		return nil, fmt.Errorf("diff: %w", err)
	}
	lastOfOption := map[*syntax.Node]*syntax.Node{} // A change of an option has the path of its last argument.
	for _, dom := range before.Domains() {
		for _, o := range qemu.Options(tree.Root(dom)) {
			lastOfOption[o.Nodes[0]], lastOfOption[o.Last()] = o.Last(), o.Last()
		}
	}
	var places locate.Locator
	paths := map[string]bool{}
	for _, node := range selected {
		n := (*syntax.Node)(node.Element)
		if attr, err := libvirt.ParseName(node.Attr); err == nil && node.Attr != "" && lastOfOption[n] == nil {
			paths[places.AttrPath(n, attr)] = true
		} else {
			paths[places.Path(cmp.Or(lastOfOption[n], n))] = true
		}
	}
	return func(c Change) bool { return within(c.Path, paths) }, nil
}

// within reports whether path, or that of an ancestor, is one of paths.
func within(path string, paths map[string]bool) bool {
	for ; len(paths) > 0 && path != ""; path = path[:max(0, strings.LastIndexByte(path, '/'))] {
		if paths[path] {
			return true
		}
	}
	return false
}
