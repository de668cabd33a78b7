package pcie

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/pci"
)

// Topology lists a domain's PCI controllers by index, the root complex first.
type Topology []Port

// Port is a PCI controller and the bus that it provides: a root port, a port of a
// switch, a bridge, an expander or the root complex.
type Port struct {
	Index     int      `json:"index"`
	Model     string   `json:"model"`     // such as pcie-root-port
	GuestBus  int      `json:"guestBus"`  // the bus number that the guest sees
	Hotplug   bool     `json:"hotplug"`   // when empty, it takes a hot-plugged Express device
	Free      bool     `json:"free"`      // it is hot-pluggable, and nothing is or will be on it
	Predicted bool     `json:"predicted"` // libvirt will add it
	Devices   []Device `json:"devices"`   // by slot and function
	// FreeSlots counts the empty slots that take a hot-plugged conventional PCI device.
	FreeSlots int `json:"freeSlots,omitempty"`
}

// Device is what is, or will be, on a port.
type Device struct {
	Name    string `json:"name"`           // for people: "disk vda"
	Path    string `json:"path,omitempty"` // XPath; "" if libvirt will add the device
	Address string `json:"address"`        // in the guest: 0000:04:00.0; "" if bus numbers run out
	// ByPath is the name that udev gives it, as in /dev/disk/by-path. A guest that
	// boots from a device tree puts the host bridge's platform name in front.
	ByPath    string   `json:"byPath"`
	Predicted bool     `json:"predicted"`          // the domain does not state its PCI address
	Provides  int      `json:"provides,omitempty"` // for a PCI controller, its Port's index
	Drives    []Device `json:"drives,omitempty"`   // for a SCSI, SATA, IDE or NVMe controller
}

// Ports is [Options.Ports] for the default libvirt.
func Ports(d *domainxml.Document) (Topology, error) { return Options{}.Ports(d) }

// Ports returns the topology that the domain will have once libvirt has defined it. It
// also takes an i440fx, which has slots and no ports. The error wraps [ErrNotPCIe] for
// other machines, or names what libvirt would refuse.
func (o Options) Ports(d *domainxml.Document) (Topology, error) {
	layout, err := o.predict(d, false)
	if err != nil {
		return nil, err
	}
	topology := make(Topology, len(layout.Buses))
	for index := range topology {
		bus := &layout.Buses[index]
		topology[index] = Port{index, bus.Model, bus.Guest, bus.Hotplug(), bus.Free(),
			index > 0 && bus.Controller.Node == nil, []Device{}, bus.FreeSlots()}
	}
	var paths locate.Locator
	drives := map[*pci.Device][]pci.Drive{}
	for _, drive := range layout.Drives {
		controller := layout.ControllerOf(drive)
		drives[controller] = append(drives[controller], drive)
	}
	for _, placed := range layout.Devices {
		if !placed.Placed {
			continue
		}
		device := Device{Name: placed.Label(), Path: paths.Path(placed.Node), Predicted: !placed.Written}
		if guest, known := layout.Guest(placed); known {
			device.Address, device.ByPath = guest.String(), "pci-"+guest.String()
		}
		if placed.Type == "pci" {
			device.Provides = placed.Index
		}
		for _, drive := range drives[placed] {
			device.Drives = append(device.Drives, Device{
				Name: locate.Label(drive.Node), Path: paths.Path(drive.Node), Address: device.Address,
				ByPath: device.ByPath + drive.PathSuffix(placed), Predicted: device.Predicted,
			})
		}
		port := &topology[placed.Address.Bus]
		port.Devices = append(port.Devices, device)
	}
	for _, port := range topology {
		slices.SortStableFunc(port.Devices, func(a, b Device) int { return strings.Compare(a.Address, b.Address) })
	}
	return topology, nil
}

// conventional reports whether the machine has no PCI Express.
func (t Topology) conventional() bool { return len(t) > 0 && t[0].Model == "pci-root" }

// Free counts the free hot-pluggable ports or, on an i440fx, the free slots.
func (t Topology) Free() int {
	free := 0
	for _, port := range t {
		if t.conventional() {
			free += port.FreeSlots
		} else if port.Free {
			free++
		}
	}
	return free
}

// String draws the topology as a tree. The layout is for people and may change.
func (t Topology) String() string {
	if len(t) == 0 {
		return ""
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	var draw func(devices []Device, bus int, margin string)
	draw = func(devices []Device, bus int, margin string) {
		for i, d := range devices {
			branch, below := "├─ ", "│  "
			if i == len(devices)-1 {
				branch, below = "└─ ", "   "
			}
			name, detail, children := d.Name, d.ByPath, d.Drives
			if d.Provides > bus && d.Provides < len(t) {
				port := t[d.Provides]
				name, detail, children = fmt.Sprintf("%s %d", port.Model, port.Index), port.state(), port.Devices
			}
			if d.Predicted {
				detail += " (predicted)"
			}
			// A strings.Builder cannot fail.
			_, _ = fmt.Fprintf(table, "%s%s%s\t%s\t%s\n", margin, branch, name, d.Address, detail)
			draw(children, d.Provides, margin+below)
		}
	}
	out.WriteString(t[0].Model + "\n")
	draw(t[0].Devices, 0, "")
	_ = table.Flush() // A strings.Builder cannot fail.
	places := "ports"
	if t.conventional() {
		places = "slots"
	}
	fmt.Fprintf(&out, "free hotplug %s: %d\n", places, t.Free())
	return out.String()
}

func (p Port) state() string {
	state := fmt.Sprintf("bus %02x", p.GuestBus)
	switch {
	case p.Free:
		return state + ", free"
	case !p.Hotplug && (p.Model == pci.RootPort || p.Model == pci.DownstreamPort):
		return state + ", no hotplug"
	}
	return state
}
