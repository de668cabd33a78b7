package reconcile

import (
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/firmware"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// meaning is equal for options that QEMU reads alike, once libvirt has dumped them.
func meaning(o qemuopt.Option) string {
	if f, ok := firmware.FromOption(o); ok && f.Fault == nil {
		return "-fw_cfg\x00" + syntax.BreaksToSpaces(f.Option())
	}
	return "=" + syntax.BreaksToSpaces(o.Text())
}

// pairOptions returns the live option for each declared one.
func pairOptions(declared, live []qemuopt.Option) []int {
	return align.By(align.By(nil, declared, live, meaning), declared, live, qemuopt.Option.Identity)
}

// commandLine overlays the QEMU options. An option and its value come and go together.
func (w *writer) commandLine(live, desired, previous *syntax.Node) error {
	wanted := qemuopt.Options(desired)
	w.displaceEntries(live, desired, wanted)
	present := qemuopt.Options(live)
	partners := pairOptions(wanted, present)

	var ours []*syntax.Node
	for j, o := range wanted {
		var nodes []*syntax.Node
		var err error
		if i := partners[j]; i == align.None {
			nodes, err = w.addOption(live, o, ours, present)
		} else if nodes = present[i].Nodes; meaning(o) != meaning(present[i]) {
			err = w.edit(present[i].Last(), func() error { return qemuopt.SetProp(present[i].Last(), "value", o.Value) })
		}
		if err != nil {
			return err
		}
		ours = append(ours, nodes...)
	}
	if err := w.reorder(ours); err != nil {
		return err
	}

	others := align.LeftOver(present, partners)
	before := qemuopt.Options(previous)
	retracted := align.LeftOver(before, pairOptions(wanted, before))
	// A second option for the same thing would override ours, or stop QEMU. Copies of
	// a retracted option cannot be told apart, so they all go.
	unwanted := map[string]bool{}
	for _, o := range slices.Concat(wanted, retracted) {
		unwanted[o.Identity()] = o.Identity() != ""
	}
	for _, o := range retracted {
		unwanted["\x00"+meaning(o)] = true
	}
	for _, o := range others {
		if w.prune || unwanted[o.Identity()] || unwanted["\x00"+meaning(o)] {
			for _, n := range o.Nodes {
				schema.RemoveTidily(n)
			}
			w.changed = live
		}
	}
	return nil
}

// addOption puts o behind our earlier options or, if there are none, last.
func (w *writer) addOption(live *syntax.Node, o qemuopt.Option, ours []*syntax.Node, present []qemuopt.Option) (added []*syntax.Node, err error) {
	err = w.edit(live, func() (err error) {
		var after *syntax.Node
		if len(ours) > 0 {
			after = ours[len(ours)-1]
		} else if after, err = qemuopt.End(present); err != nil {
			return err
		}
		for _, n := range o.Nodes {
			if after, err = qemuopt.InsertArg(live, n, after); err != nil {
				return err
			}
			added = append(added, after)
		}
		return nil
	})
	return added, err
}

// displaceEntries removes live fw_cfg entries that the desired domain holds in
// another source or, for Ignition, under the other name. Both together would fail.
func (w *writer) displaceEntries(live, desired *syntax.Node, wanted []qemuopt.Option) {
	type place struct {
		name   string
		source firmware.Source
	}
	names, places, ignition := map[string]bool{}, map[place]bool{}, false
	for _, f := range firmware.Scan(desired, wanted) {
		names[f.Name], places[place{f.Name, f.Source}], ignition = f.Name != "", true, ignition || f.IsIgnition()
	}
	if len(places) == 0 {
		return
	}
	for _, f := range firmware.Scan(live, qemuopt.Options(live)) {
		if f.Source != firmware.Disk && !places[place{f.Name, f.Source}] && (names[f.Name] || ignition && f.IsIgnition()) {
			f.Remove()
			w.changed = live
		}
	}
}
