package vocabulary

import (
	"slices"
	"strings"
)

// Nearest returns the candidate that text is most likely a typo for, or "" if it resembles none.
func Nearest(text string, candidates []string) string {
	const longest = 64 // No name in the schema is longer, and the distance takes quadratic time.
	if len(text) > longest {
		return ""
	}
	folded := fold(text)
	best, least := "", 0
	for _, candidate := range candidates {
		other := fold(candidate)
		distance, allowed := EditDistance(folded, other), min(3, (max(len(folded), len(other))+3)/4)
		shortened := min(len(folded), len(other)) >= 4 &&
			(strings.HasPrefix(folded, other) || strings.HasPrefix(other, folded))
		if distance > allowed && !shortened || other == "" {
			continue
		}
		if score := distance*longest + EditDistance(text, candidate); best == "" || score < least {
			best, least = candidate, score
		}
	}
	return best
}

// fold takes out case and separators, which are mistakes of no weight. They only break ties.
func fold(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "-", ""), "_", "")
}

// EditDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func EditDistance(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(row[j], last[j], last[j+1]) + 1
			if a[i] == b[j] {
				row[j+1] = last[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// Names returns the names of the children or, with attrs set, of the attributes without their @.
func (c *Content) Names(attrs bool) (names []string) {
	for _, t := range c.Terms {
		if name, isAttr := strings.CutPrefix(t.Name, "@"); isAttr == attrs && name != Text {
			names = append(names, name)
		}
	}
	return names
}

// Texts returns the enumerated values.
func (t *Term) Texts() (texts []string) {
	for _, v := range t.Values {
		texts = append(texts, v.Text)
	}
	return texts
}

// Home returns the path from c to the nearest descendant that has a term called name, no more
// than depth levels down; or nil.
func (c *Content) Home(name string, depth int) []string {
	type place struct {
		*Content
		path []string
	}
	seen := map[*Content]bool{c: true}
	for queue := []place{{c, nil}}; len(queue) > 0 && len(queue[0].path) < depth; queue = queue[1:] {
		for _, t := range queue[0].Terms {
			if t.Content == nil || seen[t.Content] {
				continue
			}
			next := place{t.Content, append(slices.Clone(queue[0].path), t.Name)}
			if t.Content.Term(name) != nil {
				return next.path
			}
			queue, seen[t.Content] = append(queue, next), true
		}
	}
	return nil
}
