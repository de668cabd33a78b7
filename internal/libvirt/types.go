package libvirt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// ValueType is a kind of value that libvirt's parser insists on.
type ValueType struct {
	// Wanted describes such a value to a person.
	Wanted string
	takes  func(value string) bool
}

func matches(pattern string) func(string) bool {
	return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString
}

// integer takes a sign too, since libvirt reads -1 as "none" or as the largest number in many places.
func integer(s Spelling) func(string) bool {
	return func(value string) bool {
		_, ok := s.Number(strings.TrimPrefix(syntax.Trim(value), "-"))
		return ok
	}
}

func upTo(limit uint64) func(string) bool {
	return func(value string) bool {
		number, ok := CNumber.Number(value)
		return ok && number <= limit
	}
}

var spellingTypes = map[Spelling]ValueType{
	Decimal: {"a whole number", integer(Decimal)},
	CNumber: {"a whole number", func(value string) bool { return integer(CNumber)(value) || integer(Decimal)(value) }},
	Hex:     {"a hexadecimal number", integer(Hex)},
	MAC: {"a unicast MAC address, such as 52:54:00:12:34:56",
		matches(`[[:xdigit:]]?[02468aceACE](:[[:xdigit:]]{1,2}){5}`)},
	UUID: {"a UUID of 32 hexadecimal digits", matches(`\s*([-\s]*[[:xdigit:]]{2}){16}\s*`)},
	CPUSet: {"a list such as 0-3,^2,8", func(value string) bool {
		_, ok := ParseCPUSet(strings.TrimSuffix(syntax.Trim(value), ","))
		return ok
	}},
	IP: {"an IP address", func(value string) bool {
		_, ok := ParseIP(value)
		return ok
	}},
}

// namedTypes holds the schema's types that say more than their spelling does.
var namedTypes = map[string]ValueType{
	"pciSlot":       {"a number up to 0x1f", upTo(0x1f)},
	"pciFunc":       {"a number up to 7", upTo(7)},
	"wwn":           {"16 hexadecimal digits", matches(`(naa\.|0x)?[[:xdigit:]]{16}`)},
	"octalMode":     {"an octal mode, such as 0755", matches(`\s*\+?0*[0-7]{1,3}`)},
	"usbPort":       {"up to four port numbers with dots between them", matches(`\s*\d+(\.\d+){0,3}`)},
	"diskTargetDev": {"a name such as vda, sdb or hdc", matches(`(ioemu:)?((fd|hd|sd|vd|xvd|ubd)[a-z]+|nvme\d+n\d+)\d*`)},
	"dateTime":      {"a time such as 2030-01-31T23:59:00", matches(`\d+-\d+-\d+T\d+:\d+:\d+`)},
}

// Mistyped returns the type that libvirt insists on for a value, if the value is not of that type.
func (r *Reader) Mistyped(s Setting) (_ ValueType, mistyped bool) {
	rule := RuleOf(s.Node)
	term := rule.Content().Attr(s.Attr)
	if term == nil || s.Value == "" || rule.Size != nil && rule.Size.Attr == s.Attr {
		return ValueType{}, false
	}
	if _, listed := term.Value(s.Value); listed {
		return ValueType{}, false
	}
	named := slices.ContainsFunc(term.Types, func(name string) bool { return namedTypes[name].takes != nil })
	if !named && rule.Spellings[s.Attr] == CNumber && integer(CNumber)(s.Value) {
		return ValueType{}, false // The schema says decimal of some numbers that libvirt also reads in hexadecimal.
	}
	var wanted ValueType
	for _, name := range term.Types {
		t, known := namedTypes[name]
		if !known {
			t, known = spellingTypes[spellingOfType()[name]]
		}
		if !known || t.takes(s.Value) {
			return ValueType{}, false
		}
		wanted = t
	}
	return wanted, term.Types != nil && !r.is(unparsed, s)
}
