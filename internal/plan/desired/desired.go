// Package desired plans how to make a live domain follow a desired one.
//
// It is a three-way merge. What the desired domain declares is written. What only the previous
// one declared goes. The rest is libvirt's or another writer's, and stays:
//
//	previous <driver cache='none'/>    desired <driver io='native'/>
//	live     <driver name='qemu' cache='none'/>    result <driver name='qemu' io='native'/>
//
// libvirt.Defaults says which differences are libvirt's own doing, and so are not drift.
//
// [Job.Plan] pairs the devices (devices.go), edits a copy of the live domain (rounds.go), judges the
// harm of that outcome (harm.go), edits another copy without what is held, and lists the changes (changes.go).
package desired

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// planner makes one plan. Its methods take a live element with its desired and its
// previous counterpart, either of which may be nil.
type planner struct {
	patch.Plan
	*inputs
	prune    bool
	probing  bool                          // only whether anything would change is asked
	gone     map[*syntax.Node]bool         // live elements that the plan removes
	declared map[*syntax.Node]*syntax.Node // the desired elements, by their live ones
	whys     map[match.Part]change.Why     // by live parts, and by the desired elements that are added
	refusal  error                         // the first
}

// inputs is what all the planners of one round share.
type inputs struct {
	*session
	*outcome
	defaults        *libvirt.Defaults
	earlierDefaults []*libvirt.Defaults // see addedByLibvirt
	ignored         match.Selection
	aroundIgnored   map[*syntax.Node]bool
	fits            map[[2]*match.Item]bool // see satisfies
	lastBus         func() int              // see pci.LastBusInUse
}

func (in *inputs) planner(prune bool) *planner {
	return &planner{inputs: in, prune: prune, gone: map[*syntax.Node]bool{}, declared: map[*syntax.Node]*syntax.Node{},
		whys: map[match.Part]change.Why{}}
}

func (in *inputs) hasPrevious() bool { return in.Previous.Domain != nil }

// because notes why an attribute of n changes or, for the zero name, n itself or its text.
func (p *planner) because(why change.Why, n *syntax.Node, attr syntax.Name) {
	if !p.probing {
		p.whys[match.Part{Node: n, Attr: attr}] = why
	}
}

// whyWritten gives the reason for writing a desired part, given whether the previous domain had it so too.
func whyWritten(declaredBefore bool) change.Why {
	if declaredBefore {
		return change.Reverted
	}
	return change.Declared
}

// whyRemoved gives the reason for removing a part that is not desired, given whether the previous domain had it.
func (p *planner) whyRemoved(declaredBefore bool) change.Why {
	switch {
	case declaredBefore || p.Mirror:
		return change.Retracted
	case p.Prune:
		return change.Pruned
	}
	return change.Reverted // The live value stands in the way of a declared one.
}

func (p *planner) remove(n *syntax.Node, why change.Why) {
	if !p.probing {
		p.gone[n] = true
	}
	p.because(why, n, syntax.Name{})
	p.Remove(n)
}

// satisfies reports whether live has all that declared declares.
func (in *inputs) satisfies(live, declared *match.Item) bool {
	pair := [2]*match.Item{live, declared}
	verdict, known := in.fits[pair]
	if !known {
		probe := planner{inputs: in, probing: true}
		probe.element(live, declared, nil)
		verdict = len(probe.Ops) == 0
		in.fits[pair] = verdict
	}
	return verdict
}

func (in *inputs) ignores(attr syntax.Name, items ...*match.Item) bool {
	return len(in.ignored) > 0 && slices.ContainsFunc(items,
		func(item *match.Item) bool { return item != nil && in.ignored.Has(item.Node, attr) })
}

// ignoresValue is ignores for a desired value. A type stays as it is with the source that belongs to it.
func (in *inputs) ignoresValue(attr syntax.Name, live, desired *match.Item) bool {
	if variant := live.Rule.Variant; variant != nil && len(in.ignored) > 0 && attr == syntax.Plain(variant.Attr) {
		for _, name := range variant.Children {
			if child := live.Node.Child(name); child != nil && in.holdsIgnored(child) {
				return true
			}
		}
	}
	return in.ignores(attr, live, desired)
}

// element plans a live element with all that is in it.
func (p *planner) element(live, desired, previous *match.Item) {
	// Equal lists of devices are not enough if another owner has some of them, since we may still need our own copy of
	// one.
	holdsTheirs := len(p.theirs.devices) > 0 && (live.Node.Parent() == nil || live.Node.Name() == libvirt.Devices)
	asItIs := p.ignores(syntax.Name{}, live, desired) || !holdsTheirs && match.Identical(live, desired)
	if !p.probing {
		p.noteDeclared(live, desired, asItIs)
	}
	switch {
	case asItIs:
		return
	case desired != nil && (live.Rule.Foreign() || domain.SaysNone(desired.Node) && !p.holdsIgnored(live.Node)):
		p.own(live, desired, whyWritten(previous != nil && match.Equal(previous, desired)))
	default:
		// When an element changes its type, its old attributes are void. A device is the exception, since its children hold
		// what depends on the type.
		retyped := p.retype(live, desired, previous)
		exact := retyped && (!domain.IsDevice(live.Node) || live.Rule.Variant.Children == nil)
		p.values(live, desired, previous, exact)
		p.children(live, desired, previous)
	}
}

// noteDeclared records what is declared of live, so that it is not later taken for something that libvirt derived.
func (p *planner) noteDeclared(live, desired *match.Item, asItIs bool) {
	if asItIs {
		for n := range live.Node.Walk() {
			p.declared[n] = n
		}
	} else if desired != nil {
		for _, block := range live.Blocks() {
			p.declared[block] = desired.Node
		}
	}
}

// retype removes the children that belong to the live element's type, if the desired type is another.
func (p *planner) retype(live, desired, previous *match.Item) bool {
	variant := live.Rule.Variant
	if variant == nil || desired == nil {
		return false
	}
	is, should := live.Node.Get(variant.Attr), desired.Node.Get(variant.Attr)
	if is == "" || should == "" || is == should {
		return false
	}
	if p.defaults.Respells(desired.Node, live.Node, variant.Attr) ||
		p.ignoresValue(syntax.Plain(variant.Attr), live, desired) {
		return false
	}
	for _, name := range variant.Children {
		for n := range live.Node.Named(syntax.Plain(name)) {
			p.remove(n, whyWritten(previous != nil && previous.Node.Get(variant.Attr) == should))
		}
	}
	return true
}

// values plans the attributes and the text. With exact, none stays that is not declared.
func (p *planner) values(live, desired, previous *match.Item, exact bool) {
	declaredBefore := match.Finder(previous.Values())
	for is, should := range match.Join(live.Values(), desired.Values()) {
		if should == nil {
			before := declaredBefore(is.Name)
			if !p.ignores(is.Name, live) && (exact || p.unwanted(live.Node, is, before, desired != nil)) {
				p.because(p.whyRemoved(before != nil), live.Node, is.Name)
				p.RemoveValue(live.Node, is)
			}
			continue
		}
		before := declaredBefore(should.Name)
		if !p.ignoresValue(should.Name, live, desired) && !p.agrees(live, is, desired, should, before) {
			p.because(whyWritten(before != nil && before.Canonical == should.Canonical), live.Node, should.Name)
			p.SetValue(live.Node, is, desired.Node, should)
		}
	}
}

// agrees reports whether a live value, which may be nil, is what libvirt makes of the desired one.
func (p *planner) agrees(live *match.Item, is *match.Value, desired *match.Item, should, before *match.Value) bool {
	changed := p.hasPrevious() && !p.probing && (before == nil || before.Canonical != should.Canonical)
	switch name := should.Name.Local; {
	case is != nil && is.Canonical == should.Canonical:
		return true
	case live.Rule.Opaque || should.Name.Space != "":
		return false
	case is != nil:
		// If the author has just left a choice to libvirt, the live value goes, so that libvirt chooses again.
		return p.defaults.Respells(desired.Node, live.Node, name) &&
			(!changed || before == nil || before.Canonical != is.Canonical)
	case changed && live.Rule.Content().Attr(name) == nil:
		// The host's libvirt may be newer than domkeep, so an unknown value is written once to see whether it is kept.
		return false
	default:
		return p.defaults.Omits(libvirt.ValueAt(desired.Node, name, should.Value), live.Node)
	}
}

// unwanted reports whether a live value that is not declared must go.
func (p *planner) unwanted(n *syntax.Node, is, before *match.Value, inDeclared bool) bool {
	name := is.Name.Local
	// Without pruning, a value that we never declared is another writer's, unless it follows from one of ours.
	theirs := before == nil && !p.prune &&
		(!inDeclared || p.probing || !p.defaults.IsGoverned(libvirt.ValueAt(n, name, is.Value)))
	switch {
	case theirs, domain.Required(n, name), domain.IsOwn(n, name), p.defaults.IsOwn(libvirt.ValueOf(n, name)):
		return false
	case domain.GuardsDisplay(n, is.Name):
		return before != nil || p.Mirror
	case before != nil && before.Canonical == is.Canonical:
		return true
	}
	return is.Name.Space != "" || !p.defaults.Adds(libvirt.ValueAt(n, name, is.Value))
}

func (p *planner) children(live, desired, previous *match.Item) {
	planned := len(p.Ops)
	for name := range match.Names(desired, live) {
		if p.probing && len(p.Ops) > 0 {
			return
		}
		if name != libvirt.Arg || !qemu.OwnsChildren(live.Node, name) { // commandLine plans the arguments.
			items := live.Group(name)
			if len(p.Ops) > 0 {
				items = slices.DeleteFunc(slices.Clone(items), func(item *match.Item) bool { return p.gone[item.Node] })
			}
			g := group{planner: p, parent: live, inDeclared: desired != nil}
			g.live, g.desired, g.previous = items, desired.Group(name), previous.Group(name)
			g.plan()
		}
	}
	if !live.Rule.Silent || len(p.Ops) == planned {
		return
	}
	for _, block := range live.Blocks() {
		if block.First() != nil {
			p.Tidy(block)
		}
	}
}

// own makes an element that is declared as a whole, such as an application's metadata, equal to the desired one.
func (p *planner) own(live, desired *match.Item, why change.Why) {
	if match.Equal(live, desired) || p.ignores(syntax.Name{}, live, desired) {
		return
	}
	p.because(why, live.Node, syntax.Name{})
	p.because(why, desired.Node, syntax.Name{})
	olds, news := slices.Collect(live.Node.Children()), slices.Collect(desired.Node.Children())
	sameShape := slices.EqualFunc(olds, news, func(a, b *syntax.Node) bool { return a.Name() == b.Name() })
	if !sameShape || len(olds) > 0 && (live.Node.HasText() || desired.Node.HasText()) {
		p.Replace(live.Node, desired.Node)
		return
	}
	p.values(live, desired, nil, true)
	for is, should := range match.Join(live.Values(), desired.Values()) {
		p.because(why, live.Node, cmp.Or(is, should).Name)
	}
	for _, g := range live.Groups() {
		for i, item := range g.Items {
			p.own(item, desired.Group(g.Name)[i], why)
		}
	}
}
