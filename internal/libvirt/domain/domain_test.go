package domain

import (
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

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
