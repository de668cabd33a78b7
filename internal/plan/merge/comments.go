package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// placed is a comment in one of the documents.
type placed struct {
	syntax.Comment
	gap    syntax.Gap
	anchor anchor
}

// anchor is what a comment speaks of: the identity of the element below it or beside it. Without
// one it stands at the end of its parent, or beside the parent's start tag.
type anchor struct {
	element *syntax.Node
	beside  bool
}

// comment is one comment as each Side has it.
type comment struct {
	versions   [3]*placed
	blend      string
	difference *difference
}

// commentSet is the comments between the children of one element, or around the root, in their merged order.
type commentSet struct {
	parents  []*syntax.Node // in ours; it is a nil for the root's
	comments []*comment
}

// words is equal for comments that differ only in their indentation and line ends.
func words(raw string) string { return strings.Join(strings.Fields(raw), " ") }

// commentsWithin returns the words of all comments in an element, sorted.
func commentsWithin(n *syntax.Node) (all []string) {
	for inner := range n.Walk() {
		for p := range inner.Content() {
			if p.IsComment() {
				all = append(all, words(p.Raw))
			}
		}
	}
	slices.Sort(all)
	return all
}

func (m *merger) outerComments() {
	var gaps [3][]syntax.Gap
	for s, d := range m.Documents {
		if d.Root != nil {
			gaps[s] = []syntax.Gap{{Next: d.Root}, {}}
		}
	}
	m.comments(gaps, []*syntax.Node{nil}, [3][]*syntax.Node{Ours: {m.Documents[Ours].Root}})
}

func (m *merger) innerComments(v versions) {
	var gaps [3][]syntax.Gap
	var blocks [3][]*syntax.Node
	for s, item := range v {
		if item != nil {
			blocks[s] = item.Blocks()
		}
		for _, block := range blocks[s] {
			gaps[s] = append(gaps[s], gapsIn(block)...)
		}
	}
	m.comments(gaps, blocks[Ours], v.nodes())
}

func gapsIn(parent *syntax.Node) (gaps []syntax.Gap) {
	for child := range parent.Children() {
		gaps = append(gaps, syntax.Gap{Parent: parent, Next: child})
	}
	return append(gaps, syntax.Gap{Parent: parent})
}

// comments merges those of some gaps. holders are the elements that a conflict names.
func (m *merger) comments(gaps [3][]syntax.Gap, parents []*syntax.Node, holders [3][]*syntax.Node) {
	var lists [3][]*placed
	for s := range gaps {
		for _, gap := range gaps[s] {
			for _, c := range m.Documents[s].Comments(gap) {
				lists[s] = append(lists[s], &placed{Comment: c, gap: gap})
			}
		}
	}
	if lists[Ours] != nil || lists[Theirs] != nil {
		m.unmerged = append(m.unmerged, unmergedComments{lists, parents, holders})
	}
}

// unmergedComments wait until all elements have been paired, since a comment is known by the element beside it.
type unmergedComments struct {
	lists   [3][]*placed
	parents []*syntax.Node
	holders [3][]*syntax.Node
}

func (m *merger) mergeComments() {
	// For each element that a document lacks, this holds the difference that brings it or takes it away.
	comings := map[*syntax.Node]*difference{}
	for _, d := range m.differences {
		if d.topic == change.Value || d.topic == change.Order || d.has(Base) && d.has(Ours) && d.has(Theirs) {
			continue
		}
		for _, n := range slices.Concat(d.nodes[Ours], d.nodes[Theirs]) {
			comings[m.identity(n)] = d
		}
	}
	for _, u := range m.unmerged {
		for _, c := range slices.Concat(u.lists[:]...) {
			c.anchor = anchor{m.identity(c.gap.Next), c.Beside}
			if c.Beside {
				c.anchor.element = m.identity(c.gap.Previous())
			}
		}
		var orders [3][]*comment
		byVersion := map[*placed]*comment{}
		for _, v := range threeWay(u.lists, pairComments, pairNewComments) {
			c := new(comment)
			for s, version := range v {
				if version != nil {
					c.versions[s], byVersion[*version] = *version, c
				}
			}
			m.compareComment(c, u.holders, comings)
		}
		for _, s := range sides {
			for _, version := range u.lists[s] {
				orders[s] = append(orders[s], byVersion[version])
			}
		}
		byText := func(a, b *comment) int { return cmp.Compare(a.text(), b.text()) }
		m.commentSets = append(m.commentSets, &commentSet{u.parents, align.Interleave(orders[Ours], orders[Theirs], byText)})
	}
}

func (c *comment) text() string { return cmp.Or(c.versions[Ours], c.versions[Theirs]).Raw }

func pairNewComments(before, after []*placed) *match.Pairing[*placed] {
	type spot struct {
		anchor
		words string
	}
	p := match.NewPairing(before, after)
	match.By(p, func(c *placed) spot { return spot{c.anchor, words(c.Raw)} }, match.Certain)
	return p
}

// pairComments pairs equal comments, and takes another text in the place of an old one for its edit.
func pairComments(before, after []*placed) *match.Pairing[*placed] {
	type spot struct {
		anchor
		set bool // It keeps the key from being zero.
	}
	p := pairNewComments(before, after)
	match.By(p, func(c *placed) string { return words(c.Raw) }, match.Certain)
	match.By(p, func(c *placed) spot { return spot{c.anchor, true} }, match.Guessed)
	return p
}

func (m *merger) compareComment(c *comment, holders [3][]*syntax.Node, comings map[*syntax.Node]*difference) {
	v := c.versions
	same := func(a, b Side) bool {
		return v[a] == v[b] || v[a] != nil && v[b] != nil && words(v[a].Raw) == words(v[b].Raw)
	}
	if same(Ours, Theirs) {
		return
	}
	d := difference{comment: true, nodes: holders}
	if !slices.Contains(v[:], nil) && !same(Base, Ours) && !same(Base, Theirs) {
		if text, ok := mergeLines(v[Base].Raw, v[Ours].Raw, v[Theirs].Raw); ok {
			d.by, c.blend, c.difference = [3]bool{Ours: true, Theirs: true}, text, &d
			return
		}
	}
	// A comment that comes or goes with its element shares the fate of that element, in a conflict too.
	for _, s := range sides {
		if v[s] == nil || m.Recalled != nil {
			continue
		}
		switch with := comings[v[s].anchor.element]; {
		case with == nil || !with.has(s):
			continue
		case with.has(Base) && !with.has(s.other()) && !same(Base, s) && (v[s.other()] == nil || same(Base, s.other())):
			if !with.contested { // To write a comment on an element is to edit it.
				m.contest(Removal, "", with)
			}
			c.difference = with
			return
		case v[s.other()] == nil && with.has(Base) == (v[Base] != nil) && (v[Base] == nil || same(Base, s)):
			c.difference = with
			return
		}
	}
	c.difference = m.differ(d, same)
}

// mergeLines merges two edits of a comment's lines, unless they touch.
func mergeLines(base, ours, theirs string) (merged string, ok bool) {
	var lines [3][]string
	var keys [3][]string
	for s, text := range [...]string{base, ours, theirs} {
		lines[s] = strings.Split(syntax.WithLineEnds(text, "\n"), "\n")
		for _, line := range lines[s] {
			keys[s] = append(keys[s], words(line))
		}
	}
	// places gives, for each line of the base and for its end, the line that a side has kept it as.
	var places [3][]int
	for s := range places {
		places[s] = align.Equal(keys[s], keys[Base])
		for i, inOrder := range align.InOrder(places[s]) {
			if !inOrder {
				places[s][i] = align.None
			}
		}
		places[s] = append(places[s], len(lines[s]))
	}
	var out []string
	var from [3]int
	for i := range places[Base] {
		to := [3]int{i, places[Ours][i], places[Theirs][i]}
		if slices.Contains(to[:], align.None) {
			continue
		}
		same := func(a, b Side) bool { return slices.Equal(keys[a][from[a]:to[a]], keys[b][from[b]:to[b]]) }
		switch {
		case same(Base, Theirs) || same(Ours, Theirs):
			out = append(out, lines[Ours][from[Ours]:to[Ours]]...)
		case same(Base, Ours):
			out = append(out, lines[Theirs][from[Theirs]:to[Theirs]]...)
		default:
			return "", false
		}
		if to[Ours] < len(lines[Ours]) {
			out = append(out, lines[Ours][to[Ours]])
		}
		from = [3]int{to[Base] + 1, to[Ours] + 1, to[Theirs] + 1}
	}
	return strings.Join(out, "\n"), true
}
