// Package normal gives a declared domain the shape in which libvirt dumps it.
package normal

import (
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Needed reports whether Run would change a domain, which may be nil.
func Needed(declared *syntax.Node) bool { return reshapings(declared) != nil }

// Run gives a declared domain the shape in which libvirt dumps it, where
// that takes more than another value: split lists and moved devices.
func Run(declared *syntax.Node) error {
	for _, reshape := range reshapings(declared) {
		if err := reshape(); err != nil {
			return err
		}
	}
	return nil
}

func reshapings(dom *syntax.Node) (steps []func() error) {
	if record := libvirt.RecordIn(dom); record != nil { // The record came with a saved dump, and declares nothing.
		steps = append(steps, func() error {
			xmledit.RemoveTidily(record)
			return nil
		})
	}
	for n := range dom.Child("cputune").Children() {
		attr := map[string]string{"vcpusched": "vcpus", "iothreadsched": "iothreads"}[n.Tag()]
		if set, ok := libvirt.ParseCPUSet(n.Get(attr)); ok && len(libvirt.Members(set)) > 1 {
			steps = append(steps, func() error { return splitByMember(n, attr, libvirt.Members(set)) })
		}
	}
	for sysinfo := range dom.Named(syntax.Plain("sysinfo")) {
		for entry := range sysinfo.Child("system").Children() {
			if entry.Get("name") == "uuid" && entry.HasText() && dom.Child("uuid") == nil {
				steps = append(steps, func() error { // libvirt takes the UUID in <sysinfo> for the domain's.
					uuid, err := xmledit.Ensure(dom, syntax.Plain("uuid"))
					if err != nil {
						return err
					}
					return uuid.SetText(entry.Text())
				})
			}
		}
	}
	devices := dom.Child("devices")
	for video := range devices.Named(syntax.Plain("video")) {
		if first := devices.Child("video"); video != first && video.Child("model").Get("primary") == "yes" {
			steps = append(steps, func() error {
				video.MoveAfter(first.Prev())
				return nil
			})
		}
	}
	if console := devices.Child("console"); domain.IsOverriddenConsole(dom, console) {
		steps = append(steps, func() error {
			for child := range console.Children() {
				if !child.Is("target") {
					child.Remove()
				}
			}
			return console.Set("type", domain.ChardevType(devices.Child("serial")))
		})
	}
	for display := range devices.Named(syntax.Plain("graphics")) {
		// libvirt leaves these ports out of its dumps, and says what they mean with autoport.
		autoport := map[string]string{"vnc0": "no",
			"spice-1-1": "yes"}[display.Get("type")+display.Get("port")+display.Get("tlsPort")]
		if autoport != "" && display.Get("autoport") == "" {
			steps = append(steps, func() error { return display.Set("autoport", autoport) })
		}
	}
	for nic := range devices.Named(syntax.Plain("interface")) {
		if mac := nic.Child("mac"); libvirt.MAC.Canonical(mac.Get("address")) == "00:00:00:00:00:00" {
			steps = append(steps, func() error { return mac.EditAttrs(nil, []syntax.Name{syntax.Plain("address")}) })
		}
	}
	return steps
}

// splitByMember replaces n by one element for each member of its set.
func splitByMember(n *syntax.Node, attr string, members []int) error {
	for _, member := range slices.Backward(members) {
		single, err := xmledit.Insert(n.Parent(), n, n)
		if err == nil {
			err = single.Set(attr, strconv.Itoa(member))
		}
		if err != nil {
			return err
		}
	}
	n.Remove()
	return nil
}
