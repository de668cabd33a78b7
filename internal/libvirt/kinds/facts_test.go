package kinds_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/libvirt/pool"
)

func TestTheFactsFitTheSchema(t *testing.T) {
	for _, kind := range []*libvirt.Kind{domain.Kind, network.Kind, pool.Kind} {
		t.Run(kind.Name, func(t *testing.T) {
			everyPathNamesSomething(t, kind)
			whatRepeatsHasAKeyOrAnOrder(t, kind)
		})
	}
}

// place is a spot in a document where an element may stand.
type place struct {
	name   string
	parent *place
	rule   *libvirt.Rule
	kind   *libvirt.Kind
}

func (p *place) children() (children []*place) {
	var names []string
	for _, term := range p.rule.Content().Terms {
		names = append(names, term.Name)
	}
	for _, element := range p.kind.Elements {
		if name, isChild := strings.CutPrefix(element.Path, p.name+"/"); isChild && element.Holds != "" {
			names = append(names, name)
		}
	}
	for _, text := range names {
		name, _ := libvirt.ParseName(text)
		if rule := p.rule.Child(name); rule.Content() != nil {
			children = append(children, &place{text, p, rule, p.kind})
		}
	}
	return children
}

// recurs reports whether the element is inside a namesake, as a <backingStore> can be without end.
func (p *place) recurs() bool {
	outer := p.parent
	for outer != nil && outer.name != p.name {
		outer = outer.parent
	}
	return outer != nil
}

func rootOf(kind *libvirt.Kind) *place { return &place{name: kind.Name, rule: kind.Root(), kind: kind} }

// places returns every place, down to where an element recurs.
func places(kind *libvirt.Kind) []*place {
	all := []*place{rootOf(kind)}
	for i := 0; i < len(all); i++ {
		if p := all[i]; !p.recurs() {
			all = append(all, p.children()...)
		}
	}
	return all
}

func (p *place) isAt(path string) bool {
	parent, name, nested := strings.Cut(path, "/")
	if !nested {
		return p.parent == nil && p.name == path
	}
	return p.parent != nil && libvirt.MatchesAny(name, p.name) && libvirt.MatchesAny(parent, p.parent.name[strings.Index(p.parent.name, ":")+1:])
}

// follow returns the places of the elements that hold what a path leads to.
func follow(from []*place, path string) (to []*place) {
	if path == "" || len(from) == 0 || path[0] == '$' && from[0].kind.Variables[path] != nil {
		return from
	}
	step, rest, _ := strings.Cut(path, "/")
	for _, p := range from {
		switch {
		case step == "":
			return follow([]*place{rootOf(p.kind)}, rest)
		case step == "..":
			to = append(to, p.parent)
		case step == "@*", (step == "." || step[0] == '@') && p.rule.Content().Term(step) != nil:
			to = append(to, p)
		default:
			to = append(to, slices.DeleteFunc(p.children(), func(c *place) bool { return !libvirt.MatchesAny(step, c.name) })...)
		}
	}
	return follow(to, rest)
}

// A path or a condition that names nothing of libvirt's would be dead, or always true.
func everyPathNamesSomething(t *testing.T, kind *libvirt.Kind) {
	all := places(kind)
	for _, element := range kind.Elements {
		var at []*place
		for _, path := range strings.Fields(element.Path) {
			found := slices.DeleteFunc(slices.Clone(all), func(p *place) bool { return !p.isAt(path) })
			if at = append(at, found...); len(found) == 0 && path != "*/privateData" { // Only a status file has that.
				t.Errorf("%s is no element; if libvirt's schema lacks it, list its values in Holds", path)
			}
		}
		check := func(from []*place, paths string) {
			for _, text := range strings.Fields(paths) {
				path, _, _ := strings.Cut(strings.TrimPrefix(text, "!"), "=")
				if path, _, _ = strings.Cut(path, "?"); len(from) > 0 && follow(from, strings.TrimSuffix(path, "!")) == nil {
					t.Errorf("%s: %s leads to nothing", element.Path, text)
				}
			}
		}
		for _, derivation := range element.Derived {
			check(at, derivation.From+" "+derivation.Values)
		}
		for _, f := range element.Facts {
			// The schema lacks some of a running domain's state, and what a fact says that it lacks.
			if f.State+f.AddedAtStart+f.BeyondSchema+f.Secret != "" {
				continue
			}
			check(at, f.At)
			subjects := at
			if f.At != "" {
				subjects = nil
				for _, path := range strings.Fields(f.At) {
					subjects = append(subjects, follow(at, path)...)
				}
			}
			check(subjects, f.If+" "+f.Needs+" "+f.Gets)
			if explained := f.Dropped+f.Overruled+f.Refused != "" || f.Rounds != nil; explained != (f.Why != nil) {
				t.Errorf("%s: the fact at %q needs a Why exactly if libvirt does not keep the setting", element.Path, f.At)
			}
			if strings.ContainsAny(f.Default+f.Assumed, "|*{") {
				t.Errorf("%s: the fact at %q has several values for Default or Assumed; use Added", element.Path, f.At)
			}
		}
	}
}

func whatRepeatsHasAKeyOrAnOrder(t *testing.T, kind *libvirt.Kind) {
	for _, p := range places(kind)[1:] {
		if p.rule.List && len(p.rule.Keys) == 0 && p.rule.Order == libvirt.Unordered {
			t.Errorf("%s/%s can repeat; give it Keys or an Order", p.parent.name, p.name)
		}
		for _, key := range p.rule.Keys {
			for _, field := range key.Fields {
				if !key.Weak && !key.Decisive && follow([]*place{p}, field.String()) == nil {
					t.Errorf("%s/%s has no %s", p.parent.name, p.name, field)
				}
			}
		}
	}
}
