package desired

import (
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Survey is how a plan reads a live domain, for a caller who takes the live side into the declaration.
type Survey struct {
	// Ops would make the live domain follow the desired one, before anything is held or derived.
	Ops []patch.Op
	// Declared gives the desired element that a live one stands for. It may lack those inside equal subtrees.
	Declared map[*syntax.Node]*syntax.Node
	// Spared has the live parts that are ignored, and those that only other owners declare.
	Spared match.Selection
}

// Survey returns the plan's first round.
func (r *Result) Survey() Survey {
	p := r.planRound(&outcome{root: r.live}, r.spared)
	s := Survey{Ops: p.Ops, Declared: map[*syntax.Node]*syntax.Node{}, Spared: r.spared.With(nil)}
	for _, pairs := range []map[*syntax.Node]*syntax.Node{p.declared, r.devices.desired} {
		for live, declared := range pairs {
			if declared != nil && declared.Root() == r.Desired {
				s.Declared[live] = declared
			}
		}
	}
	for device := range domain.Devices(r.live) {
		if single := r.Desired.Child("devices").Find(device.Name()); single != nil && !libvirt.RuleOf(device).List {
			s.Declared[device] = single
		}
	}
	for device := range r.theirs.devices {
		if s.Declared[device] == nil {
			s.Spared.Add(match.Part{Node: device})
		}
	}
	return s
}

// PreviousOf returns the previous device that a desired one came from, or nil.
func (r *Result) PreviousOf(desired *syntax.Node) *syntax.Node { return r.devices.previous[desired] }
