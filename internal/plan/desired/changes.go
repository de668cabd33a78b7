package desired

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/syntax"
)

// changes returns what is written, and then what is held.
func (r *Result) changes() []change.Change {
	written := r.annotate(r.written, r.compare(r.written, false))
	for i := range written {
		if written[i].IsHeld() { // The change is to an element around the held part, and is itself written.
			written[i].Risk = nil
		}
	}
	if r.written == r.wanted {
		return written
	}
	wanted := r.annotate(r.wanted, r.compare(r.wanted, false))
	return append(written, slices.DeleteFunc(wanted, func(c change.Change) bool { return !c.IsHeld() })...)
}

// Drift returns the inverse of all the changes, held or not: the way from the wanted domain to the live one.
func (r *Result) Drift() (wanted *syntax.Node, _ []change.Change) {
	drift := r.annotate(r.wanted, r.compare(r.wanted, true))
	// A lost effect or a device's move follows from other changes, so it is held if none is written.
	if held := slices.IndexFunc(drift, change.Change.IsHeld); held >= 0 && len(r.compare(r.written, false)) == 0 {
		for i := range drift {
			if !drift[i].IsHeld() {
				drift[i].Risk = drift[held].Risk
			}
		}
	}
	return r.wanted.root, drift
}

// compare finds the differences between the live domain and an outcome, whose devices it need not guess at.
func (s *session) compare(o *outcome, inverse bool) []change.Change {
	if o.root == s.live {
		return nil
	}
	known := map[*syntax.Node]*syntax.Node{}
	for live := range domain.Devices(s.live) {
		if now := o.now(live); now != nil {
			known[live], known[now] = now, live
		}
	}
	if inverse {
		return compare.Edited(o.root, s.live, known).Changes
	}
	return compare.Edited(s.live, o.root, known).Changes
}

func (r *Result) annotate(o *outcome, compared []change.Change) (changes []change.Change) {
	risks := map[match.Part]*change.Risk{}
	for _, h := range r.hazards {
		for _, part := range h.parts {
			// If a change has several risks, the report names the first one that holds it.
			if other := risks[part]; other == nil || other.Verdict < h.Verdict {
				risks[part] = &h.Risk
			}
		}
	}
	for _, c := range compared {
		for _, part := range o.partsAround(c) {
			c.Why = cmp.Or(c.Why, o.whys[part])
			if risk := risks[part]; risk != nil && (c.Risk == nil || c.Risk.Verdict < risk.Verdict) {
				c.Risk = risk
			}
		}
		if c.Topic == change.Order {
			c.Why = change.Declared
		}
		if r.HeldWhole() {
			c.Risk = &r.hazards[0].Risk
		}
		c.Why = cmp.Or(c.Why, change.Derived)
		changes = append(changes, c)
	}
	return changes
}

// partsAround returns the originals of what a finding is about: the parts themselves, then
// what is inside an element that came or went, and then the elements around them.
func (o *outcome) partsAround(f change.Change) []match.Part {
	var own, inside, around []match.Part
	for _, n := range slices.Concat(f.Before, f.After) {
		switch f.Topic {
		case change.Order, change.Effect:
			continue // Such changes follow from the changes of other elements.
		case change.Value:
			own = append(own, match.Part{Node: o.origin(n), Attr: cmp.Or(f.Old, f.New).Name})
		case change.Address:
			n = cmp.Or(n.Find(libvirt.Address), n)
			fallthrough
		default:
			own = append(own, match.Part{Node: o.origin(n)})
			if f.Topic == change.Address && !n.Is("address") {
				continue
			}
			for inner := range n.Walk() {
				inside = append(inside, match.Part{Node: o.origin(inner)})
				for a := range inner.Attrs() {
					inside = append(inside, match.Part{Node: o.origin(inner), Attr: a.Name})
				}
			}
		}
		for ; n != nil; n = n.Parent() {
			around = append(around, match.Part{Node: o.origin(n)})
		}
	}
	return slices.Concat(own, inside, around)
}

// whyOf returns the reason for which a live part, or an element around it, has changed.
func (o *outcome) whyOf(part match.Part) change.Why {
	why := o.whys[part]
	for n := part.Node; n != nil; n = n.Parent() {
		why = cmp.Or(why, o.whys[match.Part{Node: n}])
	}
	return cmp.Or(why, change.Derived)
}

// clashesOfNew returns a change for each device by which a new VM clashes with another.
func (r *Result) clashesOfNew() (changes []change.Change) {
	for _, h := range r.hazards {
		changes = append(changes, change.Change{Kind: change.Added, Loss: change.LossNone,
			After: []*syntax.Node{h.parts[0].Node}, Why: change.Declared, Risk: &h.Risk})
	}
	return changes
}
