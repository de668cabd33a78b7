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
	version, _ := schema.ParseVersion(o.Libvirt) // Apply has checked it, and Drift goes on without
	desired, err := schema.Normalize(desired)
	if err != nil {
		return err
	}
	previous, err := schema.Normalize(rootOf(o.Previous))
	if err != nil {
		return err
	}
	const passes = 5
	var last *syntax.Node
	for pass := range passes {
		w := &writer{
			habits: schema.HabitsFor(desired, live, version), prune: o.Prune, hasPrevious: o.Previous.Root() != nil,
			again: pass > 0, verdicts: map[[2]*match.Item]bool{},
		}
		w.bootOrder(live, desired)
		err := w.commandLine(live, desired, previous)
		if err == nil {
			err = w.element(match.Root(live, match.Meaning), match.Root(desired, match.Meaning), match.Root(previous, match.Meaning))
		}
		if err == nil && !w.again {
			err = dropStale(w.stale)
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
	again       bool                    // this is not the first pass
	dry         bool                    // only ask whether anything would change
	verdicts    map[[2]*match.Item]bool // of satisfies
	changed     *syntax.Node            // where the last edit was
	stale       []schema.Part           // see dropStale
}

// pruning runs overlay with Prune set as given.
func (w *writer) pruning(prune bool, overlay func() error) error {
	defer func(was bool) { w.prune = was }(w.prune)
	w.prune = prune
	return overlay()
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
		w.stale = append(w.stale, schema.DerivedFromElement(n)...)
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
	err := w.pruning(true, func() error { return w.values(live, desired, nil) })
	for _, g := range live.Groups() {
		for i := 0; err == nil && i < len(g.Items); i++ {
			err = w.own(g.Items[i], desired.Group(g.Name)[i])
		}
	}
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
