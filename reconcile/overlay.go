package reconcile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// overlay writes desired over live. It repeats until a pass changes nothing, since
// that is the promise, and one edit can change how the rest pairs up.
func overlay(live, desired *syntax.Node, o Options) error {
	const passes = 4
	var last *syntax.Node
	for range passes {
		w := &writer{
			habits: schema.HabitsFor(desired, live), prune: o.Prune, hasPrevious: o.Previous.Root() != nil,
			verdicts: map[[2]*match.Item]bool{},
		}
		err := w.commandLine(live, desired, rootOf(o.Previous))
		if err == nil {
			err = w.element(match.Root(live, match.Meaning), match.Root(desired, match.Meaning), match.Root(rootOf(o.Previous), match.Meaning))
		}
		if last = w.changed; err != nil || last == nil {
			return err
		}
	}
	return fmt.Errorf("%s: this does not read back as the desired domain declares it; run lint on the desired domain and mend what it finds", locate.Path(last))
}

// writer is one pass of the overlay.
type writer struct {
	habits      *schema.Habits
	prune       bool
	hasPrevious bool
	dry         bool                    // only ask whether anything would change
	verdicts    map[[2]*match.Item]bool // of satisfies
	changed     *syntax.Node            // where the last edit was
}

var errWouldChange = errors.New("would change")

// edit makes one change at the live element n.
func (w *writer) edit(n *syntax.Node, change func() error) error {
	if w.dry {
		return errWouldChange
	}
	w.changed = n
	if err := change(); err != nil {
		return fmt.Errorf("%s: %w", locate.Path(n), err)
	}
	return nil
}

func (w *writer) remove(n *syntax.Node) error {
	return w.edit(n.Parent(), func() error {
		n.Remove()
		return nil
	})
}

// satisfies reports whether live has all that declared declares.
func (w *writer) satisfies(live, declared *match.Item) bool {
	pair := [2]*match.Item{live, declared}
	verdict, known := w.verdicts[pair]
	if !known {
		probe := writer{habits: w.habits, dry: true, verdicts: w.verdicts}
		verdict = probe.element(live, declared, nil) == nil
		w.verdicts[pair] = verdict
	}
	return verdict
}

// element overlays one element. desired is nil where only previous or pruning has a say.
func (w *writer) element(live, desired, previous *match.Item) error {
	switch {
	case match.Identical(live, desired):
		return nil
	case live.Rule.Foreign() && desired != nil:
		return w.own(live, desired)
	}
	live, err := w.variant(live, desired)
	if err != nil {
		return err
	}
	if err := w.values(live, desired, previous); err != nil {
		return err
	}
	return w.children(live, desired, previous)
}

func (w *writer) children(live, desired, previous *match.Item) error {
	filled := slices.DeleteFunc(live.Blocks(), func(n *syntax.Node) bool { return !live.Rule.Silent || n.First() == nil })
	for name := range match.Names(desired, live) {
		if name == schema.QEMU("arg") && live.Rule.Merged && live.Name.Local == "commandline" {
			continue // see commandLine
		}
		g := group{writer: w, parent: live, live: live.Group(name), desired: desired.Group(name), previous: previous.Group(name)}
		if err := g.overlay(); err != nil {
			return err
		}
	}
	for _, block := range filled {
		if block.Empty() {
			block.Remove()
		}
	}
	return nil
}

// own makes an application's metadata equal to what it declares.
func (w *writer) own(live, desired *match.Item) error {
	if match.Equal(live, desired) {
		return nil
	}
	olds, news := slices.Collect(live.Node.Children()), slices.Collect(desired.Node.Children())
	sameShape := slices.EqualFunc(olds, news, func(a, b *syntax.Node) bool { return a.Name() == b.Name() })
	if !sameShape || len(olds) > 0 && (live.Node.HasText() || desired.Node.HasText()) {
		return w.replace(live.Node, desired.Node)
	}
	exact := *w
	exact.prune = true
	err := exact.values(live, desired, nil)
	for _, g := range live.Groups() {
		for i := 0; err == nil && i < len(g.Items); i++ {
			err = exact.own(g.Items[i], desired.Group(g.Name)[i])
		}
	}
	w.changed = exact.changed
	return err
}

func (w *writer) replace(live, desired *syntax.Node) error {
	return w.edit(live.Parent(), func() error {
		_, err := schema.Insert(live.Parent(), desired, live)
		if err == nil {
			live.Remove()
		}
		return err
	})
}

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
		case should == nil && !w.unwanted(n, is, declaredBefore(is.Name)), should != nil && w.agrees(live, is, desired, should):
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
		return w.habits.OmitsValue(desired.Node, should.Name.Local, should.Value)
	}
	return w.habits.Respells(desired.Node, live.Node, should.Name.Local)
}

// unwanted reports whether a live value that is not declared must go.
func (w *writer) unwanted(n *syntax.Node, is, before *match.Value) bool {
	if before == nil && !w.prune {
		return false
	}
	if before != nil && before.Canonical == is.Canonical {
		return true
	}
	return is.Name.Space != "" || !w.habits.AddsValue(n, is.Name.Local, is.Value)
}
