//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
)

// randomTopology returns a q35, virt or i440fx domain with a random mix of devices and PCI
// controllers. Most can be defined. If startable, it needs nothing from the host
// but the file disk.img in dir.
func randomTopology(r *rand.Rand, dir string, startable bool) []byte {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	chance := func(percent int) bool { return r.IntN(100) < percent }
	machine := pick("x86_64 q35", "x86_64 q35", "x86_64 q35", "x86_64 q35", "x86_64 q35", "aarch64 virt", "aarch64 virt")
	if !startable && chance(30) {
		machine = pick("x86_64 pc", "x86_64 pc", "i686 q35", "armv7l virt", "riscv64 virt", "loongarch64 virt")
	}
	arch, board, _ := strings.Cut(machine, " ")
	virt, conventional := board == "virt", board == "pc"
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
	if conventional {
		slot += 2
		for range r.IntN(3) {
			index += r.IntN(2)
			bridges = append(bridges, controller("pci-bridge", ""))
		}
		if chance(10) {
			controller("pci-expander-bus", "<target busNr='200'/>")
		}
		if chance(30) {
			devices = append(devices, strings.Repeat("<interface type='user'/>", 22+r.IntN(45)))
		}
	} else if chance(60) {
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
			disk(domain.DiskName("vd", i), " bus='virtio'", " model='virtio-transitional'", legacyAddress())
		} else {
			disk(domain.DiskName("vd", i), pick(" bus='virtio'", " bus='virtio'", ""), "", expressAddress())
		}
	}
	for _, i := range r.Perm(10)[:r.IntN(6)/2] {
		disk(domain.DiskName("sd", i), pick(" bus='scsi'", " bus='sata'"), " device='cdrom'", "")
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
			func() { add("<iommu model='%s'/>", pick("virtio", "virtio", "intel")) },
			func() {
				add("<crypto model='virtio' type='qemu'><backend model='builtin'/></crypto>")
			},
			func() { add("<pstore backend='acpi-erst'><path>/srv/p</path><size unit='KiB'>8</size></pstore>") },
			func() { add("<panic%s/>", pick("", " model='pvpanic'")) },
			func() { add("<sound model='%s'/>", pick("virtio", "es1370", "usb")) },
			func() {
				add("<interface type='user'><model type='%s'/></interface>", pick("igb", "vmxnet3", "ne2k_pci", "usb-net"))
			},
			func() { add("<interface type='vdpa'><source dev='/dev/vhost-vdpa-0'/></interface>") },
			func() {
				add("<memory model='virtio-pmem'><source><path>/srv/m</path></source><target><size unit='MiB'>2</size></target></memory>")
			},
			func() {
				add("<input type='passthrough'%s><source evdev='/dev/null'/></input>", pick("", " bus='virtio'"))
			},
			func() {
				add("<hostdev mode='subsystem' type='mdev' model='vfio-pci'><source><address uuid='53764d0e-85a0-42b4-af5c-2046b460b1dc'/></source></hostdev>")
			},
			func() {
				add("<hostdev mode='subsystem' type='scsi_host'><source protocol='vhost' wwpn='naa.5123456789abcde0'/></hostdev>")
			},
			func() {
				add("<hostdev mode='subsystem' type='scsi'><source><adapter name='scsi_host0'/><address bus='0' target='0' unit='0'/></source>%s</hostdev>",
					pick("", "<address type='drive' controller='1' unit='5'/>", "<address type='drive' controller='3' unit='5'/>"))
			},
			func() { add("<tpm model='tpm-tis'><backend type='emulator' version='2.0'/></tpm>") },
			func() { add("<lease><lockspace>a</lockspace><key>b</key><target path='/srv/l'/></lease>") },
			func() {
				add("<smartcard mode='host'/><hub type='usb'/><redirdev bus='usb' type='null'/><redirfilter><usbdev allow='no'/></redirfilter>")
			},
			func() { add("<audio id='1' type='none'/>") },
			func() { add("<parallel type='null'/>") },
			func() {
				index := pick(" index='3'", "")
				for _, model := range []string{"ehci1", "uhci1", "uhci2"} {
					add("<controller type='usb'%s model='ich9-%s'/>", index, model)
				}
			})
	}
	for i, device := range optional {
		if chance(18) && (i < 23 || chance(40)) { // libvirt refuses the later ones more often
			device()
		}
	}
	if chance(50) {
		r.Shuffle(len(devices), func(i, j int) { devices[i], devices[j] = devices[j], devices[i] })
	}
	os := fmt.Sprintf("<type arch='%s' machine='%s'>hvm</type></os>", arch, board)
	if !virt {
		os += "<features><acpi/></features>"
	}
	if strings.Contains(strings.Join(devices, ""), "virtio-pmem") {
		os += "<maxMemory slots='2' unit='GiB'>1</maxMemory><cpu><numa><cell cpus='0' memory='64' unit='MiB'/></numa></cpu>"
	}
	return fmt.Appendf(nil, "<domain type='qemu'>\n  <name>t</name>\n  <memory unit='MiB'>64</memory>\n  <os>%s\n  <devices>\n    %s\n  </devices>\n</domain>\n",
		os, strings.Join(devices, "\n    "))
}
