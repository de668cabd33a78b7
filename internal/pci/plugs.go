package pci

import (
	"cmp"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// plug is the kind of place that a device needs.
type plug uint16

const (
	noPlug  plug = 0
	express plug = 1 << iota
	legacy
	integrated // only on the root complex
	rootPort
	upstreamPort
	downstreamPort
	legacyBridge
	expressBridge
	dmiBridge
	expanderBus
	legacyExpander
)

// socket is what a bus offers to devices that have no address.
type socket struct {
	takes       plug
	first, last uint8 // slots
}

var port = socket{express | upstreamPort | expressBridge, 0, 0}

// pciController returns a model's own plug and the socket of its bus, which takes nothing if the model is unknown.
func pciController(model string) (plug, socket) {
	switch model {
	case RootPort:
		return rootPort, port
	case "pcie-root":
		return noPlug, socket{rootPort | dmiBridge | expanderBus | integrated, 1, 31}
	case DownstreamPort:
		return downstreamPort, port
	case "pcie-switch-upstream-port":
		return upstreamPort, socket{downstreamPort, 0, 31}
	case "pcie-to-pci-bridge":
		return expressBridge, socket{legacy | legacyBridge, 1, 31}
	case DMIBridge:
		return dmiBridge, socket{legacyBridge, 0, 31}
	case "pci-bridge":
		return legacyBridge, socket{legacy | legacyBridge, 1, 31}
	case "pcie-expander-bus":
		return expanderBus, socket{rootPort | dmiBridge, 0, 31}
	case "pci-root":
		return noPlug, socket{legacy | legacyBridge | legacyExpander | integrated, 1, 31}
	case "pci-expander-bus":
		return legacyExpander, socket{legacy | legacyBridge, 0, 31}
	}
	return noPlug, socket{}
}

func plugOf(model string) plug {
	p, _ := pciController(model)
	return p
}

func socketOf(model string) socket {
	_, s := pciController(model)
	return s
}

// stage is the order in which libvirt places the kinds of device.
type stage uint8

const (
	buses stage = iota
	filesystems
	nics
	sounds
	controllers
	disks
	nicHostdevs
	hostdevs
	balloons
	rngs
	watchdogs
	videos
	shmems
	inputs
	serials
	iommus
	vsocks
	memories
	cryptos
	panics
	pstores
	others
	stages
)

// checkOrder is the order in which libvirt looks at addresses that are given.
var checkOrder = [stages]uint8{
	disks: 1, nics: 2, nicHostdevs: 2, sounds: 3, hostdevs: 4, videos: 5, buses: 6, controllers: 6, serials: 7, inputs: 8,
	filesystems: 9, watchdogs: 10, balloons: 11, rngs: 12, memories: 13, shmems: 14, iommus: 15, vsocks: 16,
	cryptos: 17, panics: 18, pstores: 19, others: 20,
}

func virtioPlug(model string) plug {
	if model == "virtio-transitional" {
		return legacy
	}
	return express
}

func plugIf(condition bool, p plug) plug {
	if condition {
		return p
	}
	return noPlug
}

// classify says when libvirt places a device other than a controller, what it
// needs, and whether it could use virtio-mmio instead.
func (l *Layout) classify(n *syntax.Node) (s stage, p plug, virtio bool) {
	switch n.Tag() {
	case "disk":
		virtio = domain.DiskBus(n) == "virtio"
		return disks, plugIf(virtio, virtioPlug(n.Get("model"))), virtio
	case "interface":
		return l.classifyNIC(n)
	case "filesystem":
		// libvirt never moves a file system to virtio-mmio.
		return filesystems, plugIf(n.Child("driver").Get("type") != "mtp", virtioPlug(n.Get("model"))), false
	case "sound":
		switch model := n.Get("model"); model {
		case "ich6", "ich9", "ac97", "es1370":
			return sounds, legacy, false
		default:
			return sounds, plugIf(model == "virtio", express), model == "virtio"
		}
	case "hostdev":
		// Whether a host device is Express is known only to the host. An Express
		// one takes a whole port, which is the worse case.
		switch kind := n.Get("type"); kind {
		case "scsi_host":
			return hostdevs, virtioPlug(n.Get("model")), true
		default:
			return hostdevs, plugIf(kind == "pci" || kind == "mdev" && n.Get("model") == "vfio-pci", express), false
		}
	case "memballoon":
		model := n.Get("model")
		virtio = strings.HasPrefix(model, "virtio")
		return balloons, plugIf(virtio, virtioPlug(model)), virtio
	case "rng":
		return rngs, virtioPlug(n.Get("model")), true
	case "watchdog":
		return watchdogs, plugIf(n.Get("model") == "i6300esb", legacy), false
	case "video":
		p, virtio = videoPlug(cmp.Or(n.Child("model").Get("type"), l.decide(videoModel)))
		return videos, p, virtio
	case "shmem":
		return shmems, legacy, false
	case "input":
		virtio = n.Get("bus") == "virtio" || n.Get("bus") == "" && n.Get("type") == "passthrough"
		return inputs, plugIf(virtio, virtioPlug(n.Get("model"))), virtio
	case "serial":
		target := n.Child("target")
		return serials, plugIf(target.Get("type") == "pci-serial" || target.Child("model").Get("name") == "pci-serial",
			legacy), false
	case "iommu":
		return iommus, plugIf(n.Get("model") == "virtio", integrated), false
	case "vsock":
		return vsocks, virtioPlug(n.Get("model")), false // libvirt never moves a vsock to virtio-mmio either.
	case "memory":
		virtio = strings.HasPrefix(n.Get("model"), "virtio-")
		return memories, plugIf(virtio, express), virtio
	case "crypto":
		return cryptos, legacy, true
	case "panic":
		return panics, plugIf(cmp.Or(n.Get("model"), l.decide(panicModel)) == "pvpanic", integrated), false
	case "pstore":
		return pstores, legacy, false
	}
	return others, noPlug, false
}

func (l *Layout) classifyNIC(n *syntax.Node) (s stage, p plug, virtio bool) {
	kind := n.Get("type")
	if kind == "hostdev" {
		return nicHostdevs, express, false
	}
	switch model := strings.ToLower(n.Child("model").Get("type")); model {
	case "":
		if kind == "vdpa" || l.decide(nicModel) == "virtio" {
			return nics, express, true
		}
		return nics, legacy, false
	case "virtio", "virtio-transitional", "virtio-non-transitional":
		return nics, virtioPlug(model), true
	case "usb-net":
		return nics, noPlug, false
	case "rtl8139", "e1000", "vmxnet", "vmxnet2", "vmxnet3", "vlance", "netfront", "spapr-vlan", "lan9118", "smc91c111",
		"am79c970a", "am79c973", "82540em", "82545em", "82543gc":
		return nics, legacy, false
	}
	return nics, express, false // This covers e1000e, and every model that libvirt does not know.
}

func videoPlug(model string) (p plug, virtio bool) {
	switch model {
	case "virtio":
		return express, true
	case "bochs":
		return express, false
	}
	return plugIf(model != "none" && model != "ramfb", legacy), false
}

// controllerPlug is classify for a controller other than a PCI one.
func controllerPlug(kind, model string) (p plug, virtio bool) {
	switch kind {
	case "usb":
		if strings.HasSuffix(model, "-xhci") {
			return express, false
		}
		return plugIf(model != "none" && !strings.HasPrefix(model, "qusb"), legacy), false
	case "scsi":
		if strings.HasPrefix(model, "virtio") {
			return virtioPlug(model), true
		}
		// libvirt moves even a SCSI controller that is not virtio to virtio-mmio.
		return plugIf(model != "ncr53c90" && model != "ibmvscsi", legacy), true
	case "virtio-serial":
		return virtioPlug(model), true
	case "nvme":
		return express, false
	}
	return plugIf(kind == "sata" || kind == "ide", legacy), false
}

// companionFunction returns the function of an ICH9 USB controller within the
// slot that its set shares, and whether d is one.
func companionFunction(d *Device) (function uint8, ok bool) {
	if d.Type != "usb" {
		return 0, false
	}
	switch d.Model {
	case "ich9-uhci1":
		return 0, true
	case "ich9-uhci2":
		return 1, true
	case "ich9-uhci3":
		return 2, true
	}
	return 7, d.Model == "ich9-ehci1"
}

// tolerates reports whether libvirt accepts a stated address on the bus. It is lax about
// Express and conventional devices.
func (s socket) tolerates(p plug) bool {
	switch {
	case s.takes&p != 0:
		return true
	case p == express || p == legacy:
		return s.takes&(express|legacy|integrated) != 0
	}
	return p != rootPort && p != upstreamPort && p != downstreamPort && p != expressBridge
}
