package trial

import (
	"maps"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Splitter has a rewrite try all that is in a domain, though it refuses the whole. It halves the domain's
// elements until those that are refused stand alone, and then looks for the attributes that are to blame.
type Splitter struct {
	// Try runs the rewrite, and reports whether it took the domain.
	Try func(dom []byte) bool
	// Carrier, if it is set, is a domain that the rewrite takes. One that refuses even a bare
	// domain, as for want of a machine type, gets the settings as additions to the carrier.
	Carrier []byte

	// Both maps are by variantPath. taken also has the outlines, and refused gives each path's outline.
	taken   map[string]bool
	refused map[string]string
}

// Cover tries a domain and, if that is refused, its pieces. It leaves out pieces like those that it has tried before.
func (s *Splitter) Cover(dom []byte) {
	if s.taken == nil {
		s.taken, s.refused = map[string]bool{}, map[string]string{}
	}
	d, err := domainxml.Parse(dom)
	if err != nil {
		return
	}
	c := &cut{Splitter: s, document: d}
	if s.Try(dom) {
		s.noteTaken(tree.Root(d))
		return
	}
	if !c.try(nil, nil) {
		if c.carried = s.Carrier != nil; !c.carried {
			s.refused[variantPath(tree.Root(d))] = locate.Outline(tree.Root(d))
			return
		}
	}
	c.halve(slices.DeleteFunc(slices.Collect(tree.Root(d).Walk()), travelsWithParent))
}

// Refused returns the paths of what was refused alone, in order. A path has
// predicates only if the rewrite has taken the same element or attribute elsewhere.
func (s *Splitter) Refused() []string {
	paths := map[string]bool{}
	for path, outline := range s.refused {
		if !s.taken[outline] {
			path = outline
		}
		paths[path] = true
	}
	return slices.Sorted(maps.Keys(paths))
}

func (s *Splitter) noteTaken(root *syntax.Node) {
	for n := range root.Walk() {
		path, outline := variantPath(n), locate.Outline(n)
		s.taken[path], s.taken[outline] = true, true
		for a := range n.Attrs() {
			s.taken[path+"/@"+a.Written()], s.taken[outline+"/@"+a.Written()] = true, true
		}
	}
}

// variantPath is locate.Outline with the attributes that select a variant, such as disk[@type='network'].
func variantPath(n *syntax.Node) string {
	if n.Parent() == nil {
		return locate.Outline(n)
	}
	path := variantPath(n.Parent()) + locate.Outline(n)[len(locate.Outline(n.Parent())):]
	for a := range n.Attrs() {
		if selects(n, a) {
			path += "[@" + a.Written() + "='" + a.Value + "']"
		}
	}
	return path
}

func selects(n *syntax.Node, a syntax.Attr) bool {
	term := libvirt.RuleOf(n).Content().Attr(a.Name.Local)
	return term != nil && len(term.Values) > 0 && slices.Contains(vocabulary.Selectors, a.Name.Local)
}

// travelsWithParent reports whether an element is in every piece that has its parent. QEMU's
// arguments mean nothing apart.
func travelsWithParent(n *syntax.Node) bool {
	return n.Parent() == nil || n.Name() == libvirt.Devices || n.Name() == libvirt.Arg || needed(n) ||
		n.Is("type") && n.Parent().Is("os")
}

// cut is the splitting of one domain.
type cut struct {
	*Splitter
	document *domainxml.Document
	carried  bool
}

// attribute is one of an element of the cut's domain.
type attribute struct {
	node *syntax.Node
	name syntax.Name
}

// halve tries elements, which are in the document's order. So an element is judged before those inside it.
func (c *cut) halve(elements []*syntax.Node) {
	elements = slices.DeleteFunc(slices.Clone(elements), c.isSettled)
	switch {
	case len(elements) == 0 || c.try(elements, nil):
	case len(elements) == 1:
		c.blame(elements[0])
	default:
		c.halve(elements[:len(elements)/2])
		c.halve(elements[len(elements)/2:])
	}
}

// isSettled reports whether an element is inside one that is refused, or whether all of it has been tried before.
func (c *cut) isSettled(n *syntax.Node) bool {
	for x := n; x != nil; x = x.Parent() {
		if c.refused[variantPath(x)] != "" {
			return true
		}
	}
	tried := func(path string) bool { return c.taken[path] || c.refused[path] != "" }
	return !slices.ContainsFunc(unitOf(n), func(x *syntax.Node) bool { return !tried(variantPath(x)) }) &&
		!slices.ContainsFunc(attributesOf(n), func(a attribute) bool { return !tried(a.under(variantPath)) })
}

func (a attribute) under(path func(*syntax.Node) string) string {
	return path(a.node) + "/@" + libvirt.FormatName(a.name)
}

// unitOf returns an element with all that travels with it.
func unitOf(n *syntax.Node) []*syntax.Node {
	unit := []*syntax.Node{n}
	for child := range n.Children() {
		if travelsWithParent(child) {
			unit = append(unit, unitOf(child)...)
		}
	}
	return unit
}

// attributesOf returns the attributes in an element's unit that can go and leave it the same variant.
func attributesOf(n *syntax.Node) (attributes []attribute) {
	for _, x := range unitOf(n) {
		for a := range x.Attrs() {
			if !selects(x, a) {
				attributes = append(attributes, attribute{x, a.Name})
			}
		}
	}
	return attributes
}

// blame notes what it is about an element that is refused alone: some of its attributes, or else the element itself.
func (c *cut) blame(n *syntax.Node) {
	alone, attributes := []*syntax.Node{n}, attributesOf(n)
	var culprits []attribute
	if len(attributes) > 0 && c.try(alone, attributes) {
		for i, a := range attributes {
			if !c.try(alone, slices.Concat(culprits, attributes[i+1:])) {
				culprits = append(culprits, a)
			}
		}
	} else if len(attributes) > 1 {
		// The rewrite may refuse an element that lacks some of its attributes.
		if i := slices.IndexFunc(attributes, func(a attribute) bool { return c.try(alone, []attribute{a}) }); i >= 0 {
			culprits = attributes[i : i+1]
		}
	}
	for _, a := range culprits {
		c.refused[a.under(variantPath)] = a.under(locate.Outline)
	}
	if culprits == nil {
		c.refused[variantPath(n)] = locate.Outline(n)
	}
}

// try runs the rewrite on the piece that has the elements and those around them, without the
// attributes and any that are refused.
func (c *cut) try(elements []*syntax.Node, without []attribute) bool {
	kept := map[*syntax.Node]bool{}
	for _, n := range elements {
		for ; n != nil; n = n.Parent() {
			kept[n] = true
		}
	}
	piece := c.document.Clone()
	c.trim(tree.Root(piece), tree.Root(c.document), kept, without)
	if c.carried {
		piece = c.carry(piece)
	}
	if !c.Try(piece.Bytes()) {
		return false
	}
	c.noteTaken(tree.Root(piece))
	return true
}

// trim removes from a copy of an element what a piece does not have.
func (c *cut) trim(copied, original *syntax.Node, kept map[*syntax.Node]bool, without []attribute) {
	var dropped []syntax.Name
	for a := range original.Attrs() {
		if own := (attribute{original, a.Name}); slices.Contains(without, own) || c.refused[own.under(variantPath)] != "" {
			dropped = append(dropped, a.Name)
		}
	}
	if dropped != nil {
		_ = copied.EditAttrs(nil, dropped) // Removing attributes cannot fail.
	}
	copies := slices.Collect(copied.Children())
	for i, child := range slices.Collect(original.Children()) {
		if kept[child] || travelsWithParent(child) {
			c.trim(copies[i], child, kept, without)
		} else {
			copies[i].Remove()
		}
	}
}

// carry returns the carrier with the settings and devices of a piece in the place of their namesakes.
func (c *cut) carry(piece *domainxml.Document) *domainxml.Document {
	carrier, err := domainxml.Parse(c.Carrier)
	if err != nil {
		return piece
	}
	var graft func(onto, from *syntax.Node)
	graft = func(onto, from *syntax.Node) {
		for n := range from.Children() {
			old := onto.Find(n.Name())
			switch {
			case old != nil && (n.Is("devices") || n.Is("os")) && from.Parent() == nil:
				graft(old, n)
			case old == nil || !travelsWithParent(n):
				if old != nil && !libvirt.RuleOf(n).List {
					old.Remove()
				}
				_, _ = xmledit.Append(onto, n) // An element that cannot be added stays untested, and is reported as such.
			}
		}
	}
	graft(tree.Root(carrier), tree.Root(piece))
	return carrier
}
