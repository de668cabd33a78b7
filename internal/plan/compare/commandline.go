package compare

import (
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// commandLine compares QEMU options, each with its value, and fw_cfg entries wherever they stand.
func (c *comparer) commandLine() {
	olds := qemu.Options(c.before)
	oldEntries := qemu.Entries(c.before, olds)
	worked := len(oldEntries) > 0 || qemu.HasContent(c.before)
	news := qemu.Options(c.after)
	partner := map[*syntax.Node]*syntax.Node{} // The keys are the last elements of the options.
	c.entries(oldEntries, qemu.Entries(c.after, news), partner)
	isEntry := func(o qemu.Option) bool {
		_, is := qemu.EntryOf(o)
		return is
	}
	c.options(slices.DeleteFunc(slices.Clone(olds), isEntry), slices.DeleteFunc(slices.Clone(news), isEntry), partner)
	c.optionOrder(olds, news, partner)
	if worked && c.after != nil {
		c.effects(partner)
	}
}

func (c *comparer) options(olds, news []qemu.Option, partner map[*syntax.Node]*syntax.Node) {
	p := match.Options(olds, news)
	for i, old := range olds {
		if p.New[i] == match.None {
			c.report(change.Change{Kind: change.Removed, Loss: change.LossQEMU, Topic: change.Option, Before: old.Nodes})
			continue
		}
		now, guess := news[p.New[i]], p.Confidence[i] != match.Certain
		if old.Text() != now.Text() {
			c.report(change.Change{Kind: change.Modified, Loss: change.LossQEMU, Topic: change.Option, Before: old.Nodes,
				After: now.Nodes, Guess: guess})
		}
		if !guess {
			partner[old.Last()] = now.Last()
			c.argExtras(old.Nodes, now.Nodes)
		}
	}
	_, added := p.Leftovers()
	for _, j := range added {
		c.report(change.Change{Kind: change.Added, Loss: change.LossNone, Topic: change.Option, After: news[j].Nodes})
	}
}

// argExtras compares what partner arguments hold beside their values.
func (c *comparer) argExtras(olds, news []*syntax.Node) {
	c.link(olds[len(olds)-1], news[len(news)-1])
	for k, old := range olds[:min(len(olds), len(news))] {
		if syntax.Identical(old, news[k]) {
			continue
		}
		before, after := match.Of(old, match.Meaning), match.Of(news[k], match.Meaning)
		isValue := func(v match.Value) bool { return v.Name == syntax.Plain("value") }
		for x, y := range match.Join(slices.DeleteFunc(before.Values(), isValue),
			slices.DeleteFunc(after.Values(), isValue)) {
			if x == nil || y == nil || x.Canonical != y.Canonical {
				c.value(old, news[k], x, y, qemuOwned)
			}
		}
		if len(olds) == len(news) {
			c.link(old, news[k])
		}
		c.children(before, after, qemuOwned)
	}
}

func (c *comparer) optionOrder(olds, news []qemu.Option, partner map[*syntax.Node]*syntax.Node) {
	place := make(map[*syntax.Node]int, len(news))
	for j, o := range news {
		place[o.Last()] = j
	}
	var before, after []*syntax.Node
	var positions []int
	var paired []qemu.Option
	for _, o := range olds {
		if j, ok := place[partner[o.Last()]]; ok {
			before, after = append(before, o.Nodes...), append(after, news[j].Nodes...)
			positions, paired = append(positions, j), append(paired, o)
		}
	}
	if i := slices.Index(align.InOrder(positions), false); i >= 0 {
		c.report(change.Change{Kind: change.Reordered, Loss: change.LossQEMU, Topic: change.Order, Before: before,
			After: after, Moved: paired[i].Last()})
	}
}

func (c *comparer) entries(olds, news []qemu.Found, partner map[*syntax.Node]*syntax.Node) {
	p := match.Entries(olds, news)
	survivors := map[string]bool{}
	for _, f := range news {
		survivors[f.Name+"\x00"+f.Payload()] = true
	}
	for i := range olds {
		old := &olds[i]
		f := change.Change{Kind: change.Removed, Loss: change.LossFwCfg, Topic: change.Entry, Before: old.Nodes,
			OldEntry: old}
		if j := p.New[i]; j != match.None {
			now := &news[j]
			f.Kind, f.After, f.NewEntry = change.Modified, now.Nodes, now
			if old.Payload() == now.Payload() && (old.Name == now.Name || old.Source == qemu.Disk || now.Source == qemu.Disk) {
				f.Loss = change.LossNone
			}
			partner[old.Node()] = now.Node()
			if old.Source == qemu.CommandLine && now.Source == qemu.CommandLine {
				c.argExtras(old.Nodes, now.Nodes)
			} else if old.Source == qemu.Sysinfo && now.Source == qemu.Sysinfo {
				c.link(old.Node(), now.Node())
			}
			if f.Loss == change.LossNone && old.Source == now.Source {
				continue
			}
		} else if survivors[old.Name+"\x00"+old.Payload()] {
			f.Loss = change.LossNone // Only a duplicate entry has gone, and QEMU would have refused that.
		}
		if old.Source != qemu.Disk || f.Loss == change.LossNone || !c.blameDisk(old) {
			c.report(f)
		}
	}
	_, added := p.Leftovers()
	for _, j := range added {
		if now := &news[j]; now.Source != qemu.Disk {
			c.report(change.Change{Kind: change.Added, Loss: change.LossNone, Topic: change.Entry, After: now.Nodes,
				NewEntry: now})
		}
	}
}

// blameDisk marks the changes that cost the domain its Ignition disk, if there are any.
func (c *comparer) blameDisk(disk *qemu.Found) (found bool) {
	for i := range c.Changes {
		f, attr := &c.Changes[i], ""
		if f.Old != nil {
			attr = f.Old.Name.Local
		}
		if f.Topic <= change.Value && f.Kind != change.Added && disk.Carries(f.Before[0], f.Topic == change.Value, attr) {
			f.Loss, f.OldEntry, found = change.LossFwCfg, disk, true
		}
	}
	return found
}

// effects reports the content that worked, is still there, and now does not: something later
// overrides it, or it has lost what it refers to or needs.
func (c *comparer) effects(partner map[*syntax.Node]*syntax.Node) {
	was, is := qemu.Effects(c.before), qemu.Effects(c.after)
	sameDevice := map[*syntax.Node]*syntax.Node{}
	for _, pair := range c.devices {
		sameDevice[pair[0]] = pair[1]
	}
	for _, old := range was.Items {
		now := is.Like(old, partner[old.Node()])
		if old.Void.Why != "" || now == nil {
			continue
		}
		void := now.Void
		for _, id := range old.Needs {
			switch from, to := was.Defined[id], is.Defined[id]; {
			case void.Why != "" || from == nil:
				continue
			case to == nil && !domain.ImpliedAlias(id):
				void = qemu.Void{Why: "nothing has the id " + id + " any more", Missing: from}
			case to != nil && domain.UserAlias(to) == "" && domain.IsDevice(from) && sameDevice[from] != to:
				void = qemu.Void{Why: "libvirt now counts another device as " + id}
			}
		}
		if void.Why != "" {
			loss := map[bool]change.Loss{false: change.LossQEMU, true: change.LossFwCfg}[old.Entry != nil]
			c.report(change.Change{Kind: change.Modified, Loss: loss, Topic: change.Effect, Before: old.Nodes,
				After: now.Nodes, OldEntry: old.Entry, Void: void})
		}
	}
}
