package merge

import (
	"cmp"
	"strings"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// shareDeclarations gives each root the prefixes that only the other declares. Whichever
// side a person then takes of each conflict, its prefixes are bound.
func shareDeclarations(a, b *syntax.Node) (err error) {
	for _, pair := range [...][2]*syntax.Node{{a, b}, {b, a}} {
		for prefix, uri := range pair[0].Declarations() {
			if _, declared := pair[1].Declared(prefix); !declared && prefix != "" && !pair[1].UsesPrefix(prefix) {
				err = cmp.Or(err, pair[1].Declare(prefix, uri))
			}
		}
	}
	return err
}

// Marked returns the merged document with git's markers, of a size, around each part in which the two results differ.
func (r *Result) Marked(size int) []byte {
	ours := r.built[Ours]
	if r.Conflicts == nil {
		return ours.Bytes()
	}
	p := &printer{built: r.built}
	var outer [3][]unit
	for _, s := range sides {
		b := r.built[s]
		outer[s] = b.unitsOf([]syntax.Gap{{Next: b.Root}, {}})
	}
	p.units(outer)
	lineEnd := "\n"
	if strings.Contains(ours.Root.String(), "\r\n") {
		lineEnd = "\r\n"
	}
	return ours.Encode(p.text(size, lineEnd))
}

// unit is an element, a comment, or the end of their parent, with the white space before it.
type unit struct {
	space, text string
	node        *syntax.Node
	key         unitKey
}

// unitKey is equal for the units of the two results that stand for one another.
type unitKey struct {
	origin *syntax.Node
	text   string
}

// unitsOf returns the content of some gaps, with the element behind each.
func (b *builder) unitsOf(gaps []syntax.Gap) (units []unit) {
	space := ""
	for _, gap := range gaps {
		text := b.Spelling(gap)
		for _, c := range b.Comments(gap) {
			before, after, _ := strings.Cut(text, c.Raw)
			units, text = append(units, unit{space: before, text: c.Raw, key: unitKey{text: c.Raw}}), after
		}
		if space = text; gap.Next != nil {
			u := unit{space, gap.Next.String(), gap.Next, unitKey{origin: b.origins[gap.Next]}}
			if u.key.origin == nil {
				u.key.text = u.text
			}
			units = append(units, u)
		}
	}
	return append(units, unit{space: space})
}

// stretch is text that both results have, and then text that they have otherwise.
type stretch struct {
	common strings.Builder
	sides  [3]string
}

type printer struct {
	built     [3]*builder
	stretches []*stretch
}

func (p *printer) common(text string) {
	if last := at(p.stretches, len(p.stretches)-1); last == nil || last.sides != [3]string{} {
		p.stretches = append(p.stretches, new(stretch))
	}
	p.stretches[len(p.stretches)-1].common.WriteString(text)
}

func (p *printer) differing(s Side, text string) {
	if p.stretches == nil {
		p.common("")
	}
	p.stretches[len(p.stretches)-1].sides[s] += text
}

func (p *printer) units(units [3][]unit) {
	var keys [3][]unitKey
	for _, s := range sides {
		for _, u := range units[s] {
			keys[s] = append(keys[s], u.key)
		}
	}
	partners, printed := align.Equal(keys[Theirs], keys[Ours]), 0
	for i, inOrder := range align.InOrder(partners) {
		ours := units[Ours][i]
		if i == len(partners)-1 {
			inOrder, partners[i] = true, len(units[Theirs])-1 // Both lists close with the end of their parent.
		}
		if !inOrder || partners[i] == len(units[Theirs])-1 && i < len(partners)-1 {
			p.differing(Ours, ours.space+ours.text)
			continue
		}
		for _, theirs := range units[Theirs][printed:partners[i]] {
			p.differing(Theirs, theirs.space+theirs.text)
		}
		p.pair(ours, units[Theirs][partners[i]])
		printed = partners[i] + 1
	}
}

// pair prints two versions of a unit, and goes inside an element if that narrows the conflict down.
func (p *printer) pair(ours, theirs unit) {
	if ours.text == theirs.text {
		p.common(ours.space + ours.text)
		return
	}
	var starts, ends [3]string
	var content [3][]unit
	divisible := true
	for _, s := range sides {
		n := map[Side]unit{Ours: ours, Theirs: theirs}[s].node
		starts[s], ends[s] = n.Tags()
		content[s] = p.built[s].unitsOf(gapsIn(n))
		isPlace := n.Parent() == nil || libvirt.RuleOf(n).Container
		divisible = divisible && ends[s] != "" && !n.HasText() && (isPlace || strings.Contains(content[s][0].space, "\n"))
	}
	if !divisible || ends[Ours] != ends[Theirs] || starts[Ours] != starts[Theirs] && ours.node.Outer() != nil {
		p.differing(Ours, ours.space+ours.text)
		p.differing(Theirs, ours.space+theirs.text)
		return
	}
	if starts[Ours] == starts[Theirs] {
		p.common(ours.space + starts[Ours])
	} else {
		p.common(ours.space)
		p.differing(Ours, starts[Ours])
		p.differing(Theirs, starts[Theirs])
	}
	p.units(content)
	p.common(ends[Ours])
}

// text puts the markers on lines of their own. A conflict takes in the rest of its last line
// if that holds no tag, and otherwise the line is broken.
func (p *printer) text(size int, lineEnd string) string {
	var out strings.Builder
	taken := 0 // These many bytes of the next common text have gone into the last conflict.
	for i, s := range p.stretches {
		common := s.common.String()[taken:]
		out.WriteString(common)
		if s.sides == [3]string{} {
			break
		}
		if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
			out.WriteString(lineEnd)
		}
		rest := ""
		if taken = 0; i+1 < len(p.stretches) {
			rest, taken = restOfLine(p.stretches[i+1].common.String())
		}
		lines := func(text string) string {
			if text = strings.TrimPrefix(strings.TrimPrefix(text, "\r"), "\n") + rest; syntax.Blank(text) {
				return ""
			}
			return text + lineEnd
		}
		out.WriteString(strings.Repeat("<", size) + " ours" + lineEnd + lines(s.sides[Ours]))
		out.WriteString(strings.Repeat("=", size) + lineEnd + lines(s.sides[Theirs]))
		out.WriteString(strings.Repeat(">", size) + " theirs" + lineEnd)
	}
	return out.String()
}

// restOfLine returns the white space and the comments that end the first line of a text, and the
// length of that line with its line end. If the line has more than that, it returns "" and 0.
func restOfLine(text string) (rest string, length int) {
	line, _, ends := strings.Cut(text, "\n")
	rest = strings.TrimSuffix(line, "\r")
	remark := syntax.Trim(rest)
	if !ends || remark != "" && (!strings.HasPrefix(remark, "<!--") ||
		strings.Index(remark, "-->") != len(remark)-len("-->")) {
		return "", 0
	}
	return rest, len(line) + 1
}
