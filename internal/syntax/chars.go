package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Byte classes. A byte outside the wanted class sends the scanner to a slower path.
const (
	plainText  = 1 << iota // needs no second look in character data
	plainValue             // needs no second look in an attribute value
	nameStart              // may begin a name; the colon is left to the slow path
	nameByte               // may continue a name; likewise
	space
	literal // is written as it is
)

var class = func() (table [256]uint8) {
	mark := func(bytes string, bits uint8) {
		for i := range len(bytes) {
			table[bytes[i]] |= bits
		}
	}
	for c := ' '; c < utf8.RuneSelf; c++ {
		if !strings.ContainsRune("<&]", c) {
			table[c] |= plainText
		}
		if !strings.ContainsRune(`<&'"`, c) {
			table[c] |= plainValue
		}
		if !strings.ContainsRune(`<>&'"`, c) {
			table[c] |= literal
		}
	}
	mark(whitespace, space|plainText)
	mark("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", nameStart|nameByte)
	mark("0123456789.-", nameByte)
	return table
}()

const whitespace = " \t\r\n"

// skip returns the first offset from i on whose byte is not in the class.
func skip(s string, i int, bits uint8) int {
	for uint(i) < uint(len(s)) && class[s[i]]&bits != 0 {
		i++
	}
	return i
}

// Blank reports whether s holds only XML white space.
func Blank(s string) bool { return skip(s, 0, space) == len(s) }

// Trim removes XML white space from both ends of s.
func Trim(s string) string { return strings.TrimRight(s[skip(s, 0, space):], whitespace) }

// isChar is production 2 of XML 1.0, fifth edition.
func isChar(r rune) bool {
	return r >= ' ' && r <= 0xD7FF || r == '\t' || r == '\n' || r == '\r' ||
		r >= 0xE000 && r <= 0xFFFD || r >= 0x10000 && r <= utf8.MaxRune
}

// isNameStart is production 4.
func isNameStart(r rune) bool {
	if r < utf8.RuneSelf {
		return r == ':' || class[r]&nameStart != 0
	}
	for _, span := range [...][2]rune{
		{0xC0, 0xD6}, {0xD8, 0xF6}, {0xF8, 0x2FF}, {0x370, 0x37D}, {0x37F, 0x1FFF}, {0x200C, 0x200D},
		{0x2070, 0x218F}, {0x2C00, 0x2FEF}, {0x3001, 0xD7FF}, {0xF900, 0xFDCF}, {0xFDF0, 0xFFFD}, {0x10000, 0xEFFFF},
	} {
		if r >= span[0] && r <= span[1] {
			return true
		}
	}
	return false
}

// isNameChar is production 4a.
func isNameChar(r rune) bool {
	return isNameStart(r) || r < utf8.RuneSelf && class[r]&nameByte != 0 ||
		r == 0xB7 || r >= 0x300 && r <= 0x36F || r == 0x203F || r == 0x2040
}

// nameEnd returns where the name at i ends; i if there is none.
func nameEnd(s string, i int) int {
	for start := i; i < len(s); {
		if i > start || class[s[i]]&nameStart != 0 {
			i = skip(s, i, nameByte)
			if i == len(s) || s[i] < utf8.RuneSelf && s[i] != ':' {
				break
			}
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if r == utf8.RuneError && size == 1 || !isNameChar(r) || i == start && !isNameStart(r) {
			break
		}
		i += size
	}
	return i
}

// IsName reports whether s is an XML name.
func IsName(s string) bool { return s != "" && nameEnd(s, 0) == len(s) }

// charAt returns the size of the character at i, or why XML cannot hold it.
func charAt(s string, i int) (size int, fault string) {
	r, size := utf8.DecodeRuneInString(s[i:])
	switch {
	case r == utf8.RuneError && size == 1:
		return 0, fmt.Sprintf("byte 0x%02X is not UTF-8; convert the text to UTF-8", s[i])
	case !isChar(r):
		return 0, fmt.Sprintf("XML cannot hold the character %U; remove it, or encode the data (as base64, say)", r)
	}
	return size, ""
}

// firstBadChar returns the offset of the first character that XML cannot hold, and why.
func firstBadChar(s string) (offset int, fault string) {
	for i := skip(s, 0, plainText); i < len(s); i = skip(s, i, plainText) {
		size, fault := charAt(s, i)
		if fault != "" {
			return i, fault
		}
		i += size
	}
	return 0, ""
}

// CheckText returns an error if XML cannot hold s. The error does not quote s.
func CheckText(s string) error {
	if offset, fault := firstBadChar(s); fault != "" {
		return fmt.Errorf("offset %d of the value: %s", offset, fault)
	}
	return nil
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
