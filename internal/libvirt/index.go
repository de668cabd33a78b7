package libvirt

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// index holds a kind's facts by their role and by the name of the element that they are about, which may be *.
type index struct {
	rows        [roles]map[string][]row
	derivations map[string][]placedDerivation
}

// row is one role of a Fact, for one path.
type row struct {
	*Fact
	place      place
	isValue    bool
	attr       string // It is "" for the text, and * for any value.
	values     string
	conditions []condition
}

type placedDerivation struct {
	*Derivation
	place place
}

// place is the end of the path to an element.
type place []string

func placeOf(path string) place { return strings.Split(strings.TrimPrefix(path, "*/"), "/") }

func (p place) name() string { return p[len(p)-1] }

// facts returns the kind's index, which the first call builds.
func (k *Kind) facts() *index {
	if k.whole != nil {
		return k.whole.facts()
	}
	k.indexing.Do(func() {
		k.index = &index{derivations: map[string][]placedDerivation{}}
		for role := range roles {
			k.index.rows[role] = map[string][]row{}
		}
		for _, element := range k.Elements {
			for _, path := range strings.Fields(element.Path) {
				k.index.add(placeOf(path), element)
			}
		}
	})
	return k.index
}

func (x *index) add(at place, element Element) {
	for i := range element.Derived {
		x.derivations[at.name()] = append(x.derivations[at.name()], placedDerivation{&element.Derived[i], at})
	}
	for i := range element.Facts {
		fact := &element.Facts[i]
		for _, r := range rowsOf(at, fact) {
			for role, values := range fact.values() {
				if r.values = values; values != "" {
					x.rows[role][r.place.name()] = append(x.rows[role][r.place.name()], r)
				}
			}
		}
	}
}

// rowsOf returns a row without values for each path of a fact.
func rowsOf(at place, fact *Fact) (rows []row) {
	whole := row{Fact: fact, place: at}
	for _, text := range strings.Fields(fact.If) {
		whole.conditions = append(whole.conditions, parseCondition(text))
	}
	if fact.At == "" {
		return []row{whole}
	}
	for _, path := range strings.Fields(fact.At) {
		r := whole
		r.place = slices.Concat(at, strings.Split(path, "/"))
		if last := r.place.name(); last == "." || strings.HasPrefix(last, "@") {
			r.place, r.isValue, r.attr = r.place[:len(r.place)-1], true, last[1:]
		}
		rows = append(rows, r)
	}
	return rows
}

// nameOf returns an element's name as a place has it. A domain inside a snapshot may be called <inactiveDomain>.
func nameOf(n *syntax.Node) string {
	if n.Embedded() {
		return KindOf(n).Name
	}
	return n.Name().Local
}

// leadsTo reports whether the path to n ends in p.
func (p place) leadsTo(n *syntax.Node) bool {
	var child *syntax.Node
	for _, step := range slices.Backward(p) {
		switch {
		case n == nil:
			return step == KindOf(child).parent // A single device counts as one in <devices>.
		case step != "*" && !n.Is(step) && (!n.Embedded() || step != nameOf(n)):
			return false
		}
		child, n = n, n.Parent()
	}
	return true
}
