package pci

import (
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Drive is a disk behind a SCSI, SATA, IDE or NVMe controller.
type Drive struct {
	Node                              *syntax.Node
	Bus                               string
	Controller, Channel, Target, Unit int
}

func (r *reader) drive(n *syntax.Node) {
	d := Drive{Node: n, Bus: domain.DiskBus(n)}
	if d.Bus != "scsi" && d.Bus != "sata" && d.Bus != "ide" && d.Bus != "nvme" {
		return
	}
	address := n.Child("address")
	if address.Get("type") == "drive" {
		at := driveAt(address)
		at.Node, at.Bus = d.Node, d.Bus
		r.Drives = append(r.Drives, at)
		return
	}
	// Without an address, the name decides (virDomainDiskDefAssignAddress).
	switch index := max(0, domain.DiskIndex(n.Child("target").Get("dev"))); d.Bus {
	case "nvme": // nvme1n2 is the second namespace of controller 1.
		controller, namespace, _ := strings.Cut(strings.TrimPrefix(n.Child("target").Get("dev"), "nvme"), "n")
		namespace, _, _ = strings.Cut(namespace, "p")
		d.Controller, d.Unit = number(controller), max(0, number(namespace)-1)
	case "scsi":
		d.Controller, d.Unit = index/7, index%7
	case "sata":
		d.Controller, d.Unit = index/6, index%6
	default:
		d.Controller, d.Channel, d.Unit = index/4, index%4/2, index%2
	}
	r.Drives = append(r.Drives, d)
}

// driveAt reads a drive's <address>, which may be nil.
func driveAt(address *syntax.Node) (d Drive) {
	for name, value := range address.Props() {
		switch name {
		case "controller":
			d.Controller = number(value)
		case "bus":
			d.Channel = number(value)
		case "target":
			d.Target = number(value)
		case "unit":
			d.Unit = number(value)
		}
	}
	return d
}

// number returns 0 for what is no number.
func number(text string) int {
	value, _ := libvirt.Decimal.Number(text)
	return int(min(value, 1<<30))
}

// ControllerOf returns the drive's controller, or nil.
func (l *Layout) ControllerOf(d Drive) *Device {
	return findController(l.staged(controllers), d.Bus, d.Controller)
}

// PathSuffix returns what udev appends to the controller's by-path name for the drive.
func (d Drive) PathSuffix(controller *Device) string {
	switch {
	case d.Bus == "nvme":
		return fmt.Sprintf("-nvme-%d", d.Unit+1)
	case d.Bus == "sata":
		return fmt.Sprintf("-ata-%d", d.Unit+1)
	case d.Bus == "ide":
		return fmt.Sprintf("-ata-%d.%d", d.Channel+1, d.Unit)
	case controller != nil && controller.scsiHardware() == "lsilogic":
		// libvirt makes the unit this model's SCSI target.
		return fmt.Sprintf("-scsi-0:%d:%d:0", d.Channel, d.Unit)
	}
	return fmt.Sprintf("-scsi-0:%d:%d:%d", d.Channel, d.Target, d.Unit)
}

// scsiHardware returns the hardware that the guest sees in a SCSI controller.
func (d *Device) scsiHardware() string {
	if strings.HasPrefix(d.Model, "virtio") {
		return "virtio-scsi"
	}
	return d.Model
}
