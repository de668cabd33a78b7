// Package restore plans how to put back what a rewrite lost.
//
// It undoes changes of package compare, in the original's order, so that each element
// finds the one before it back already. It only adds, except for a value that it is putting back:
//
//	original -smbios a    damaged -smbios b    result -smbios a -smbios b
//	original -cpu a       damaged -cpu b       result -cpu a
package restore

import (
	"errors"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Scope says what is to come back. The zero value is the losses.
type Scope struct {
	Strict bool            // and all else that was removed
	Only   match.Selection // of the original; if not nil, nothing else
}

// Wants reports whether a change is one to undo.
func (s Scope) Wants(f change.Change) bool {
	if s.Only == nil {
		return f.Loss != change.LossNone || s.Strict && f.Kind == change.Removed
	}
	var attr syntax.Name
	if f.Topic == change.Value && f.Old != nil {
		attr = f.Old.Name
	}
	if slices.ContainsFunc(f.Before, func(n *syntax.Node) bool {
		return s.Only.Has(n, attr) || f.Topic == change.Option && s.Only.Has(n, syntax.Plain("value"))
	}) {
		return true
	}
	// What is selected may lie inside what went or moved.
	went, moved := f.Topic == change.Element && f.Kind == change.Removed, f.Topic == change.Address
	for part := range s.Only {
		for n := part.Node; n != nil && f.Before != nil; n = n.Parent() {
			if n.Parent() == f.Before[0] && (went || moved && n.Name() == libvirt.Address) {
				return true
			}
		}
	}
	return false
}

// Run makes and applies one plan after the other, since each changes how the next reads the domain.
// Options that were torn apart pair with their neighbours into options that nobody wrote, an element
// without its namespace is not the element, and only what is there has an order and an effect.
func (s Scope) Run(damaged, original *syntax.Node) error {
	const tries = 3 // Content that comes back can reveal further losses, so the plan is made again.
	if err := tornOptions(damaged, original, s).Apply(damaged); err != nil {
		return err
	}
	r := run{Scope: s, damaged: damaged, original: original, withheld: map[*syntax.Node]bool{}}
	result := compare.All(original, damaged)
	for _, topics := range [][]change.Topic{
		{change.Declaration}, {change.Element, change.Value, change.Option,
			change.Entry, change.Address}, {change.Order}, {change.Effect},
	} {
		for changed, try := true, 0; changed && try < tries; try++ {
			var err error
			if changed, err = r.undoAll(result, topics); err != nil {
				return err
			} else if changed {
				result = compare.All(original, damaged)
			}
		}
	}
	return nil
}

type run struct {
	Scope
	damaged, original *syntax.Node
	withheld          map[*syntax.Node]bool // by the changes' subjects
}

var errUndefinable = errors.New("libvirt would refuse the result")

// undoAll undoes the wanted changes on some topics. What does not go with the rewrite's
// own changes, such as a boot order that another disk has now, is withheld.
func (r *run) undoAll(result compare.Result, topics []change.Topic) (changed bool, err error) {
	const singly = 32 // Each try reads the whole domain, so only this many changes are tried one by one.
	wanted := r.planner(result).wanted(topics)
	changed, err = r.try(result, wanted)
	if !errors.Is(err, errUndefinable) {
		return changed, err
	}
	for i := 0; i < len(wanted); {
		element, from := subject(wanted[i]), i
		for i < len(wanted) && subject(wanted[i]) == element {
			i++
		}
		done, err := false, errUndefinable
		if from < singly || wanted[from].Loss != change.LossNone {
			done, err = r.try(result, wanted[from:i])
		}
		changed, r.withheld[element] = changed || done, errors.Is(err, errUndefinable)
		if err != nil && !r.withheld[element] {
			return false, err
		}
	}
	return changed, nil
}

func (r *run) try(result compare.Result, changes []change.Change) (changed bool, err error) {
	p := r.planner(result)
	for _, f := range changes {
		p.undo(f)
	}
	if len(p.Ops) == 0 || !r.Strict && r.Only == nil {
		return len(p.Ops) > 0, p.Apply(r.damaged)
	}
	before := domain.AllFaults(r.damaged)
	err = syntax.Atomically(r.damaged, func() error {
		if err := p.Apply(r.damaged); err != nil ||
			len(domain.AllFaults(r.damaged).Beyond(before, domain.AllFaults(r.original))) == 0 {
			return err
		}
		return errUndefinable
	})
	return err == nil, err
}
