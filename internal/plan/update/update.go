// Package update plans how an edit of a view, such as a Go struct, is carried over to the document.
//
// base is the view before the edit and edited the view after it, both as XML. What differs
// between them is done to the document. What base does not show is hidden, and stays:
//
//	document <disk a='1' b='2'/>    base <disk a='1'/>    edited <disk a='3'/>    result <disk a='3' b='2'/>
//
// So all depends on knowing which element of edited is which of base. See Shape.
package update

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// ErrNotApplied says that the edited document would not decode to what the callback left.
var ErrNotApplied = errors.New("edit not applied")

func ambiguous(n *syntax.Node, format string, args ...any) error {
	return &patch.Error{Node: n, Err: fmt.Errorf("%w: %s", patch.ErrAmbiguous, fmt.Sprintf(format, args...))}
}

// side is one element of a view: its XML and, if the view has one, its Shape. Either may be nil.
type side struct {
	*match.Item
	shape *Shape
}

// target is the place in the document that an element of base stands for. If the
// encoder invented that element, the place is made when it is first written to.
type target struct {
	plan *patch.Plan
	item *match.Item // nil if invented
	node *syntax.Node

	parent *target
	name   syntax.Name
}

func (t *target) child(item *match.Item, name syntax.Name) *target {
	c := &target{plan: t.plan, item: item, parent: t, name: name}
	if item != nil {
		c.node = item.Node
	}
	return c
}

func (t *target) ensure() *syntax.Node {
	if t.node == nil {
		empty, _ := xmledit.Template(t.name) // The name has been parsed, so it is valid.
		t.node = t.plan.Append(t.parent.ensure(), empty)
	}
	return t.node
}

// element plans base -> edited here. Either may be nil, for an element with nothing in it.
func (t *target) element(base, edited side) error {
	if match.Identical(base.Item, edited.Item) && !edited.shape.hasOtherMemory() {
		return nil
	}
	if err := t.checkVariant(base.Item, edited.Item); err != nil {
		return err
	}
	if text := t.values(base.Item, edited.Item); text != nil {
		if replaced, err := t.text(*text, base.Item, edited.Item); replaced || err != nil {
			return err
		}
	}
	placed := map[*syntax.Node]*syntax.Node{} // For each child in the edited view, this has its element in the document.
	for name := range match.Names(base.Item, edited.Item) {
		if err := t.group(name, base, edited, placed); err != nil {
			return err
		}
	}
	switch {
	case t.item == nil:
		return nil
	case t.item.Rule.Container:
		for _, block := range t.item.Blocks() {
			if edited.Item == nil || block.First() != nil {
				t.plan.Tidy(block)
			}
		}
	case t.item.Rule.Foreign() && base.Item != nil && edited.Item != nil && sameOrder(t.node, base.Node):
		// An application's schema may care for the order across names, and this view shows it.
		var order []*syntax.Node
		for n := range edited.Node.Children() {
			order = append(order, placed[n])
		}
		t.plan.Reorder(order)
	}
	return nil
}

func sameOrder(a, b *syntax.Node) bool {
	return slices.EqualFunc(slices.Collect(a.Children()), slices.Collect(b.Children()), func(x, y *syntax.Node) bool {
		return x.Name() == y.Name()
	})
}

// values plans the attributes, and returns the new text if that changed.
func (t *target) values(base, edited *match.Item) (text *string) {
	var set []syntax.Attr
	var unset []syntax.Name
	for old, now := range match.Join(base.Values(), edited.Values()) {
		switch {
		case old != nil && now != nil && old.Canonical == now.Canonical:
			continue
		case now == nil && old.IsText():
			// Indentation comes and goes with children, and is no text.
			if t.node != nil && (t.node.HasText() || !syntax.Blank(old.Value) || edited == nil || edited.Node.First() == nil) {
				text = new(string)
			}
		case now == nil && t.node != nil:
			unset = append(unset, t.written(old.Attr).Name)
		case now != nil && !now.IsText():
			set = append(set, t.written(now.Attr))
		case now != nil && (!syntax.Blank(now.Value) || base == nil || base.Node.First() == nil || old != nil):
			text = &now.Value
		}
	}
	if len(set)+len(unset) > 0 {
		t.plan.SetAttrs(t.ensure(), set, unset)
	}
	return text
}

// written redirects an edit of value= to a qemu:value= that the decoder read as such.
func (t *target) written(a syntax.Attr) syntax.Attr {
	if t.item != nil && t.item.Name.Space == libvirt.QEMUSpace && a.Name.Space == "" {
		a.Name = t.node.PropName(a.Name.Local)
	}
	return a
}

// text plans new text. Among children its place is known only to the view, whose element then replaces the document's.
func (t *target) text(text string, base, edited *match.Item) (replaced bool, err error) {
	found := hiddenIn(t.item, base)
	switch amongChildren := edited != nil && edited.Node.First() != nil || found.node != nil && found.node != t.node; {
	case !amongChildren, text == "" && t.node.First() == nil:
		t.plan.SetText(t.ensure(), text)
		return false, nil
	case syntax.Blank(text) && !t.node.HasText():
		return false, nil
	case found.node != nil || edited == nil || t.parent == nil:
		return false, ambiguous(t.node,
			"its text stands among child elements, so the place of the new text is unknown; edit it through Element")
	}
	t.node = t.plan.Replace(t.ensure(), edited.Node)
	return true, nil
}

func (t *target) inDevice() bool {
	return t.parent != nil && (domain.IsDevice(t.node) || t.parent.inDevice())
}

// checkVariant refuses to change a type in a device while content that belongs to the old type is hidden.
func (t *target) checkVariant(base, edited *match.Item) error {
	if t.item == nil || base == nil || edited == nil || t.item.Rule.Variant == nil || !t.inDevice() {
		return nil
	}
	variant := t.item.Rule.Variant
	if now := edited.Node.Get(variant.Attr); now == base.Node.Get(variant.Attr) || now == t.node.Get(variant.Attr) {
		return nil
	}
	var found hidden
	if len(variant.Children) == 0 {
		found.inValues(t.item, base, 0)
	}
	for _, child := range variant.Children {
		found.inGroup(t.item.Group(syntax.Plain(child)), base.Group(syntax.Plain(child)), 0)
	}
	if found.node != nil {
		return ambiguous(t.node, "its %s changes, but the struct does not hold %s, which belongs to the old %[1]s; remove that through Element first",
			variant.Attr, found.describe())
	}
	return nil
}
