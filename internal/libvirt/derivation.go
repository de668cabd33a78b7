package libvirt

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Derivation says that when any of some sources changes, libvirt must work some values out again.
// Paths are as in [Reader.Select], with spaces between them, and start at the Element.
type Derivation struct {
	Values, From string
	// FromFunc is a source that takes a computation.
	FromFunc func(n *syntax.Node) string
	// Always says that the values go even if they are not what libvirt would have added.
	Always bool
}

// DerivationsAt returns the derivations that start at n.
func (r *Reader) DerivationsAt(n *syntax.Node) (found []*Derivation) {
	byName := r.kind.facts().derivations
	for _, candidates := range [...][]placedDerivation{byName[nameOf(n)], byName["*"]} {
		for _, candidate := range candidates {
			if candidate.place.leadsTo(n) {
				found = append(found, candidate.Derivation)
			}
		}
	}
	return found
}

// Sources returns a text that stays the same while the sources of a derivation at n do.
func (r *Reader) Sources(derivation *Derivation, n *syntax.Node) string {
	var text strings.Builder
	if derivation.FromFunc != nil {
		text.WriteString(derivation.FromFunc(n))
	}
	for _, path := range strings.Fields(derivation.From) {
		for _, s := range r.Select(path, n) {
			text.WriteString(path + "=")
			if s.Node == nil || s.Attr != "" {
				text.WriteString(s.Value)
				continue
			}
			for inner := range s.Node.Walk() {
				for _, value := range ValuesOf(inner) {
					text.WriteString(inner.Tag() + value.Attr + value.Canonical() + "\x00")
				}
			}
		}
	}
	return text.String()
}

// Outdated reports whether n follows from values of its parent that another version of that
// parent does not have, as a disk's backing chain follows from its image.
func Outdated(n, otherParent *syntax.Node) bool {
	r := ReaderOf(n.Root(), 0)
	for _, derivation := range r.DerivationsAt(n.Parent()) {
		derivesN := derivation.Always && slices.ContainsFunc(strings.Fields(derivation.Values), n.Is)
		if derivesN && r.Sources(derivation, n.Parent()) != r.Sources(derivation, otherParent) {
			return true
		}
	}
	return false
}
