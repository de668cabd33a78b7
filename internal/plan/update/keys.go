package update

import (
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// An item has two witnesses: its memory (shape.go) and its keys, such as a target, a MAC, a serial or a source. Either
// can mislead. A JSON copy has new memory, and a loop that writes items by index gives old memory new keys.
//
//	memory says     keys say                            hidden content
//	A               A, or are split between A and B     stays with it
//	A               all of them B                       refused
//	A, but moved    nobody                              refused: a renamed item and a template look alike
//	nothing         A, whose memory is found nowhere    stays, or is refused if a new item under an old name is as likely
//	nothing         nobody                              none: the item is new

// keyWitness knows the keys of a group's items.
type keyWitness struct {
	*group
	olds, news [][]match.Key
	holders    map[match.Key][]int // of Before
}

// sourceKey stands for what a device is backed by, where that is no key of its own, such as a NIC's bridge.
var sourceKey = &libvirt.Key{Common: true}

func keysOf(item *match.Item) []match.Key {
	keys := match.KeysOf(item)
	if source := item.Group(syntax.Plain("source")); len(source) == 1 && source[0].Node.HasAttrs() &&
		!item.Node.Is("disk") {
		keys = append(keys, match.Key{Key: sourceKey, Value: strconv.FormatUint(source[0].Digest(), 16)})
	}
	return keys
}

func (g *group) keyWitness() keyWitness {
	const enough = 8 // Looking at only this many holders of one key keeps the time linear for long lists of equal items.
	w := keyWitness{group: g, holders: map[match.Key][]int{}}
	for i, item := range g.Before {
		w.olds = append(w.olds, keysOf(item))
		for _, key := range w.olds[i] {
			if len(w.holders[key]) < enough {
				w.holders[key] = append(w.holders[key], i)
			}
		}
	}
	for _, item := range g.After {
		w.news = append(w.news, keysOf(item))
	}
	return w
}

// names reports whether a key says what an item is. An alias and an address stay in place when a loop writes by index.
func names(key match.Key) bool { return !key.Weak && !key.Decisive }

// shared returns the keys that Before[i] and After[j] both have, and that pass a test.
func (w keyWitness) shared(i, j int, test func(match.Key) bool) []match.Key {
	return slices.DeleteFunc(slices.Clone(w.olds[i]),
		func(key match.Key) bool { return !test(key) || !slices.Contains(w.news[j], key) })
}

// rivals returns the others of Before that have given up a key which After[j] has, and Before[i] has not.
func (w keyWitness) rivals(i, j int) (rivals []int) {
	for _, key := range w.news[j] {
		if !names(key) || slices.Contains(w.olds[i], key) {
			continue
		}
		for _, other := range w.holders[key] {
			if w.New[other] == match.None || !slices.Contains(w.news[w.New[other]], key) {
				rivals = append(rivals, other)
			}
		}
	}
	return rivals
}

func (w keyWitness) moved(i, j int) bool { return i != j && !w.inPlace(i, j) }

func (w keyWitness) doubt(indexes ...int) {
	for _, i := range indexes {
		w.Confidence[i] = match.Tied
	}
}

// checkMemory doubts the pairs that memory made, where the keys contradict it. lost says how many
// of its strings and pointers each of Before has lost.
func (w keyWitness) checkMemory(lost []int) {
	for i, j := range w.New {
		if j == match.None || slices.Equal(w.olds[i], w.news[j]) {
			continue
		}
		kept := w.shared(i, j, names)
		// A disk's target is more a place than a name. To close a gap, code gives a disk the target of one that has gone.
		if lost[i] <= 1 && w.Before[i].Node.Is("disk") && differOnlyInTarget(w.Before[i], w.After[j]) {
			continue
		}
		for _, rival := range w.rivals(i, j) {
			if !slices.ContainsFunc(kept, func(key match.Key) bool { return !slices.Contains(w.olds[rival], key) }) {
				w.doubt(i, rival)
			}
		}
		if len(kept) == 0 && slices.ContainsFunc(w.olds[i], names) && lost[i] > 1 && w.moved(i, j) {
			w.doubt(i)
		}
	}
	w.doubtShift()
	// An item may have an old item's memory only because that served as its template. A third item then has all of the
	// old item's keys.
	for j, i := range w.Old {
		if i != match.None || len(w.news[j]) < 2 {
			continue
		}
		for _, i := range w.holders[w.news[j][0]] {
			if w.New[i] != match.None && slices.Equal(w.olds[i], w.news[j]) && !slices.Equal(w.olds[i], w.news[w.New[i]]) {
				w.doubt(i)
			}
		}
	}
}

// doubtShift doubts the items that have taken the images or serials of others, if several have and the list has another
// length. A loop that writes a new list over the old one by index does that, and numbers the targets as they were.
func (w keyWitness) doubtShift() {
	if len(w.Before) == len(w.After) {
		return
	}
	var takers []int
	for i, j := range w.New {
		if j != match.None && slices.ContainsFunc(w.rivals(i, j),
			func(rival int) bool { return w.hasItsContent(rival, j) }) &&
			!w.hasItsContent(i, j) {
			takers = append(takers, i)
		}
	}
	if len(takers) > 1 {
		w.doubt(takers...)
	}
}

// doubtRenumbering doubts the pairs that rest on a name alone, if a later item has gone. That one may have taken the
// name, as when code removes a disk or a NUMA cell and closes the gap. olds are those that memory left.
func (w keyWitness) doubtRenumbering(olds []int) {
	const reach = 32 // The bound keeps the time linear for long lists.
	if len(w.After) >= len(w.Before) {
		return
	}
	gone := slices.DeleteFunc(slices.Clone(olds), func(i int) bool { return w.New[i] != match.None })
	for _, i := range olds {
		j := w.New[i]
		if j == match.None || len(w.shared(i, j, func(match.Key) bool { return true })) != 1 || w.hasItsContent(i, j) {
			continue
		}
		later, _ := slices.BinarySearch(gone, i)
		old, item := w.Before[i], w.After[j]
		for _, other := range gone[later:min(later+reach, len(gone))] {
			if !match.SameKeys(old, item) ||
				!match.Equal(old, item) && match.Distance(w.Before[other], item) <= match.Distance(old, item) {
				w.doubt(i, other)
			}
		}
	}
}

func differOnlyInTarget(a, b *match.Item) bool {
	target := syntax.Plain("target")
	return match.Distance(a, b) == 1 && !slices.EqualFunc(a.Group(target), b.Group(target), match.Equal)
}

// findCopies pairs the items that hold no memory with those whose memory has gone, where one may be an
// edited copy of the other. allNew says that no item has kept its memory.
func (w keyWitness) findCopies(allNew bool) {
	isKey := func(key match.Key) bool { return key.Key != sourceKey }
	// In a copy of the whole list, every item has a key of an old one.
	listCopied := allNew && !slices.ContainsFunc(w.news, func(keys []match.Key) bool {
		return !slices.ContainsFunc(keys, func(key match.Key) bool { return w.holders[key] != nil })
	})
	for j := range w.After {
		for _, key := range w.news[j] {
			for _, i := range w.holders[key] {
				if w.Old[j] != match.None || w.New[i] != match.None || !isKey(key) {
					continue
				}
				shared := w.shared(i, j, isKey)
				switch {
				case w.hasItsContent(i, j) && w.rivals(i, j) == nil:
					w.Link(i, j, match.Certain)
				case len(shared) > 1 || shared[0].Key != &w.Before[i].Rule.Keys[0] || w.mayBeCopyByName(i, j, listCopied):
					w.Link(i, j, match.Guessed)
				}
			}
		}
	}
	olds, news := w.Leftovers()
	for k := 0; k < len(olds) && k < len(news); k++ {
		i, j := olds[k], news[k]
		old, item := w.Before[i], w.After[j]
		keyless := !match.Unrelated(old, item) && !match.Renamed(old, item) && len(w.shared(i, j, isKey)) == 0 ||
			len(w.olds[i]) == 0
		if keyless && (allNew || !w.moved(i, j)) && match.Distance(old, item) < len(old.Values())+len(old.Groups()) {
			w.Link(i, j, match.Guessed)
		}
	}
}

// hasItsContent reports whether After[j] has a key of Before[i] alone that is more than a name,
// such as its image or its serial.
func (w keyWitness) hasItsContent(i, j int) bool {
	return slices.ContainsFunc(w.shared(i, j, names), func(key match.Key) bool {
		return key.Key != &w.Before[i].Rule.Keys[0] && !key.Common && len(w.holders[key]) == 1
	})
}

// mayBeCopyByName reports whether After[j], which has only the name of Before[i], may be a copy of
// it with another source.
// Otherwise it is a new item under an old name. A copy keeps the children that the edit was not about.
func (w keyWitness) mayBeCopyByName(i, j int, listCopied bool) bool {
	old, item := w.Before[i], w.After[j]
	neighbours := slices.Concat(w.Before[max(0, i-1):i], w.Before[i+1:min(i+2, len(w.Before))])
	keeps, keepsRare, drops := false, false, false
	for _, g := range old.Groups() {
		has := func(other *match.Item) bool { return slices.EqualFunc(g.Items, other.Group(g.Name), match.Equal) }
		if drops = drops || item.Group(g.Name) == nil; !libvirt.MatchesAny("target|source|mac", g.Name.Local) &&
			item.Group(g.Name) != nil {
			keeps, keepsRare = true, keepsRare || has(item) && !slices.ContainsFunc(neighbours, has)
		}
	}
	undisturbed := i == j && len(w.Before) == len(w.After)
	return keepsRare || !drops && (listCopied || undisturbed || keeps && !w.moved(i, j))
}

// checkKeys doubts the pairs that keys made alone, where the same keys allow another reading. olds
// are those that memory left.
func (w keyWitness) checkKeys(olds []int) {
	for _, i := range olds {
		j := w.New[i]
		if j == match.None {
			if len(olds) == len(w.Before) {
				w.doubtRenamedTwin(i)
			}
			continue
		}
		if rivals := w.rivals(i, j); rivals != nil &&
			len(w.shared(i, j, func(key match.Key) bool { return key.Decisive })) == 0 {
			w.doubt(append(rivals, i)...)
		}
		// The item may be a new one that reuses an old item's name.
		if len(w.shared(i, j, func(match.Key) bool { return true })) <= 1 && !match.SameKeys(w.Before[i], w.After[j]) &&
			w.moved(i, j) {
			w.doubt(i)
		}
	}
}

// doubtRenamedTwin doubts the removal of a disk that the view tells from another only by its
// target. The other may be the one that has gone.
func (w keyWitness) doubtRenamedTwin(removed int) {
	const reach = 32 // The bound keeps the time linear for long lists.
	for other := max(0, removed-reach); other < min(len(w.Before), removed+reach) &&
		domain.HoldsData(w.Before[removed].Node); other++ {
		if w.New[other] != match.None && differOnlyInTarget(w.Before[removed], w.Before[other]) &&
			w.hiddenWithComments(removed).digest != w.hiddenWithComments(other).digest {
			w.doubt(removed, other)
		}
	}
}
