package desired

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Job is what a live domain is to follow.
type Job struct {
	// Desired has been through normal.Run, and holds no policy. So has Previous.Domain.
	Desired *syntax.Node
	// Previous is what the same owner declared last. Its Domain is nil if there is no history.
	Previous Declaration
	// Others are the declarations of other owners, which stay.
	Others []Declaration
	// Peers are the desired domains of the other owners who are synced along with this one, by owner.
	// What they declare is never removed, so that it can move from one file to another. See HandOver.
	Peers   map[string]*syntax.Node
	Prune   bool
	Libvirt libvirt.Version
	// Whole says that Desired is meant to be all of the VM: its dk:undeclared is report or remove.
	Whole bool
	// Autostart is the dk:autostart of Desired, or "". A plan only passes it on to the next one's history.
	Autostart string
	// FreePorts is how many hotplug ports the result must have free.
	FreePorts int
	// Ignored parts stay as they are, and Forced ones change whatever the harm. Both may be in any of the domains.
	Ignored, Forced match.Selection
	// Host is set if the result is to be defined on a host.
	Host *Host
	// Mirror says that Desired is a dump of the same VM. Every difference then counts, and none is a harm.
	Mirror bool
	// OverlaysDiffer says that a snapshot's overlay on a declared image counts as another image.
	OverlaysDiffer bool
}

// Declaration is a domain as an owner declared it, with what became of its devices.
type Declaration struct {
	Owner    string
	Domain   *syntax.Node
	Bindings map[*syntax.Node]Binding // by the devices of Domain; it may lack some or all
	// Autostart is its dk:autostart, or "".
	Autostart string
	// Adopting keeps holding the changes that the first sync held because it had no previous domain.
	Adopting bool
}

// Host is what only a host can tell of a VM. The functions may be nil, and are called only if the answer matters.
type Host struct {
	// Bases returns, by the place of each overlay that a snapshot made, the place of the image below it.
	Bases func() map[string]string
	// Rival returns the name of another VM that a claim conflicts with, or "".
	Rival func(domain.Claim) string
}

// Result is a plan with its outcome.
type Result struct {
	// Root is the domain as it is to be written. If Edited is false, it is the live domain itself.
	Root   *syntax.Node
	Edited bool
	// Changes go from the live domain to Root. Those that are held come last, and Root lacks them.
	Changes []change.Change

	*session
	wanted, written *outcome // wanted has every change, and written leaves out the held ones.
	hazards         []*hazard
	holds           match.Selection
}

// session is one job on one live domain.
type session struct {
	Job
	live    *syntax.Node
	devices *pairing
	theirs  *otherOwners
	spared  match.Selection // These are never edited: ignored parts, other owners' parts and overlaid images.

	aroundForced map[*syntax.Node]bool // see forces
}

// Plan works out what the live domain must become, and changes none of its inputs. live is nil for a new VM.
// With an error the Result shows what was planned up to there, and must not be written.
func (job Job) Plan(live *syntax.Node) (*Result, error) {
	s := &session{Job: job, live: live, spared: match.Selection{}, devices: newPairing(), theirs: new(otherOwners)}
	maps.Copy(s.spared, job.Ignored)
	if job.Mirror {
		for _, n := range domain.LiveState(live, job.Desired) {
			s.spared.Add(match.Part{Node: n})
		}
	}
	r := &Result{session: s, Root: live, holds: match.Selection{}}
	if live == nil {
		return r, r.planNew()
	}
	r.wanted = &outcome{root: live}
	r.written = r.wanted
	if err := s.prepare(); err != nil {
		return r, err
	}
	if p := s.planRound(r.wanted, s.spared); len(p.Ops) == 0 && job.FreePorts == 0 {
		return r, p.refusal
	}
	r.wanted = s.editCopy(s.spared)
	// Sparing one part that another owner declares can reveal another, as when an element goes piece by piece.
	for s.spareTheirs(r.wanted) {
		r.wanted = s.editCopy(s.spared)
	}
	err := r.hold()
	r.Root, r.Changes = r.written.root, r.changes()
	r.Edited = r.Root != live
	return r, cmp.Or(err, r.written.err, r.refuseTies())
}

// prepare decides which device is which, once for all rounds.
func (s *session) prepare() (err error) {
	s.theirs = s.readOthers()
	if s.devices, err = s.pairDevices(); err != nil {
		return err
	}
	for live, desired := range s.devices.desired {
		if live.Is("disk") && !s.Mirror && (s.ignoresImage(live) || s.ignoresImage(desired) || s.overlays(live, desired)) {
			s.spared.Add(imageParts(live, desired)...)
		}
	}
	return nil
}

// planNew plans a VM that does not exist yet. It is defined whole or, if it clashes with another, not at all.
func (r *Result) planNew() error {
	r.wanted = copyOf(r.Desired)
	err := r.keepPortsFree(r.wanted.root)
	r.written, r.Root, r.Edited = r.wanted, r.wanted.root, true
	r.hazards = r.takenClaims(r.wanted)
	r.Changes = r.clashesOfNew()
	if slices.ContainsFunc(r.Changes, change.Change.IsHeld) {
		r.Root, r.Edited = nil, false
	}
	return err
}

// hold finds the harms of the wanted outcome, and plans again without those that may not be written.
func (r *Result) hold() error {
	r.written = r.wanted
	if r.Mirror {
		return nil
	}
	if wholesale := r.wholesale(r.wanted); wholesale != nil {
		r.hazards = append(r.hazards, wholesale)
		if wholesale.Verdict == change.Held {
			r.written = &outcome{root: r.live}
			return nil
		}
	}
	found := slices.Concat(r.devices.hazards, r.hazardsOf(r.wanted))
	r.hazards = append(r.hazards, found...)
	// Holding one change can make another harmful: a disk that stays keeps its image from a new one.
	for {
		found = slices.DeleteFunc(slices.Clone(found), func(h *hazard) bool { return h.Verdict != change.Held })
		if len(found) == 0 {
			return nil
		}
		before := len(r.holds)
		for _, h := range found {
			h.holdIn(r.holds)
		}
		if len(r.holds) == before {
			return errors.New(found[0].Cause + ", and the rest cannot be written without that; " + found[0].Remedy)
		}
		r.written = r.editCopy(r.holds.With(r.spared))
		found = r.hazardsOf(r.written)
		r.hazards = append(r.hazards, found...)
	}
}

// Now returns what has become of an element of the live domain in Root, or nil if it has gone.
func (r *Result) Now(live *syntax.Node) *syntax.Node { return r.written.now(live) }

// Origin returns the element of the live or the desired domain that an element of Root is a copy of, or else n itself.
func (r *Result) Origin(n *syntax.Node) *syntax.Node { return r.written.origin(n) }

// Apply makes the live domain itself what Root is, by running the same rounds on it, so that
// handles to its elements stay valid.
// The Changes then no longer describe it.
func (r *Result) Apply() error {
	if !r.Edited {
		return nil
	}
	return syntax.Atomically(r.live, func() error {
		inPlace := &outcome{root: r.live}
		r.edit(inPlace, r.holds.With(r.spared))
		return inPlace.err
	})
}

// HeldWhole reports whether nothing of the plan may be written, not even its history.
func (r *Result) HeldWhole() bool {
	return r.Root == nil || slices.ContainsFunc(r.hazards,
		func(h *hazard) bool { return h.Harm == change.Wholesale && h.Verdict == change.Held })
}
