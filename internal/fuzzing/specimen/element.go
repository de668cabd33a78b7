package specimen

import (
	"maps"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/fuzzing/respell"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// element is one that a sweep is writing. Its methods say what the schema lets it hold.
type element struct {
	*place
	parent   *element
	values   map[string]string // by the term's name
	children []*element
	aimed    *place // it will hold this, so nothing may come that rules it out
}

func isSelector(t *vocabulary.Term) bool {
	return len(t.Values) > 0 && slices.Contains(vocabulary.Selectors, strings.TrimPrefix(t.Name, "@")) && t.Name[0] == '@'
}

func (e *element) has(p *place) bool {
	if value, ok := e.values[p.Name]; ok {
		return p.value == "" || p.value == value
	}
	return slices.ContainsFunc(e.children, func(child *element) bool { return child.place == p })
}

// holds reports whether a condition holds for a term that stands depth levels inside e.
// One that is about an element further in holds for now.
func (e *element) holds(c vocabulary.Condition, depth int) bool {
	for ; depth < c.Up && e != nil; depth++ {
		e = e.parent
	}
	return e == nil || depth > c.Up || slices.Contains(c.Allowed, e.values["@"+c.Attr])
}

// allows reports whether the conditions of p, and of the places from there up to top, hold in e, the parent of top.
func (e *element) allows(p, top *place) bool {
	depth := 0
	for q := p; q != top; q = q.parent {
		depth++
	}
	for ; depth >= 0; p, depth = p.parent, depth-1 {
		if slices.ContainsFunc(p.When, func(c vocabulary.Condition) bool { return !e.holds(c, depth) }) {
			return false
		}
	}
	return true
}

// admits reports whether the place, which is directly inside e, fits what e has so far.
func (e *element) admits(p *place) bool {
	if !e.allows(p, p) {
		return false
	}
	for _, other := range p.rivals {
		clash := slices.Contains(p.Rivals, other.Name) || slices.Contains(other.Rivals, p.Name) ||
			slices.Contains(p.Rivals, other.Name+"="+e.values[other.Name])
		if clash && (other == e.aimed || e.has(other)) {
			return false
		}
	}
	return true
}

// choices returns the values that an attribute of e, or its text, can have.
func (e *element) choices(p *place) (values []string) {
	switch inContainer := e.Name == "type" && e.parent.aimed != nil && slices.Contains(e.parent.aimed.Rivals, "kernel"); {
	case inContainer && p.Name == vocabulary.Text:
		return []string{"exe"}
	case inContainer:
		return nil
	case p.sample != "":
		return []string{p.sample}
	}
	limited := func(value string) bool {
		return slices.ContainsFunc(p.Limits, func(l vocabulary.Limit) bool {
			return slices.Contains(l.Values, value) && !e.holds(l.Condition, 0)
		})
	}
	for _, v := range p.Values {
		ruledOut := slices.ContainsFunc(p.rivals, func(other *place) bool {
			return slices.Contains(other.Rivals, p.Name+"="+v.Text) &&
				(other == e.aimed || other.Required && e.allows(other, other) || e.has(other))
		})
		if v.Text != "" && !limited(v.Text) && !ruledOut {
			values = append(values, v.Text)
		}
	}
	for _, kind := range p.Types {
		if !limited("<"+kind+">") && (len(values) == 0 || !isSelector(p.Term)) {
			return []string{sampleOf(kind, p.written)}
		}
	}
	return values
}

// variants returns the settings of e's selecting attributes that fit each other, and that allow aim.
func (e *element) variants(aim *place) []map[string]string {
	selectors := slices.DeleteFunc(slices.Clone(e.inner),
		func(p *place) bool { return !isSelector(p.Term) || p.value != "" })
	all := []map[string]string{{}}
	for _, p := range selectors {
		values := p.Texts()
		for _, kind := range p.Types {
			values = append(values, sampleOf(kind, p.written))
		}
		for _, without := range all {
			for _, value := range values {
				with := maps.Clone(without)
				with[p.Name], all = value, append(all, with)
			}
		}
	}
	step := e.toward(aim)
	e.aimed = step
	return slices.DeleteFunc(all, func(values map[string]string) bool {
		e.values = values
		for _, p := range selectors {
			var possible []string
			if e.admits(p) {
				possible = e.choices(p)
			}
			if value, set := values[p.Name]; set != (len(possible) > 0) || set && !slices.Contains(possible, value) {
				return true
			}
		}
		return step != nil && (!e.allows(aim, step) || isSelector(step.Term) && !e.has(step))
	})
}

// needsAChild reports whether p is the last chance for an element that would say nothing otherwise.
func (e *element) needsAChild(p *place) bool {
	return len(e.values)+len(e.children) == 0 && p == e.inner[len(e.inner)-1]
}

func (e *element) writeTo(out *strings.Builder) {
	out.WriteString("<" + e.Name)
	if prefix, _ := syntax.SplitTag(e.Name); prefix != "" && prefix != "qemu" && e.parent.parent == nil {
		out.WriteString(" xmlns:" + prefix + "='" + libvirt.WellKnown.URI(prefix) + "'")
	}
	for _, t := range e.Content.Terms {
		if value, ok := e.values[t.Name]; ok && t.Name != vocabulary.Text {
			out.WriteString(" " + t.Name[1:] + "='" + escape(value) + "'")
		}
	}
	out.WriteString(">" + escape(e.values[vocabulary.Text]))
	if e.Content.Open {
		out.WriteString(sampleMetadata)
	}
	for _, p := range e.inner {
		for _, child := range e.children {
			if child.place == p {
				child.writeTo(out)
			}
		}
	}
	out.WriteString("</" + e.Name + ">")
}

func (e *element) domain() []byte {
	var out strings.Builder
	e.writeTo(&out)
	return respell.Text(out.String(), 0)
}

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&apos;", "\n", "&#10;").Replace
