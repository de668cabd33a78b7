package record

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// position says where a withheld value stood in its class. The record has one only if the class
// held values of other writers too.
type position struct {
	// Of is the size of the class.
	Of int `json:"of"`
	// At is the value's number in it, counted from 1. It is 0 if a value that no owner declares came earlier: its
	// writer may replace that by removing it and appending another, which would move ours and keep the size.
	At int `json:"at,omitempty"`
}

// positionsIn returns, for each declaration, the positions of its withheld values in the live domain.
func positionsIn(live *syntax.Node, declarations []desired.Declaration) []map[int]position {
	index, declared := indexValues(live), map[*value]bool{}
	slots := make([][]*slot, len(declarations))
	for i, d := range declarations {
		slots[i] = index.slotsOf(d.Domain, func(v *value) string {
			return syntax.BreaksToSpaces(patternOf(v.Node, v.Attr.Local, v.text))
		})
		for _, group := range byClass(slots[i]) {
			free := byText(*group[0].class)
			for _, s := range group {
				if same := free[s.text]; len(same) > 0 {
					s.found, free[s.text], declared[same[0]] = same[0], same[1:], true
				}
			}
		}
	}
	positions := make([]map[int]position, len(declarations))
	for i := range declarations {
		positions[i] = map[int]position{}
		number := map[*slot]int{}
		for n, s := range slots[i] {
			number[s] = n
		}
		for _, group := range byClass(slots[i]) {
			values, at := *group[0].class, map[*value]int{}
			for k := 0; k < len(values) && declared[values[k]]; k++ {
				at[values[k]] = k + 1
			}
			ours := len(slices.DeleteFunc(slices.Clone(group), func(s *slot) bool { return s.found == nil }))
			for _, s := range group {
				if len(values) > ours {
					positions[i][number[s]] = position{len(values), at[s.found]}
				}
			}
		}
	}
	return positions
}

func byText(values []*value) map[string][]*value {
	found := map[string][]*value{}
	for _, v := range values {
		found[v.text] = append(found[v.text], v)
	}
	return found
}

// recaller finds the live values that the marks of a record stand for.
type recaller struct {
	*liveValues
	positions map[*slot]position
	claimed   map[*value]bool // by our own slots
}

// recall makes parsed entries the domains that were declared, as far as the live domain still shows that.
// own may be nil. It returns what History has as Undecided and Doubt.
func recall(own *recalled, others []*recalled, live, wanted *syntax.Node) (undecided []*syntax.Node, doubt, err error) {
	r := recaller{indexValues(live), map[*slot]position{}, map[*value]bool{}}
	var slots []*slot
	if own != nil {
		slots = r.slotsIn(own)
		r.findDesired(slots, wanted)
		for _, group := range byClass(slots) {
			if left := r.findRest(group); len(left) > 0 {
				doubt = cmp.Or(doubt, fmt.Errorf("%s may or may not be what sync declared before, since its record holds no secret to tell by; "+
					"remove the value that is to go by hand, then %s", locate.Path(left[0].Node), Forget))
			}
		}
		err = recallMetadata(own.Domain, live)
	}
	ours := r.claimed
	for _, other := range others {
		r.claimed = map[*value]bool{}
		theirs := r.slotsIn(other)
		for _, group := range byClass(theirs) {
			for _, v := range r.findRest(group) {
				if !ours[v] {
					undecided = append(undecided, v.Node)
				}
			}
		}
		slots, err = append(slots, theirs...), cmp.Or(err, recallMetadata(other.Domain, live))
	}
	for _, s := range slots {
		err = cmp.Or(err, s.fill())
	}
	return undecided, doubt, err
}

func (r *recaller) slotsIn(entry *recalled) []*slot {
	slots := r.slotsOf(entry.Domain, func(v *value) string { return v.text })
	for number, p := range entry.stored.Withheld {
		if number >= 0 && number < len(slots) {
			r.positions[slots[number]] = p
		}
	}
	return slots
}

func (r *recaller) claim(s *slot, v *value) { s.found, r.claimed[v] = v, true }

// placed returns the live value at a slot's recorded position, or nil if the class has changed its size since.
func (r *recaller) placed(s *slot) *value {
	if p := r.positions[s]; p.Of == len(*s.class) && p.At > 0 && p.At <= p.Of {
		return (*s.class)[p.At-1]
	}
	return nil
}

// findDesired gives the slots the live values that the desired domain still declares, which are certain.
func (r *recaller) findDesired(slots []*slot, wanted *syntax.Node) {
	declared := map[[2]string]int{}
	for _, v := range valuesOf(wanted) {
		declared[[2]string{v.scope, v.text}]++
	}
	take := func(s *slot, v *value) bool {
		if v == nil || s.found != nil || r.claimed[v] || declared[[2]string{v.scope, v.text}] == 0 {
			return false
		}
		declared[[2]string{v.scope, v.text}]--
		r.claim(s, v)
		return true
	}
	for _, s := range slots {
		take(s, r.placed(s))
	}
	for _, group := range byClass(slots) {
		// With no other writer in the class, the values are in the order of the slots.
		for i := 0; i < len(group) && len(group) == len(*group[0].class); i++ {
			take(group[i], (*group[0].class)[i])
		}
		waiting := slices.DeleteFunc(slices.Clone(group), func(s *slot) bool { return s.found != nil })
		for _, v := range *group[0].class {
			if len(waiting) > 0 && take(waiting[0], v) {
				waiting = waiting[1:]
			}
		}
	}
}

// findRest finds the values of a class's remaining slots. If that would be a guess, it returns the candidates.
func (r *recaller) findRest(group []*slot) (candidates []*value) {
	waiting := slices.DeleteFunc(slices.Clone(group), func(s *slot) bool { return s.found != nil })
	candidates = slices.DeleteFunc(slices.Clone(*group[0].class), func(v *value) bool { return r.claimed[v] })
	if len(waiting) == 0 || len(candidates) == 0 {
		return nil
	}
	moved := func(s *slot) bool { v := r.placed(s); return v == nil || s.found != nil && s.found != v }
	if !slices.ContainsFunc(group, moved) {
		for _, s := range waiting {
			r.claim(s, r.placed(s))
		}
		return nil
	}
	_, hadStrangers := r.positions[group[0]]
	allAlike := len(byText(candidates)) == 1 && len(*group[0].class) >= r.positions[group[0]].Of
	if !allAlike && (hadStrangers || len(candidates) > len(waiting)) {
		return candidates
	}
	for i := range min(len(waiting), len(candidates)) {
		r.claim(waiting[i], candidates[i])
	}
	return nil
}

func (s *slot) fill() error {
	switch {
	case s.found == nil:
		return nil // The value has gone from the VM, so its mark matches nothing.
	case s.Attr == syntax.Name{}:
		return s.Node.SetMixedText(s.found.text)
	}
	return s.Node.EditAttrs([]syntax.Attr{{Name: s.Attr, Value: s.found.text}}, nil)
}

// recallMetadata gives each application's element the content that it has in the live domain.
func recallMetadata(recorded, live *syntax.Node) error {
	contents := map[syntax.Name]*syntax.Node{}
	for n := range live.Find(libvirt.Metadata).Children() {
		contents[n.Name()] = n
	}
	metadata := recorded.Find(libvirt.Metadata)
	for _, n := range slices.Collect(metadata.Children()) {
		if content := contents[n.Name()]; content != nil {
			if _, err := xmledit.Insert(metadata, content, n); err != nil {
				return err
			}
			n.Remove()
		}
	}
	return nil
}
