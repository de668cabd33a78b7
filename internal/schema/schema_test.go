package schema

import (
	"slices"
	"strings"
	"testing"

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

// A row that names no element of libvirt's, or that another row hides, would be dead.
func TestEveryRowIsFound(t *testing.T) {
	seen := map[string]bool{}
	for patterns, rule := range table {
		for _, pattern := range strings.Fields(patterns) {
			parent, text, _ := strings.Cut(pattern, "/")
			name, err := ParseName(text)
			if err != nil || seen[pattern] || Root.Child(strings.Replace(parent, "*", "anything", 1), name) != rule {
				t.Errorf("%s is not found, or is listed twice: %v", pattern, err)
			}
			seen[pattern] = true
			if (parent == "domain" || parent == "devices") && name.Space == "" && !Known(parent, name.Local) {
				t.Errorf("%s has no place in the order", pattern)
			}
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
		if got, _ := Root.Child("domain", syntax.Plain("memory")).Size.Bytes(element(t, xml)); got != want {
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
