package match

import (
	"hash/maphash"
	"iter"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Reading says which differences count.
type Reading uint8

// The values of Reading. Neither sees quotes, prefixes, attribute order or comments.
const (
	Literal Reading = iota // values count as written, and so does the order of namesakes
	Meaning                // only what libvirt would tell apart counts
)

// Item is an element as libvirt sees it. It unfolds on demand and does not follow
// edits. The readers of children and values accept nil, which has none.
type Item struct {
	Node *syntax.Node
	Name syntax.Name
	Rule *libvirt.Rule

	more     []*syntax.Node // later blocks that libvirt merges into this one
	from, to *syntax.Node   // if set, the children up to from and those from to on are left out; see Trim
	children *children
	keys     []string
	digest   uint64
	reading  Reading
}

// Group holds the children of one name, in document order.
type Group struct {
	Name  syntax.Name
	Items []*Item
}

type children struct {
	groups []Group
	index  map[syntax.Name]int // only if there are many
}

// Root returns the item for a root element, or nil for nil.
func Root(n *syntax.Node, reading Reading) *Item {
	if n == nil {
		return nil
	}
	return &Item{Node: n, Name: n.Name(), Rule: libvirt.RuleOf(n), reading: reading}
}

// Of returns the item for any element of a domain.
func Of(n *syntax.Node, reading Reading) *Item {
	return &Item{Node: n, Name: n.Name(), Rule: libvirt.RuleOf(n), reading: reading}
}

// Blocks returns the item's element and those that are merged into it.
func (it *Item) Blocks() []*syntax.Node { return append([]*syntax.Node{it.Node}, it.more...) }

func (c *children) find(name syntax.Name) int {
	if c.index != nil {
		if i, ok := c.index[name]; ok {
			return i
		}
		return -1
	}
	i := len(c.groups) - 1
	for i >= 0 && c.groups[i].Name != name {
		i--
	}
	return i
}

// Groups returns the children by name, in the order in which the names first appear.
func (it *Item) Groups() []Group {
	if it == nil || it.Node.First() == nil && it.more == nil {
		return nil
	}
	if it.children == nil {
		it.unfold()
	}
	return it.children.groups
}

// Group returns the children called name.
func (it *Item) Group(name syntax.Name) []*Item {
	if groups := it.Groups(); groups != nil {
		if i := it.children.find(name); i >= 0 {
			return groups[i].Items
		}
	}
	return nil
}

func (it *Item) nodes() iter.Seq[*syntax.Node] {
	// Sync's record is bookkeeping, and no setting.
	hidesRecord := it.reading == Meaning && it.Rule.Opaque && it.Rule.Container
	return func(yield func(*syntax.Node) bool) {
		for block, i := it.Node, 0; ; block, i = it.more[i], i+1 {
			for c := it.first(block); c != nil && c != it.to; c = c.Next() {
				if hidden := hidesRecord && c.Name().Space == libvirt.RecordSpace; !hidden && !yield(c) {
					return
				}
			}
			if i == len(it.more) {
				return
			}
		}
	}
}

// Trim changes two items, to leave out the children that are identical at their starts and at their
// ends, and calls same with each such pair, but not with what is inside it. It stops at an element
// that has a namesake with which libvirt merges it, or beside which libvirt drops one.
func Trim(a, b *Item, same func(x, y *syntax.Node)) {
	if !trimmable(a, b) {
		return
	}
	a.children, a.digest, b.children, b.digest = nil, 0, nil, 0
	identical := func(x, y *syntax.Node) bool {
		if x == a.from || y == b.from || x == nil || y == nil || !syntax.Identical(x, y) {
			return false
		}
		name := x.Name()
		rule := a.Rule.Child(name)
		return name.Space == "" && (!rule.Merged && !rule.FirstWins || isAlone(x) && isAlone(y))
	}
	for x, y := a.Node.First(), b.Node.First(); identical(x, y); x, y = x.Next(), y.Next() {
		same(x, y)
		a.from, b.from = x, y
	}
	for x, y := a.Node.Last(), b.Node.Last(); identical(x, y); x, y = x.Prev(), y.Prev() {
		same(x, y)
		a.to, b.to = x, y
	}
}

func trimmable(a, b *Item) bool {
	return a != nil && b != nil && a.more == nil && b.more == nil && !a.Rule.Opaque
}

// first returns the first child, of one of the item's blocks, that Trim has not taken from the start.
func (it *Item) first(block *syntax.Node) *syntax.Node {
	if it.from != nil {
		return it.from.Next()
	}
	return block.First()
}

// isAlone reports whether an element has no namesake.
func isAlone(n *syntax.Node) bool {
	for other := range n.Parent().Named(n.Name()) {
		if other != n {
			return false
		}
	}
	return true
}

var noChildren = new(children)

func (it *Item) unfold() {
	const manyGroups = 24
	count := 0
	for range it.nodes() {
		count++
	}
	it.children = noChildren
	if count == 0 {
		return
	}
	c := &children{groups: make([]Group, 0, min(count, manyGroups))}
	slab, pointers := make([]Item, count), make([]*Item, count)
	used := 0
	for n := range it.nodes() {
		name := n.Name()
		item := &slab[used]
		*item = Item{Node: n, Name: name, reading: it.reading}
		pointers[used] = item
		used++
		i := c.find(name)
		if i < 0 {
			item.Rule = it.Rule.Child(name)
			c.groups = append(c.groups, Group{name, pointers[used-1 : used : used]})
			if len(c.groups) > manyGroups {
				c.indexLast()
			}
			continue
		}
		group := &c.groups[i]
		first := group.Items[0]
		item.Rule = first.Rule
		switch from := used - 1 - len(group.Items); {
		case first.Rule.Merged:
			first.more = append(first.more, n)
		case &pointers[from] == &group.Items[0]: // A run of namesakes needs no slice of its own.
			group.Items = pointers[from:used:used]
		default:
			group.Items = append(group.Items, item)
		}
	}
	it.children = c
}

func (c *children) indexLast() {
	if c.index == nil {
		c.index = map[syntax.Name]int{}
	}
	for i := len(c.index); i < len(c.groups); i++ {
		c.index[c.groups[i].Name] = i
	}
}

// Names yields the names of the children of any of the items, each once.
func Names(items ...*Item) iter.Seq[syntax.Name] {
	return func(yield func(syntax.Name) bool) {
		for i, item := range items {
		groups:
			for _, g := range item.Groups() {
				for _, earlier := range items[:i] {
					if earlier.Group(g.Name) != nil {
						continue groups
					}
				}
				if !yield(g.Name) {
					return
				}
			}
		}
	}
}

// Value is an attribute or, under the zero name, an element's text.
type Value struct {
	syntax.Attr
	Canonical string // what is compared
}

// IsText reports whether the value is the element's text.
func (v *Value) IsText() bool { return v.Name == syntax.Name{} }

// Written returns the name of the value as n has it, which undoes the reading of qemu:value= as value=.
func (v *Value) Written(n *syntax.Node) syntax.Name {
	if v.Prefix != "" {
		return syntax.Name{Space: n.Scope().URI(v.Prefix), Local: v.Name.Local}
	}
	return v.Name
}

// Values returns the attributes and any text. Under Meaning, a unit is part of its number.
func (it *Item) Values() []Value {
	if it == nil {
		return nil
	}
	count := 0
	for range it.Node.Props() {
		count++
	}
	return it.appendValues(make([]Value, 0, count+1))
}

func (it *Item) appendValues(values []Value) []Value {
	n, meaning := it.Node, it.reading == Meaning
	scaled := false
	if size := it.Rule.Size; meaning && size != nil {
		_, scaled = size.Number(n)
	}
	for a := range n.Attrs() {
		v := Value{a, a.Value}
		if meaning && a.Name.Space == libvirt.QEMUSpace && it.Name.Space == libvirt.QEMUSpace {
			v.Name.Space = "" // libvirt reads qemu:value= as value=.
		}
		if meaning && v.Name.Space == "" {
			if scaled && v.Name == libvirt.Unit {
				continue
			}
			v.Canonical = it.Rule.Canonical(n, v.Name.Local, a.Value)
		}
		values = append(values, v)
	}
	leaf := n.First() == nil
	if !n.HasText() && (meaning || !leaf || it.Rule.Container || n.Text() == "") {
		return values
	}
	text := n.Text()
	v := Value{syntax.Attr{Value: text}, text}
	switch {
	case !leaf && it.Rule.Opaque:
		var placed strings.Builder // In mixed content, the place of each text among the children counts too.
		for p := range n.Content() {
			if p.IsText() {
				placed.WriteString(p.Value())
			} else if p.Kind == syntax.ElementPiece {
				placed.WriteString(" \x00 ")
			}
		}
		v.Canonical = strings.Join(strings.Fields(placed.String()), " ")
	case !leaf:
		v.Canonical = strings.Join(strings.Fields(text), " ") // Indentation is mixed in with the text, and must not count.
	case meaning:
		v.Canonical = it.Rule.Canonical(n, "", text)
	}
	return append(values, v)
}

// Join yields the values of one name from a and b; either may be nil. Those of a come first, in order.
func Join(a, b []Value) iter.Seq2[*Value, *Value] {
	return func(yield func(x, y *Value) bool) {
		inA, inB := Finder(a), Finder(b)
		for i := range a {
			if !yield(&a[i], inB(a[i].Name)) {
				return
			}
		}
		for i := range b {
			if inA(b[i].Name) == nil && !yield(nil, &b[i]) {
				return
			}
		}
	}
}

// Finder returns a function that looks a value up by name, quickly even among very many.
func Finder(values []Value) func(syntax.Name) *Value {
	var index map[syntax.Name]*Value
	if len(values) > 16 {
		index = make(map[syntax.Name]*Value, len(values))
		for i := len(values) - 1; i >= 0; i-- {
			index[values[i].Name] = &values[i]
		}
	}
	return func(name syntax.Name) *Value {
		if index != nil {
			return index[name]
		}
		for i := range values {
			if values[i].Name == name {
				return &values[i]
			}
		}
		return nil
	}
}

// The seed is random, so no input can be made to collide. Digests are only ever
// tested for equality, so results do not depend on it.
var seed = maphash.MakeSeed()

// Hash folds texts into a 64-bit hash that begins as h.
func Hash(h uint64, texts ...string) uint64 {
	for _, text := range texts {
		h = mix(h ^ maphash.String(seed, text))
	}
	return h
}

// mix is a bijection that spreads every bit over the word (the finaliser of SplitMix64).
func mix(h uint64) uint64 {
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

// Digest is the same for subtrees that are equal under the item's reading.
func (it *Item) Digest() uint64 {
	if it.digest != 0 {
		return it.digest
	}
	var sum uint64 // A sum of hashes does not depend on their order.
	var buffer [8]Value
	for _, v := range it.appendValues(buffer[:0]) {
		sum += Hash(1, v.Name.Space, v.Name.Local, v.Canonical)
	}
	for _, g := range it.Groups() {
		for i, child := range g.Items {
			if it.reading == Meaning && child.Rule.Order == libvirt.Unordered {
				i = 0
			}
			sum += mix(child.Digest() + uint64(i))
		}
	}
	if it.Rule.Foreign() {
		for n := range it.nodes() {
			sum = Hash(sum, n.Name().Local)
		}
	}
	it.digest = Hash(sum, it.Name.Space, it.Name.Local) | 1
	return it.digest
}

// Identical is a quick test that proves some items equal.
func Identical(a, b *Item) bool {
	return a != nil && b != nil && a.more == nil && b.more == nil && syntax.Identical(a.Node, b.Node)
}

// Equal reports whether two subtrees are equal under their reading.
func Equal(a, b *Item) bool { return Identical(a, b) || a.Digest() == b.Digest() }
