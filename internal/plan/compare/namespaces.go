package compare

import (
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// lostDeclarations reports children that are still there to the letter, but have
// lost their namespace. It returns their names on both sides.
func (c *comparer) lostDeclarations(before, after *match.Item, o owner) map[syntax.Name]bool {
	var names map[syntax.Name]bool
	var renamed map[string]*match.Item // These are the children whose name only the second document has, by their tags.
	for _, g := range before.Groups() {
		if g.Name.Space == "" || after.Group(g.Name) != nil || libvirt.MeantForQEMU(g.Name) {
			continue
		}
		if renamed == nil {
			names, renamed = map[syntax.Name]bool{}, map[string]*match.Item{}
			for _, other := range after.Groups() {
				if before.Group(other.Name) == nil {
					renamed[other.Items[0].Node.Tag()] = other.Items[0]
				}
			}
		}
		old, now := g.Items[0], renamed[g.Items[0].Node.Tag()]
		// An application that moves its element to a new namespace does so on purpose.
		if now == nil || o == application && now.Name.Space != "" {
			continue
		}
		names[old.Name], names[now.Name] = true, true
		c.report(change.Change{Kind: change.Removed, Loss: o.of(old.Name).loss(change.Removed),
			Topic: change.Declaration, Before: one(old.Node), After: one(now.Node)})
	}
	return names
}

// mended reports whether n is content that libvirt ignored, for its namespace or
// its place, and all of which now stands in blocks that libvirt reads.
func (c *comparer) mended(n *syntax.Node) bool {
	if parent := n.Parent(); n.Name().Space == libvirt.QEMUSpace &&
		(parent.Parent() == nil || parent.Name().Space == libvirt.QEMUSpace) {
		return false
	}
	if c.working == nil {
		c.working = map[uint64]bool{}
		for block := range c.after.Children() {
			if block.Name().Space == libvirt.QEMUSpace {
				for x := range block.Walk() {
					c.working[blindDigest(x)] = x.Name().Space == libvirt.QEMUSpace
				}
			}
		}
	}
	for x := range n.Walk() {
		if !c.working[blindDigest(x)] {
			return false
		}
	}
	return true
}

func localName(n *syntax.Node) string {
	_, local := syntax.SplitTag(n.Tag())
	return local
}

// blindDigest hashes an element's local name and attributes, ignoring namespaces.
func blindDigest(n *syntax.Node) uint64 {
	var sum uint64
	for a := range n.Attrs() {
		_, local := syntax.SplitTag(a.Name.Local)
		sum += match.Hash(1, local, a.Value)
	}
	return match.Hash(sum, localName(n))
}

// displaced reports metadata that libvirt will drop because it keeps only the first element of each namespace.
func (c *comparer) displaced(before, after *match.Item) {
	firstIn := func(metadata *match.Item) map[string]syntax.Name {
		first := map[string]syntax.Name{}
		for _, g := range slices.Backward(metadata.Groups()) {
			first[g.Name.Space] = g.Name
		}
		return first
	}
	was, is := firstIn(before), firstIn(after)
	for _, g := range before.Groups() {
		news := after.Group(g.Name)
		if g.Name.Space == "" || was[g.Name.Space] != g.Name || news == nil {
			continue
		}
		behindNamesake := !match.Equal(g.Items[0], news[0]) &&
			slices.ContainsFunc(news, func(item *match.Item) bool { return match.Equal(g.Items[0], item) })
		if is[g.Name.Space] != g.Name || behindNamesake {
			c.report(change.Change{Kind: change.Removed, Loss: change.LossNamespace, Topic: change.Displaced,
				Before: one(g.Items[0].Node)})
		}
	}
}
