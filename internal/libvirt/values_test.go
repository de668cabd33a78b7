package libvirt

import (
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
		if equal := c.spelling.Canonical(c.a) == c.spelling.Canonical(c.b); equal != c.equal {
			t.Errorf("%q and %q: equal is %v", c.a, c.b, equal)
		}
	}
}

func TestSizes(t *testing.T) {
	for xml, want := range map[string]uint64{
		"<m>2</m>": 2048, "<m unit='b'>1</m>": 1024, "<m unit='MB'>100</m>": 97657 * 1024, "<m unit='mib'> 1 </m>": 1 << 20, "<m unit='G'>1</m>": 1 << 30,
		"<m unit='EiB'>16</m>": 0, "<m unit='kibs'>1</m>": 0, "<m unit='x'>1</m>": 0, "<m>-1</m>": 0,
	} {
		if got, _ := (&Size{DefaultUnit: KiB, Granule: KiB}).Bytes(element(t, xml)); got != want {
			t.Errorf("%s: %d bytes, want %d", xml, got, want)
		}
	}
}
