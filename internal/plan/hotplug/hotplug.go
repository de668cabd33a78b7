// Package hotplug sorts the differences between a running domain and its definition into
// libvirt's calls for a running VM, and changes that must wait for a restart.
//
// The Live facts in package domain say which call changes which setting. All changes that one call
// makes form a Group. A group waits whole if any rule in this package gives a reason.
package hotplug

import (
	"cmp"
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Group is the changes that one call makes, or that wait for one reason.
type Group struct {
	Call libvirt.Call
	// Running is the element that the call is about, and Wanted what it is to become. One of them may be nil.
	Running, Wanted *syntax.Node
	Changes         []change.Change
	// Waits says why the call cannot be made, or is "".
	Waits string
}

// Job is what a running domain is to follow.
type Job struct {
	// Job has the definition as Desired, with the parts to ignore.
	desired.Job
	// Keep has running devices that must not be unplugged, and Unplug the running disks that may be.
	Keep, Unplug match.Selection
	// Preview says that libvirt has yet to fill in the definition's MACs and addresses.
	Preview bool
}

const needsRestart = "libvirt cannot change it in a running VM"

// order is that in which calls are made. Devices go first, to make room, and vCPUs come before their pins.
var order = []libvirt.Call{libvirt.Detach, libvirt.Attach, libvirt.UpdateDevice, libvirt.SetIOTune,
	libvirt.SetVCPUs, libvirt.PinVCPU, libvirt.SetBalloon, libvirt.SetMetadata}

type planner struct {
	Job
	running *syntax.Node
	mirror  *desired.Result // It holds the running domain as the definition would have it.
	facts   *libvirt.Reader
	groups  []*Group
}

// planner returns nil if there are no changes.
func (job Job) planner(running *syntax.Node) (*planner, error) {
	job.Prune, job.Mirror = true, true
	// The mirror is never defined, so an error that libvirt would refuse it does not matter.
	mirror, err := job.Job.Plan(running)
	if mirror.Changes == nil {
		return nil, err
	}
	return &planner{Job: job, running: running, mirror: mirror, facts: libvirt.ReaderOf(running, job.Libvirt)}, nil
}

// Plan returns the groups in the order of their calls. It changes none of its inputs.
func (job Job) Plan(running *syntax.Node) ([]*Group, error) {
	p, err := job.planner(running)
	if p == nil {
		return nil, err
	}
	replaced := p.addReplacedNICs()
	for _, c := range p.mirror.Changes {
		if n := c.Subject(); n.Parent() == nil || !replaced[subjectOf(n)] {
			p.add(c)
		}
	}
	// A controller is plugged before its devices, and unplugged after them.
	rank := func(g *Group) int {
		rank := 2 * slices.Index(order, g.Call)
		if cmp.Or(g.Running, g.Wanted).Is("controller") == (g.Call == libvirt.Detach) {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(p.groups, func(a, b *Group) int { return rank(a) - rank(b) })
	for _, g := range p.groups {
		// What libvirt had derived goes with its source, like the <backingStore> of a CD. That is no change of its own.
		if asked := slices.DeleteFunc(slices.Clone(g.Changes), isByProduct); len(asked) > 0 {
			g.Changes = asked
		}
	}
	p.judge()
	return p.groups, nil
}

func isByProduct(c change.Change) bool { return c.Kind == change.Removed && c.Why == change.Derived }

// addReplacedNICs takes a NIC with another MAC in the place of an old one for a new NIC, and returns both of each pair.
func (p *planner) addReplacedNICs() map[*syntax.Node]bool {
	replaced := map[*syntax.Node]bool{}
	for old := range domain.Devices(p.running) {
		if now := p.mirror.Now(old); now != nil && domain.MACOf(now) != domain.MACOf(old) {
			replaced[old], replaced[now] = true, true
			p.groups = append(p.groups,
				&Group{Call: libvirt.Detach, Running: old,
					Changes: []change.Change{{Kind: change.Removed, Loss: change.LossNone, Before: []*syntax.Node{old}}}},
				&Group{Call: libvirt.Attach, Wanted: now,
					Changes: []change.Change{{Kind: change.Added, Loss: change.LossNone, After: []*syntax.Node{now}}}})
		}
	}
	return replaced
}

// add puts a change into the group of its call.
func (p *planner) add(c change.Change) {
	if n := c.Subject(); c.Topic == change.Element && libvirt.RuleOf(n).Container && n.First() != nil {
		// A container such as <cputune> comes or goes child by child, each by its own call.
		for _, part := range byChildren(c) {
			p.add(part)
		}
		return
	}
	g := Group{Call: p.callFor(c)}
	if g.Call == "" && p.Preview && isByProduct(c) {
		return // libvirt works the value out again when it completes the definition.
	}
	if g.Call == "" {
		p.groups = append(p.groups, &Group{Changes: []change.Change{c}, Waits: needsRestart})
		return
	}
	p.join(g, c, subjectOf)
}

// byChildren returns, for an element that comes or goes, the change of each child.
func byChildren(c change.Change) (parts []change.Change) {
	for child := range c.Subject().Children() {
		if c.Kind == change.Added {
			c.After = []*syntax.Node{child}
		} else {
			c.Before = []*syntax.Node{child}
		}
		parts = append(parts, c)
	}
	return parts
}

// join puts a change into the group that has g's call and is about the same element, which subjectOf finds.
func (p *planner) join(g Group, c change.Change, subjectOf func(*syntax.Node) *syntax.Node) {
	if len(c.Before) > 0 {
		g.Running = subjectOf(c.Before[0])
		g.Wanted = p.mirror.Now(g.Running)
	} else if g.Wanted = subjectOf(c.After[0]); p.mirror.Origin(g.Wanted).Root() == p.running {
		g.Running = p.mirror.Origin(g.Wanted)
	}
	i := slices.IndexFunc(p.groups, func(other *Group) bool {
		return other.Call == g.Call && other.Running == g.Running && other.Wanted == g.Wanted
	})
	if i < 0 {
		i, p.groups = len(p.groups), append(p.groups, &g)
	}
	p.groups[i].Changes = append(p.groups[i].Changes, c)
}

// subjectOf returns the element that a call names: a device, a pin, an application's metadata, or a child of the root.
func subjectOf(n *syntax.Node) *syntax.Node {
	for n.Parent().Parent() != nil && (n.Parent().Parent().Parent() != nil || !libvirt.RuleOf(n.Parent()).Container) {
		n = n.Parent()
	}
	return n
}

// callFor returns the call that makes a change, or "". The facts must allow it both before and after the change.
func (p *planner) callFor(c change.Change) libvirt.Call {
	if c.Topic != change.Element && c.Topic != change.Value && !libvirt.RuleOf(c.Subject()).Foreign() {
		return ""
	}
	if c.Topic == change.Element && domain.IsDevice(c.Subject()) {
		calls := map[change.Kind]libvirt.Call{change.Added: libvirt.Attach, change.Removed: libvirt.Detach}
		if !p.facts.IsPluggable(c.Subject()) {
			return ""
		}
		return calls[c.Kind]
	}
	var calls []libvirt.Call
	for _, n := range slices.Concat(c.Before, c.After) {
		s := libvirt.ElementAt(n)
		if c.Topic == change.Value {
			s = libvirt.ValueOf(n, cmp.Or(c.Old, c.New).Name.Local)
		}
		calls = append(calls, p.facts.LiveCall(s))
	}
	if calls = slices.Compact(calls); len(calls) != 1 {
		return ""
	}
	return calls[0]
}
