// Package merge carries the difference between two views of a document, base and
// edited, over to the document itself. What base does not show is hidden, and stays.
package merge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// The kinds of refusal.
var (
	ErrAmbiguous  = errors.New("ambiguous edit")
	ErrNotApplied = errors.New("edit not applied")
)

// Refusal is an error at an element. It holds the element, not its path, so that
// the path can be taken once the document is as it was.
type Refusal struct {
	Node *syntax.Node
	Err  error
}

func (r *Refusal) Error() string { return r.Err.Error() }

func ambiguous(n *syntax.Node, format string, args ...any) error {
	return &Refusal{n, fmt.Errorf("%w: %s", ErrAmbiguous, fmt.Sprintf(format, args...))}
}

// Apply edits doc as edited departs from base. After an error doc may be half
// edited. Every error is a *Refusal.
func Apply(doc, base, edited *syntax.Node) error {
	t := &target{item: match.Root(doc, match.Meaning), node: doc}
	return t.patch(match.Root(base, match.Literal), match.Root(edited, match.Literal))
}

// target is the place in the document that a base element stands for. If the
// encoder invented that element, the place is made when it is first written to.
type target struct {
	item *match.Item // nil if invented
	node *syntax.Node

	parent *target
	name   syntax.Name
}

func (t *target) child(item *match.Item, name syntax.Name) *target {
	c := &target{item: item, parent: t, name: name}
	if item != nil {
		c.node = item.Node
	}
	return c
}

func (t *target) ensure() error {
	if t.node != nil {
		return nil
	}
	err := t.parent.ensure()
	if err == nil {
		t.node, err = schema.Add(t.parent.node, t.name)
	}
	return t.failed(err)
}

// failed turns an error in writing into a Refusal at the nearest element that the document had.
func (t *target) failed(err error) error {
	var refusal *Refusal
	if err == nil || errors.As(err, &refusal) {
		return err
	}
	for t.item == nil {
		t = t.parent
	}
	return &Refusal{t.node, fmt.Errorf("%w: %w", ErrNotApplied, err)}
}

// patch applies base -> edited here. Either may be nil, for an element with nothing in it.
func (t *target) patch(base, edited *match.Item) error {
	if match.Identical(base, edited) {
		return nil
	}
	if err := t.checkVariant(base, edited); err != nil {
		return err
	}
	var filled []*syntax.Node // blocks of a container that go if the edit empties them
	if t.item != nil && t.item.Rule.Container {
		filled = slices.DeleteFunc(t.item.Blocks(), func(n *syntax.Node) bool { return edited != nil && n.First() == nil })
	}
	ownsOrder := t.item != nil && t.item.Rule.Foreign() && base != nil && edited != nil && sameOrder(t.node, base.Node)
	text, err := t.patchAttrs(base, edited)
	if err != nil {
		return err
	}
	if text != nil && t.node.First() == nil {
		// Text that gives way to children must go before they come.
		if err := t.node.SetText(*text); err != nil {
			return t.failed(err)
		}
	}
	for name := range match.Names(base, edited) {
		if err := t.patchGroup(name, base, edited); err != nil {
			return err
		}
	}
	if text != nil && (t.node.First() != nil || t.node.Text() != *text) {
		if err := t.patchMixedText(*text, base, edited); err != nil {
			return err
		}
	}
	if ownsOrder {
		if err := t.followOrder(edited.Node); err != nil {
			return err
		}
	}
	for _, block := range filled {
		if block.Empty() && !block.HasAttrs() {
			block.Remove()
		}
	}
	return nil
}

func sameOrder(a, b *syntax.Node) bool {
	return slices.EqualFunc(slices.Collect(a.Children()), slices.Collect(b.Children()), func(x, y *syntax.Node) bool { return x.Name() == y.Name() })
}

// followOrder gives an application's elements the order that edited has, across
// names: its schema may care. It is for a view that showed them all, in their order.
func (t *target) followOrder(edited *syntax.Node) error {
	queues := map[syntax.Name][]*syntax.Node{}
	for n := range t.node.Children() {
		queues[n.Name()] = append(queues[n.Name()], n)
	}
	var order []*syntax.Node
	for n := range edited.Children() {
		if queue := queues[n.Name()]; len(queue) > 0 {
			order, queues[n.Name()] = append(order, queue[0]), queue[1:]
		}
	}
	return t.failed(syntax.Permute(order))
}

// patchAttrs also returns the new text, if that changed.
func (t *target) patchAttrs(base, edited *match.Item) (text *string, err error) {
	var set []syntax.Attr
	var remove []syntax.Name
	for old, now := range match.Join(base.Values(), edited.Values()) {
		switch {
		case old != nil && now != nil && old.Canonical == now.Canonical:
		case now == nil && old.IsText():
			if t.node.HasText() || !syntax.Blank(old.Value) || edited == nil || edited.Node.First() == nil {
				text = new(string)
			}
		case now == nil:
			remove = append(remove, old.Name)
		case !now.IsText():
			set = append(set, now.Attr)
		case !syntax.Blank(now.Value) || base == nil || base.Node.First() == nil || old != nil:
			text = &now.Value
		}
	}
	if text != nil && *text == "" && t.node == nil {
		text = nil
	}
	if len(set) > 0 || text != nil {
		if err := t.ensure(); err != nil {
			return nil, err
		}
	}
	if t.node == nil || len(set)+len(remove) == 0 {
		return text, nil
	}
	t.matchPrefixedAttrs(set, remove)
	return text, t.failed(t.node.EditAttrs(set, remove))
}

// matchPrefixedAttrs redirects edits of value= to a qemu:value= that the decoder read as such.
func (t *target) matchPrefixedAttrs(set []syntax.Attr, remove []syntax.Name) {
	if t.item == nil || t.item.Name.Space != schema.QEMUSpace {
		return
	}
	prefixed := map[syntax.Name]syntax.Name{}
	for a := range t.node.Attrs() {
		if a.Name.Space == schema.QEMUSpace {
			prefixed[syntax.Plain(a.Name.Local)] = a.Name
		}
	}
	for i := range set {
		if name, ok := prefixed[set[i].Name]; ok {
			set[i].Name = name
		}
	}
	for i := range remove {
		if name, ok := prefixed[remove[i]]; ok {
			remove[i] = name
		}
	}
}

// patchMixedText sets the text of an element that has, or had, children.
func (t *target) patchMixedText(text string, base, edited *match.Item) error {
	switch {
	case t.node.First() == nil:
		return t.failed(t.node.SetText(text))
	case syntax.Blank(text) && !t.node.HasText():
		return nil
	}
	if found := hiddenIn(t.item, base); found.node != nil || edited == nil || t.parent == nil {
		return ambiguous(t.node, "its text stands among child elements, so the place of the new text is unknown; edit it through Element")
	}
	fresh, err := schema.Insert(t.node.Parent(), edited.Node, t.node)
	if err == nil {
		t.node.Remove()
		t.node = fresh
	}
	return t.failed(err)
}

func (t *target) inDevice() bool {
	return t.parent != nil && (schema.IsDevice(t.node) || t.parent.inDevice())
}

// checkVariant refuses to change a type in a device while content that belongs to the old type is hidden.
func (t *target) checkVariant(base, edited *match.Item) error {
	if t.item == nil || base == nil || edited == nil || t.item.Rule.Variant == nil || !t.inDevice() {
		return nil
	}
	variant := t.item.Rule.Variant
	if old := base.Node.Get(variant.Attr); old == edited.Node.Get(variant.Attr) || t.node.Get(variant.Attr) == edited.Node.Get(variant.Attr) {
		return nil
	}
	var found hidden
	if len(variant.Children) == 0 {
		found.inValues(t.item, base, 0)
	}
	for _, child := range variant.Children {
		name := syntax.Plain(child)
		found.inGroup(t.item.Group(name), base.Group(name), 0)
	}
	if found.node != nil {
		return ambiguous(t.node, "its %s changes, but the struct does not hold %s, which belongs to the old %[1]s; remove that through Element first",
			variant.Attr, found.describe())
	}
	return nil
}
