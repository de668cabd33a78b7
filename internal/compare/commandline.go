package compare

import (
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/firmware"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// commandLine compares QEMU options, each with its value, and fw_cfg entries
// wherever they stand.
func (c *comparer) commandLine() {
	olds := qemuopt.Options(c.before)
	oldEntries := firmware.Scan(c.before, olds)
	if c.lossesOnly && len(olds)+len(oldEntries) == 0 {
		return
	}
	news := qemuopt.Options(c.after)
	partner := map[*syntax.Node]*syntax.Node{} // by the last element of each option
	entries := c.entries(oldEntries, firmware.Scan(c.after, news), partner)
	isEntry := func(o qemuopt.Option) bool { return entries[o.Last()] }
	c.options(slices.DeleteFunc(slices.Clone(olds), isEntry), slices.DeleteFunc(slices.Clone(news), isEntry), partner)
	c.optionOrder(olds, news, partner)
	if c.lossesOnly {
		c.Findings = slices.DeleteFunc(c.Findings, func(f Finding) bool { return f.Loss == LossNone })
	}
}

func (c *comparer) options(olds, news []qemuopt.Option, partner map[*syntax.Node]*syntax.Node) {
	partners := align.By(nil, olds, news, func(o qemuopt.Option) string { return "=" + o.Text() })
	partners = align.By(partners, olds, news, qemuopt.Option.Identity)
	partners = align.By(partners, olds, news, func(o qemuopt.Option) string {
		if o.Identity() != "" || len(o.Nodes) == 1 {
			return ""
		}
		return o.Family()
	})
	for i, old := range olds {
		if partners[i] == match.None {
			c.report(Finding{Kind: Removed, Loss: LossQEMU, Topic: Option, Before: old.Nodes})
			continue
		}
		now := news[partners[i]]
		partner[old.Last()] = now.Last()
		if old.Text() != now.Text() {
			c.report(Finding{Kind: Modified, Loss: LossQEMU, Topic: Option, Before: old.Nodes, After: now.Nodes})
		}
		c.argExtras(old.Nodes, now.Nodes)
	}
	for _, now := range align.LeftOver(news, partners) {
		c.report(Finding{Kind: Added, Loss: LossNone, Topic: Option, After: now.Nodes})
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
		for x, y := range match.Join(slices.DeleteFunc(before.Values(), isValue), slices.DeleteFunc(after.Values(), isValue)) {
			if x == nil || y == nil || x.Canonical != y.Canonical {
				c.value(old, news[k], x, y, qemu)
			}
		}
		if len(olds) == len(news) {
			c.link(old, news[k])
		}
		c.children(before, after, qemu, false)
	}
}

func (c *comparer) optionOrder(olds, news []qemuopt.Option, partner map[*syntax.Node]*syntax.Node) {
	place := make(map[*syntax.Node]int, len(news))
	for j, o := range news {
		place[o.Last()] = j
	}
	var before, after []*syntax.Node
	var positions []int
	var paired []qemuopt.Option
	for _, o := range olds {
		if j, ok := place[partner[o.Last()]]; ok {
			before, after = append(before, o.Nodes...), append(after, news[j].Nodes...)
			positions, paired = append(positions, j), append(paired, o)
		}
	}
	if i := slices.Index(align.InOrder(positions), false); i >= 0 {
		c.report(Finding{Kind: Reordered, Loss: LossQEMU, Topic: Order, Before: before, After: after, Moved: paired[i].Last()})
	}
}

// payload is equal for entries that give the guest the same.
func payload(f firmware.Found) string {
	if f.Fault != nil {
		return "\x01" + f.Nodes[0].Get("value") + "\x00" + f.Node().Get("value") + "\x00" + f.Option()
	}
	text := f.File + "\x00" + f.Data + "\x00" + f.GenID
	if f.Mangled() != nil {
		return "\x02" + text
	}
	return text
}

// entries compares fw_cfg entries, and returns the elements that hold their content.
func (c *comparer) entries(olds, news []firmware.Found, partner map[*syntax.Node]*syntax.Node) map[*syntax.Node]bool {
	partners := align.By(nil, olds, news, func(f firmware.Found) string { return f.Source.String() + f.Name + "\x00" + payload(f) })
	partners = align.By(partners, olds, news, func(f firmware.Found) string { return f.Name + "\x00" + payload(f) })
	partners = align.By(partners, olds, news, func(f firmware.Found) string { return f.Name })
	partners = align.By(partners, olds, news, func(f firmware.Found) string {
		if f.IsIgnition() {
			return "Ignition"
		}
		return ""
	})
	holders := map[*syntax.Node]bool{}
	for _, f := range slices.Concat(olds, news) {
		holders[f.Node()] = true
	}
	survivors := map[string]bool{}
	for _, f := range news {
		survivors[f.Name+"\x00"+payload(f)] = true
	}
	for i := range olds {
		old := &olds[i]
		f := Finding{Kind: Removed, Loss: LossFwCfg, Topic: Entry, Before: old.Nodes, OldEntry: old}
		if j := partners[i]; j != match.None {
			now := &news[j]
			f.Kind, f.After, f.NewEntry = Modified, now.Nodes, now
			if old.Source == now.Source && old.Source != firmware.Disk {
				partner[old.Node()] = now.Node()
				c.link(old.Node(), now.Node())
			}
			if payload(*old) == payload(*now) && (old.Name == now.Name || old.Source == firmware.Disk || now.Source == firmware.Disk) {
				f.Loss = LossNone
			}
			if old.Source == firmware.CommandLine && now.Source == firmware.CommandLine {
				c.argExtras(old.Nodes, now.Nodes)
			}
			if f.Loss == LossNone && old.Source == now.Source {
				continue
			}
		} else if survivors[old.Name+"\x00"+payload(*old)] {
			f.Loss = LossNone // a duplicate went, which QEMU would have refused
		}
		if old.Source != firmware.Disk || f.Loss == LossNone || !c.blameDisk(old) {
			c.report(f)
		}
	}
	for _, now := range align.LeftOver(news, partners) {
		if now.Source != firmware.Disk {
			c.report(Finding{Kind: Added, Loss: LossNone, Topic: Entry, After: now.Nodes, NewEntry: &now})
		}
	}
	return holders
}

// inIgnitionDisk reports whether a finding may turn out to be the loss of Ignition.
func (c *comparer) inIgnitionDisk(f Finding) bool {
	if f.Before == nil || f.Topic > Value || f.Kind == Added {
		return false
	}
	n := f.Before[0]
	if n.Is("source") || n.Is("serial") || n.Is("target") && f.Old != nil && f.Old.Name.Local == "bus" {
		n = n.Parent()
	} else if f.Topic == Value {
		return false
	}
	return n.Is("disk") && n.Child("serial").Text() == firmware.DiskSerial
}

// blameDisk marks the findings that cost the domain its Ignition disk, if there are any.
func (c *comparer) blameDisk(disk *firmware.Found) (found bool) {
	for i := range c.Findings {
		if f := &c.Findings[i]; c.inIgnitionDisk(*f) && (f.Before[0] == disk.Node() || f.Before[0].Parent() == disk.Node()) {
			f.Loss, f.OldEntry, found = LossFwCfg, disk, true
		}
	}
	return found
}
