package reconcile

import (
	"errors"
	"slices"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/plan/restore"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Restore puts back into damaged, in its place, the content that [diff.Compare] reports as
// lost from original. It only adds, except for a value that it is putting back, so the
// rewrite's other changes stay. Content that the rewrite overrode is said again behind that.
//
// It returns the losses that remain, so an empty report means that all is back.
// It does not move devices back to their addresses, bring back a device for the
// sake of foreign content inside it, or displace metadata that the rewrite wrote.
// On an error damaged is unchanged.
func Restore(damaged, original *domainxml.Document) (diff.Report, error) {
	return RestoreOptions{}.Restore(damaged, original)
}

// RestoreOptions say what is to come back. The zero value is what [Restore] uses.
type RestoreOptions struct {
	// Strict also brings back whatever else was removed. Changed values stay changed.
	Strict bool
	// Only, if it is set, restores what it selects in the original and nothing else, whether
	// that was removed or changed. A selected device comes back as it was, with its address.
	Only domainxml.Selector
	// ShowSecrets leaves passwords and inline payloads readable in the report.
	ShowSecrets bool
}

// Restore is the function [Restore] with the options. It returns what was to come back and did not.
func (o RestoreOptions) Restore(damaged, original *domainxml.Document) (diff.Report, error) {
	root := tree.Root(damaged)
	if err := needOneKind(damaged, original); err != nil {
		return nil, err
	}
	scope := restore.Scope{Strict: o.Strict}
	if o.Only != nil {
		scope.Only = match.Selection{}
		if err := planning.Select(scope.Only, o.Only, original); err != nil {
			return nil, prefixed(err)
		}
		if len(scope.Only) == 0 {
			return nil, errors.New("reconcile: nothing in the original is selected; try the XPath with domkeep get")
		}
	}
	if err := syntax.Atomically(root, func() error { return scope.Run(root, tree.Root(original)) }); err != nil {
		return nil, prefixed(err)
	}
	remaining := slices.DeleteFunc(compare.All(tree.Root(original), root).Changes, func(f change.Change) bool {
		return !scope.Wants(f)
	})
	return planning.Report(report.Options{Secrets: o.ShowSecrets}.Describe(remaining, nil)), nil
}
