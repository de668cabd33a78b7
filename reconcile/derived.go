package reconcile

import (
	"slices"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// dropStale removes what libvirt had derived from the values that a pass changed.
// The next pass puts back any of it that the desired domain declares.
func dropStale(parts []schema.Part) error {
	for _, part := range parts {
		switch {
		case !part.Node.Attached():
		case part.Attr == "":
			part.Node.Remove()
		default:
			if err := part.Node.EditAttrs(nil, []syntax.Name{syntax.Plain(part.Attr)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// bootEntries returns the two ways in which a domain can give its boot order.
func bootEntries(root *syntax.Node) (inOS, onDevices []*syntax.Node) {
	boot := syntax.Plain("boot")
	for devices := range root.Named(syntax.Plain("devices")) {
		for device := range devices.Children() {
			onDevices = slices.AppendSeq(onDevices, device.Named(boot))
		}
	}
	return slices.Collect(root.Child("os").Named(boot)), onDevices
}

// bootOrder removes the live boot order if the desired domain gives its own the
// other way. libvirt refuses a domain that has both.
func (w *writer) bootOrder(live, desired *syntax.Node) {
	wantInOS, wantOnDevices := bootEntries(desired)
	if (len(wantInOS) == 0) == (len(wantOnDevices) == 0) {
		return
	}
	unwanted, onDevices := bootEntries(live)
	if len(wantInOS) > 0 {
		unwanted = onDevices
	}
	for _, n := range unwanted {
		n.Remove()
		w.changed = live
	}
}
