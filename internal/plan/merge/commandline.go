package merge

import (
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

type entry = qemu.Found

// commandLine merges a domain's QEMU options, and its fw_cfg entries wherever they stand.
func (m *merger) commandLine(v versions) {
	var options [3][]qemu.Option
	var entries [3][]entry
	for s, nodes := range v.nodes() {
		all := qemu.Options(at(nodes, 0))
		// Ignition's disk is merged as any other disk is.
		entries[s] = slices.DeleteFunc(qemu.Entries(at(nodes, 0), all), func(e entry) bool { return e.Source == qemu.Disk })
		options[s] = slices.DeleteFunc(all, func(o qemu.Option) bool {
			_, isEntry := qemu.EntryOf(o)
			return isEntry
		})
	}
	var arguments, sysinfo []*slot
	for _, o := range threeWay(options, match.Options, pairNewOptions) {
		arguments = append(arguments, m.option(o))
	}
	for _, e := range threeWay(entries, match.Entries, pairNewEntries) {
		places := m.entry(e)
		arguments, sysinfo = append(arguments, places[qemu.CommandLine]), append(sysinfo, places[qemu.Sysinfo])
	}
	m.addList(arguments)
	m.addList(sysinfo)
}

// pairNewOptions pairs the options that say the same, or of which only one could hold.
func pairNewOptions(ours, theirs []qemu.Option) *match.Pairing[qemu.Option] {
	p := match.Options(ours, theirs)
	for j, i := range p.Old {
		if i != match.None && p.Confidence[i] != match.Certain {
			p.Unlink(j)
		}
	}
	return p
}

// pairNewEntries pairs the entries of one name. Lint finds two different Ignition configs under different names.
func pairNewEntries(ours, theirs []entry) *match.Pairing[entry] {
	p := match.Entries(ours, theirs)
	for j, i := range p.Old {
		if i != match.None && ours[i].Name != theirs[j].Name {
			p.Unlink(j)
		}
	}
	return p
}

func (m *merger) option(v [3]*qemu.Option) *slot {
	s := new(slot)
	var options [3]qemu.Option
	for side, o := range v {
		if o != nil {
			options[side], s.nodes[side] = *o, o.Nodes
		}
	}
	edited := func(side Side) bool {
		return v[side] != nil && options[side].Text() != options[Base].Text() &&
			options[side].Text() != options[side.other()].Text()
	}
	if edited(Ours) && edited(Theirs) && !m.withholds(s.nodes[Base]) {
		if value, ok := qemu.Blend(options[Base], options[Ours], options[Theirs]); ok {
			s.nodes[blend] = clones(s.nodes[Ours])
			_ = qemu.SetProp(s.nodes[blend][1], "value", value) // The value is made of parsed ones, so XML can hold it.
			s.difference = m.blended(difference{topic: change.Option, nodes: [3][]*syntax.Node(s.nodes[:3])})
			return s
		}
	}
	m.undivided(s, change.Option)
	return s
}

// withholds reports whether a recalled base lacks the real value of an option or an entry.
func (m *merger) withholds(nodes []*syntax.Node) bool {
	return m.Recalled != nil && slices.ContainsFunc(nodes, func(n *syntax.Node) bool {
		return slices.ContainsFunc([]string{"value", "file", ""},
			func(attr string) bool { return m.Recalled.Withheld.Has(n, syntax.Plain(attr)) })
	})
}

// blended notes a difference that both sides have made, and whose slot has a version with both edits.
func (m *merger) blended(d difference) *difference {
	m.relate(d.nodes)
	d.by[Ours], d.by[Theirs] = true, true
	m.differences = append(m.differences, &d)
	return &d
}

func clones(nodes []*syntax.Node) (copies []*syntax.Node) {
	for _, n := range nodes {
		copies = append(copies, n.Clone())
	}
	return copies
}

// entry merges a fw_cfg entry, and returns its slot in each place where it may stand.
func (m *merger) entry(v [3]*entry) map[qemu.Source]*slot {
	places := map[qemu.Source]*slot{qemu.CommandLine: {}, qemu.Sysinfo: {}}
	d := difference{topic: change.Entry, entries: v}
	for s, e := range v {
		if e != nil {
			places[e.Source].nodes[s], d.nodes[s] = e.Nodes, e.Nodes
		}
	}
	same := func(a, b Side) bool {
		if v[a] == nil || v[b] == nil {
			return v[a] == v[b]
		}
		// An entry that both sides add gives the guest the same in either place.
		return v[a].Name == v[b].Name && v[a].Payload() == v[b].Payload() && (v[a].Source == v[b].Source || v[Base] == nil)
	}
	var found *difference
	if source, nodes := blendEntry(v); nodes != nil && !same(Ours, Theirs) && !same(Base, Ours) && !same(Base, Theirs) &&
		!m.withholds(d.nodes[Base]) {
		places[source].nodes[blend], found = nodes, m.blended(d)
	} else {
		m.relate(d.nodes)
		found = m.differ(d, same)
	}
	for _, s := range places {
		s.difference = found
	}
	return places
}

// blendEntry returns an entry that has each side's change of its name, its content and its place, or nil.
func blendEntry(v [3]*entry) (qemu.Source, []*syntax.Node) {
	if slices.Contains(v[:], nil) || slices.ContainsFunc(v[:], func(e *entry) bool { return e.Fault != nil }) {
		return qemu.Auto, nil
	}
	// author returns the version that has the merged value of one aspect, or nil for a conflict.
	author := func(aspect func(*entry) string) *entry {
		switch was, ours, theirs := aspect(v[Base]), aspect(v[Ours]), aspect(v[Theirs]); {
		case theirs == was || theirs == ours:
			return v[Ours]
		case ours == was:
			return v[Theirs]
		}
		return nil
	}
	name, content := author(func(e *entry) string { return e.Name }), author((*entry).Payload)
	place := author(func(e *entry) string { return e.Source.String() })
	if name == nil || content == nil || place == nil {
		return qemu.Auto, nil
	}
	merged := content.Entry
	merged.Name = name.Name
	nodes := clones(place.Nodes)
	if place.Source == qemu.Sysinfo && merged.CheckSysinfo() != nil ||
		merged.WriteTo(place.Source, nodes[len(nodes)-1]) != nil {
		return qemu.Auto, nil
	}
	return place.Source, nodes
}
