// Package merge joins two edits of one document.
//
// It pairs the base with each side as package compare does, and so finds each difference between the two
// sides together with its author (elements.go, commandline.go, comments.go):
//
//	base <driver cache='none'/>    ours <driver cache='unsafe'/>    theirs <driver cache='none' io='native'/>
//	cache differs, by ours.        io differs, by theirs.           result <driver cache='unsafe' io='native'/>
//
// The result is a copy of ours that takes the differences which are by theirs (build.go). A difference that both
// sides have made is a conflict. So are differences that make a fault only together (clashes.go). With
// conflicts there are two results, one in favour of each side, and markers.go prints them as one text.
package merge

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Side is one of the three documents.
type Side uint8

// The values of Side.
const (
	Base Side = iota
	Ours
	Theirs
	blend // It stands for a version that is made of both sides' edits.
)

var sides = [...]Side{Ours, Theirs}

func (s Side) other() Side { return Ours + Theirs - s }

// Job is a merge that is to be made.
type Job struct {
	// Documents are indexed by Side. The base has no Root if the sides have no ancestor.
	Documents [3]syntax.Document
	// Faults returns the reasons for which libvirt or QEMU would not take a document as it is meant.
	Faults func(syntax.Document) []string
	// Recalled is set if the base is no file, but what sync's record has of one.
	Recalled *Recalled
}

// Recalled says how far a base can be trusted that comes from sync's record. Such a base has no comments.
type Recalled struct {
	// Devices gives, for each Side, the device of the base that each of its devices comes from.
	Devices [3]map[*syntax.Node]*syntax.Node
	// Withheld are the parts of the base whose real values are not known.
	Withheld match.Selection
	// Assumed says that there is no record, and that ours only stands in for the base.
	Assumed bool
}

// Kind says why differences are in conflict.
type Kind string

// The values of Kind. Package reconcile describes each.
const (
	Value   Kind = "value"
	Removal Kind = "removal"
	Order   Kind = "order"
	Comment Kind = "comment"
	Clash   Kind = "clash"
	Move    Kind = "move"
	Unknown Kind = "unknown"
)

// Conflict is some differences that cannot all be merged.
type Conflict struct {
	Kind Kind
	// Cause is set for a Clash and a Move. It holds no secret.
	Cause string
	// Places are the elements concerned: in the base if that has them, and else in the sides.
	Places []*syntax.Node
	// Changes holds what each Side did. A comment has none.
	Changes [3][]change.Change
}

// Result is the outcome of a Job.
type Result struct {
	Conflicts []Conflict
	built     [3]*builder
}

// Favouring returns the merged document with each conflict decided for one side.
func (r *Result) Favouring(s Side) *syntax.Document { return &r.built[s].Document }

// difference is one thing that ours and theirs have otherwise.
type difference struct {
	by [3]bool // by Side, whether that side has changed the thing
	// contested says that the difference is part of a conflict, so that each result has its own side's version.
	contested bool
	conflict  int // the index of that

	topic   change.Topic
	nodes   [3][]*syntax.Node // by Side; for a value or a comment, the elements that hold it
	values  [3]*match.Value   // of a value
	entries [3]*entry         // of a fw_cfg entry
	comment bool
}

type merger struct {
	Job
	// twins gives, for an element of the base or of theirs, the element that stands for it; see identity.
	twins       map[*syntax.Node]*syntax.Node
	differences []*difference
	values      []*difference
	lists       []*list
	unmerged    []unmergedComments
	commentSets []*commentSet
	shells      []*syntax.Node // These containers are on one side only, and go if they end up empty.
	domains     []versions
	conflicts   []Conflict
}

// Run merges. It changes none of the documents, whose roots must have one name.
func (job Job) Run() (*Result, error) {
	m := &merger{Job: job, twins: map[*syntax.Node]*syntax.Node{}}
	var roots versions
	for s, d := range job.Documents {
		roots[s] = match.Root(d.Root, match.Meaning)
	}
	m.relate(roots.nodes())
	m.element(roots)
	m.contestArchitectures()
	m.outerComments()
	m.mergeComments()
	r := new(Result)
	if err := m.contestClashes(&r.built); err != nil {
		return nil, err
	}
	r.Conflicts = m.conflicts
	return r, shareDeclarations(r.built[Ours].Root, r.built[Theirs].Root)
}

// identity returns one element for all versions of n: that of ours if there is one, and else that of theirs.
func (m *merger) identity(n *syntax.Node) *syntax.Node { return cmp.Or(m.twins[n], n) }

// relate notes that the lists of elements are versions of one another, element by element.
func (m *merger) relate(nodes [3][]*syntax.Node) {
	for _, s := range [...]Side{Theirs, Base} {
		for i, n := range nodes[s] {
			m.twins[n] = cmp.Or(at(nodes[Ours], i), at(nodes[Theirs], i), n)
		}
	}
}

// at returns an item of a list, or the zero value if the list is too short.
func at[T any](list []T, i int) (item T) {
	if i >= 0 && i < len(list) {
		return list[i]
	}
	return item
}

// differ finds the authors of a difference by a test for equal versions, and makes it a conflict if both sides are.
// It returns nil if the sides agree.
func (m *merger) differ(d difference, same func(a, b Side) bool) *difference {
	if same(Ours, Theirs) {
		return nil
	}
	for _, s := range sides {
		d.by[s] = !same(Base, s)
	}
	m.differences = append(m.differences, &d)
	switch {
	case d.by[Ours] != d.by[Theirs] && m.isInDoubt(&d):
		m.contest(Unknown, "", &d)
	case d.by[Ours] != d.by[Theirs]:
		break
	case d.comment:
		m.contest(Comment, "", &d)
	case d.topic == change.Order:
		m.contest(Order, "", &d)
	case !d.has(Base) && d.topic != change.Value && isListed(d.nodes[Ours][0]):
		m.contest(Clash, "each side adds another under one name", &d)
	case !d.has(Ours) || !d.has(Theirs):
		m.contest(Removal, "", &d)
	default:
		m.contest(Value, "", &d)
	}
	return &d
}

func (d *difference) has(s Side) bool {
	if d.topic == change.Value {
		return d.values[s] != nil
	}
	return d.nodes[s] != nil
}

// isInDoubt reports whether a recalled base cannot tell who has made a difference.
func (m *merger) isInDoubt(d *difference) bool {
	if m.Recalled == nil || d.comment || !d.has(Base) {
		return false
	}
	switch {
	case m.Recalled.Assumed:
		return d.by[Theirs]
	case !d.has(Ours) || !d.has(Theirs) || d.topic == change.Order:
		return false
	case d.topic == change.Value:
		return m.Recalled.Withheld.Has(d.nodes[Base][0], d.values[Base].Name)
	}
	return m.withholds(d.nodes[Base])
}

// contest makes one conflict of some differences.
func (m *merger) contest(kind Kind, cause string, differences ...*difference) {
	m.conflicts = append(m.conflicts, Conflict{Kind: kind, Cause: cause})
	m.involve(len(m.conflicts)-1, differences...)
}

// involve makes some differences part of a conflict.
func (m *merger) involve(conflict int, differences ...*difference) {
	c := &m.conflicts[conflict]
	for _, d := range differences {
		d.contested, d.conflict = true, conflict
		if place := at(d.nodes[Base], len(d.nodes[Base])-1); place != nil {
			c.Places = append(c.Places, place)
		} else {
			c.Places = slices.Concat(c.Places, d.nodes[Ours], d.nodes[Theirs])
		}
		for _, s := range sides {
			if d.by[s] && !d.comment {
				c.Changes[s] = append(c.Changes[s], d.changeBy(s))
			}
		}
	}
}

// changeBy returns what one side did to the base.
func (d *difference) changeBy(s Side) change.Change {
	c := change.Change{Kind: change.Modified, Loss: change.LossNone, Topic: d.topic,
		Before: d.nodes[Base], After: d.nodes[s], Old: d.values[Base], New: d.values[s],
		OldEntry: d.entries[Base], NewEntry: d.entries[s]}
	switch {
	case d.topic == change.Order && len(c.Before) > 0:
		c.Kind, c.Moved = change.Reordered, c.Before[0]
	case !d.has(Base):
		c.Kind = change.Added
		if d.topic == change.Value && c.Before == nil {
			c.Before = c.After // The element is new too, and a report reads the old value from it.
		}
	case !d.has(s):
		c.Kind = change.Removed
	}
	if d.topic == change.Entry && c.Kind == change.Modified && c.OldEntry.Payload() != c.NewEntry.Payload() {
		c.Loss = change.LossFwCfg // A report takes a change without a loss for a mere move.
	}
	return c
}
