package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
)

// union joins the table with a newer schema. Where they differ the schema is right,
// but what it has dropped stays.
type union struct {
	previous string // the version that lacks what is new
	merged   map[[2]*vocabulary.Content]*vocabulary.Content
}

func (u union) content(old, latest *vocabulary.Content) *vocabulary.Content {
	if old == nil || latest == nil {
		return cmp.Or(old, latest)
	}
	pair := [2]*vocabulary.Content{old, latest}
	if u.merged[pair] != nil {
		return u.merged[pair]
	}
	c := &vocabulary.Content{Open: latest.Open}
	u.merged[pair] = c
	for _, t := range latest.Terms {
		c.Terms = append(c.Terms, u.term(old.Term(t.Name), *t))
	}
	for _, t := range old.Terms {
		if latest.Term(t.Name) == nil {
			c.Terms = append(c.Terms, t)
		}
	}
	return c
}

func (u union) term(old *vocabulary.Term, t vocabulary.Term) *vocabulary.Term {
	if old == nil {
		t.After = u.previous
		return &t
	}
	t.After, t.Content = old.After, u.content(old.Content, t.Content)
	latest := t.Values
	t.Values = slices.Clone(old.Values)
	for _, v := range latest {
		if _, listed := old.Value(v.Text); !listed {
			if old.Types == nil {
				v.After = u.previous
			}
			t.Values = append(t.Values, v)
		}
	}
	return &t
}

// shareEqualContents makes one of all contents that are equal. They may hold
// themselves, so it splits classes until none splits, as in minimising an automaton.
func shareEqualContents(root *vocabulary.Content) *vocabulary.Content {
	all, class := []*vocabulary.Content{root}, map[*vocabulary.Content]int{root: 0}
	for i := 0; i < len(all); i++ {
		for _, t := range all[i].Terms {
			if _, seen := class[t.Content]; t.Content != nil && !seen {
				all, class[t.Content] = append(all, t.Content), 0
			}
		}
	}
	for count := 0; ; {
		firsts, next := map[string]int{}, map[*vocabulary.Content]int{}
		for i, c := range all {
			signature := fmt.Sprint(c.Open)
			for _, t := range c.Terms {
				signature += fmt.Sprintln(t, class[t.Content])
			}
			if _, seen := firsts[signature]; !seen {
				firsts[signature] = i
			}
			next[c] = firsts[signature]
		}
		class = next
		if len(firsts) == count {
			break
		}
		count = len(firsts)
	}
	for _, c := range all {
		for _, t := range c.Terms {
			if t.Content != nil {
				t.Content = all[class[t.Content]]
			}
		}
	}
	return root
}
