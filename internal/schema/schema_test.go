package schema

import (
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/schema/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

func element(t *testing.T, xml string) *syntax.Node {
	t.Helper()
	n, err := syntax.ParseElement(xml, WellKnown)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// eachRule calls visit once for each rule, with the local name of its element's parent.
func eachRule(visit func(parent string, r *Rule)) {
	seen := map[*Rule]bool{}
	var walk func(parent string, r *Rule)
	walk = func(parent string, r *Rule) {
		if seen[r] {
			return
		}
		seen[r] = true
		visit(parent, r)
		_, local := syntax.SplitTag(r.Term.Name)
		for _, child := range r.children {
			walk(local, child)
		}
		for _, child := range r.prefixed {
			walk(local, child)
		}
	}
	walk("", Root())
}

// A row that names no element of libvirt's would be dead.
func TestEveryRowNamesAnElement(t *testing.T) {
	exists := map[string]bool{"devices/*": true}
	eachRule(func(parent string, r *Rule) {
		exists[parent+"/"+r.Term.Name], exists["*/"+r.Term.Name] = true, true
		name, _ := ParseName(r.Term.Name)
		if (parent == "domain" || parent == "devices") && name.Space == "" && ranks[parent][name] == 0 {
			t.Errorf("%s/%s has no place in the order", parent, name.Local)
		}
	})
	for patterns := range table {
		for _, pattern := range strings.Fields(patterns) {
			if !exists[pattern] {
				t.Errorf("%s is no element, or is listed twice", pattern)
			}
			delete(exists, pattern)
		}
	}
}

func TestWhatRepeatsHasAKeyOrAnOrder(t *testing.T) {
	eachRule(func(parent string, r *Rule) {
		if r.List && len(r.Keys) == 0 && r.Order == Unordered {
			t.Errorf("%s/%s can repeat; give it a key or an order in table.go", parent, r.Term.Name)
		}
		for _, key := range r.Keys {
			for _, field := range key.Fields {
				holder := r
				for _, step := range field.Path {
					holder = holder.Child(syntax.Plain(step))
				}
				if holder.Content().Attr(field.Attr) == nil && field.String() != byAlias && !key.Weak {
					t.Errorf("%s/%s has no %s", parent, r.Term.Name, field)
				}
			}
		}
	})
}

func TestEveryHabitNamesSomething(t *testing.T) {
	var paths []string
	seen := map[*vocabulary.Content]int{}
	var walk func(path string, c *vocabulary.Content)
	walk = func(path string, c *vocabulary.Content) {
		paths = append(paths, path)
		for _, term := range c.Terms {
			if term.Content == nil {
				paths = append(paths, path+"@"+term.Name[1:])
			} else if seen[c] < 2 {
				seen[c]++
				walk(path+"/"+term.Name, term.Content)
				seen[c]--
			}
		}
	}
	walk("/domain", vocabulary.Libvirt().Domain)
	for _, table := range []rows{added(), addedAtStart(), omitted(), replaced(), replacedAtStart(), flags(), discarded(), refused(), unique()} {
		for _, list := range table {
			for _, r := range list {
				for _, c := range r.when {
					if c.path[0] == '$' && computed[c.path] == nil && !MatchesAny("$machine|$implied|$libvirt", c.path) {
						t.Errorf("%s is not defined", c.path)
					}
				}
				exists := func(place []string, suffix string) bool {
					return slices.ContainsFunc(paths, func(path string) bool { return matchesGlob("*/"+strings.Join(place, "/")+suffix, path) })
				}
				for _, place := range r.places {
					if !exists(place, "") {
						t.Errorf("there is no %s", strings.Join(place, "/"))
					}
				}
				for _, attr := range r.attrs {
					if !slices.ContainsFunc(r.places, func(place []string) bool { return exists(place, "@"+attr) }) {
						t.Errorf("none of %v has @%s", r.places, attr)
					}
				}
			}
		}
	}
}

func TestVersions(t *testing.T) {
	for text, want := range map[string]Version{"": 0, "9.0": 900, "9.10": 910, "11.3.0": 1103, "12.8": 1208} {
		if got, err := ParseVersion(text); got != want || err != nil {
			t.Errorf("%q is %v: %v", text, got, err)
		}
	}
	for _, text := range []string{"8.10", "12.9", "11", "11.11", "v11.3", "11.3.0.1", "11.-3", "latest"} {
		if _, err := ParseVersion(text); err == nil || !strings.Contains(err.Error(), "9.0, 11.3, 12.8") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestNoRuleAppliesInsideMetadata(t *testing.T) {
	nodes := slices.Collect(element(t, "<domain><metadata><domain><memory unit='KiB'>1</memory></domain></metadata></domain>").Walk())
	if rule := RuleOf(nodes[3]); !rule.Foreign() || rule.Size != nil {
		t.Errorf("got %+v", rule)
	}
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		spelling Spelling
		a, b     string
		equal    bool
	}{
		{Decimal, "010", " 10", true}, {Decimal, "0x3", "3", false}, {CNumber, "010", "0X8", true}, {CNumber, "08", "8", false},
		{Hex, "1000", "0x1000", true}, {Caseless, "VIRTIO", "virtio", true}, {MAC, "A:0b:C", "0a:0B:0c", true},
		{UUID, "0123456789ABCDEF0123456789abcdef", "01234567-89ab-cdef-0123-456789abcdef", true}, {UUID, "A", "a", false},
		{CPUSet, "0-3,^1", "3, 2,0", true}, {CPUSet, "0-1", "0-2", false}, {CPUSet, "0-99999999999", "3", false}, {Exact, "a", "A", false},
	} {
		if equal := c.spelling.canonical(c.a) == c.spelling.canonical(c.b); equal != c.equal {
			t.Errorf("%q and %q: equal is %v", c.a, c.b, equal)
		}
	}
}

func TestSizes(t *testing.T) {
	for xml, want := range map[string]uint64{
		"<m>2</m>": 2048, "<m unit='b'>1</m>": 1024, "<m unit='MB'>100</m>": 97657 * 1024, "<m unit='mib'> 1 </m>": 1 << 20, "<m unit='G'>1</m>": 1 << 30,
		"<m unit='EiB'>16</m>": 0, "<m unit='kibs'>1</m>": 0, "<m unit='x'>1</m>": 0, "<m>-1</m>": 0,
	} {
		if got, _ := Root().Child(syntax.Plain("memory")).Size.Bytes(element(t, xml)); got != want {
			t.Errorf("%s: %d bytes, want %d", xml, got, want)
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
