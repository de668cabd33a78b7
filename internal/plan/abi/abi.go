// Package abi finds the differences between two domains that a running guest would notice.
//
// It makes of each domain the guest's view: a copy with libvirt's defaults and addresses written
// out, and the host's side taken away. Then any difference between the two views counts:
//
//	domain  <interface type='bridge'><source bridge='br0'/></interface>
//	view    <interface><model type='rtl8139'/><address type='pci' bus='0x02' .../></interface>
package abi

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Add returns the changes of a check of two documents, with what a guest would notice of each domain
// in them. It leaves out those about metadata, unless strict is set, and says nothing twice.
func Add(changes []change.Change, before, after *syntax.Node, strict bool) []change.Change {
	olds, news := domain.In(before), domain.In(after)
	if len(olds) == 0 || len(olds) != len(news) {
		return compare.All(before, after).Changes
	}
	changes = slices.DeleteFunc(changes, func(f change.Change) bool {
		return f.Topic == change.Address || !strict && libvirt.RuleOf(f.Subject()).Opaque
	})
	gone := map[*syntax.Node]bool{}
	for _, f := range changes {
		gone[f.Subject()] = gone[f.Subject()] || f.Kind == change.Removed && f.Topic == change.Element
	}
	for i := range olds {
		changes = append(changes, slices.DeleteFunc(between(olds[i], news[i]),
			func(f change.Change) bool { return gone[f.Origins[f.Subject()]] })...)
	}
	return changes
}

// between leaves out the losses of qemu content and fw_cfg entries, which any check has.
func between(before, after *syntax.Node) []change.Change {
	origins := map[*syntax.Node]*syntax.Node{}
	old, oldErr := viewOf(before, origins)
	now, newErr := viewOf(after, origins)
	if oldErr != nil || newErr != nil {
		old, now = before, after // Without the guest's view, every change counts.
	}
	result := compare.All(old, now)
	changes := slices.DeleteFunc(result.Changes, func(f change.Change) bool {
		return f.Topic == change.Order && comparedInOrder(f.Moved) ||
			f.Loss != change.LossNone && f.Loss != change.LossAddress || forHost(f)
	})
	changes = slices.Concat(changes, reordered(old, result.Partner), emptySysinfo(old, now, result.Partner))
	for i := range changes {
		f := &changes[i]
		f.Note, f.Origins = note(*f), origins
	}
	return append(changes, kindsReordered(before, after, old)...)
}

// viewOf returns the guest's view of a domain, and notes the origin of each element that is a copy.
func viewOf(dom *syntax.Node, origins map[*syntax.Node]*syntax.Node) (*syntax.Node, error) {
	view := dom.Clone()
	if dom.Embedded() {
		view = dom.Extract("domain").Root
	}
	originals := slices.Collect(dom.Walk())
	for i, n := range slices.Collect(view.Walk()) {
		origins[n] = originals[i]
	}
	if err := cmp.Or(pin(view), spellOut(view)); err != nil {
		return nil, err
	}
	plan := new(patch.Plan)
	plan.RemoveParts(hiddenFromGuest(view))
	return view, plan.Apply(view)
}

// pin writes out the controllers and addresses that can be predicted.
func pin(view *syntax.Node) (err error) {
	layout, unknown := pci.Predict(view, 0)
	if unknown != nil {
		layout = &pci.Layout{Drives: pci.Known(view).Drives}
	}
	for _, d := range layout.Devices {
		err = errors.Join(err, layout.Pin(view, d))
	}
	for _, d := range layout.Drives {
		address, failure := xmledit.Ensure(d.Node, libvirt.Address)
		if failure == nil {
			failure = address.EditAttrs(xmledit.Attrs("type", "drive", "controller", strconv.Itoa(d.Controller),
				"bus", strconv.Itoa(d.Channel), "target", strconv.Itoa(d.Target), "unit", strconv.Itoa(d.Unit)), nil)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// forHost reports whether a change is about new qemu content that gives the guest nothing.
func forHost(f change.Change) bool {
	if f.Topic == change.Option {
		return qemu.Option{Flag: f.After[0].Get("value")}.ForHost()
	}
	return f.Subject().Name() == libvirt.QEMU("env") || f.Subject().Name() == libvirt.QEMU("deprecation")
}

// reordered reports each list whose order libvirt compares, and has changed.
func reordered(view *syntax.Node, partner map[*syntax.Node]*syntax.Node) (changes []change.Change) {
	for parent := range view.Walk() {
		place := map[*syntax.Node]int{}
		for n := range partner[parent].Children() {
			place[n] = len(place)
		}
		lists := map[syntax.Name][]*syntax.Node{}
		for n := range parent.Children() {
			if partner[n] != nil && comparedInOrder(n) {
				lists[n.Name()] = append(lists[n.Name()], n)
			}
		}
		for n := range parent.Children() {
			if list := lists[n.Name()]; list != nil && list[0] == n {
				changes = append(changes,
					outOfOrder(list, func(n *syntax.Node) (*syntax.Node, int) { return partner[n], place[partner[n]] })...)
			}
		}
	}
	return changes
}

func outOfOrder(list []*syntax.Node, partnerOf func(*syntax.Node) (_ *syntax.Node, place int)) []change.Change {
	partners, places := make([]*syntax.Node, len(list)), make([]int, len(list))
	for i, n := range list {
		partners[i], places[i] = partnerOf(n)
	}
	moved := slices.Index(align.InOrder(places), false)
	if moved < 0 {
		return nil
	}
	return []change.Change{{Kind: change.Reordered, Loss: change.LossNone,
		Topic: change.Order, Before: list, After: partners, Moved: list[moved]}}
}

// emptySysinfo reports a list of fw_cfg entries that has none, and has come or gone. libvirt counts the lists.
func emptySysinfo(old, now *syntax.Node, partner map[*syntax.Node]*syntax.Node) (changes []change.Change) {
	kept := map[*syntax.Node]bool{}
	for n := range old.Children() {
		kept[partner[n]] = true
		if partner[n] == nil && qemu.IsSysinfo(n) && n.First() == nil {
			changes = append(changes, change.Change{Kind: change.Removed, Loss: change.LossNone, Before: []*syntax.Node{n}})
		}
	}
	for n := range now.Children() {
		if !kept[n] && qemu.IsSysinfo(n) && n.First() == nil {
			changes = append(changes, change.Change{Kind: change.Added, Loss: change.LossNone, After: []*syntax.Node{n}})
		}
	}
	return changes
}

// kindsReordered reports a new order of the disks' buses or of the controllers' types. view is that of before.
func kindsReordered(before, after, view *syntax.Node) (changes []change.Change) {
	for _, name := range sortedByKind {
		present := kindsIn(view, name)
		was, is := kindsInOrder(before, name), kindsInOrder(after, name)
		for _, kinds := range [...]*[]string{&was, &is} {
			*kinds = slices.DeleteFunc(*kinds, func(kind string) bool { return !slices.Contains(present, kind) })
		}
		set := func(kinds []string) []string { return slices.Compact(slices.Sorted(slices.Values(kinds))) }
		if slices.Equal(set(was), set(is)) && !slices.Equal(was, is) {
			changes = append(changes, compare.KindOrder(before, after, name, was, is))
		}
	}
	return changes
}

// note says how libvirt's own check takes a change, if it may not refuse it.
func note(f change.Change) string {
	const unchecked = "libvirt itself may let this pass"
	n := f.Subject()
	part := libvirt.ElementAt(n)
	if value := cmp.Or(f.Old, f.New); f.Topic == change.Value {
		part = libvirt.ValueOf(n, value.Name.Local)
	}
	switch oneSided := f.Kind == change.Added || f.Kind == change.Removed; {
	case f.Topic == change.Address:
		if mayPass(n.Find(libvirt.Address), f.After[0].Find(libvirt.Address)) {
			return unchecked
		}
	case isUnchecked(part):
		return unchecked
	case oneSided && mayChoose(part):
		return "libvirt chooses what is left out, and may choose otherwise"
	}
	return ""
}

// mayPass reports whether two addresses differ only in fields that libvirt does not compare, or fills in.
func mayPass(before, after *syntax.Node) bool {
	if before == nil {
		return false
	}
	for field, value := range before.Props() {
		if now := after.Get(field); now != value && now != "" && !isUnchecked(libvirt.ValueOf(before, field)) {
			return false
		}
	}
	return before.Get("type") != "pci"
}
