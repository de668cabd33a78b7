package reconcile

import (
	"cmp"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// variant clears out what belongs to the live element's type if the desired type is another.
func (w *writer) variant(live, desired *match.Item) (*match.Item, error) {
	variant := live.Rule.Variant
	if variant == nil || desired == nil {
		return live, nil
	}
	is, should := live.Node.Get(variant.Attr), desired.Node.Get(variant.Attr)
	if is == "" || should == "" || is == should || w.habits.Respells(desired.Node, live.Node, variant.Attr) {
		return live, nil
	}
	err := w.edit(live.Node, func() error {
		for _, name := range variant.Children {
			for n := range live.Node.Named(syntax.Plain(name)) {
				n.Remove()
			}
		}
		if schema.IsDevice(live.Node) && len(variant.Children) > 0 {
			return nil
		}
		var stale []syntax.Name
		for v, declared := range match.Join(live.Values(), desired.Values()) {
			if declared == nil && !v.IsText() {
				stale = append(stale, v.Name)
			}
		}
		return live.Node.EditAttrs(nil, stale)
	})
	return match.Of(live.Node, match.Meaning), err
}

func (w *writer) values(live, desired, previous *match.Item) error {
	n := live.Node
	var set []syntax.Attr
	var unset []syntax.Name
	var text *string
	declaredBefore := match.Finder(previous.Values())
	for is, should := range match.Join(live.Values(), desired.Values()) {
		changed := should
		switch {
		case should == nil && !w.unwanted(n, is, declaredBefore(is.Name)), should != nil && w.agrees(live, is, desired, should) && !w.neverApplied(live, is, should, declaredBefore(should.Name)):
			continue
		case should == nil && is.IsText():
			text, changed = new(string), is
		case should == nil:
			unset, changed = append(unset, writtenName(n, is)), is
		case should.IsText():
			text = &should.Value
		case is != nil:
			set = append(set, syntax.Attr{Name: writtenName(n, is), Value: should.Value})
		default:
			set = append(set, should.Attr)
		}
		if !w.dry && changed.Name.Space == "" {
			w.stale = append(w.stale, schema.DerivedFromValue(n, changed.Name.Local, cmp.Or(should, new(match.Value)).Value)...)
		}
		// A number and its unit are written together.
		if size, unit := live.Rule.Size, syntax.Plain("unit"); size != nil && changed.Name == syntax.Plain(size.Attr) {
			unset = append(unset, unit)
			if should != nil && desired.Node.Get("unit") != "" {
				set, unset = append(set, syntax.Attr{Name: unit, Value: desired.Node.Get("unit")}), unset[:len(unset)-1]
			}
		}
	}
	if len(set)+len(unset) == 0 && text == nil {
		return nil
	}
	return w.edit(n, func() error {
		if text != nil {
			if err := n.SetMixedText(*text); err != nil {
				return err
			}
		}
		return n.EditAttrs(set, unset)
	})
}

// writtenName undoes the reading of qemu:value= as value=.
func writtenName(n *syntax.Node, v *match.Value) syntax.Name {
	if v.Prefix != "" {
		return syntax.Name{Space: n.Scope().URI(v.Prefix), Local: v.Name.Local}
	}
	return v.Name
}

// agrees reports whether a live value, which may be nil, is what libvirt makes of the desired one.
func (w *writer) agrees(live *match.Item, is *match.Value, desired *match.Item, should *match.Value) bool {
	switch {
	case is != nil && is.Canonical == should.Canonical:
		return true
	case live.Rule.Opaque || should.Name.Space != "":
		return false
	case is == nil:
		return w.habits.OmitsValue(desired.Node, live.Node, should.Name.Local, should.Value)
	}
	return w.habits.Respells(desired.Node, live.Node, should.Name.Local)
}

// neverApplied reports whether a value that live lacks is new, and one that a dump need
// not show: a password, or a name that only a newer libvirt can know.
func (w *writer) neverApplied(live *match.Item, is, should, before *match.Value) bool {
	hidden := should.Name == syntax.Plain("passwd") || live.Rule.Content().Attr(should.Name.Local) == nil
	return is == nil && w.hasPrevious && hidden && (before == nil || before.Value != should.Value)
}

// unwanted reports whether a live value that is not declared must go.
func (w *writer) unwanted(n *syntax.Node, is, before *match.Value) bool {
	if before == nil && !w.prune || schema.Required(n, is.Name.Local) {
		return false
	}
	if before != nil && before.Canonical == is.Canonical {
		return true
	}
	return is.Name.Space != "" || !w.habits.AddsValue(n, is.Name.Local, is.Value)
}
