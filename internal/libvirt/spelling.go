package libvirt

import (
	"math/big"
	"net/netip"
	"strconv"
	"strings"
	"sync"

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
	CPUSet    // 0-2 is 0,1,2 and 0-3,^3
	IP        // 2001:DB8:0::1 is 2001:db8::1
	ISCSIName // iqn is iqn/0, since libvirt adds the LUN
	Octal     // 755 is 0755
	FilePath  // /a//b/ is /a/b
)

// typeSpellings gives the spelling of the schema's types.
var typeSpellings = map[Spelling]string{
	Decimal: `unsignedInt unsignedLong unsignedShort positiveInteger integer int long countCPU vcpuid cpuquota cpuperiod cpushares
		weight memoryKB speed BurstSize PortNumber createMode ipv4Prefix ipv6Prefix timeDelta numaDistanceValue rebootTimeoutDelay
		driveController driveBus driveTarget driveUnit virtioserialPort ccidSlot port`,
	CNumber: `uint8 uint16 uint24 uint32 pciSlot pciFunc usbId usbAddr usbClass driveSCSITarget driveSCSIUnit
		ccwCssidRange ccwSsidRange ccwDevnoRange`,
	Hex:      "hexuint spaprvioReg",
	Caseless: "wwn",
	MAC:      "uniMacAddr",
	UUID:     "UUID",
	CPUSet:   "cpuset",
	IP:       "ipv4Addr ipv6Addr",
}

// spellingOfType is the inverse of typeSpellings.
var spellingOfType = sync.OnceValue(func() map[string]Spelling {
	spellings := map[string]Spelling{}
	for spelling, types := range typeSpellings {
		for _, name := range strings.Fields(types) {
			spellings[name] = spelling
		}
	}
	return spellings
})

// Canonical returns one spelling for all values that libvirt reads alike. What it could not read equals only itself.
func (s Spelling) Canonical(value string) string {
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
	case ISCSIName:
		if !strings.Contains(value, "/") {
			return value + "/0"
		}
	case Octal:
		if mode, err := strconv.ParseUint(syntax.Trim(value), 8, 32); err == nil {
			return strconv.FormatUint(mode, 8)
		}
	case FilePath:
		steps := strings.Join(strings.FieldsFunc(value, func(r rune) bool { return r == '/' }), "/")
		if strings.HasPrefix(value, "/") {
			return "/" + steps
		}
		return steps
	case IP:
		if address, ok := ParseIP(value); ok {
			return address.String()
		}
	case CPUSet:
		if set, ok := ParseCPUSet(value); ok {
			return "\x00" + set.Text(16)
		}
	}
	return value
}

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
		return 0, false // Returning early spares strconv the making of an error.
	}
	number, err := strconv.ParseUint(text, base, 64)
	return number, err == nil
}

// ParseIP reads an IP address as getaddrinfo does for libvirt. An IPv4 address has up to four numbers in C's
// notation, of which the last fills the bytes that are left: 10.1, 012.0.0.1 and 0x0a000001 are all 10.0.0.1.
func ParseIP(text string) (netip.Addr, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address, true
	}
	var address [4]byte
	parts := strings.Split(text, ".")
	if len(parts) > len(address) || strings.ContainsAny(text, "+ \t\r\n") {
		return netip.Addr{}, false
	}
	for first, part := range parts {
		last := first
		if first == len(parts)-1 {
			last = len(address) - 1
		}
		number, ok := CNumber.Number(part)
		for i := last; i >= first; i-- {
			address[i], number = byte(number), number>>8
		}
		if !ok || number > 0 {
			return netip.Addr{}, false
		}
	}
	return netip.AddrFrom4(address), true
}

// ParseCPUSet reads a list such as 0-3,^2,8 as a bit for each member (virBitmapParse).
func ParseCPUSet(text string) (*big.Int, bool) {
	const limit = 16384 // This is VIR_DOMAIN_CPUMASK_LEN.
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

// Members returns the members of a set from ParseCPUSet, which may be nil.
func Members(set *big.Int) (all []int) {
	for i := 0; set != nil && i < set.BitLen(); i++ {
		if set.Bit(i) == 1 {
			all = append(all, i)
		}
	}
	return all
}
