package domain

import (
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// place is a spot in a domain where an element may stand.
type place struct {
	name   string
	parent *place
	rule   *libvirt.Rule
}

func (p *place) children() (children []*place) {
	var names []string
	for _, term := range p.rule.Content().Terms {
		names = append(names, term.Name)
	}
	for _, element := range Kind.Elements {
		if name, isChild := strings.CutPrefix(element.Path, p.name+"/"); isChild && element.Holds != "" {
			names = append(names, name)
		}
	}
	for _, text := range names {
		name, _ := libvirt.ParseName(text)
		if rule := p.rule.Child(name); rule.Content() != nil {
			children = append(children, &place{text, p, rule})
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

// places returns every place, down to where an element recurs.
func places() []*place {
	all := []*place{{name: "domain", rule: Kind.Root()}}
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
	if path == "" || len(from) == 0 || path[0] == '$' && Kind.Variables[path] != nil {
		return from
	}
	step, rest, _ := strings.Cut(path, "/")
	for _, p := range from {
		switch {
		case step == "":
			return follow([]*place{{name: "domain", rule: Kind.Root()}}, rest)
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
func TestEveryPathNamesSomething(t *testing.T) {
	all := places()
	for _, element := range Kind.Elements {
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

func TestWhatRepeatsHasAKeyOrAnOrder(t *testing.T) {
	for _, p := range places()[1:] {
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

func TestChildrenOfTheRootAndDevicesHaveAnOrder(t *testing.T) {
	for _, rule := range []*libvirt.Rule{Kind.Root(), Kind.Root().Child(libvirt.Devices)} {
		for _, term := range rule.Content().Terms {
			listed := slices.Contains(strings.Fields(rule.Children), term.Name)
			if term.Content != nil && !strings.Contains(term.Name, ":") && !listed {
				t.Errorf("%s is not among the Children of %s", term.Name, rule.Term.Name)
			}
		}
	}
}

// nodes parses a document of a kind, and returns its elements in document order.
func nodes(t *testing.T, kind *libvirt.Kind, xml string) []*syntax.Node {
	t.Helper()
	d, err := syntax.Parse([]byte(xml))
	if err != nil {
		t.Fatal(err)
	}
	d.Root.SetKind(kind)
	return slices.Collect(d.Root.Walk())
}

func TestNoRuleAppliesInsideMetadata(t *testing.T) {
	memory := nodes(t, Kind, "<domain><metadata><domain><memory unit='KiB'>1</memory></domain></metadata></domain>")[3]
	if rule := libvirt.RuleOf(memory); !rule.Foreign() || rule.Size != nil {
		t.Errorf("got %+v", rule)
	}
}

func TestAFactHoldsFromItsVersionOn(t *testing.T) {
	n := nodes(t, Kind, "<domain><devices><disk><target bus='scsi' removable='on'/></disk></devices></domain>")
	for version, want := range map[libvirt.Version]libvirt.Fate{11_03: libvirt.Dropped, 12_00: libvirt.Kept, 13_00: libvirt.Kept} {
		if got := libvirt.ReaderOf(n[0], version).Discards(libvirt.ValueOf(n[3], "removable")).Fate; got != want {
			t.Errorf("in libvirt %v the fate is %d, want %d", version, got, want)
		}
	}
}

func TestADeviceThatTheSchemaLacks(t *testing.T) {
	kind := &libvirt.Kind{Name: "domain", Vocabulary: func() *vocabulary.Content { return Kind.Root().Content() }}
	kind.Elements = append(slices.Clone(Kind.Elements), libvirt.Element{
		Path: "devices/gizmo", Holds: "@name @mode lock/@word", Keys: keys{key("@name")},
		Facts: []fact{{At: "@mode", Default: "auto"}, {At: "lock/@word", Secret: always}},
	})
	n := nodes(t, kind, "<domain><devices><gizmo name='a' mode='auto' typo=''><lock word='x'/><address type='pci'/></gizmo></devices></domain>")
	d, gizmo := libvirt.DefaultsFor(n[0], n[0], 0), n[2]
	for what, holds := range map[string]bool{
		"it is an item of a list":       libvirt.RuleOf(gizmo).List,
		"libvirt keeps it":              !d.Omits(libvirt.ElementAt(gizmo), nil),
		"libvirt keeps its address":     !d.Omits(libvirt.ElementAt(n[4]), nil),
		"another attribute is unknown":  d.Discards(libvirt.ValueOf(gizmo, "typo")).Fate == libvirt.Unlisted,
		"its default is no drift":       d.Adds(libvirt.ValueOf(gizmo, "mode")),
		"another value is drift":        !d.Adds(libvirt.ValueAt(gizmo, "mode", "manual")),
		"minimize may drop its default": d.IsRedundant(libvirt.ValueOf(gizmo, "mode")),
		"its word is secret":            kind.IsSecret(libvirt.ValueOf(n[3], "word")),
		"its name is not secret":        !kind.IsSecret(libvirt.ValueOf(gizmo, "name")),
	} {
		if !holds {
			t.Errorf("it is not so that %s", what)
		}
	}
}

func TestDiskNames(t *testing.T) {
	for name, index := range map[string]int{"vda": 0, "vdz": 25, "vdaa": 26, "vdzz": 701, "vdaaa": 702} {
		if DiskIndex(name) != index || DiskName("vd", index) != name {
			t.Errorf("%s is %d, and %d is %s", name, DiskIndex(name), index, DiskName("vd", index))
		}
	}
}
