package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// libvirt has no compare-and-swap, so a define overwrites what another writer did since our last read. Most writes
// send an event, which says where they were but not what. So each event during our define is answered with a dump.
// If that dump is older than our define, it has the other's write, which is then put back. An event that neither
// such a dump nor the read-back accounts for may stand for a lost write, and fails the VM.

// ErrRace says that another writer changed a VM just as it was written, and that the other's change may be lost.
var ErrRace = errors.New("another writer changed the VM just as it was written")

// part is what one event is about: the title, the description or one application's metadata.
// The zero value is the rest of the definition.
type part struct{ element, space string }

var (
	rest       part
	recordPart = part{"metadata", libvirt.RecordSpace}
)

func (p part) String() string {
	switch {
	case p == rest:
		return "the definition"
	case p.space != "":
		return "the metadata of " + syntax.Printable(p.space)
	}
	return "the " + p.element
}

// in returns the part's element in a domain, or nil.
func (p part) in(d *domainxml.Document) *syntax.Node {
	element := tree.Root(d).Child(p.element)
	if p.element != "metadata" {
		return element
	}
	for child := range element.Children() {
		if child.Name().Space == p.space {
			return child
		}
	}
	return nil
}

// same reports whether two domains have the same in this part.
func (p part) same(a, b *domainxml.Document) bool {
	if p == rest {
		return withoutMetadata(a) == withoutMetadata(b)
	}
	x, y := p.in(a), p.in(b)
	return x == y || x != nil && y != nil && match.Equal(match.Of(x, match.Meaning), match.Of(y, match.Meaning))
}

func withoutMetadata(d *domainxml.Document) (text string) {
	for n := range tree.Root(d).Children() {
		if !libvirt.MatchesAny("title|description|metadata", n.Tag()) {
			text += n.String()
		}
	}
	return text
}

// copyTo gives a domain this part as another has it.
func (p part) copyTo(to, from *domainxml.Document) (err error) {
	if old := p.in(to); old != nil {
		old.Remove()
	}
	parent := tree.Root(to)
	if p.in(from) != nil && p.element == "metadata" {
		parent, err = xmledit.Ensure(parent, libvirt.Metadata)
	}
	if p.in(from) != nil && err == nil {
		_, err = xmledit.Append(parent, p.in(from))
	}
	return err
}

// witness counts the writes to one VM that libvirt tells of.
type witness struct {
	subscription
	heard chan struct{} // holds a token after each event

	mu     sync.Mutex
	writes map[part]int
}

func (c *Conn) witness(ctx context.Context, vm string) (_ *witness, err error) {
	w := &witness{heard: make(chan struct{}, 1), writes: map[part]int{}}
	w.subscription, err = c.listen(ctx, func(e Event) {
		if e.VM != vm || e.Namespace == libvirt.LiveNoteSpace {
			return
		}
		switch e.Kind {
		case DefinitionChanged:
			w.note(rest)
		case TitleChanged:
			w.note(part{element: "title"})
		case DescriptionChanged:
			w.note(part{element: "description"})
		case MetadataChanged:
			w.note(part{"metadata", e.Namespace})
		case StateChanged:
		}
	})
	return w, err
}

func (w *witness) note(written part) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes[written]++
	offer(w.heard)
}

func (w *witness) count() map[part]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.writes)
}

// during calls write, and returns a dump for each event that came meanwhile.
func (w *witness) during(write func(), dump func() (*domainxml.Document, error)) (seen []*domainxml.Document) {
	written := make(chan struct{})
	go func() {
		defer close(written)
		write()
	}()
	for {
		select {
		case <-written:
			return seen
		case <-w.heard:
			if d, err := dump(); err == nil { // If the dump fails, the event stays unexplained, and is reported as a race.
				seen = append(seen, d)
			}
		}
	}
}

// await waits for the event of our own write. libvirt has sent those of all earlier writes before it.
func (w *witness) await(own part) {
	// A driver that sends no events must not hold every write up for long.
	for patience := time.After(2 * time.Second); w.ended != nil && w.count()[own] == 0; {
		select {
		case <-w.heard:
		case <-w.ended:
			return
		case <-patience:
			return
		}
	}
}

// others returns how often others have written each part, given the part that we wrote once.
func (w *witness) others(own part) map[part]int {
	writes := w.count()
	writes[own]--
	maps.DeleteFunc(writes, func(_ part, count int) bool { return count <= 0 })
	return writes
}

// race is what is known of other writers around one define.
type race struct {
	old, given, now *domainxml.Document // old is nil for a new VM
	seen            []*domainxml.Document
	writes          map[part]int
}

// hasOurs reports whether a dump has any of the changes that the define made.
func (r race) hasOurs(dump *domainxml.Document) bool {
	if r.old == nil {
		return true
	}
	ours := diff.Compare(r.old, r.given)
	return slices.ContainsFunc(diff.Compare(r.old, dump), func(c diff.Change) bool {
		return slices.ContainsFunc(ours, func(our diff.Change) bool { return our.Kind == c.Kind && our.Path == c.Path })
	})
}

// overwritten returns the states that the VM was seen in between our last read and our define.
func (r race) overwritten() []*domainxml.Document {
	for i, dump := range r.seen {
		if dump.String() == r.now.String() || r.hasOurs(dump) {
			return r.seen[:i]
		}
	}
	return r.seen
}

// verdict sorts the parts that others have written.
type verdict struct {
	later  []part // written after our define, and so kept
	lost   []part // overwritten, but theirs has them
	unseen []part // perhaps overwritten, and in no dump
	theirs *domainxml.Document
}

// judge accounts for each event. departs reports whether the read-back has more or less than what was defined.
func (r race) judge(departs func() bool) (v verdict) {
	if len(r.writes) == 0 {
		return v
	}
	states := append([]*domainxml.Document{r.old}, r.overwritten()...)
	v.theirs = states[len(states)-1]
	for p, writes := range r.writes {
		seen := 0
		for i := 1; i < len(states); i++ {
			if !p.same(states[i-1], states[i]) {
				seen++
			}
		}
		switch {
		case p != rest && !p.same(r.given, r.now):
			v.later = append(v.later, p) // libvirt replaces such a part whole, so no earlier write to the part counts.
			continue
		case p == rest && writes > seen && departs():
			v.later, writes = append(v.later, p), writes-1
		}
		if writes > seen {
			v.unseen = append(v.unseen, p)
		} else if seen > 0 {
			v.lost = append(v.lost, p)
		}
	}
	return v
}

// recover puts back what a define was seen to overwrite, and returns the VM as it then is.
// The error is errOtherWriter if our define was undone for that, so that it must be planned again.
func (t *turn) recover(ctx context.Context, r race, v verdict, now *vm) (*vm, error) {
	contested := slices.ContainsFunc(v.lost, func(p part) bool { return p == rest || !p.same(r.old, r.given) })
	var err error
	switch {
	case contested && v.later == nil && v.unseen == nil:
		if _, err = t.replace(ctx, now, v.theirs); err == nil {
			return nil, errOtherWriter
		}
	case !contested && v.lost != nil:
		now, err = t.rewrite(ctx, v.restoring(r.given))
	}
	if contested || err != nil {
		var again raceError // The write that was to put things back may have raced with yet another.
		errors.As(err, &again)
		v.unseen = slices.Concat(v.unseen, v.lost, again)
	}
	if v.unseen != nil {
		return nil, raceError(v.unseen)
	}
	return now, nil
}

// restoring returns the plan that puts the lost parts back, unless they have been written again since.
func (v verdict) restoring(given *domainxml.Document) planner {
	return func(current *vm) (next *domainxml.Document, err error) {
		if current == nil {
			return nil, ErrNotFound
		}
		next = current.definition.Clone()
		for _, p := range v.lost {
			if p.same(next, given) {
				err = errors.Join(err, p.copyTo(next, v.theirs))
			}
		}
		return next, err
	}
}

// raceError is ErrRace, with the parts whose changes may be lost.
type raceError []part

func (raceError) Unwrap() error { return ErrRace }

func (e raceError) Error() string {
	return fmt.Sprintf("%v, and its change to %s may be lost; check that, and have the writer repeat it",
		ErrRace, libvirt.OneOf(names(e)))
}

func names(parts []part) (names []string) {
	for _, p := range parts {
		names = append(names, p.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
