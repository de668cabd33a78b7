package domain

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// ModelOf is equal for two versions of a device that are the same hardware on the same bus.
func ModelOf(device *syntax.Node) string {
	model, target := device.Child("model"), device.Child("target")
	bus := target.Get("type") + device.Get("bus")
	if device.Is("disk") {
		bus = DiskBus(device) + device.Get("device")
	}
	return fmt.Sprintf("%q", [...]string{bus, device.Get("model"), model.Get("type"), model.Get("name")})
}

// SettingsOfModel lists, as PATH=VALUE, the settings of a device that libvirt may take for only some
// models. Those are the ones that the guest sees, other than its names and its place.
func SettingsOfModel(device *syntax.Node) (settings []string) {
	r := libvirt.ReaderOf(device.Root(), 0)
	var visit func(n *syntax.Node, path string)
	visit = func(n *syntax.Node, path string) {
		for _, s := range libvirt.SettingsOf(n) {
			// <driver> holds settings of both sides, and so says nothing by itself.
			if !r.IsUnseen(s) && (s.IsValue || !n.Is("driver")) && (!n.Is("target") || s.Attr != "dev") {
				settings = append(settings, path+"/@"+s.Attr+"="+s.Value)
			}
		}
		for child := range n.Children() {
			if !r.IsUnseen(libvirt.ElementAt(child)) && !libvirt.MatchesAny("boot|serial|mac|alias|address|mtu", child.Tag()) {
				visit(child, path+"/"+child.Tag())
			}
		}
	}
	visit(device, "")
	return settings
}
