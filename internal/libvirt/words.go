package libvirt

import "strings"

// MatchesAny reports whether text matches one of the globs in a|b|c.
func MatchesAny(globs, text string) bool {
	for more := true; more; {
		var glob string
		glob, globs, more = strings.Cut(globs, "|")
		if matchesGlob(glob, text) {
			return true
		}
	}
	return false
}

// matchesGlob reports whether text matches a pattern in which * stands for any text.
func matchesGlob(glob, text string) bool {
	head, glob, wild := strings.Cut(glob, "*")
	text, ok := strings.CutPrefix(text, head)
	if !wild || !ok {
		return ok && text == ""
	}
	for {
		part, rest, more := strings.Cut(glob, "*")
		if !more {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
		if !ok {
			return false
		}
		glob = rest
	}
}

// OneOf lists alternatives for a person: "a, b or c".
func OneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
