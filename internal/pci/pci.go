// Package pci predicts where libvirt puts a domain's PCI devices, and where the
// guest then sees them. It models what libvirt 9.0 does for q35 and aarch64 virt.
package pci

import (
	"errors"
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/firmware"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
)

// The errors that Predict wraps.
var (
	ErrNotPCIe = errors.New("not a q35 or aarch64 virt machine")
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

// DevFn orders the places on one bus.
func (a Address) DevFn() int { return int(a.Slot)*Functions + int(a.Function) }

// Device is anything that has, or will get, a PCI address, and any controller.
type Device struct {
	Node *syntax.Node // nil if libvirt adds the device by itself
	// Type and Index are those of a controller. Model is set for controllers too.
	Type, Model string
	Index       int
	Address     Address
	Placed      bool // Address is known
	Written     bool // and the domain states it
	Single      bool // multifunction='off'

	given bool // Written, or moved up a bus from what is written
	stage stage
	plug  plug
}

// Label names the device for a person.
func (d *Device) Label() string {
	switch {
	case d.Type != "":
		return strings.TrimSuffix(fmt.Sprintf("controller %s %d", syntax.Printable(d.Type), d.Index), " -1")
	case d.Node != nil:
		return locate.Label(d.Node)
	case d.stage == videos:
		return "video"
	}
	return "memballoon"
}

// deviceError finds its device's path only when it is read: that takes a pass over
// the siblings, and Known drops its errors unread.
type deviceError struct {
	device *Device
	err    error
}

func (d *Device) errorf(format string, args ...any) error {
	return deviceError{d, fmt.Errorf(format, args...)}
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
	functions  [Slots]uint8 // a bit for each function in use
	packedSlot uint32       // a bit for each slot that root ports may share
}

// Models of PCI controller that other packages tell apart.
const (
	RootPort       = "pcie-root-port"
	DownstreamPort = "pcie-switch-downstream-port"
)

// Hotplug reports whether an Express device can be hot-plugged into the bus when it is empty.
func (b *Bus) Hotplug() bool {
	return (b.Model == RootPort || b.Model == DownstreamPort) && b.Controller.Node.Child("target").Get("hotplug") != "off"
}

// Free reports whether the bus is an empty hot-pluggable port.
func (b *Bus) Free() bool { return b.functions[0] == 0 && b.Hotplug() }

// Used returns a bit for each function of a slot that is in use.
func (b *Bus) Used(slot int) uint8 { return b.functions[slot] }

// Expander reports whether the bus is a root of its own, numbered apart from bus 0.
func (b *Bus) Expander() bool { return strings.HasSuffix(b.Model, "-expander-bus") }

// Layout is a domain's PCI topology.
type Layout struct {
	Devices []*Device // in the order in which libvirt places them
	Buses   []Bus     // by index
	Drives  []Drive

	// Plain says that libvirt takes every PCI controller's index and every address as written.
	Plain bool

	machine machine
}

type machine uint8

const (
	otherMachine machine = iota
	q35
	virt
)

func machineOf(root *syntax.Node) machine {
	switch arch, name := firmware.Machine(root); {
	case (name == "q35" || strings.HasPrefix(name, "pc-q35-")) && (arch == "" || arch == "x86_64" || arch == "i686"):
		return q35
	case (name == "virt" || strings.HasPrefix(name, "virt-")) && (arch == "" || arch == "aarch64"):
		return virt
	}
	return otherMachine
}

// Predict returns the layout that libvirt would give the domain.
func Predict(root *syntax.Node) (*Layout, error) {
	l := &Layout{Plain: true, machine: machineOf(root)}
	if l.machine == otherMachine {
		arch, name := firmware.Machine(root)
		return nil, fmt.Errorf("%w: the domain has machine=%.60q and arch=%.60q; only those two have PCIe root ports", ErrNotPCIe, name, arch)
	}
	if err := l.read(root); err != nil {
		return nil, err
	}
	if err := l.allocate(); err != nil {
		return nil, err
	}
	l.number()
	return l, nil
}

// Known returns all that can be told of any domain's layout: the prediction if
// there is one, and else the addresses that the domain states.
func Known(root *syntax.Node) *Layout {
	if l, err := Predict(root); err == nil {
		return l
	}
	l := new(Layout)
	_ = l.read(root) // a device with a fault stays without an address
	l.Buses = make([]Bus, 1)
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

// Bumped reports whether libvirt moves the device up a bus from its stated
// address, as it does to make room for a first legacy bridge.
func (d *Device) Bumped() bool { return d.given && !d.Written }
