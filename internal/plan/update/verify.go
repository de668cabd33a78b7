package update

import (
	"slices"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// mismatch returns an element of either tree at which the document, as read
// back, departs from edited; nil if there is none. An empty container is as good
// as none: it may stay for hidden content, and goes when nothing is left.
// With defaults, readBack may also have attributes that edited lacks.
func mismatch(readBack, edited *syntax.Node, defaults bool) *syntax.Node {
	return firstMismatch(match.Root(readBack, match.Literal), match.Root(edited, match.Literal), defaults)
}

func firstMismatch(got, want *match.Item, defaults bool) *syntax.Node {
	if match.Identical(got, want) {
		return nil
	}
	either := want
	if either == nil {
		either = got
	}
	if (got == nil || want == nil) && !either.Rule.Container {
		return either.Node
	}
	blank := func(v match.Value) bool { return v.IsText() && syntax.Blank(v.Value) }
	for x, y := range match.Join(slices.DeleteFunc(got.Values(), blank), slices.DeleteFunc(want.Values(), blank)) {
		if y == nil && defaults && !x.IsText() {
			continue
		}
		if x == nil || y == nil || x.Canonical != y.Canonical {
			return either.Node
		}
	}
	for name := range match.Names(want, got) {
		gots, wants := got.Group(name), want.Group(name)
		for i := range max(len(gots), len(wants)) {
			if n := firstMismatch(at(gots, i), at(wants, i), defaults); n != nil {
				return n
			}
		}
	}
	return nil
}
