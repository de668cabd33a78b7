package syntax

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
		root.extra = &extra{root.extra.run, new(Memo)}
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
	type saved struct {
		at    *Node
		value Node
	}
	root := n.Top()
	snapshot := make([]saved, 0, root.count())
	for x := range root.Walk() {
		snapshot = append(snapshot, saved{x, *x})
	}
	done := false
	defer func() {
		if done {
			return
		}
		// Elements made by the edit must not go on pointing into the document.
		var current []*Node
		for x := range root.Walk() {
			current = append(current, x)
		}
		for _, x := range current {
			x.parent, x.first, x.next, x.prev = nil, nil, nil, nil
		}
		for _, s := range snapshot {
			*s.at = s.value
		}
		root.Memo().forget()
	}()
	err = edit()
	done = err == nil
	return err
}
