//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/domkeep/domkeep/internal/schema"
)

// randomTopology returns a q35 or virt domain with a random mix of devices and PCI
// controllers. Most can be defined. If startable, it needs nothing from the host
// but the file disk.img in dir.
func randomTopology(r *rand.Rand, dir string, startable bool) []byte {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	chance := func(percent int) bool { return r.IntN(100) < percent }
	virt := chance(30)
	var devices []string
	add := func(format string, args ...any) { devices = append(devices, fmt.Sprintf(format, args...)) }
	pci := func(bus, slot int) string {
		return fmt.Sprintf("<address type='pci' bus='%d' slot='%d' function='0'/>", bus, slot)
	}

	index, slot := 0, 1+r.IntN(6)
	var ports, bridges []int
	controller := func(model, content string) int {
		index++
		add("<controller type='pci' index='%d' model='%s'>%s</controller>", index, model, content)
		return index
	}
	if chance(60) {
		add("<controller type='pci' index='0' model='pcie-root'/>")
		for range r.IntN(7) {
			if chance(12) {
				index += 1 + r.IntN(3)
			}
			switch kind := r.IntN(20); {
			case kind < 14:
				content := ""
				if chance(15) {
					content = "<target hotplug='off'/>"
				} else if chance(15) {
					content = fmt.Sprintf("<target chassis='%d'/>", 20+index)
				}
				if chance(40) {
					slot += 1 + r.IntN(2)
					content += pci(0, slot)
				}
				ports = append(ports, controller("pcie-root-port", content))
			case kind < 16:
				controller("pcie-switch-upstream-port", pci(controller("pcie-root-port", ""), 0))
				for range 1 + r.IntN(2) {
					ports = append(ports, controller("pcie-switch-downstream-port", ""))
				}
			case kind < 18:
				bridges = append(bridges, controller("pcie-to-pci-bridge", pci(controller("pcie-root-port", ""), 0)))
			case kind < 19 && !virt:
				ports = append(ports, controller("pcie-root-port", pci(controller("pcie-expander-bus", fmt.Sprintf("<target busNr='%d'/>", 240-8*index)), 0)))
			case !virt:
				controller("dmi-to-pci-bridge", "")
				bridges = append(bridges, controller("pci-bridge", ""))
			}
		}
		if chance(15) {
			add("<controller type='pci' model='pcie-root-port'/>")
		}
	}
	expressAddress := func() string {
		switch {
		case chance(20) && len(ports) > 0:
			bus := ports[len(ports)-1]
			ports = ports[:len(ports)-1]
			return pci(bus, 0)
		case chance(6):
			slot++
			return pci(0, slot)
		case chance(4):
			index += 1 + r.IntN(3)
			return pci(index, 0)
		case chance(5):
			return pick("<address type='pci'/>", pci(0, 0))
		case chance(3) && virt:
			return "<address type='virtio-mmio'/>"
		}
		return ""
	}
	legacyAddress := func() string {
		switch slot++; {
		case chance(30) && len(bridges) > 0:
			return pci(bridges[0], slot%31+1)
		case chance(5):
			return pci(index+1+r.IntN(3), slot%31+1)
		}
		return ""
	}

	disk := func(dev, bus, attrs, address string) {
		add("<disk type='file'%s><source file='%s/disk.img'/><target dev='%s'%s/><readonly/>%s</disk>", attrs, dir, dev, bus, address)
	}
	for _, i := range r.Perm(r.IntN(5)) {
		if chance(10) {
			disk(schema.DiskName("vd", i), " bus='virtio'", " model='virtio-transitional'", legacyAddress())
		} else {
			disk(schema.DiskName("vd", i), pick(" bus='virtio'", " bus='virtio'", ""), "", expressAddress())
		}
	}
	for _, i := range r.Perm(10)[:r.IntN(6)/2] {
		disk(schema.DiskName("sd", i), pick(" bus='scsi'", " bus='sata'"), " device='cdrom'", "")
	}
	for range r.IntN(4) {
		switch model := pick("virtio", "virtio", "virtio-non-transitional", "e1000e", "e1000", "rtl8139", "virtio-transitional", ""); model {
		case "":
			add("<interface type='user'/>")
		case "e1000", "rtl8139", "virtio-transitional":
			add("<interface type='user'><model type='%s'/><rom enabled='no'/>%s</interface>", model, legacyAddress())
		default:
			add("<interface type='user'><model type='%s'/><rom enabled='no'/>%s</interface>", model, expressAddress())
		}
	}
	optional := []func(){
		func() {
			add("<controller type='usb'%s/>", pick("", " model='none'", " model='qemu-xhci'", " model='nec-xhci'", " model='ehci'", " index='1' model='qemu-xhci'"))
		},
		func() { add("<controller type='scsi' model='virtio-scsi'>%s</controller>", expressAddress()) },
		func() { add("<controller type='scsi' index='2'/>") },
		func() { add("<controller type='virtio-serial' index='1'>%s</controller>", expressAddress()) },
		func() { add("<controller type='sata' index='1'/>") },
		func() { add("<memballoon model='%s'/>", pick("none", "virtio", "virtio-transitional")) },
		func() { add("<rng model='virtio'><backend model='builtin'/>%s</rng>", expressAddress()) },
		func() { add("<watchdog model='i6300esb'>%s</watchdog>", legacyAddress()) },
		func() { add("<input type='tablet' bus='virtio'>%s</input>", expressAddress()) },
		func() { add("<channel type='pty'><target type='virtio' name='org.example.a'/></channel>") },
		func() { add("<console type='pty'><target type='virtio'/></console>") },
		func() { add("<serial type='null'><target type='pci-serial'/></serial>") },
		func() { add("<sound model='%s'/>", pick("ich9", "ich6", "ac97")) },
		func() {
			add("<video><model type='%s'/></video>", pick("vga", "bochs", "none"))
		},
	}
	if !startable {
		optional = append(optional,
			func() {
				add("<hostdev mode='subsystem' type='pci'><source><address bus='0xe7' slot='0x1c' function='5'/></source>%s</hostdev>", pick("", "<address type='unassigned'/>"))
			},
			func() {
				add("<interface type='hostdev'><source><address type='pci' bus='0xe7' slot='0x1c' function='6'/></source></interface>")
			},
			func() { add("<filesystem><source dir='/srv'/><target dir='srv'/>%s</filesystem>", expressAddress()) },
			func() { add("<vsock model='virtio'><cid auto='yes'/></vsock>") },
			func() { add("<shmem name='s'><model type='ivshmem-plain'/></shmem>") },
			func() { add("<graphics type='vnc'/>") },
			func() { add("<video><model type='virtio'%s/></video>", pick("", " primary='yes'")) },
			func() { add("<iommu model='virtio'/>") },
			func() {
				for _, model := range []string{"ehci1", "uhci1", "uhci2"} {
					add("<controller type='usb' index='3' model='ich9-%s'/>", model)
				}
			})
	}
	for _, device := range optional {
		if chance(18) {
			device()
		}
	}
	if chance(50) {
		r.Shuffle(len(devices), func(i, j int) { devices[i], devices[j] = devices[j], devices[i] })
	}
	machine := "<type arch='x86_64' machine='q35'>hvm</type></os><features><acpi/></features>"
	if virt {
		machine = "<type arch='aarch64' machine='virt'>hvm</type></os>"
	}
	return fmt.Appendf(nil, "<domain type='qemu'>\n  <name>t</name>\n  <memory unit='MiB'>64</memory>\n  <os>%s\n  <devices>\n    %s\n  </devices>\n</domain>\n",
		machine, strings.Join(devices, "\n    "))
}
