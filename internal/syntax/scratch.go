package syntax

import (
	"slices"
	"sort"
	"sync"
)

// Scratch is memory for a tree, or a snapshot of one, that is dropped soon. Reusing it saves the garbage
// collector most of the cost of parsing.
type Scratch struct {
	nodes []Node
	text  []byte
}

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Borrow returns a Scratch, which serves one Parse or one snapshot.
func Borrow() *Scratch {
	s, _ := scratches.Get().(*Scratch) // the pool holds nothing else
	return s
}

// Parse is like the function [Parse]. The tree's elements are valid until
// Release; strings read from them stay valid. A nil Scratch makes a tree that lasts.
func (s *Scratch) Parse(data []byte) (Document, error) { return parse(data, new(source), s) }

// ParseText is Parse for a string, which it need not copy, with the bindings of outer in scope.
func (s *Scratch) ParseText(text string, outer *Scope) (Document, error) {
	return parse(text, &source{scope: outer}, s)
}

// Release gives the memory back.
func (s *Scratch) Release() {
	const tooLarge, nodeSize = 1 << 20, 64 // to keep for the sake of one odd document
	if cap(s.nodes)*nodeSize+cap(s.text) < tooLarge {
		// The parser and a snapshot both use the nodes in order, and give each a source.
		used := sort.Search(len(s.nodes), func(i int) bool { return s.nodes[i].source == nil })
		clear(s.nodes[:used])
		scratches.Put(s)
	}
}

// take returns at least count zero nodes: as many as there is room for. A nil Scratch makes new ones.
func (s *Scratch) take(count int) []Node {
	if s == nil {
		s = &Scratch{}
	}
	s.nodes = slices.Grow(s.nodes[:0], count)
	s.nodes = s.nodes[:cap(s.nodes)]
	return s.nodes
}
