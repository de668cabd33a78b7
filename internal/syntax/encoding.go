package syntax

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type encoding uint8

const (
	plainUTF8 encoding = iota
	markedUTF8
	utf16LE
	utf16BE
	ascii
	latin1
	windows1252
)

const utf8BOM = "\xEF\xBB\xBF"

func (e encoding) singleByte() bool { return e >= ascii }

// windowsRunes are bytes 0x80 to 0x9F of windows-1252. The five unassigned ones stand for themselves.
var windowsRunes = []rune("€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008DŽ\u008F\u0090‘’“”•–—˜™š›œ\u009DžŸ")

// declaration locates the parts of an XML declaration; all are zero if there is none.
type declaration struct{ encodingStart, encodingEnd, end int }

func hasDeclaration(s string) bool {
	return strings.HasPrefix(s, "<?xml") && skip(s, len("<?xml"), space) > len("<?xml")
}

func readDeclaration(s string) (declaration, error) {
	var d declaration
	if !hasDeclaration(s) {
		return d, nil
	}
	const malformed = `malformed XML declaration; write <?xml version="1.0" encoding="UTF-8"?> or leave it out`
	i := len("<?xml")
	for _, field := range [...]string{"version", "encoding", "standalone"} {
		name := skip(s, i, space)
		if name == i || !strings.HasPrefix(s[name:], field) {
			if field == "version" {
				return d, errorAt(s, name, malformed)
			}
			continue
		}
		equals := skip(s, name+len(field), space)
		open := skip(s, equals+1, space)
		end := skip(s, open+1, nameByte)
		if end >= len(s) || s[equals] != '=' || s[open] != '\'' && s[open] != '"' || s[end] != s[open] ||
			!validField(field, s[open+1:end]) {
			return d, errorAt(s, name, malformed)
		}
		if field == "encoding" {
			d.encodingStart, d.encodingEnd = open+1, end
		}
		i = end + 1
	}
	i = skip(s, i, space)
	if !strings.HasPrefix(s[i:], "?>") {
		return d, errorAt(s, i, malformed)
	}
	d.end = i + len("?>")
	return d, nil
}

func validField(field, value string) bool {
	switch field {
	case "version":
		minor, ok := strings.CutPrefix(value, "1.")
		return ok && minor != "" && strings.Trim(minor, "0123456789") == ""
	case "standalone":
		return value == "yes" || value == "no"
	}
	return value != ""
}

// DecodeText returns the text of a small file that is no XML, in any of the encodings that a byte order mark can give.
func DecodeText(data []byte) (string, error) {
	text, _, err := decode(string(data))
	return text, err
}

// decode returns raw as UTF-8 without a byte order mark.
func decode(raw string) (text string, enc encoding, err error) {
	switch {
	case strings.HasPrefix(raw, utf8BOM):
		text, enc = raw[len(utf8BOM):], markedUTF8
	case strings.HasPrefix(raw, "\xFF\xFE\x00\x00"), strings.HasPrefix(raw, "\x00\x00"),
		strings.HasPrefix(raw, "<\x00\x00\x00"):
		return "", 0, errorAt("", 0, "unsupported encoding: the input is UTF-32 or binary; save it as UTF-8")
	case strings.HasPrefix(raw, "\xFF\xFE"):
		enc = utf16LE
		text, err = decodeUTF16(raw[2:], binary.LittleEndian)
	case strings.HasPrefix(raw, "\xFE\xFF"):
		enc = utf16BE
		text, err = decodeUTF16(raw[2:], binary.BigEndian)
	case strings.HasPrefix(raw, "<\x00"), strings.HasPrefix(raw, "\x00<"):
		return "", 0, errorAt("", 0, "unsupported encoding: UTF-16 without a byte order mark; save it as UTF-8")
	default:
		text = raw
	}
	if err != nil {
		return "", 0, err
	}
	d, err := readDeclaration(text)
	if err != nil || d.encodingEnd == 0 {
		return text, enc, err
	}
	return applyLabel(text, enc, d)
}

// applyLabel reconciles the declared encoding with the one that the bytes showed.
func applyLabel(text string, found encoding, d declaration) (string, encoding, error) {
	label := text[d.encodingStart:d.encodingEnd]
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, label) })
	}
	var declared encoding
	agrees := found == plainUTF8
	switch {
	case is("UTF-8", "UTF8"):
		declared, agrees = found, found <= markedUTF8
	case is("UTF-16", "UTF16"):
		declared, agrees = found, found > markedUTF8
	case is("UTF-16LE"):
		declared, agrees = found, found == utf16LE
	case is("UTF-16BE"):
		declared, agrees = found, found == utf16BE
	case is("US-ASCII", "ASCII"):
		declared = ascii
	case is("ISO-8859-1", "ISO_8859-1", "ISO8859-1", "latin1", "latin-1"):
		declared = latin1
	case is("windows-1252", "cp1252"):
		declared = windows1252
	default:
		return "", 0, errorAt(text, d.encodingStart,
			"unsupported encoding %s; convert the file to UTF-8 and declare that", brief(label))
	}
	switch {
	case !agrees:
		return "", 0, errorAt(text, d.encodingStart, "the declared encoding, %s, contradicts the byte order mark or its absence; correct or remove the declaration", label)
	case !declared.singleByte() || isASCII(text):
		return text, declared, nil
	case declared == ascii || utf8.ValidString(text):
		// libvirt reads UTF-8 under a wrong label as UTF-8.
		return text, plainUTF8, nil
	}
	out := make([]byte, 0, len(text)+len(text)/8)
	for i := range len(text) {
		r := rune(text[i])
		if declared == windows1252 && r >= 0x80 && r < 0xA0 {
			r = windowsRunes[r-0x80]
		}
		out = utf8.AppendRune(out, r)
	}
	return string(out), declared, nil
}

func decodeUTF16(raw string, order binary.ByteOrder) (string, error) {
	out := make([]byte, 0, len(raw)/2)
	for in := []byte(raw); len(in) > 0; in = in[2:] {
		if len(in) < 2 {
			return "", errorAt(string(out), len(out), "the UTF-16 input ends in half a character; it may be cut short")
		}
		r := rune(order.Uint16(in))
		if utf16.IsSurrogate(r) {
			if len(in) < 4 || utf16.DecodeRune(r, rune(order.Uint16(in[2:]))) == utf8.RuneError {
				return "", errorAt(string(out), len(out), "the UTF-16 input holds half a surrogate pair; save it again as UTF-8")
			}
			in = in[2:]
			r = utf16.DecodeRune(r, rune(order.Uint16(in)))
		}
		out = utf8.AppendRune(out, r)
	}
	return string(out), nil
}

// encode is the inverse of decode. It may reuse text.
func (e encoding) encode(text []byte) []byte {
	switch e {
	case plainUTF8, ascii:
		return text
	case markedUTF8:
		return append([]byte(utf8BOM), text...)
	case utf16LE:
		return encodeUTF16(text, binary.LittleEndian)
	case utf16BE:
		return encodeUTF16(text, binary.BigEndian)
	}
	// Edits add only ASCII here, so every other character came from one byte.
	out := text[:0]
	for _, r := range string(text) {
		if r > 0xFF {
			r = 0x80 + rune(slices.Index(windowsRunes, r))
		}
		out = append(out, byte(r))
	}
	return out
}

func encodeUTF16(text []byte, order binary.AppendByteOrder) []byte {
	out := order.AppendUint16(make([]byte, 0, 2*len(text)+2), 0xFEFF)
	for _, unit := range utf16.Encode([]rune(string(text))) {
		out = order.AppendUint16(out, unit)
	}
	return out
}
