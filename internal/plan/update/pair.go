package update

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
)

// pair finds which element of edited is which of base, or refuses if hidden content depends on a guess.
func (g *group) pair() error {
	traced, lost := g.byMemory()
	keys := g.keyWitness()
	keys.checkMemory(lost)
	olds, _ := g.Leftovers()
	g.Equal()
	for _, i := range olds {
		if g.copies[g.New[i]] {
			g.Unlink(g.New[i])
		}
	}
	// An element with new memory and its old content is a deep copy, and then memory proves nothing. But if its siblings
	// have kept their memory, the element may as well be new.
	copied := false
	for _, i := range olds {
		if j := g.New[i]; j != match.None && len(olds) == len(g.Before) {
			copied = true
		} else if j != match.None && traced {
			g.Confidence[i] = match.Guessed
		}
	}
	if traced && !copied {
		keys.findCopies(len(olds) == len(g.Before))
		g.byPlace()
	} else {
		g.byKeys(olds)
		keys.checkKeys(olds)
	}
	keys.doubtRenumbering(olds)
	if err := g.checkGuesses(); err != nil {
		return err
	}
	g.reuse()
	return nil
}

// inPlace reports whether After[j] follows what Before[i] followed.
func (g *group) inPlace(i, j int) bool {
	return j == 0 && i == 0 || j > 0 && i > 0 && g.Old[j-1] == i-1
}

// byKeys pairs what memory cannot. olds are those that it left.
func (g *group) byKeys(olds []int) {
	g.doubtTwins(olds)
	g.ByKey()
	olds, news := g.Leftovers()
	if len(olds) == 1 && len(news) == 1 && !match.Unrelated(g.Before[olds[0]], g.After[news[0]]) {
		g.Link(olds[0], news[0], match.Certain)
		return
	}
	for k := 0; k < len(olds) && len(news) > 0; k++ {
		g.Confidence[olds[k]] = max(g.Confidence[olds[k]], match.Guessed)
		if k < len(news) {
			g.Link(olds[k], news[k], match.Guessed)
		}
	}
}

// doubtTwins marks as Tied those that were removed or moved, if base shows another just like them that may have stayed.
func (g *group) doubtTwins(olds []int) {
	first, differ, kept := map[uint64]int{}, map[uint64]bool{}, map[uint64]bool{}
	anyNew := slices.Contains(g.Old, match.None)
	for _, i := range olds {
		digest := g.Before[i].Digest()
		kept[digest] = kept[digest] || g.New[i] != match.None || anyNew
		if twin, seen := first[digest]; !seen {
			first[digest] = i
		} else if i < len(g.doc) && !differ[digest] {
			differ[digest] = !match.Equal(g.doc[twin], g.doc[i]) || g.doc[twin].Node.HasComments() || g.doc[i].Node.HasComments()
		}
	}
	order := slices.DeleteFunc(slices.Clone(g.Old), func(i int) bool { return i == match.None })
	rank := 0
	for i, j := range g.New {
		editedInPlace := j == match.None && len(g.Old) == len(g.New) &&
			g.Old[i] == match.None && !match.Unrelated(g.Before[i], g.After[i])
		digest, stayed := g.Before[i].Digest(), j != match.None && order[rank] == i
		if differ[digest] && kept[digest] && !stayed && !editedInPlace {
			g.Confidence[i] = match.Tied
		}
		if j != match.None {
			rank++
		}
	}
}

// byPlace looks at the elements that hold no memory of any other. Such a one is new, unless it stands
// where one has gone that might have become it: as an edited copy, or by having its few strings all set.
func (g *group) byPlace() {
	const few = 2
	for j, item := range g.After {
		i := 0
		if j > 0 {
			i = g.Old[j-1] + 1
		}
		if g.Old[j] != match.None || g.copies[j] || i >= len(g.Before) || !g.inPlace(i, j) || g.New[i] != match.None {
			continue
		}
		old, held := g.Before[i], g.olds[i].to-g.olds[i].from
		related, nearlyEqual := !match.Unrelated(old, item), match.Distance(old, item) == 1
		undisturbed := i == j && len(g.Before) == len(g.After)
		allSet := held <= few || held <= 2*few && undisturbed || held <= 3*few && nearlyEqual
		editedCopy := match.SameKeys(old, item) || related && nearlyEqual && len(old.Values())+len(old.Groups()) > 2*few
		if g.olds[i].marks < few && related {
			g.Link(i, j, match.Certain)
		} else if allSet || editedCopy {
			g.Link(i, j, match.Guessed)
		}
	}
}

// checkGuesses lets guesses pass if every reading writes the same: nothing is
// hidden, or some elements were edited in an unknown order and all hide the same.
func (g *group) checkGuesses() error {
	culprit, digests, edited := match.None, map[uint64]int{}, len(g.Before) == len(g.After)
	var found hidden
	for i, confidence := range g.Confidence {
		if confidence == match.Certain {
			continue
		}
		h := g.hiddenWithComments(i)
		digests[h.digest]++
		if h.node != nil && culprit == match.None {
			culprit, found = i, h
		}
		edited = edited && g.New[i] != match.None && !match.Unrelated(g.Before[i], g.After[g.New[i]])
	}
	if culprit == match.None || edited && len(digests) == 1 && digests[found.digest] > 1 {
		return nil
	}
	n, reading := g.doc[culprit].Node, "either this or one that the struct shows alike was removed or moved"
	if j := g.New[culprit]; j != match.None {
		reading = fmt.Sprintf("either this has become %s, at index %d of the slice, or that is another element",
			locate.Label(g.After[j].Node), j)
	} else if g.Confidence[culprit] == match.Guessed {
		reading = "either this was removed, or it has become one of the others"
	}
	return ambiguous(n, "%s, and the struct does not hold %s, which would go with it; "+
		"remove, add and rename in separate updates, leave a string of each item as it is, or use Element", reading, found.describe())
}

func (g *group) hiddenWithComments(i int) hidden {
	h := hiddenIn(at(g.doc, i), g.Before[i])
	if doc := at(g.doc, i); doc != nil && doc.Node.HasComments() {
		h.addComments(doc.Node)
	}
	return h
}

// reuse writes a new element over one that goes, if that hides nothing: fewer bytes change.
func (g *group) reuse() {
	olds, news := g.Leftovers()
	for k := 0; k < len(olds) && k < len(news); k++ {
		i, j := olds[k], news[k]
		if g.inPlace(i, j) && g.hiddenWithComments(i).node == nil && !g.After[j].Node.HasComments() {
			g.Link(i, j, match.Guessed)
			if g.news != nil {
				g.news[j] = nil // The element's memory says nothing about its children.
			}
		}
	}
}
