package syntax

import "slices"

// Clone returns an independent copy of the subtree. Source text and scopes are
// immutable, so the copy shares them.
func (n *Node) Clone() *Node {
	slab := make([]Node, n.count())
	var clone func(from *Node) *Node
	clone = func(from *Node) *Node {
		to := &slab[0]
		slab = slab[1:]
		*to = *from
		to.parent, to.first, to.next, to.prev = nil, nil, nil, nil
		for c := from.first; c != nil; c = c.next {
			to.linkLast(clone(c))
		}
		return to
	}
	root := clone(n)
	if root.memo() != nil {
		root.ownSource().memo = new(Memo)
	}
	return root
}

func (n *Node) count() int {
	count := 1
	for c := n.first; c != nil; c = c.next {
		count += c.count()
	}
	return count
}

// Atomically runs edit and, if it fails or panics, undoes what it did to n's
// document. Handles to elements stay valid either way.
func Atomically(n *Node, edit func() error) (err error) {
	root := n.Top()
	saved := make([]Node, 0, root.count())
	for x := range root.Walk() {
		saved = append(saved, *x)
	}
	done := false
	defer func() {
		if !done {
			root.revert(saved)
		}
	}()
	err = edit()
	done = err == nil
	return err
}

// revert gives a document's elements the values that they had, which saved lists in document order.
func (n *Node) revert(saved []Node) {
	old := make([]*Node, 0, len(saved))
	var list func(x *Node)
	list = func(x *Node) {
		child := saved[len(old)].first
		old = append(old, x)
		for child != nil {
			next := saved[len(old)].next
			list(child)
			child = next
		}
	}
	list(n)

	// Elements that the edit made must not go on pointing at old elements, not even at those that the edit removed.
	for _, x := range old {
		for _, linked := range slices.Collect(x.Top().Walk()) {
			linked.parent, linked.first, linked.next, linked.prev = nil, nil, nil, nil
		}
	}
	for i, x := range old {
		*x = saved[i]
	}
	n.Memo().forget()
}

// CloneTraced is Clone that also returns the copy of each element.
func (n *Node) CloneTraced() (*Node, map[*Node]*Node) {
	root := n.Clone()
	return root, Trace(n, root)
}

// Trace maps each element of a subtree to the one in its place in a copy.
func Trace(original, copied *Node) map[*Node]*Node {
	copies, inOrder := map[*Node]*Node{}, slices.Collect(copied.Walk())
	for n := range original.Walk() {
		copies[n], inOrder = inOrder[0], inOrder[1:]
	}
	return copies
}
