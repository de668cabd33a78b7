package desired

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// otherOwners holds what the other owners declare of the live domain. Our retractions and
// our pruning spare that. If we declare another value for it, the two clash.
type otherOwners struct {
	devices map[*syntax.Node]string         // the owners, by their live devices
	live    []map[*syntax.Node]*syntax.Node // for each of Job.Others, the live devices by their declarations
	values  []theirValue
	options []theirOption
}

type theirValue struct {
	owner    string
	part     match.Part // in the live domain
	declared string     // see valueOf
	// yields says that we may declare it otherwise: the owner is yet to be synced with it, or libvirt derives it.
	yields bool
}

type theirOption struct {
	owner string
	qemu.Option
	yields bool
}

func (s *session) readOthers() *otherOwners {
	theirs := &otherOwners{devices: map[*syntax.Node]string{}}
	for _, other := range s.Others {
		replay, partners := s.replay(other.Domain, other, s.live), map[*syntax.Node]*syntax.Node{}
		for live, declared := range replay.devices.desired {
			theirs.devices[live], partners[declared] = other.Owner, live
		}
		theirs.live = append(theirs.live, partners)
		theirs.add(replay, false)
	}
	for owner, wanted := range s.Peers {
		theirs.add(s.replay(wanted, *cmp.Or(s.historyOf(owner), &Declaration{Owner: owner}), s.live), true)
	}
	return theirs
}

// add enters what the owner of a replayed session declares.
func (t *otherOwners) add(replay *session, yields bool) {
	// A plan for the other owner shows which live element each of its declarations stands for.
	owner, plan := replay.Previous.Owner, replay.planRound(&outcome{root: replay.live}, nil)
	for live := range replay.live.Walk() {
		declared := plan.declared[live]
		if declared != nil && live.Name() != libvirt.Arg &&
			(live == replay.live || !libvirt.RuleOf(live.Parent()).Foreign()) {
			t.addValues(theirValue{owner: owner, yields: yields}, live, declared)
		}
		if cmp.Or(declared, plan.declared[live.Parent()]) == nil {
			continue
		}
		// A display's listen attribute and its <listen> repeat each other, so to declare one is to declare both.
		for a := range live.Attrs() {
			if plan.defaults.IsGoverned(libvirt.ValueAt(live, a.Name.Local, a.Value)) &&
				plan.defaults.Adds(libvirt.ValueAt(live, a.Name.Local, a.Value)) {
				t.values = append(t.values, theirValue{owner, match.Part{Node: live, Attr: a.Name}, valueOf(live, a.Name), true})
			}
		}
	}
	meanings := map[string]bool{}
	for _, o := range qemu.Options(replay.Desired) {
		meanings[o.Meaning()] = true
	}
	for _, o := range qemu.Options(replay.live) {
		if meanings[o.Meaning()] {
			t.options = append(t.options, theirOption{owner, o, yields})
		}
	}
}

// addValues enters the values of a declared element, each as a copy of v.
func (t *otherOwners) addValues(v theirValue, live, declared *syntax.Node) {
	item := match.Of(declared, match.Meaning)
	var parts []syntax.Name
	for _, value := range item.Values() {
		parts = append(parts, value.Name)
	}
	if isFlag := len(parts) == 0 && declared.First() == nil && !item.Rule.Container; isFlag || item.Rule.Foreign() {
		parts = []syntax.Name{{}}
	}
	for _, name := range parts {
		v.part, v.declared = match.Part{Node: live, Attr: name}, valueOf(declared, name)
		t.values = append(t.values, v)
	}
}

// valueOf is equal for equal values of an attribute of n or, for the zero name, of n's text or
// an application's whole element. It is "" if n, which may be nil, has no such value.
func valueOf(n *syntax.Node, name syntax.Name) string {
	if n == nil {
		return ""
	}
	item := match.Of(n, match.Meaning)
	if item.Rule.Foreign() {
		return strconv.FormatUint(item.Digest(), 16)
	}
	if value := match.Finder(item.Values())(name); value != nil {
		return "=" + value.Canonical
	} else if name == (syntax.Name{}) {
		return "="
	}
	return ""
}

// overridden reports whether an outcome has changed another owner's value to one that they do not declare.
func (v theirValue) overridden(o *outcome) bool {
	now := valueOf(o.now(v.part.Node), v.part.Attr)
	return now != valueOf(v.part.Node, v.part.Attr) && now != v.declared
}

// undeclared reports whether a live part has changed only because we do not declare it.
func (o *outcome) undeclared(part match.Part) bool {
	why := o.whyOf(part)
	return why != change.Declared && (why != change.Reverted || valueOf(o.now(part.Node), part.Attr) == "")
}

// spareTheirs spares what the outcome has taken from other owners for want of a declaration, and
// reports whether there was any.
func (s *session) spareTheirs(o *outcome) bool {
	before := len(s.spared)
	for _, v := range s.theirs.values {
		if v.overridden(o) && o.undeclared(v.part) {
			s.spared[v.part] = true
		}
	}
	for _, option := range s.theirs.options {
		if last := option.Last(); o.now(last).Get("value") != last.Get("value") && s.rivalOptions(option.Option) == nil {
			s.spared.Add(wholes(option.Nodes...)...)
		}
	}
	return len(s.spared) > before
}

// rivalOptions returns the elements of the desired options that undo another owner's, or that QEMU refuses beside it.
func (s *session) rivalOptions(theirs qemu.Option) (nodes []*syntax.Node) {
	settings := qemu.InEffect([]qemu.Option{theirs})
	identity, repeat := theirs.Repeat()
	for _, ours := range qemu.Options(s.Desired) {
		overrides := slices.ContainsFunc(ours.Settings(), func(setting qemu.Item) bool {
			value, both := settings[setting.Key]
			return both && value != setting.Value
		})
		if overrides || repeat == qemu.Fatal && ours.Identity() == identity && ours.Meaning() != theirs.Meaning() {
			nodes = append(nodes, ours.Nodes...)
		}
	}
	return nodes
}

// ownerClashes judges the values that the outcome changes, though another owner declares them.
func (s *session) ownerClashes(o *outcome) (found []*hazard) {
	clash := func(owner string, parts []match.Part) {
		who := "the file that names no owner"
		if owner != "" {
			who = "the owner " + syntax.Printable(owner)
		}
		found = append(found, s.hazard(change.Clash, false, who+" declares this otherwise",
			"declare it in only one of the files, or alike in both", parts))
	}
	for _, v := range s.theirs.values {
		if v.yields || !v.overridden(o) || s.spared[v.part] {
			continue
		}
		// Nothing is ours in a device that we have never declared.
		if device := deviceAround(v.part.Node); s.devices.desired[device] != nil && s.devices.previous[device] == nil {
			clash(v.owner, wholes(device, s.devices.desired[device]))
		} else {
			clash(v.owner, []match.Part{v.part})
		}
	}
	for _, option := range s.theirs.options {
		if last := option.Last(); !option.yields && o.now(last).Get("value") != last.Get("value") &&
			!s.spared.Has(last, syntax.Name{}) {
			clash(option.owner, wholes(slices.Concat([]*syntax.Node{last}, option.Nodes, s.rivalOptions(option.Option))...))
		}
	}
	return found
}
