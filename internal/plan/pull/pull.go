// Package pull takes the host's side into a declaration.
//
// Sync's record has the declaration as it was at the last sync. A plan that would bring the host back to that, with
// pruning, shows what has changed there since. [Invert] turns that plan round, which gives the declaration as the
// host would have it. Package merge then joins this with the file, and [Pin] adds what a rebuild needs.
package pull

import (
	"cmp"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/plan/minimal"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Host is a live document as a declaration's plan reads it.
type Host struct {
	desired.Survey
	Live *syntax.Node
	// TakesAll says that the declaration also gets what nobody declares. Of several owners, only one does.
	TakesAll bool
}

// shortForms returns, for each element of a dump, its copy as a person would write it. The copy is detached
// if a person would leave the element out. Passwords have given way to dk:passwd.
func shortForms(dump *syntax.Node, spared match.Selection) (map[*syntax.Node]*syntax.Node, error) {
	root, short := dump.CloneTraced()
	err := cmp.Or(minimal.DropDefaults(root), policy.Withhold(root))
	for part := range spared {
		switch n := short[part.Node]; {
		case n.Parent() == nil:
			continue
		case part.Attr == syntax.Name{}:
			n.Remove()
		default:
			err = cmp.Or(err, n.EditAttrs(nil, []syntax.Name{part.Attr}))
		}
	}
	return short, err
}

// inverter edits a copy of a declaration.
type inverter struct {
	Host
	root   *syntax.Node
	copies map[*syntax.Node]*syntax.Node // by the elements of the declaration, and by live ones that it has gained
	short  map[*syntax.Node]*syntax.Node
	err    error // the first
}

// Invert returns a copy of a declaration with the host's changes, and the copy of each of the declaration's elements.
func (h Host) Invert(declared *syntax.Node) (*syntax.Node, map[*syntax.Node]*syntax.Node, error) {
	in := &inverter{Host: h}
	in.root, in.copies = declared.CloneTraced()
	in.copies[h.Live] = in.root
	if in.short, in.err = shortForms(h.Live, h.Spared); in.err != nil {
		return nil, nil, in.err
	}
	var missing []*syntax.Node
	for _, op := range h.Ops {
		switch subject := cmp.Or(op.Source, op.Node); {
		case isOnCommandLine(subject):
			continue
		case op.Source.Root() == declared:
			missing = append(missing, op.Source)
		case subject.Root() == h.Live:
			in.undo(op)
		}
	}
	// What the host lacks goes last, so that what it has gained can take its place.
	for _, n := range missing {
		if in.copies[n].Attached() {
			in.copies[n].Remove()
		}
	}
	if slices.ContainsFunc(h.Ops, func(op patch.Op) bool { return touchesCommandLine(cmp.Or(op.Source, op.Node)) }) {
		in.takeCommandLine(declared)
	}
	return in.root, in.copies, in.err
}

// counterpart returns the element of the edited declaration that stands for a live one, or nil.
func (in *inverter) counterpart(live *syntax.Node) *syntax.Node {
	return cmp.Or(in.copies[live], in.copies[in.Declared[live]])
}

// undo gives the declaration what an operation would take from the live document.
func (in *inverter) undo(op patch.Op) {
	switch op.Kind {
	case patch.Remove:
		in.add(op.Node)
	case patch.SetText:
		in.takeValue(op.Node, syntax.Name{})
	case patch.SetAttrs:
		for _, a := range op.Set {
			in.takeValue(op.Node, a.Name)
		}
		for _, name := range op.Unset {
			in.takeValue(op.Node, name)
		}
	case patch.Reorder:
		var order []*syntax.Node
		for _, live := range syntax.InDocumentOrder(slices.DeleteFunc(slices.Clone(op.Order),
			func(n *syntax.Node) bool { return n.Root() != in.Live || in.counterpart(n) == nil })) {
			order = append(order, in.counterpart(live))
		}
		in.err = cmp.Or(in.err, syntax.Permute(order))
	default: // The other operations insert, or tidy up.
	}
}

// takeValue declares an attribute of a live element, or its text, as the host has it. A password is never taken.
func (in *inverter) takeValue(live *syntax.Node, name syntax.Name) {
	n := in.counterpart(live)
	if n == nil {
		in.add(live)
		return
	}
	valueIn := func(holder *syntax.Node) *match.Value {
		return match.Finder(match.Of(holder, match.Meaning).Values())(name)
	}
	source, declared := live, valueIn(n)
	if in.short[live].Attached() && valueIn(in.short[live]) != nil {
		source = in.short[live] // It has an amount in a handier unit.
	}
	var plan patch.Plan
	switch value := valueIn(source); {
	case domain.GuardsDisplay(live, name), declared == nil && (source == live || !in.mayGain(live)):
		return
	case value != nil:
		plan.SetValue(n, declared, source, value)
	case declared != nil:
		plan.RemoveValue(n, declared)
	}
	in.err = cmp.Or(in.err, plan.Apply(in.root))
}

// mayGain reports whether the declaration is the one to take something undeclared in or at a live element.
func (in *inverter) mayGain(live *syntax.Node) bool {
	for n := live; n != nil && !in.TakesAll; n = n.Parent() {
		if domain.IsDevice(n) {
			return in.Declared[n] != nil
		}
	}
	return in.TakesAll
}

// add declares a live element, together with the elements around it that are not declared yet.
func (in *inverter) add(live *syntax.Node) {
	for in.counterpart(live.Parent()) == nil && !libvirt.RuleOf(live.Parent()).Container {
		live = live.Parent()
	}
	isPort := live.Is("controller") && live.Get("type") == "pci" // Pin adds those that a rebuild needs.
	if in.copies[live] != nil || !in.short[live].Attached() || isPort || !in.mayGain(live) || in.err != nil {
		return
	}
	if domain.IsDevice(live) {
		in.restoreKey(live)
	}
	if in.err == nil {
		in.insert(live, in.short[live])
	}
}

// restoreKey gives the short form of a device a key that went without saying, such as a serial port's number.
// Sync would take a new device without one for a second device.
func (in *inverter) restoreKey(live *syntax.Node) {
	short, part := in.short[live], live.Child("address")
	switch {
	case match.Name(match.Of(short, match.Meaning)) != "":
		return
	case match.Name(match.Of(live, match.Meaning)) != "":
		part = live.Child("target")
	}
	if part == nil || in.err != nil {
		return
	}
	if shortened := short.Find(part.Name()); shortened != nil {
		shortened.Remove()
	}
	var restored *syntax.Node
	if restored, in.err = xmledit.Append(short, part); in.err == nil {
		maps.Copy(in.short, syntax.Trace(part, restored))
	}
}

// insert puts a copy of source where the host has live, and adds an empty container around it if that is needed.
func (in *inverter) insert(live, source *syntax.Node) {
	if container := live.Parent(); in.counterpart(container) == nil {
		empty, _ := xmledit.Shell(container) // It has been parsed.
		if in.insert(container, empty); in.err != nil {
			return
		}
	}
	parent := in.counterpart(live.Parent())
	after := libvirt.Place(parent, live.Name())
	if first := parent.Find(live.Name()); first != nil && libvirt.RuleOf(live).OrderMatters(live) {
		after = first.Prev()
		for previous := range live.Parent().Named(live.Name()) {
			if previous == live {
				break
			}
			after = cmp.Or(in.counterpart(previous), after)
		}
	}
	in.copies[live], in.err = xmledit.Insert(parent, source, after)
	if in.err == nil && source == in.short[live] {
		inserted := syntax.Trace(source, in.copies[live])
		for n := range live.Walk() {
			in.copies[n] = inserted[in.short[n]]
		}
	}
}
