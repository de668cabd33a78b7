package libvirt

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// metadata is the same in every kind of document.
var metadata = Element{Container: true, Silent: true, Opaque: true, FirstWins: true}

// builder lays a kind's Elements over its vocabulary.
type builder struct {
	elements map[string][]Element // The keys are single paths.
	built    map[placedTerm]*Rule
	unknown  *Rule // It is for an element that no libvirt knows.
}

type placedTerm struct {
	parent string
	term   *vocabulary.Term
}

func buildRules(k *Kind) *Rule {
	b := builder{elements: map[string][]Element{}, built: map[placedTerm]*Rule{}, unknown: new(Rule)}
	b.unknown.other = b.unknown
	b.elements[k.Name+"/metadata"] = []Element{metadata}
	for _, element := range k.Elements {
		for _, path := range strings.Fields(element.Path) {
			b.elements[path] = append(b.elements[path], element)
		}
	}
	if k.Vocabulary != nil {
		b.elements["/"+k.Name] = b.elements[k.Name]
		return b.rule("", &vocabulary.Term{Name: k.Name, Content: k.Vocabulary()})
	}
	anything := &Rule{List: true, Element: Element{Order: Ordered}}
	anything.other = anything
	anything.children = map[string]*Rule{
		Metadata.Local: b.rule(k.Name, &vocabulary.Term{Name: "metadata", Content: &vocabulary.Content{Open: true}}),
	}
	return anything
}

// rule returns the rule for the element t in a parent of that local name.
func (b *builder) rule(parent string, t *vocabulary.Term) *Rule {
	if r := b.built[placedTerm{parent, t}]; r != nil {
		return r // An element such as <backingStore> holds itself.
	}
	r := &Rule{Element: b.element(parent, t.Name), Term: t, children: map[string]*Rule{}, other: b.unknown}
	b.built[placedTerm{parent, t}] = r
	r.List, r.Spellings, r.ranks = t.Repeats && !r.Single, spellingsOf(t, r.Spellings), ranksOf(r.Element)
	if r.Size == nil && t.Content.Attr("unit") != nil && t.Content.Attr("") != nil {
		r.Size = &Size{DefaultUnit: KiB, Granule: KiB}
	}
	_, local := syntax.SplitTag(t.Name)
	for _, inner := range slices.Concat(t.Content.Terms, b.unlisted(local, t.Content)) {
		if inner.Content != nil {
			r.children[childKey(expand(inner.Name))] = b.rule(local, inner)
		}
	}
	if r.Opaque {
		inside := &Rule{List: true, Element: Element{Opaque: true, Order: Ordered}}
		inside.other = inside
		r.other = &Rule{List: true, Element: Element{Opaque: true}, other: inside}
	} else if b.elements[local+"/*"] != nil {
		// A device of a newer libvirt has an address like any other.
		r.other = &Rule{List: true, Element: b.element(local, "*"), other: b.unknown}
		r.other.children = map[string]*Rule{Address.Local: b.rule("*", sharedTerm(t.Content, Address.Local))}
	}
	return r
}

// element merges the Elements that apply to a name in a parent.
func (b *builder) element(parent, name string) (merged Element) {
	fill := func(from []Element) {
		for _, element := range from {
			for i := range reflect.TypeOf(merged).NumField() {
				if field := reflect.ValueOf(&merged).Elem().Field(i); field.IsZero() {
					field.Set(reflect.ValueOf(element).Field(i))
				}
			}
		}
	}
	fill(b.elements[parent+"/"+name])
	fill(b.elements["*/"+name])
	if merged.Keys == nil && merged.Order == Unordered && !merged.Single {
		fill(b.elements[parent+"/*"])
	}
	return merged
}

// unlisted makes terms for the children of a parent that the vocabulary lacks, from [Element.Holds].
func (b *builder) unlisted(parent string, content *vocabulary.Content) (terms []*vocabulary.Term) {
	for path, elements := range b.elements {
		name, isChild := strings.CutPrefix(path, parent+"/")
		if !isChild || elements[0].Holds == "" || content.Term(name) != nil {
			continue
		}
		term := vocabulary.NewElement(name, strings.Fields(elements[0].Holds))
		if term.Repeats = b.elements[parent+"/*"] != nil; term.Repeats {
			term.Content.Terms = append(term.Content.Terms, sharedTerm(content, "alias"), sharedTerm(content, Address.Local))
		}
		terms = append(terms, term)
	}
	return terms
}

// sharedTerm returns the term for a child that the devices in a list have in common.
func sharedTerm(devices *vocabulary.Content, name string) *vocabulary.Term {
	return devices.Term("disk").Content.Term(name)
}

// spellingsOf returns the stated spellings of an element's values, and those that follow from
// their types in the schema.
func spellingsOf(element *vocabulary.Term, stated map[string]Spelling) map[string]Spelling {
	spellings := map[string]Spelling{}
	for _, t := range element.Content.Terms {
		for _, name := range slices.Backward(t.Types) {
			if spelling := spellingOfType()[name]; spelling != Exact {
				spellings[t.Name[1:]] = spelling
			}
		}
	}
	maps.Copy(spellings, stated)
	return spellings
}

func ranksOf(element Element) map[string]map[syntax.Name]int {
	lists := map[string]string{"": element.Children}
	maps.Copy(lists, element.ChildrenByType)
	ranks := map[string]map[syntax.Name]int{}
	for variant, children := range lists {
		ranks[variant] = map[syntax.Name]int{}
		for i, child := range strings.Fields(children) {
			ranks[variant][expand(child)] = i + 1
		}
	}
	return ranks
}

// expand reads a name such as disk or qemu:arg.
func expand(tag string) syntax.Name {
	prefix, local := syntax.SplitTag(tag)
	return syntax.Name{Space: WellKnown.URI(prefix), Local: local}
}
