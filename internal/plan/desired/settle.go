package desired

import (
	"errors"
	"sync"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Job is what a live domain is to follow.
type Job struct {
	Desired, Previous *syntax.Node // from schema.Normalize; Previous may be nil
	Prune             bool
	Libvirt           schema.Version
	Ignored           match.Selection // in any of the three domains
}

func (job Job) plan(live *syntax.Node) *planner {
	in := inputs{
		habits:      schema.HabitsFor(job.Desired, live, job.Libvirt),
		hasPrevious: job.Previous != nil,
		ignored:     job.Ignored,
		fits:        map[[2]*match.Item]bool{},
		lastBus:     sync.OnceValue(func() int { return pci.LastBusInUse(live, job.Desired, job.Libvirt) }),
	}
	p := in.planner(job.Prune)
	for _, n := range schema.Excluded(live, job.Desired) {
		if !job.Ignored.Has(n, syntax.Name{}) {
			p.remove(n)
		}
	}
	p.commandLine(live, job.Desired, job.Previous)
	p.element(match.Root(live, match.Meaning), match.Root(job.Desired, match.Meaning), match.Root(job.Previous, match.Meaning))
	return p
}

// Settled reports whether Settle would change nothing.
func (job Job) Settled(live *syntax.Node) bool {
	p := job.plan(live)
	return len(p.Ops) == 0 && p.refusal == nil
}

// Settle edits live in rounds until a plan is empty, which proves that no drift remains. The second plan
// nearly always is. Each round applies its plan, and then removes what libvirt had derived from the values
// that changed, such as the <backingStore> of a disk with a new source, so that libvirt derives it again.
// At the end definable.go makes sure that libvirt takes the result, and that no device moves.
//
// After an error live holds what was done up to there, and what was refused.
func (job Job) Settle(live *syntax.Node) error {
	const rounds = 6
	var before baseline
	for round := 0; ; round++ {
		p := job.plan(live)
		switch {
		case len(p.Ops) == 0 && (p.refusal != nil || round == 0):
			return p.refusal
		case len(p.Ops) == 0:
			planned := live.String()
			if err := p.makeDefinable(live, job, before); err != nil || live.String() == planned || round >= rounds {
				return err
			}
			continue // without their addresses, devices have an order
		case round >= rounds:
			return &patch.Error{Node: p.Ops[0].Node, Err: errors.New("this does not read back as the desired domain declares it; run lint on the desired domain and mend what it finds")}
		case round == 0:
			before = baselineOf(live, job.Libvirt)
		}
		derived := schema.WatchDerived(live, job.Desired, job.Previous, job.Libvirt, p.undeclaredPart)
		if err := errors.Join(p.refusal, p.Apply(live)); err != nil {
			return err
		}
		// What goes may itself be the source of something else.
		for stale := derived.Stale(); stale != nil; stale = derived.Stale() {
			removal := new(patch.Plan)
			removal.RemoveParts(stale)
			if err := removal.Apply(live); err != nil {
				return err
			}
		}
	}
}

// undeclaredPart reports whether the desired domain is silent on a part of the live one.
func (p *planner) undeclaredPart(part schema.Part) bool {
	declared := p.declared[part.Node]
	switch {
	case p.ignored.Has(part.Node, syntax.Plain(part.Attr)) || !part.IsValue && p.holdsIgnored(part.Node):
		return false
	case declared == nil || !part.IsValue:
		return declared == nil
	case part.Attr == "":
		return !declared.HasText()
	}
	return declared.Get(part.Attr) == ""
}
