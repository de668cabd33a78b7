package syntax

import "sync"

// Memo holds a note for each element of a document, until the document's next edit.
// Package locate keeps paths in it, so that an error for each of many siblings takes linear time.
type Memo struct {
	sync.Mutex
	Notes map[*Node]string
}

func (m *Memo) forget() { m.Notes = nil }

func (n *Node) memo() *Memo {
	if n == nil || n.source == nil {
		return nil
	}
	return n.source.memo
}

// Memo returns the Memo of the element's document. An element outside any document gets a new one.
func (n *Node) Memo() *Memo {
	if memo := n.Top().memo(); memo != nil {
		return memo
	}
	return new(Memo)
}
