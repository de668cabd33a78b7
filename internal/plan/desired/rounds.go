package desired

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// outcome is the live domain, or a copy of it, while and after it is edited.
type outcome struct {
	root *syntax.Node
	// origins gives, for each element that is a copy, its original in the live or the desired domain.
	origins map[*syntax.Node]*syntax.Node
	copies  map[*syntax.Node]*syntax.Node // the reverse
	whys    map[match.Part]change.Why     // by the originals
	err     error                         // with one, root holds what was done up to there
}

func copyOf(dom *syntax.Node) *outcome {
	o := &outcome{root: dom.Clone()}
	if dom.Embedded() {
		o.root = dom.Extract("domain").Root
	}
	o.trace(o.root, dom)
	return o
}

// trace notes that one element is a copy of another, with all that is in it.
func (o *outcome) trace(copied, original *syntax.Node) {
	if o.origins == nil {
		o.origins, o.copies = map[*syntax.Node]*syntax.Node{}, map[*syntax.Node]*syntax.Node{}
	}
	originals := slices.Collect(original.Walk())
	for n := range copied.Walk() {
		// An empty container is copied first, and filled by later operations.
		if len(originals) == 0 || n != copied && n.Name() != originals[0].Name() {
			return
		}
		o.origins[n], o.copies[originals[0]], originals = originals[0], n, originals[1:]
	}
}

func (o *outcome) origin(n *syntax.Node) *syntax.Node { return cmp.Or(o.origins[n], n) }

// now returns what has become of an element of the live domain, or nil if it has gone.
func (o *outcome) now(live *syntax.Node) *syntax.Node {
	if n := cmp.Or(o.copies[live], live); n.Attached() && n.Root() == o.root {
		return n
	}
	return nil
}

// note keeps the first reason for which a part changed.
func (o *outcome) note(part match.Part, why change.Why) {
	if o.whys == nil {
		o.whys = map[match.Part]change.Why{}
	}
	part.Node = o.origin(part.Node)
	o.whys[part] = cmp.Or(o.whys[part], why)
}

func (s *session) editCopy(ignored match.Selection) *outcome {
	o := copyOf(s.live)
	ignored, unedited := maps.Clone(ignored), o.root.String()
	for _, part := range slices.Collect(maps.Keys(ignored)) {
		if twin := o.copies[part.Node]; twin != nil {
			ignored[match.Part{Node: twin, Attr: part.Attr}] = true
		}
	}
	if s.edit(o, ignored); o.err == nil && o.root.String() == unedited {
		return &outcome{root: s.live} // Every change of the plan has been spared.
	}
	return o
}

func (s *session) inputsFor(o *outcome, ignored match.Selection) *inputs {
	return &inputs{
		session: s, outcome: o, ignored: ignored, aroundIgnored: ignored.Around(),
		defaults: libvirt.DefaultsFor(s.Desired, o.root, s.Libvirt),
		fits:     map[[2]*match.Item]bool{},
		lastBus:  sync.OnceValue(func() int { return pci.LastBusInUse(o.root, s.Desired, s.Libvirt) }),
	}
}

func (s *session) planRound(o *outcome, ignored match.Selection) *planner {
	p := s.inputsFor(o, ignored).planner(s.Prune)
	for _, n := range domain.Excluded(o.root, s.Desired) {
		if !ignored.Has(n, syntax.Name{}) {
			p.remove(n, change.Derived)
		}
	}
	p.commandLine(o.root, s.Desired, s.Previous.Domain)
	item := func(root *syntax.Node) *match.Item { return match.Root(root, match.Meaning) }
	p.element(item(o.root), item(s.Desired), item(s.Previous.Domain))
	return p
}

// edit makes a domain follow the desired one, and then keeps its hotplug ports free.
func (s *session) edit(o *outcome, ignored match.Selection) {
	if s.runRounds(o, ignored); o.err == nil {
		o.err = s.keepPortsFree(o.root)
	}
}

// runRounds works in rounds until a plan is empty, which proves that no drift remains. The second plan
// nearly always is. Each round applies its plan, and then removes what libvirt had derived from the values
// that changed, such as the <backingStore> of a disk with a new source, so that libvirt derives it again.
// At the end definable.go makes sure that libvirt takes the result, and that no device moves.
func (s *session) runRounds(o *outcome, ignored match.Selection) {
	const rounds = 6
	var before baseline
	for round := 0; o.err == nil; round++ {
		p := s.planRound(o, ignored)
		switch {
		case len(p.Ops) == 0 && (p.refusal != nil || round == 0):
			o.err = p.refusal
			return
		case len(p.Ops) == 0:
			planned := o.root.String()
			if o.err = p.makeDefinable(o.root, before); o.root.String() == planned || round >= rounds {
				return
			}
			// makeDefinable has removed addresses, so document order now matters, and another round follows.
		case round >= rounds:
			o.err = &patch.Error{Node: p.Ops[0].Node,
				Err: errors.New("this does not read back as the desired domain declares it; run lint on the desired domain and mend what it finds")}
		default:
			if round == 0 {
				before = baselineOf(o.root, s.Libvirt)
			}
			o.err = p.carryOut(o)
		}
	}
}

func (p *planner) carryOut(o *outcome) error {
	derived := watchDerived(o.root, p.Desired, p.Previous.Domain, p.Libvirt, p.undeclaredPart)
	if err := p.Apply(o.root); err != nil {
		return err
	}
	for source, copied := range p.Copies {
		o.trace(copied, source)
		if err := p.restoreMAC(copied, source); err != nil {
			return err
		}
	}
	for part, why := range p.whys {
		o.note(part, why)
	}
	// A value that goes may itself be the source of another derived value.
	for stale := derived.stale(); len(stale) > 0 && p.refusal == nil; stale = derived.stale() {
		removal := new(patch.Plan)
		removal.RemoveParts(stale)
		for _, part := range stale {
			o.note(partOf(part), change.Derived)
		}
		if err := removal.Apply(o.root); err != nil {
			return err
		}
	}
	return p.refusal
}

// restoreMAC gives a NIC that someone had detached the MAC that it had, where libvirt would invent one.
func (s *session) restoreMAC(added, desired *syntax.Node) error {
	binding := s.Previous.Bindings[s.devices.previous[desired]]
	if !added.Is("interface") || binding.Name == "" || domain.MACOf(added) != "" {
		return nil
	}
	mac, err := xmledit.Ensure(added, syntax.Plain("mac"))
	if err != nil {
		return err
	}
	return mac.Set("address", binding.Name)
}

func partOf(part libvirt.Setting) match.Part {
	if part.Attr == "" {
		return match.Part{Node: part.Node}
	}
	return match.Part{Node: part.Node, Attr: syntax.Plain(part.Attr)}
}

// undeclaredPart reports whether the desired domain is silent on a part of the live one.
func (p *planner) undeclaredPart(part libvirt.Setting) bool {
	declared := p.declared[part.Node]
	switch {
	case p.ignored.Has(part.Node, syntax.Plain(part.Attr)) || !part.IsValue && p.holdsIgnored(part.Node):
		return false
	case declared == nil || !part.IsValue:
		return declared == nil
	case part.Attr == "":
		return !declared.HasText()
	}
	return declared.Get(part.Attr) == ""
}
