package desired

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// commandLine plans the QEMU options. An option and its value come and go together,
// and afterwards ours are the ones in effect.
func (p *planner) commandLine(live, desired, previous *syntax.Node) {
	all, wanted, before := qemu.Options(live), p.heeded(qemu.Options(desired)), p.heeded(qemu.Options(previous))
	if len(wanted)+len(before) == 0 && !p.prune && len(qemu.Entries(desired, nil)) == 0 {
		return
	}
	p.displaceEntries(qemu.Entries(live, all), qemu.Entries(desired, wanted))
	present := p.heeded(all)
	own := ownership(wanted, before)

	pairs := match.Options(present, wanted)
	var ours []*syntax.Node
	var last *syntax.Node
	for j, o := range wanted {
		i := pairs.Old[j]
		p.because(whyWritten(own.unchanged[o.Meaning()]), o.Last(), syntax.Name{})
		if i != match.None && (pairs.Confidence[i] == match.Certain || own.retracted[present[i].Meaning()]) {
			p.setOption(present[i], o, own)
			ours, last = append(ours, present[i].Nodes...), present[i].Last()
			continue
		}
		if i != match.None {
			pairs.Unlink(j)
		}
		if last == nil {
			var err error
			last, err = qemu.End(all)
			p.refusal = cmp.Or(p.refusal, err)
			pairs.Old[j] = len(present) // The option is paired with a place behind all present ones.
		}
		ours, last = append(ours, o.Nodes...), p.InsertArgs(live, last, o.Nodes...)
	}
	if !align.Sorted(pairs.Old) {
		p.ReorderOptions(ours)
	}
	for i, o := range present {
		if pairs.New[i] == match.None {
			p.otherOption(o, own)
		}
	}
}

// heeded returns the options that are neither ignored nor about to go.
func (p *planner) heeded(options []qemu.Option) []qemu.Option {
	return slices.DeleteFunc(slices.Clone(options), func(o qemu.Option) bool {
		return slices.ContainsFunc(o.Nodes, func(n *syntax.Node) bool {
			return p.gone[n] || p.ignored.Has(n, syntax.Plain("value"))
		})
	})
}

// owned is what a writer sets, or did set.
type owned struct {
	settings   map[string]string
	identities map[string]bool // of options that cannot be given twice
	// retracted and unchanged hold the previous options, by their Meaning.
	retracted, unchanged map[string]bool
}

func ownership(wanted, before []qemu.Option) owned {
	all := slices.Concat(before, wanted)
	own := owned{qemu.InEffect(all), map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for _, o := range all {
		if identity, repeat := o.Repeat(); repeat == qemu.Fatal {
			own.identities[identity] = true
		}
	}
	history := match.Options(before, wanted)
	for k, o := range before {
		if j := history.New[k]; j == match.None || o.Meaning() != wanted[j].Meaning() {
			own.retracted[o.Meaning()] = true
		} else {
			own.unchanged[o.Meaning()] = true
		}
	}
	return own
}

func (own owned) has(s qemu.Item) bool {
	_, ours := own.settings[s.Key]
	return ours
}

// setOption makes a live option say what the desired one does. Keys that others have added to it stay.
func (p *planner) setOption(live, desired qemu.Option, own owned) {
	if live.Meaning() == desired.Meaning() {
		return
	}
	items := []string{desired.Value}
	if _, repeat := live.Repeat(); repeat == qemu.KeysMerge && !p.prune {
		for _, s := range live.Settings() {
			if !own.has(s) {
				items = append(items, s.Raw)
			}
		}
	}
	merged := desired
	merged.Value = strings.Join(items, ",")
	if len(items) == 1 || !qemu.SameEffect(live, merged) {
		p.because(whyWritten(own.unchanged[desired.Meaning()]), live.Last(), syntax.Name{})
		p.Set(live.Last(), "value", merged.Value)
	}
}

// otherOption takes from an option that is not ours what would override ours or stop QEMU.
// Copies of a retracted option cannot be told apart, so they all go.
func (p *planner) otherOption(o qemu.Option, own owned) {
	planned := len(p.Ops)
	switch rest, remains := o.Without(own.has); {
	case p.prune || own.retracted[o.Meaning()] || own.identities[o.Identity()] || !remains:
		p.RemoveArgs(o.Nodes...)
	case rest != o.Value:
		p.Set(o.Last(), "value", rest)
	}
	if len(p.Ops) > planned {
		p.because(p.whyRemoved(own.retracted[o.Meaning()]), o.Last(), syntax.Name{})
	}
}

// displaceEntries removes live fw_cfg entries that the desired domain holds in
// another source or, for Ignition, under the other name. Both together would fail.
func (p *planner) displaceEntries(live, wanted []qemu.Found) {
	type place struct {
		name   string
		source qemu.Source
	}
	names, places, ignition := map[string]bool{}, map[place]bool{}, false
	for _, f := range wanted {
		names[f.Name], places[place{f.Name, f.Source}], ignition = f.Name != "", true, ignition || f.IsIgnition()
	}
	for _, f := range live {
		rival := names[f.Name] || ignition && f.IsIgnition()
		if rival && f.Source != qemu.Disk && !places[place{f.Name, f.Source}] && !p.ignored.Has(f.Node(), syntax.Name{}) {
			p.gone[f.Node()] = true
			p.because(change.Declared, f.Node(), syntax.Name{})
			p.RemoveEntry(f)
		}
	}
}
