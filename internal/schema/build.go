package schema

import (
	"cmp"
	"maps"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/schema/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Root returns the rule of <domain>. The first call builds all rules.
var Root = sync.OnceValue(func() *Rule {
	b := builder{rows: map[string]*Rule{}, spellings: map[string]Spelling{}, built: map[*vocabulary.Term]*Rule{}}
	for patterns, row := range table {
		for _, pattern := range strings.Fields(patterns) {
			b.rows[pattern] = row
		}
	}
	for spelling, types := range typeSpellings {
		for _, name := range strings.Fields(types) {
			b.spellings[name] = spelling
		}
	}
	b.unknown = &Rule{}
	b.unknown.other = b.unknown
	return b.rule("", &vocabulary.Term{Name: "domain", Content: vocabulary.Libvirt().Domain})
})

// builder lays the table's rows over the vocabulary.
type builder struct {
	rows      map[string]*Rule // by parent/name
	spellings map[string]Spelling
	built     map[*vocabulary.Term]*Rule
	unknown   *Rule // of an element that no libvirt knows
}

// rule returns the rule for the element t in a parent of that local name.
func (b *builder) rule(parent string, t *vocabulary.Term) *Rule {
	row := cmp.Or(b.rows[parent+"/"+t.Name], b.rows["*/"+t.Name], b.rows[parent+"/*"])
	// A term may be shared by parents with different rows. Only one without a row of
	// its parent's own can hold itself, so these are enough to end the recursion.
	shared := b.rows[parent+"/"+t.Name] == nil
	if r := b.built[t]; r != nil && shared {
		return r
	}
	r := &Rule{}
	if row != nil {
		*r = *row
	}
	if shared {
		b.built[t] = r
	}
	r.Term, r.List, r.Values, r.other = t, t.Repeats && !r.Single, maps.Clone(r.Values), b.unknown
	if r.Size == nil && t.Content.Attr("unit") != nil && t.Content.Attr("") != nil {
		r.Size = &Size{"", kibibyte, kibibyte}
	}
	_, local := syntax.SplitTag(t.Name)
	for _, inner := range t.Content.Terms {
		if inner.Content == nil {
			b.addSpelling(r, inner)
		} else {
			r.addChild(inner.Name, b.rule(local, inner))
		}
	}
	switch row := b.rows[local+"/*"]; {
	case r.Opaque:
		foreign := &Rule{List: true, Opaque: true, Order: Ordered}
		foreign.other = foreign
		r.other = &Rule{List: true, Opaque: true, other: foreign}
	case row != nil: // a device of a newer libvirt has an address like any other
		unknown := *row
		unknown.List, unknown.other, r.other = true, b.unknown, &unknown
		unknown.addChild("address", r.children["disk"].children["address"])
	}
	return r
}

func (b *builder) addSpelling(r *Rule, t *vocabulary.Term) {
	attr := t.Name[1:] // "" for the text
	for _, name := range t.Types {
		if _, set := r.Values[attr]; !set && b.spellings[name] != Exact {
			if r.Values == nil {
				r.Values = map[string]Spelling{}
			}
			r.Values[attr] = b.spellings[name]
		}
	}
}

func (r *Rule) addChild(name string, child *Rule) {
	prefix, local := syntax.SplitTag(name)
	if prefix == "" {
		if r.children == nil {
			r.children = map[string]*Rule{}
		}
		r.children[local] = child
		return
	}
	if r.prefixed == nil {
		r.prefixed = map[syntax.Name]*Rule{}
	}
	r.prefixed[syntax.Name{Space: WellKnown.URI(prefix), Local: local}] = child
}
