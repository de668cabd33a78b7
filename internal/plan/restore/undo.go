package restore

import (
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// planner plans the undoing of some changes.
type planner struct {
	patch.Plan
	compare.Result
	*run
	takenSpaces map[string]bool // in <metadata>, by the rewrite
}

// inMetadata reports whether n is an application's element in the <metadata> that libvirt reads.
func inMetadata(n *syntax.Node) bool {
	metadata := n.Parent()
	return metadata.Name() == libvirt.Metadata && metadata == n.Root().Find(libvirt.Metadata)
}

func (r *run) planner(result compare.Result) *planner {
	result.Partner = maps.Clone(result.Partner) // The plan adds partners for the elements that it inserts.
	p := &planner{Result: result, run: r, takenSpaces: map[string]bool{}}
	for _, f := range p.Changes {
		if f.Kind == change.Added && f.Topic == change.Element && inMetadata(f.After[0]) {
			p.takenSpaces[f.After[0].Name().Space] = true
		}
	}
	return p
}

// wanted returns the changes to undo, in the original's order.
func (p *planner) wanted(topics []change.Topic) []change.Change {
	wanted := slices.DeleteFunc(slices.Clone(p.Changes), func(f change.Change) bool {
		return !slices.Contains(topics, f.Topic) || p.withheld[subject(f)] || p.outdated(f) ||
			!p.Wants(f) && !p.addedToSelected(f)
	})
	place := map[*syntax.Node]int{}
	for n := range p.original.Walk() {
		place[n] = len(place)
	}
	slices.SortStableFunc(wanted, func(a, b change.Change) int { return place[subject(a)] - place[subject(b)] })
	return wanted
}

// outdated reports whether what f removed belongs to a value that the rewrite changed. If that
// value comes back, the next plan brings this back too.
func (p *planner) outdated(f change.Change) bool {
	if f.Kind != change.Removed || f.Topic != change.Element {
		return false
	}
	parent := p.Partner[f.Before[0].Parent()]
	return parent != nil && libvirt.Outdated(f.Before[0], parent)
}

// subject is the same element for all changes on one element's values, which come back together or not at all.
func subject(f change.Change) *syntax.Node {
	if f.Topic == change.Value {
		return f.Before[0]
	}
	return f.Subject()
}

// addedToSelected reports whether f is an addition to a device that is to come back as it was.
func (p *planner) addedToSelected(f change.Change) bool {
	if f.Kind != change.Added || f.Topic != change.Element {
		return false
	}
	for part := range p.Only {
		for n := f.After[0].Parent(); n != nil && part.Attr == (syntax.Name{}) && domain.IsDevice(part.Node); n = n.Parent() {
			if n == p.Partner[part.Node] {
				return true
			}
		}
	}
	return false
}

func (p *planner) undo(f change.Change) {
	switch {
	case f.Topic == change.Declaration:
		p.declaration(f.Before[0], f.After[0])
	case f.Topic == change.Order && f.Moved.Name() == libvirt.Arg:
		p.ReorderOptions(f.After)
	case f.Topic == change.Order:
		p.Reorder(f.After)
	case f.Topic == change.Value:
		p.value(f)
	case f.Topic == change.Effect:
		p.effect(f)
	case f.Topic == change.Address:
		p.address(f.Before[0].Find(libvirt.Address), f.After[0].Find(libvirt.Address))
	case f.Kind == change.Added:
		p.Remove(f.After[0])
	case f.OldEntry != nil && f.OldEntry.Source == qemu.Disk && f.Before[0] == f.OldEntry.Node() &&
		!f.OldEntry.Fits(p.damaged):
		return
	case inMetadata(f.Before[0]) && f.Before[0].Name().Space != "" && p.takenSpaces[f.Before[0].Name().Space]:
		return // libvirt keeps only one element of each namespace in <metadata>.
	case len(f.After) == 2 && len(f.Before) == 2 && !f.Guess:
		p.option(f)
	default:
		for _, n := range f.Before {
			p.putBack(n)
		}
		if f.NewEntry != nil {
			p.RemoveEntry(*f.NewEntry)
		}
	}
}

// declaration binds the prefix of now as it is bound on old, and where.
func (p *planner) declaration(old, now *syntax.Node) {
	prefix, _ := syntax.SplitTag(old.Tag())
	uri := old.Name().Space
	if _, own := now.Declared(prefix); prefix != "" && !own && p.original.Scope().URI(prefix) == uri &&
		p.damaged.Scope().URI(prefix) != uri {
		now = p.damaged
	}
	p.Declare(now, prefix, uri)
}

func (p *planner) value(f change.Change) {
	switch n := f.After[0]; {
	case f.Old == nil && f.New.IsText():
		p.SetText(n, "")
	case f.Old == nil:
		p.SetAttrs(n, nil, []syntax.Name{f.New.Written(n)})
	default:
		p.SetValue(n, f.New, f.Before[0], f.Old)
	}
}

// option puts an option's value back. Keys that the rewrite added to it stay, in an option of their own.
func (p *planner) option(f change.Change) {
	old, now := qemu.OptionAt(f.Before), qemu.OptionAt(f.After)
	ours := qemu.InEffect([]qemu.Option{old})
	theirs, remains := now.Without(func(s qemu.Item) bool {
		_, set := ours[s.Key]
		return set
	})
	if _, repeat := now.Repeat(); repeat == qemu.KeysMerge && remains {
		p.Set(now.Last(), "value", theirs)
		p.putBack(f.Before[0])
		p.putBack(f.Before[1])
		return
	}
	p.Set(f.After[0], "value", old.Flag)
	p.Set(f.After[1], "value", old.Value)
}

// address moves a device back, but only if it was selected: another may have its place by now.
func (p *planner) address(old, now *syntax.Node) {
	switch {
	case p.Only == nil || old == nil && now == nil:
		return
	case old == nil:
		p.Remove(now)
	case now == nil:
		p.putBack(old)
	case !match.Equal(match.Of(old, match.Meaning), match.Of(now, match.Meaning)):
		p.Replace(now, old)
	}
}

// effect gives content what it needs, or says it again behind what overrides it.
func (p *planner) effect(f change.Change) {
	if needed := f.Void.Remedy(p.original); needed != nil && p.Partner[needed] == nil {
		p.putBack(needed)
	}
	if !f.Void.Overridden {
		return
	}
	last := qemu.LastRival(f.After[len(f.After)-1])
	for _, n := range f.Before {
		last = p.InsertAfter(last, n)
	}
}

// putBack copies an element of the original to where its nearest surviving predecessor is.
func (p *planner) putBack(n *syntax.Node) {
	if n.Name() != libvirt.Arg || !qemu.OwnsChildren(n.Parent(), n.Name()) {
		p.insert(n, p.selectedPart(n))
		return
	}
	var after *syntax.Node
	for block, x := n.Parent(), n.Prev(); block != nil && after == nil; x = block.Last() {
		for ; x != nil && after == nil && block.Name() == n.Parent().Name(); x = x.Prev() {
			if x.Name() == libvirt.Arg {
				after = p.Partner[x]
			}
		}
		block = block.Prev()
	}
	p.Partner[n] = p.InsertArgs(p.damaged, after, n)
}

// selectedPart returns n or, if only parts of a container are selected, a copy with those alone.
func (p *planner) selectedPart(n *syntax.Node) *syntax.Node {
	if p.Only == nil || p.Only.Has(n, syntax.Name{}) || !libvirt.RuleOf(n).Container {
		return n
	}
	part := n.Clone()
	for original, child := n.First(), part.First(); original != nil; original = original.Next() {
		next := child.Next()
		if !p.Wants(change.Change{Kind: change.Removed, Before: []*syntax.Node{original}}) {
			child.Remove()
		}
		child = next
	}
	return part
}

// insert plans a copy of src where the original has n, if there is still such a place.
func (p *planner) insert(n, src *syntax.Node) *syntax.Node {
	parent, before := p.counterpart(n.Parent()), n.Prev()
	for before != nil && p.Partner[before] == nil {
		before = before.Prev()
	}
	switch {
	case parent == nil:
		return nil
	case before != nil && parent != p.damaged:
		p.InsertAfter(p.Partner[before], src)
	case parent.Attached() && parent.First() != nil && parent != p.damaged:
		p.InsertBefore(parent.First(), src)
	default:
		p.Append(parent, src)
	}
	p.Partner[n] = src
	return src
}

// counterpart returns the element of damaged that stands for n, and plans it if n is only a wrapper; or nil.
func (p *planner) counterpart(n *syntax.Node) *syntax.Node {
	rule := libvirt.RuleOf(n)
	if p.Partner[n] != nil || !rule.Silent && !rule.Container && !qemu.IsSysinfo(n) {
		return p.Partner[n]
	}
	if rule.Merged && p.counterpart(n.Parent()) != nil {
		p.Partner[n] = p.Ensure(p.Partner[n.Parent()], n.Name())
		return p.Partner[n]
	}
	// The name and the attributes have been parsed, so they are valid.
	empty, _ := syntax.Template(n.Name(), libvirt.WellKnown.Prefix(n.Name().Space), slices.Collect(n.Attrs())...)
	return p.insert(n, empty)
}

// tornOptions puts back the flag or the value of each option whose other half survived.
func tornOptions(damaged, original *syntax.Node, s Scope) *patch.Plan {
	p := match.Arguments(qemu.Args(original), qemu.Args(damaged))
	kept := align.InOrder(p.New)
	// survivor tells of each argument, and of the two ends, whether it is the original's.
	survivor := map[int]bool{-1: true, len(p.After): true}
	for i, j := range p.New {
		survivor[j] = survivor[j] || kept[i]
	}
	plan, i := new(patch.Plan), 0
	for _, o := range qemu.Options(original) {
		flag, value := i, i+1
		i += len(o.Nodes)
		switch {
		case len(o.Nodes) == 1 || !s.Wants(change.Change{Loss: change.LossQEMU, Topic: change.Option, Before: o.Nodes}):
			continue
		case kept[flag] && p.New[value] == match.None && survivor[p.New[flag]+1]:
			plan.InsertAfter(p.After[p.New[flag]], p.Before[value])
		case kept[value] && p.New[flag] == match.None && survivor[p.New[value]-1]:
			plan.InsertBefore(p.After[p.New[value]], p.Before[flag])
		}
	}
	return plan
}
