package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
)

// The schema describes an element once for each of its variants, and the table once
// for all. What tells the variants apart is kept as conditions. From
//
//	(@type=file, source(@file)) | (@type=block, source(@dev))
//
// comes one <source>, with @file where ../@type is file and @dev where it is block.
// To that end the walk carries the values that the selecting attributes can have
// beside the pattern in hand.

// reach is how many ancestors a condition may look at.
const reach = 2

// anything is the value of a selector that is not enumerated.
const anything = "*"

type selector struct {
	up   int
	attr string
}

// context gives the values that selectors can have, "" for missing. One that it lacks is missing.
type context map[selector][]string

func (c context) values(s selector) []string {
	if values, ok := c[s]; ok {
		return values
	}
	return []string{""}
}

// combine joins two contexts: of alternatives or, if both is set, of patterns that match together.
func combine(a, b context, both bool) context {
	joined := context{}
	for _, c := range []context{a, b} {
		for s := range c {
			x, y := a.values(s), b.values(s)
			values := slices.Compact(slices.Sorted(slices.Values(slices.Concat(x, y))))
			if both && values[0] == "" && (x[0] != "" || y[0] != "") {
				values = values[1:]
			}
			joined[s] = values
		}
	}
	return joined
}

// selects returns the values that p gives to the selectors of the element that it stands in.
func (g *grammar) selects(p *pattern) context {
	switch p.kind() {
	case "element":
		return nil
	case "attribute":
		if !slices.Contains(vocabulary.Selectors, p.Name) {
			return nil
		}
		var t vocabulary.Term
		g.addValues(&t, p, "")
		if t.Types != nil {
			return context{{0, p.Name}: {anything}}
		}
		var values []string
		for _, v := range t.Values {
			values = append(values, v.Text)
		}
		return context{{0, p.Name}: slices.Sorted(slices.Values(values))}
	}
	var all context
	for i, part := range g.parts(p) {
		all = combine(all, g.selects(part), p.kind() != "choice" || i == 0)
	}
	if p.kind() == "optional" || p.kind() == "zeroOrMore" {
		return combine(all, nil, false)
	}
	return all
}

// addValues adds the values that p allows to t. A type takes the name of the innermost definition.
func (g *grammar) addValues(t *vocabulary.Term, p *pattern, define string) {
	addType := func(name string) {
		if define != "" {
			name = define
		}
		if !slices.Contains(t.Types, name) {
			t.Types = append(t.Types, name)
		}
	}
	switch {
	case p.kind() == "value":
		if _, listed := t.Value(p.Text); !listed {
			t.Values = append(t.Values, vocabulary.Value{Text: p.Text})
		}
	case p.kind() == "data":
		addType(p.Type)
	case p.kind() == "text", p.kind() == "list", p.kind() == "attribute" && len(p.Children) == 0:
		addType("text")
	default:
		if p.kind() == "ref" {
			define = p.Name
		}
		for _, part := range g.parts(p) {
			g.addValues(t, part, define)
		}
	}
}

// occurrence is one place where the schema has a term.
type occurrence struct {
	*pattern
	context  context
	define   string // the innermost definition within the element
	repeats  bool
	optional bool
}

// occurrences collects the terms of one element, in the schema's order.
type occurrences struct {
	names  []string
	byName map[string][]occurrence
}

// collect adds the terms in o's pattern, and returns the names of the elements among them.
func (g *grammar) collect(found *occurrences, o occurrence) (elements []string) {
	if g.impossible(o.pattern) {
		return nil
	}
	name := vocabulary.Text
	switch o.kind() {
	case "element", "attribute":
		name = o.term()
		fallthrough
	case "data", "value", "text", "list":
		if found.byName[name] == nil {
			found.names = append(found.names, name)
		}
		found.byName[name] = append(found.byName[name], o)
		if o.kind() == "element" {
			return []string{name}
		}
		return nil
	case "ref":
		o.define = o.Name
	case "zeroOrMore", "oneOrMore":
		o.repeats, o.context = true, combine(o.context, combine(g.selects(o.pattern), nil, false), true)
	}
	o.optional = o.optional || o.kind() == "optional" || o.kind() == "zeroOrMore"
	return g.collectParts(found, o)
}

func (g *grammar) collectParts(found *occurrences, o occurrence) (elements []string) {
	parts := g.parts(o.pattern)
	selected := make([]context, len(parts))
	for i := 0; i < len(parts) && o.kind() != "choice"; i++ {
		selected[i] = g.selects(parts[i])
	}
	for i, part := range parts {
		inner := occurrence{part, o.context, o.define, o.repeats, o.optional}
		for j, beside := range selected {
			if j != i && len(beside) > 0 {
				inner.context = combine(inner.context, beside, true)
			}
		}
		names := g.collect(found, inner)
		for _, name := range names {
			if o.kind() != "choice" && slices.Contains(elements, name) {
				found.byName[name][0].repeats = true // An element that stands twice in a sequence repeats.
			}
		}
		elements = append(elements, names...)
	}
	return elements
}

// facts returns the content of the root element.
func (g *grammar) facts() *vocabulary.Content {
	found := occurrences{byName: map[string][]occurrence{}}
	g.collect(&found, occurrence{pattern: g.defines[g.root]})
	return g.content(found.byName[g.root], map[string]*vocabulary.Content{})
}

// content returns the union of the variants of one element. made ends the recursion.
func (g *grammar) content(variants []occurrence, made map[string]*vocabulary.Content) *vocabulary.Content {
	var ids []string
	var possible context // This collects the conditions of all variants.
	found := occurrences{byName: map[string][]occurrence{}}
	for i, variant := range variants {
		outer := context{}
		for s, values := range variant.context {
			if s.up < reach {
				outer[selector{s.up + 1, s.attr}] = values
			}
		}
		body := &pattern{Children: variant.Children}
		g.collectParts(&found, occurrence{pattern: body, context: outer})
		possible = combine(possible, combine(outer, g.selects(body), true), i == 0)
		ids = append(ids, fmt.Sprintf("%p%v", variant.pattern, outer))
	}
	id := strings.Join(slices.Compact(slices.Sorted(slices.Values(ids))), "")
	if made[id] != nil {
		return made[id]
	}
	c := &vocabulary.Content{}
	made[id] = c
	for _, name := range found.names {
		if name == "" { // The pattern is <anyName>.
			c.Open = true
			continue
		}
		all := found.byName[name]
		t := &vocabulary.Term{Name: name, When: conditions(name, all, possible)}
		if all[0].kind() == "element" {
			t.Content = g.content(all, made)
			t.Repeats = slices.ContainsFunc(all, func(o occurrence) bool { return o.repeats })
			t.Required = slices.ContainsFunc(all, func(o occurrence) bool { return !o.optional })
		} else {
			for i, o := range all {
				if name != vocabulary.Text {
					all[i].define = "" // The definition's name is that of the attribute, and not of its type.
				}
				g.addValues(t, o.pattern, all[i].define)
			}
			g.addLimits(t, all)
		}
		c.Terms = append(c.Terms, t)
	}
	g.addRivals(c, variants)
	return c
}

// conditions returns the selectors of which the term allows fewer values than its element does.
func conditions(name string, all []occurrence, possible context) []vocabulary.Condition {
	var allowed context
	for i, o := range all {
		allowed = combine(allowed, o.context, i == 0)
	}
	var when []vocabulary.Condition
	for _, s := range slices.SortedFunc(maps.Keys(possible),
		func(a, b selector) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		values := allowed.values(s)
		excluded := slices.DeleteFunc(slices.Clone(possible[s]), func(v string) bool {
			return v == anything || slices.Contains(values, v)
		})
		itself := s.up == 0 && name == "@"+s.attr
		// A selector that a variant does not have selects nothing there.
		if len(excluded) > 0 && !itself && !slices.Contains(values, anything) && !slices.Equal(values, []string{""}) {
			when = append(when, vocabulary.Condition{Up: s.up, Attr: s.attr, Allowed: values, Excluded: excluded})
		}
	}
	return when
}
