package lint

import (
	"errors"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/syntax"
)

// addresses checks that no two devices are in one place, whether they state it or libvirt derives it from their names.
func (in *inspector) addresses() {
	if !domain.UnderQEMU(in.root) {
		return
	}
	reported := map[*syntax.Node]bool{}
	clash := func(n, first *syntax.Node, remedy string) {
		if first != nil && !reported[n] {
			reported[n] = true
			in.report("refused-setting", n, "libvirt refuses "+locate.Label(n)+": it has the address of "+locate.Label(first),
				remedy, nil)
		}
	}
	stated := map[string]*syntax.Node{}
	for n := range domain.Devices(in.root) {
		// A console may be the twin of a serial port, and share its address.
		if address := domain.AddressOf(n); address != "" && !n.Is("console") {
			clash(n, stated[address], "give each its own, or remove the <address> and libvirt chooses one")
			stated[address] = n
		}
	}
	layout, err := pci.Predict(in.root, in.version)
	if blamed := pci.Blamed(err); len(blamed) > 0 && len(reported) == 0 {
		message, remedy := split(errors.Unwrap(err))
		in.report("refused-setting", blamed[0], "libvirt refuses "+locate.Label(blamed[0])+": "+message, remedy, nil)
	}
	if err != nil {
		return
	}
	drives := map[pci.Drive]*syntax.Node{}
	for _, drive := range layout.Drives {
		n := drive.Node
		drive.Node = nil
		if first := drives[drive]; first.Child("target").Get("dev") != n.Child("target").Get("dev") {
			clash(n, first, "the letters after hd or sd decide the address, so choose a name that ends otherwise")
		}
		drives[drive] = n
	}
}
