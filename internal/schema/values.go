package schema

import (
	"math/big"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Spelling is a family of ways to write one value.
type Spelling uint8

// The values of Spelling.
const (
	Exact   Spelling = iota
	Decimal          // 010 is ten
	CNumber          // 010 is eight, 0x10 sixteen
	Hex              // 0x is optional
	Caseless
	MAC
	UUID
	CPUSet // 0-2 is 0,1,2 and 0-3,^3
	IP     // 2001:DB8:0::1 is 2001:db8::1
)

// typeSpellings gives the spelling of the schema's types.
var typeSpellings = map[Spelling]string{
	Decimal: `unsignedInt unsignedLong unsignedShort positiveInteger integer int long countCPU vcpuid cpuquota cpuperiod cpushares
		weight memoryKB speed BurstSize PortNumber createMode ipv4Prefix ipv6Prefix timeDelta numaDistanceValue rebootTimeoutDelay
		driveController driveBus driveTarget driveUnit virtioserialPort ccidSlot`,
	CNumber: `uint8 uint16 uint24 uint32 pciSlot pciFunc usbId usbAddr usbClass driveSCSITarget driveSCSIUnit
		ccwCssidRange ccwSsidRange ccwDevnoRange`,
	Hex:      "hexuint spaprvioReg",
	Caseless: "wwn",
	MAC:      "uniMacAddr",
	UUID:     "UUID",
	CPUSet:   "cpuset",
	IP:       "ipv4Addr ipv6Addr",
}

// Canonical returns one spelling for all values of an attribute of n (or of its
// text, if attr is "") that libvirt reads alike. What libvirt could not read stays as it is.
func (r *Rule) Canonical(n *syntax.Node, attr, value string) string {
	if r.Opaque {
		return value
	}
	if r.Size != nil && attr == r.Size.Attr {
		if bytes, ok := r.Size.Bytes(n); ok {
			return strconv.FormatUint(bytes, 10)
		}
		return value + "\x00" + n.Get("unit")
	}
	if attr == "name" && n.Get("protocol") == "iscsi" && !strings.Contains(value, "/") {
		return value + "/0" // libvirt adds the LUN
	}
	spelling := r.Values[attr]
	if spelling == CNumber && n.Tag() == "address" {
		switch n.Get("type") {
		case "drive", "virtio-serial", "ccid", "usb", "dimm":
			spelling = Decimal
		}
	}
	return spelling.canonical(value)
}

func (s Spelling) canonical(value string) string {
	switch s {
	case Decimal, CNumber, Hex:
		if number, ok := s.Number(value); ok {
			return strconv.FormatUint(number, 10)
		}
		// The mark keeps an unreadable 08 apart from every number.
		return "\x00" + value
	case Caseless:
		return strings.ToLower(value)
	case MAC:
		octets := strings.Split(strings.ToLower(value), ":")
		for i, octet := range octets {
			if len(octet) == 1 {
				octets[i] = "0" + octet
			}
		}
		return strings.Join(octets, ":")
	case UUID:
		if digits := uuidSeparators.Replace(strings.ToLower(value)); len(digits) == 32 {
			return digits
		}
	case IP:
		if address, err := netip.ParseAddr(value); err == nil {
			return address.String()
		}
	case CPUSet:
		if set, ok := parseCPUSet(value); ok {
			return canonicalSet(set)
		}
	}
	return value
}

func canonicalSet(set *big.Int) string { return "\x00" + set.Text(16) }

var uuidSeparators = strings.NewReplacer("-", "", " ", "", "\n", "", "\t", "")

// Number reads an unsigned number as C's strtoull does in the spelling's base.
func (s Spelling) Number(text string) (uint64, bool) {
	if text != "" && (text[0] <= '+' || text[len(text)-1] <= ' ') {
		text = strings.TrimPrefix(syntax.Trim(text), "+")
	}
	base := 10
	switch {
	case s != Decimal && len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x':
		text, base = text[2:], 16
	case s == Hex:
		base = 16
	case s != Decimal && len(text) > 1 && text[0] == '0':
		base = 8
	}
	if text == "" {
		return 0, false // which spares strconv the making of an error
	}
	number, err := strconv.ParseUint(text, base, 64)
	return number, err == nil
}

func parseCPUSet(text string) (*big.Int, bool) {
	const limit = 16384 // VIR_DOMAIN_CPUMASK_LEN
	set, one := new(big.Int), big.NewInt(1)
	for _, part := range strings.Split(text, ",") {
		part, excluded := strings.CutPrefix(syntax.Trim(part), "^")
		from, to, ranged := strings.Cut(part, "-")
		if !ranged {
			to = from
		}
		first, ok1 := Decimal.Number(from)
		last, ok2 := Decimal.Number(to)
		if !ok1 || !ok2 || first > last || last >= limit || excluded && ranged {
			return nil, false
		}
		span := new(big.Int).Lsh(one, uint(last-first+1))
		span.Lsh(span.Sub(span, one), uint(first))
		if excluded {
			set.AndNot(set, span)
		} else {
			set.Or(set, span)
		}
	}
	return set, true
}

const kibibyte = 1024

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
