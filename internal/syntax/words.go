package syntax

import "math/bits"

// The functions here do what skip does, eight bytes at a time. Most names, values
// and indentations fit in one word, which saves the processor from guessing where
// a loop ends. Each word test flags the high bit of the bytes that need a closer
// look; a borrow may flag later bytes wrongly, but never the first.

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// word returns the first eight bytes of s, little-endian. It compiles to one load.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// unflagged counts the bytes before the first that has a bit set; 8 if none has.
func unflagged(flags uint64) int { return bits.TrailingZeros64(flags) >> 3 }

// lowerCase counts the letters a to z that w begins with.
func lowerCase(w uint64) int { return unflagged(((w - 'a'*ones) | (w + (0x7f-'z')*ones) | w) & highs) }

// harmless counts the bytes that w begins with from ( to ~ and beyond, other than <.
// All are plain in an attribute value.
func harmless(w uint64) int { return unflagged(((w - '('*ones) | ((w ^ '<'*ones) - ones) | w) & highs) }

// other counts the bytes that w begins with that are not c, which is ASCII.
func other(w uint64, c byte) int {
	w ^= uint64(c) * ones
	return unflagged((w - ones) &^ w & highs)
}

// indent counts a line feed that w begins with, and the spaces that follow.
func indent(w uint64) int { return unflagged(w ^ ' '*ones ^ (' ' ^ '\n')) }

// skipValue is skip for plainValue.
func skipValue(s string, i int) int {
	for i+8 <= len(s) {
		count := harmless(word(s[i:]))
		if i += count; count < 8 {
			break
		}
	}
	return skip(s, i, plainValue)
}

// find returns the offset of the next c, which s must hold.
func find(s string, i int, c byte) int {
	for i+8 <= len(s) {
		count := other(word(s[i:]), c)
		if i += count; count < 8 {
			return i
		}
	}
	for s[i] != c {
		i++
	}
	return i
}
