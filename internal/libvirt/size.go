package libvirt

import (
	"math/bits"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// The units of a Size.
const (
	KiB = 1024
	MiB = 1024 * KiB
)

// Size describes a number that is scaled by the attribute unit.
type Size struct {
	Attr        string // that holds the number; "" for the text
	DefaultUnit uint64 // in bytes
	Granule     uint64 // libvirt rounds up to a multiple of it
}

// Number returns the number as n spells it.
func (s *Size) Number(n *syntax.Node) (string, bool) {
	if s.Attr == "" {
		return syntax.Trim(n.Text()), n.HasText()
	}
	return n.Lookup(syntax.Plain(s.Attr))
}

// Bytes returns the amount that n states, rounded as libvirt rounds it (virScaleInteger).
func (s *Size) Bytes(n *syntax.Node) (uint64, bool) {
	text, _ := s.Number(n)
	number, ok := Decimal.Number(text)
	scale := s.DefaultUnit
	if unit := strings.ToLower(n.Get("unit")); unit != "" {
		scale = unitScale(unit)
	}
	overflow, bytes := bits.Mul64(number, scale)
	if !ok || scale == 0 || overflow != 0 || bytes+s.Granule < bytes {
		return 0, false
	}
	return (bytes + s.Granule - 1) / s.Granule * s.Granule, true
}

func unitScale(unit string) uint64 {
	if unit == "b" || unit == "byte" || unit == "bytes" {
		return 1
	}
	power := strings.IndexByte("kmgtpe", unit[0]) + 1
	base := map[string]uint64{"": 1024, "ib": 1024, "b": 1000}[unit[1:]]
	if power == 0 {
		return 0
	}
	scale := uint64(1)
	for range power {
		scale *= base
	}
	return scale
}

// InLargestUnit returns a number of bytes in the largest unit that keeps it whole.
func InLargestUnit(bytes uint64) (uint64, string) {
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && bytes > 0 && bytes%KiB == 0 {
		bytes, units = bytes/KiB, units[1:]
	}
	return bytes, units[0]
}

// BytesOf returns the amount that n states, or 0.
func BytesOf(n *syntax.Node) uint64 {
	if n == nil || RuleOf(n).Size == nil {
		return 0
	}
	bytes, _ := RuleOf(n).Size.Bytes(n)
	return bytes
}
