package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
)

// The facts here are those that writing a valid element takes, beyond reading one. From
//
//	(@uuid | @usage), ((@scheduler=batch) | (@scheduler=fifo, @priority))
//
// comes that @uuid has the rival @usage, and @priority the rival @scheduler=batch.

// company holds the pairs of terms, and of terms and values, that can stand in one element.
type company struct {
	*grammar
	together map[[2]string]bool
	values   map[string][]string // as @name=value, by attribute
}

// meet notes which terms in p can stand together, and returns them all.
func (c *company) meet(p *pattern) (terms []string) {
	if c.impossible(p) {
		return nil
	}
	switch p.kind() {
	case "element":
		return []string{p.term()}
	case "data", "value", "text", "list":
		return []string{vocabulary.Text}
	case "attribute":
		var t vocabulary.Term
		c.addValues(&t, p, "")
		for _, v := range t.Values {
			terms = append(terms, p.term()+"="+v.Text)
		}
		c.values[p.term()] = append(c.values[p.term()], terms...)
		return append(terms, p.term())
	}
	for _, part := range c.parts(p) {
		more := c.meet(part)
		if p.kind() != "choice" {
			c.join(terms, more)
		}
		terms = append(terms, more...)
	}
	if p.kind() == "zeroOrMore" || p.kind() == "oneOrMore" {
		c.join(terms, terms)
	}
	return terms
}

func (c *company) join(some, others []string) {
	for _, a := range some {
		for _, b := range others {
			c.together[[2]string{a, b}], c.together[[2]string{b, a}] = true, true
		}
	}
}

// addRivals gives the terms of an element their rivals, but none that their conditions rule out already.
func (g *grammar) addRivals(content *vocabulary.Content, variants []occurrence) {
	c := company{g, map[[2]string]bool{}, map[string][]string{}}
	for _, variant := range variants {
		c.meet(&pattern{Children: variant.Children})
	}
	for i, t := range content.Terms {
		for j, other := range content.Terms {
			switch {
			case i == j || apart(t, other):
				continue
			case !c.together[[2]string{t.Name, other.Name}]:
				if j < i {
					t.Rivals = append(t.Rivals, other.Name)
				}
			case !slices.Contains(vocabulary.Selectors, strings.TrimPrefix(other.Name, "@")):
				values := slices.Compact(slices.Sorted(slices.Values(c.values[other.Name])))
				t.Rivals = append(t.Rivals,
					slices.DeleteFunc(values, func(value string) bool { return c.together[[2]string{t.Name, value}] })...)
			}
		}
	}
}

// apart reports whether no value of some selector allows both terms.
func apart(a, b *vocabulary.Term) bool {
	for _, x := range a.When {
		for _, y := range b.When {
			if x.Up == y.Up && x.Attr == y.Attr &&
				!slices.ContainsFunc(x.Allowed, func(v string) bool { return slices.Contains(y.Allowed, v) }) {
				return true
			}
		}
	}
	return false
}

// addLimits notes the values of t that need more of the selectors than t itself does.
func (g *grammar) addLimits(t *vocabulary.Term, all []occurrence) {
	var possible context
	byValue := map[string][]occurrence{}
	for i, o := range all {
		possible = combine(possible, o.context, i == 0)
		var own vocabulary.Term
		g.addValues(&own, o.pattern, o.define)
		for _, v := range own.Values {
			byValue[v.Text] = append(byValue[v.Text], o)
		}
		for _, name := range own.Types {
			byValue["<"+name+">"] = append(byValue["<"+name+">"], o)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		for _, c := range conditions(t.Name, byValue[value], possible) {
			c.Excluded = nil
			same := slices.IndexFunc(t.Limits, func(l vocabulary.Limit) bool { return l.String() == c.String() })
			if same < 0 {
				same, t.Limits = len(t.Limits), append(t.Limits, vocabulary.Limit{Condition: c})
			}
			t.Limits[same].Values = append(t.Limits[same].Values, value)
		}
	}
}
