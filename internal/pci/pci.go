// Package pci predicts where libvirt puts a domain's PCI devices, and where the
// guest then sees them. It models libvirt 9.0 to 12.8 on q35, i440fx and the virt boards.
package pci

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
)

// The errors that Predict wraps.
var (
	ErrNotPCIe = errors.New("not a machine with PCI Express")
	ErrFull    = errors.New("no room on the PCI buses")
)

// Sizes of the PCI address space.
const (
	MaxBuses  = 256
	Slots     = 32
	Functions = 8
)

// Address is a place on a bus. In a domain, Bus is the index of a controller;
// in the guest, it is a number that the firmware hands out.
type Address struct{ Bus, Slot, Function uint8 }

func (a Address) String() string { return fmt.Sprintf("0000:%02x:%02x.%d", a.Bus, a.Slot, a.Function) }

// devFn orders the places on one bus.
func (a Address) devFn() int { return int(a.Slot)*Functions + int(a.Function) }

// Device is anything that has, or will get, a PCI address, and any controller.
type Device struct {
	Node *syntax.Node // nil if libvirt adds the device by itself
	// Type, Index and Model are those of a controller, with libvirt's choices filled in.
	Type, Model string
	Index       int
	Address     Address
	Placed      bool // Address is known
	Written     bool // and the domain states it
	Single      bool // multifunction='off'

	given      bool // Written, or moved up a bus from what is written
	hotplugOff bool // of a PCI controller
	stage      stage
	plug       plug
}

// Label names the device for a person.
func (d *Device) Label() string {
	switch {
	case d.Type != "":
		return strings.TrimSuffix(fmt.Sprintf("controller %s %d", syntax.Printable(d.Type), d.Index), " -1")
	case d.Node != nil:
		return locate.Label(d.Node)
	}
	return d.Element()
}

// Element returns the name of the device's element.
func (d *Device) Element() string {
	switch {
	case d.Node != nil:
		return d.Node.Tag()
	case d.Type != "":
		return "controller"
	case d.stage == videos:
		return "video"
	}
	return "memballoon"
}

// deviceError finds its device's path only when it is read: that takes a pass over
// the siblings, and Known drops its errors unread.
type deviceError struct {
	device, rival *Device // rival, which may be nil, has the place that device wants
	err           error
}

func (d *Device) errorf(format string, args ...any) error {
	return deviceError{d, nil, fmt.Errorf(format, args...)}
}

// Blamed returns the elements of the devices whose addresses an error from Predict is about.
func Blamed(err error) (devices []*syntax.Node) {
	var e deviceError
	errors.As(err, &e)
	for _, d := range [...]*Device{e.device, e.rival} {
		if d != nil && d.Node != nil {
			devices = append(devices, d.Node)
		}
	}
	return devices
}

func (e deviceError) Unwrap() error { return e.err }

func (e deviceError) Error() string {
	if e.device.Node == nil {
		return "the " + e.device.Label() + " that libvirt adds: " + e.err.Error()
	}
	return locate.Path(e.device.Node) + ": " + e.err.Error()
}

// Bus is what a PCI controller provides.
type Bus struct {
	Controller *Device // nil for bus 0 and for a bus of which nothing is known
	Model      string
	Guest      int // the bus number in the guest, or -1 if that is not known

	socket     socket
	hotplugOff bool
	functions  [Slots]uint8 // a bit for each function in use
	packedSlot uint32       // a bit for each slot that root ports may share
}

// Models of PCI controller that other packages tell apart.
const (
	RootPort       = "pcie-root-port"
	DMIBridge      = "dmi-to-pci-bridge"
	DownstreamPort = "pcie-switch-downstream-port"
)

// Hotplug reports whether an Express device can be hot-plugged into the bus when it is empty.
func (b *Bus) Hotplug() bool {
	return (b.Model == RootPort || b.Model == DownstreamPort) && !b.hotplugOff
}

// Free reports whether the bus is an empty hot-pluggable port.
func (b *Bus) Free() bool { return b.functions[0] == 0 && b.Hotplug() }

// FreeSlots counts the empty slots into which a conventional PCI device can be hot-plugged.
func (b *Bus) FreeSlots() (free int) {
	if b.socket.takes&legacy == 0 || b.isExpander() || b.hotplugOff {
		return 0
	}
	for _, used := range b.functions[b.socket.first:] {
		if used == 0 {
			free++
		}
	}
	return free
}

// Used returns a bit for each function of a slot that is in use.
func (b *Bus) Used(slot int) uint8 { return b.functions[slot] }

// isExpander reports whether the bus is a root of its own, numbered apart from bus 0.
func (b *Bus) isExpander() bool { return strings.HasSuffix(b.Model, "-expander-bus") }

// Layout is a domain's PCI topology.
type Layout struct {
	Devices []*Device // in the order in which libvirt places them
	Buses   []Bus     // by index
	Drives  []Drive

	// Versioned says that another version of libvirt may lay the domain out in another way.
	Versioned bool
	// Dropped is a device that came after this version, or nil.
	Dropped *syntax.Node
	Machine domain.Machine

	arch    string // of an ARM board
	version libvirt.Version
}

func newLayout(root *syntax.Node, v libvirt.Version) *Layout {
	l := &Layout{Machine: domain.MachineOf(root, v), version: v.OrDefault()}
	if l.Machine == domain.ARMVirt {
		arch, _ := domain.Platform(root)
		l.arch = cmp.Or(arch, "aarch64")
	}
	return l
}

func isExpress(m domain.Machine) bool { return m == domain.Q35 || slices.Contains(virts, m) }

// NeedExpress returns an error that wraps ErrNotPCIe unless the domain's machine has PCI Express.
func NeedExpress(root *syntax.Node, v libvirt.Version) error {
	if isExpress(domain.MachineOf(root, v)) {
		return nil
	}
	arch, name := domain.Platform(root)
	return fmt.Errorf("%w: the domain has machine=%.60q and arch=%.60q; only q35 and the virt boards have PCIe root ports",
		ErrNotPCIe, name, arch)
}

// Predict returns the layout that a version of libvirt would give the domain. The
// machine must have PCI Express, or be an i440fx.
func Predict(root *syntax.Node, v libvirt.Version) (*Layout, error) {
	l := newLayout(root, v)
	if !isExpress(l.Machine) && (l.Machine != domain.I440FX || root.Child("os").Child("type").Text() != "hvm") {
		return nil, NeedExpress(root, v)
	}
	if err := l.predict(root); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Layout) predict(root *syntax.Node) error {
	if err := l.read(root); err != nil {
		return err
	}
	if err := l.allocate(); err != nil {
		return err
	}
	l.number()
	return nil
}

// Known returns all that can be told of any domain's layout: the prediction on
// a machine with PCI Express, and else the addresses that the domain states.
func Known(root *syntax.Node) *Layout {
	l := newLayout(root, 0)
	if isExpress(l.Machine) && l.predict(root) == nil {
		return l
	}
	l = &Layout{Machine: domain.OtherMachine, version: libvirt.DefaultVersion}
	_ = l.read(root) // A device with a fault stays without an address, and the others are still read.
	l.Buses = append(l.Buses, Bus{})
	for _, d := range l.Devices {
		if d.Type == "pci" && d.Index > 0 && d.Index < MaxBuses {
			l.Buses = append(l.Buses, make([]Bus, max(0, d.Index+1-len(l.Buses)))...)
			l.Buses[d.Index] = Bus{Controller: d, Model: d.Model}
		}
	}
	l.number()
	return l
}

// Free counts the empty hot-pluggable ports.
func (l *Layout) Free() int {
	free := 0
	for i := range l.Buses {
		if l.Buses[i].Free() {
			free++
		}
	}
	return free
}

// Endpoints returns the devices other than PCI controllers.
func (l *Layout) Endpoints() []*Device { return l.Devices[len(l.staged(buses)):] }

// bumped reports whether libvirt moves the device up a bus from its stated
// address, as it does to make room for a first legacy bridge.
func (d *Device) bumped() bool { return d.given && !d.Written }
