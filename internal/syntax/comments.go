package syntax

import (
	"strings"

	"github.com/domkeep/domkeep/internal/align"
)

// Gap is the stretch of Parent's content before its child Next or, if that is nil, before its end tag.
// Without a Parent it is the prolog before the root Next, and the zero Gap is what follows the root.
type Gap struct{ Parent, Next *Node }

// Previous returns the element that ends where the gap begins, or nil.
func (g Gap) Previous() *Node {
	if g.Next == nil {
		return g.Parent.Last()
	}
	return g.Next.Prev()
}

// Comment is a comment or a processing instruction, with its delimiters.
type Comment struct {
	Raw string
	// Beside says that it ends the line of the tag before it, and so speaks of that tag.
	Beside bool
}

// Spelling returns a gap as the document spells it.
func (d *Document) Spelling(g Gap) string {
	switch {
	case g.Next != nil:
		return g.Next.lead()
	case g.Parent != nil:
		return g.Parent.tail()
	}
	return d.epilog
}

// Comments returns those of a gap. The XML declaration is none.
func (d *Document) Comments(g Gap) (comments []Comment) {
	text := d.Spelling(g)
	if !strings.Contains(text, "<") {
		return nil
	}
	beside := 0
	if g.Parent != nil {
		beside = len(restOfLine(text))
	}
	for p := range pieces(text) {
		if beside -= len(p.Raw); p.IsComment() {
			comments = append(comments, Comment{p.Raw, beside >= 0})
		}
	}
	return comments
}

// IsComment reports whether the piece is a [Comment].
func (p Piece) IsComment() bool {
	if p.Kind != InstructionPiece {
		return p.Kind == CommentPiece
	}
	return strings.Fields(p.Value())[0] != "xml"
}

// SetComments gives a gap these comments, of which those that are Beside must come first. A comment that is there
// already keeps its bytes, and a new one is indented like its neighbours. On an error nothing changes.
func (d *Document) SetComments(g Gap, wanted []Comment) error {
	old := d.Comments(g)
	w := commentWriter{style: styleNear(d.Root)}
	switch text := d.Spelling(g); {
	case g.Parent == nil:
		w.margin = w.lineEnd
	case holdsText(text), g.Parent.first == nil && firstLineEnd(text) == "":
		w.verbatim = true
	case g.Next != nil:
		w.margin = indentation(text)
	default:
		w.margin = g.Parent.childMargin(g.Parent.Last(), w.style)
	}
	for i, c := range wanted {
		if err := w.checkLiteral(c.Raw); err != nil && !strings.Contains(d.source, c.Raw) {
			return err
		}
		if !strings.Contains(d.Spelling(g), c.Raw) {
			wanted[i].Raw = WithLineEnds(c.Raw, w.lineEnd)
		}
	}
	w.rewrite(d.Spelling(g), old, wanted)
	switch {
	case w.out == d.Spelling(g):
		return nil
	case g.Parent != nil:
		g.Parent.setGapBefore(g.Next, w.out)
	case g.Next != nil:
		g.Next.respell(w.out, g.Next.startTag(), g.Next.tail(), g.Next.endTag())
	default:
		d.epilog = w.out
		d.Root.respell(d.Root.lead(), d.Root.startTag(), d.Root.tail(), d.Root.endTag())
	}
	return nil
}

// commentWriter spells one gap anew.
type commentWriter struct {
	style
	margin   string // It goes before a comment that has a line of its own.
	verbatim bool   // White space in the gap is part of a value.
	out      string
}

func (w *commentWriter) rewrite(gap string, old, wanted []Comment) {
	places := align.Equal(wanted, old)
	stays, written := align.InOrder(places), 0
	// nextStaying is the index in wanted of the next comment that the gap has already.
	nextStaying := func() int {
		for i, stay := range stays {
			if stay {
				return places[i]
			}
		}
		return len(wanted)
	}
	for p := range pieces(gap) {
		if !p.IsComment() {
			w.out += p.Raw
			continue
		}
		switch {
		case stays[0]:
			w.insert(wanted[written:places[0]])
			w.out, written = w.out+p.Raw, places[0]+1
		case written < nextStaying() && wanted[written].Beside == old[0].Beside:
			w.out, written = w.out+wanted[written].Raw, written+1
		case !w.verbatim:
			w.out = strings.TrimSuffix(w.out, indentation(w.out))
		}
		old, places, stays = old[1:], places[1:], stays[1:]
	}
	w.insert(wanted[written:])
}

// insert writes comments ahead of the indentation that the output ends in.
func (w *commentWriter) insert(comments []Comment) {
	for _, c := range comments {
		indent := indentation(w.out)
		switch {
		case w.verbatim:
			w.out += c.Raw
		case c.Beside && startsLine(indent):
			end := len(strings.TrimRight(w.out, whitespace))
			w.out = w.out[:end] + " " + c.Raw + w.out[end:]
		case w.out == "":
			w.out = c.Raw + w.margin
		default:
			w.out = strings.TrimSuffix(w.out, indent) + w.margin + c.Raw + indent
		}
	}
}
