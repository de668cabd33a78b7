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
	root, scratch := n.Top(), Borrow()
	defer scratch.Release()
	saved := scratch.take(root.count())[:0]
	for x := range root.Walk() {
		saved = append(saved, *x)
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
		// Each element gets its old links back before the walk follows them.
		for x := range root.Walk() {
			*x, saved = saved[0], saved[1:]
		}
		root.Memo().forget()
	}()
	err = edit()
	done = err == nil
	return err
}
