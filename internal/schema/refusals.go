package schema

import (
	"cmp"
	"maps"
	"strings"

	"github.com/domkeep/domkeep/internal/schema/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

var refused = lazyGroups(Refused, refusals)

// refusals are what libvirt's schema allows and its QEMU driver does not define, on any
// host. They are those that people run into, and not all that there are.
var refusals = []group{
	{`domain/name@=*/*`, "a domain's name cannot hold a slash", "choose another"},
	{`on_poweroff,on_reboot,on_crash@=rename-restart
	  on_poweroff,on_reboot@=preserve`, "its QEMU driver does not have this action", "use destroy or restart"},
	{`domain/vcpu@current if $above-maximum`, "it is more than the number of vCPUs", "lower it, or raise the number"},
	{`domain/vcpu@=0`, "a domain needs a vCPU", "write 1 or more"},
	{`cpu/topology if $wrong-topology`, "sockets, dies, clusters, cores and threads must multiply to the number of vCPUs",
		"make them agree with <vcpu>"},
	{`domain/maxMemory if $below-memory`, "it is less than <memory>", "raise it"},
	{`cpu@migratable if @mode!=host-passthrough|maximum
	  cpu/cache@mode=passthrough if ../@mode!=host-passthrough|maximum`, "it needs the CPU mode host-passthrough or maximum", "change the mode, or remove it"},
	{`system/entry@ if @name=uuid $other-uuid`, "the UUID in <sysinfo> must be the domain's", "write the same in both"},
	{`devices/*/boot if /os/boot`, "the boot order is given in <os> too", "keep one of the two ways"},
	{`os@firmware=efi if $machine=q35|i440fx /features !/features/acpi
	  os/loader@type=pflash if $machine=q35|i440fx /features !/features/acpi
	  os/loader@type=pflash if $machine=q35|i440fx /os/type/. /memory !/features`, "UEFI needs ACPI on x86", "add <acpi/> to <features>"},
	{`os/loader@secure=yes if $machine=i440fx
	  iommu@model=intel if $machine=i440fx
	  watchdog@model=itco if $machine=i440fx`, "it needs a q35 machine", "change the machine type, or remove it"},
	{`os/bios@useserial=yes if /devices !/devices/serial !/devices/console`, "the domain has no serial port", "add a <serial>"},
	{`controller@type=ide if $machine=q35
	  disk/target@bus=ide if $machine=q35
	  disk/target@dev=hd* if !@bus $machine=q35`, "a q35 machine has no IDE", "use bus='sata'"},
	{`disk/readonly if ../@device!=cdrom ../target/@bus=ide|sata`,
		"an IDE or SATA disk cannot be read-only", "use the bus virtio or scsi"},
	{`disk/driver@io=native if @cache!=none|directsync`,
		"io='native' needs the cache mode none or directsync", "add cache='none'"},
	{`disk/shareable if ../driver/@type=qcow2|qcow|qed|vmdk !../readonly ../@device!=cdrom`,
		"this format cannot be shared for writing", "use a raw image"},
	{`disk/wwn,disk/vendor if . ../target/@bus=virtio|usb
	  disk/target@rotation_rate if @bus=virtio|usb @rotation_rate!=0`, "a disk on this bus cannot have it", "use bus='scsi', or remove it"},
	{`disk/driver@queues,iothread if ../target/@bus=ide|sata|scsi|usb @queues!=0 @iothread!=0`,
		"only a virtio disk can have it", "for a SCSI disk, set it on the controller"},
	{`disk/driver,controller/driver@iothread if $no-such-iothread`,
		"the domain has no such I/O thread", "add <iothreads>, and count from 1"},
	{`iotune/read_bytes_sec,iotune/write_bytes_sec if . .!=0 ../total_bytes_sec/. ../total_bytes_sec/.!=0
	  iotune/read_iops_sec,iotune/write_iops_sec if . .!=0 ../total_iops_sec/. ../total_iops_sec/.!=0
	  iotune/read_bytes_sec_max,iotune/write_bytes_sec_max if . .!=0 ../total_bytes_sec_max/. ../total_bytes_sec_max/.!=0
	  iotune/read_iops_sec_max,iotune/write_iops_sec_max if . .!=0 ../total_iops_sec_max/. ../total_iops_sec_max/.!=0`,
		"a limit on reads or writes cannot stand beside one on their total", "keep one of the two ways"},
	{`graphics@passwd if @type=vnc $long-password`, "a VNC password has at most 8 bytes", "shorten it"},
	{`graphics@listen if listen/@address listen/@address!={@listen}`, "it must be the address of the first <listen>", "keep one of the two"},
	{`interface/driver@rx_queue_size,tx_queue_size if ../model/@type=virtio* $odd-queue-size`,
		"the size of a queue must be a power of two", "use 256, 512 or 1024"},
	{`interface/mtu@size if @size!=0 ../@type=user|direct|mcast|server|client|udp`,
		"this type of interface has no MTU to set", "remove it"},
	{`filesystem/driver@type=virtiofs if !/memoryBacking/access/@mode=shared !/memoryBacking/hugepages !/memoryBacking/source !/cpu/numa/cell/@memAccess=shared`,
		"virtiofs needs shared memory", "add <memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking>"},
	{`channel,redirdev,smartcard@type=spicevmc if !/devices/graphics/@type=spice
	  devices/audio@type=spice if !/devices/graphics/@type=spice`, "it needs a spice display", "add <graphics type='spice'/>, or remove it"},
	{`input@bus=usb if /devices/controller/@model=none
	  controller@model=none if @type=usb $beside-usb
	  hub@type=usb if /devices/controller/@model=none`, "USB is turned off", "give the USB controller a model"},
	{`devices/watchdog if $other-action`, "all watchdogs must have one action", "give them the same"},
	{`input@bus=ps2 if @type=tablet`, "there is no PS/2 tablet", "use the bus usb or virtio"},
	{`os/loader if !. !../@firmware
	  os/nvram if !../loader !../@firmware`, "there is no firmware file", "give <loader> a path, or write <os firmware='efi'>"},
	{`os/firmware if feature !../@firmware`, "features choose a firmware only under <os firmware=...>", "add firmware='efi' to <os>"},
	{`firmware/feature@enabled=yes if @name=enrolled-keys $secure-boot-off`,
		"enrolled keys need secure boot", "turn both on, or enrolled-keys off"},
	{`os/nvram if ../@firmware=bios .
	  os/loader@stateless=no if ../@firmware=bios
	  os/loader@stateless=no if !../@firmware @type!=pflash`, "only UEFI firmware has NVRAM", "use firmware='efi', or remove it"},
	{`os/nvram if ../loader/@stateless=yes .
	  os/nvram@template if ../loader/@stateless=yes`, "a stateless loader has no NVRAM", "remove one of the two"},
	{`os/loader@secure=yes if /features/smm/@state=off
	  os/loader@secure=yes if !../@firmware /features !/features/smm $libvirt=9.0`, "secure boot needs SMM", "write <smm state='on'/> in <features>"},
	{`os/loader@readonly,type if ../@firmware $libvirt=9.0`, "this libvirt chooses the whole loader", "remove <loader>, or the firmware attribute of <os>"},
	{`features/acpi if /os/type/@arch=aarch64 /os/@firmware!=efi /os/loader/@type!=pflash`,
		"ACPI needs UEFI on this architecture", "write <os firmware='efi'>, or remove it"},
	{`graphics@connected=fail|disconnect if @type=vnc @passwd`, "VNC keeps its clients when the password changes", "write connected='keep'"},
	{`disk/address@type=pci|ccw|usb|virtio-mmio if ../target/@bus=ide|sata|scsi|fdc
	  disk/address@type=drive|usb if ../target/@bus=virtio
	  disk/address@type=drive|pci if ../target/@bus=usb`, "this kind of address is for another bus", "remove the <address>, and libvirt chooses one"},
	{`controller@model=pci-root if @type=pci $machine=q35|arm-virt|riscv-virt
	  controller@model=pcie-root if @type=pci $machine=i440fx|pseries|s390`, "it is the root bus of another machine type",
		"remove the PCI controllers and addresses, and libvirt chooses them"},
	{`controller/model@name=pci-bridge|pcie-pci-bridge|i82801b11-bridge if ../@model=pcie-root-port
	  controller/model@name=pcie-root-port|ioh3420 if ../@model ../@model!=pcie-root-port
	  serial/target/model@name=isa-serial if ../@type=usb-serial|pci-serial
	  serial/target/model@name=usb-serial|pci-serial if ../@type=isa-serial`, "it is the model of another type", "remove it, and libvirt chooses one"},
	{`devices/disk@device=lun if @type=file`, "a LUN must be a block device or an iSCSI target", "use device='disk'"},
	{`memory/target/node if . !/cpu/numa/cell .!=0
	  numatune/memnode if !/cpu/numa/cell !/maxMemory`, "the guest has no such NUMA cell", "add it to <cpu><numa>, or remove this"},
	{`domain/memory@=0 if !/cpu/numa/cell`, "a domain needs memory", "write its size"},
	{`domain/vcpu,domain/memory,domain/currentMemory,domain/maxMemory,domain/iothreads@ if $space-after
	  iotune/total_bytes_sec,iotune/read_bytes_sec,iotune/write_bytes_sec@ if $space-after
	  iotune/total_iops_sec,iotune/read_iops_sec,iotune/write_iops_sec@ if $space-after`,
		"libvirt does not read a number that has space after it", "put the end tag right after the number"},
	{`domain/title@ if $line-end`, "a title is one line", "move the rest to <description>"},
	{`domain/maxMemory if . .!=0 !/cpu/numa/cell $machine=q35|i440fx|arm-virt $libvirt=9.0`,
		"memory hotplug needs a NUMA cell", "add one to <cpu><numa>, or remove this"},
	{`domain/maxMemory if . .!=0 !@slots $libvirt=9.0`, "memory hotplug needs slots", "add slots='16'"},
	{`domain/cpu if feature !model/. @mode!=host-model|host-passthrough|maximum !@mode`, "features need a CPU model",
		"add a <model>, or a mode such as host-passthrough"},
	{`domain/cpu/numa if $cells-above-vcpus`, "the cells have more vCPUs than the domain", "raise <vcpu>"},
	{`numatune/memory if !@nodeset @placement!=auto /vcpu/@placement!=auto !../memnode`, "static placement needs the host's nodes",
		"add nodeset, or write placement='auto'"},
	{`devices/*/boot@order=0`, "the boot order counts from 1", "raise it"},
	{`devices/controller if $index-taken`, "another controller of its type has this index", "give each its own"},
	{`devices/*/address@slot=0x1f if @type=pci $on-q35-chipset`, "the chipset's SATA controller is there", "choose another slot"},
	{`disk/target@bus=virtio if ../@device=cdrom
	  disk/target@dev=vd* if !@bus ../@device=cdrom`, "a virtio disk cannot be a CD-ROM", "use the bus sata or scsi, and a name such as sda"},
	{`disk/target@dev if $partition`, "it names a partition", "leave the digits out"},
	{`watchdog/address@type=pci if ../@model=ib700|itco|diag288`, "this model is no PCI device", "remove the <address>"},
	{`interface/vlan/tag@id if $above-vlan`, "a VLAN tag is at most 4095", "lower it"},
	{`interface/mac if $empty-address`, "the address is empty", "write one, or remove the <mac> and libvirt chooses one"},
	{`video/model@primary=yes if $second-primary`, "another video device is the primary one", "remove it from one of them"},
	{`video/model@type=none if $beside-video`, "a video model of none must be the only one", "remove one of them"},
}

// Unique reports whether no two elements in n's place may have the same value for attr.
func (r *Reader) Unique(n *syntax.Node, attr, value string) bool {
	return unique().find(&r.facts, valueAt(n, attr, value), nil) != nil
}

var unique = lazyRows(`
	disk/target@dev
	devices/*/boot@order
	devices/*/alias@name=ua-* if ../@type!=usb|pty !../target/@type=serial
`)

// MeantNICModel returns the common NIC model that a value is a slip for, or "". libvirt hands any name to QEMU.
func MeantNICModel(n *syntax.Node, attr, value string) string {
	value = strings.ToLower(value)
	if attr != "type" || !n.Is("model") || !n.Parent().Is("interface") || MatchesAny("virtio|e1000|e1000e|rtl8139|vmxnet|vmxnet2|vmxnet3", value) {
		return ""
	}
	for _, model := range []string{"virtio", "e1000", "e1000e", "rtl8139", "vmxnet3"} {
		if len(value) < 16 && vocabulary.EditDistance(value, model) == 1 {
			return model
		}
	}
	return ""
}

// Faults holds reasons for which libvirt does not take a domain as it is written, each with
// the first element that has it.
type Faults map[*Discard]*syntax.Node

var (
	notUnique    = &Discard{Refused, "another device has the same", "give each its own"}
	addressTaken = &Discard{Refused, "another device has its address", "give each its own"}
	imageTaken   = &Discard{Refused, "two disks would write to one image", "give each its own"}
	wrongType    = &Discard{Inapplicable, "it belongs to another type", "correct the type, or remove it"}
)

// Refusals returns what libvirt refuses in a domain, and what is for another type than its element has.
func Refusals(domain *syntax.Node, v Version) Faults {
	found, r, taken := Faults{}, ReaderOf(domain, v), map[string]bool{}
	note := func(n *syntax.Node, cause *Discard) {
		if cause != nil && found[cause] == nil {
			found[cause] = n
		}
	}
	claim := func(n *syntax.Node, key string, cause *Discard) {
		if taken[key] {
			note(n, cause)
		}
		taken[key] = true
	}
	for n := range domain.Walk() {
		rule := RuleOf(n)
		if rule.Opaque || !UnderQEMU(domain) {
			continue
		}
		if IsDevice(n) && !n.Is("console") && AddressOf(n) != "" { // a console may be a serial port's twin
			claim(n, AddressOf(n), addressTaken)
		}
		for _, part := range partsOf(n) {
			s := part.setting()
			note(n, refused().find(&r.facts, s, nil).reason())
			if unique().find(&r.facts, s, nil) != nil {
				claim(n, n.Tag()+"@"+s.value, notUnique)
			}
			if t := rule.Content().Attr(s.attr); s.isValue && t != nil && inapplicable(t, n, nil) != nil {
				note(n, wrongType)
			}
		}
	}
	return found
}

// Obstacles returns the Refusals of any libvirt, and what it defines but QEMU does not start: an image that two disks lock.
func Obstacles(domain *syntax.Node) Faults {
	found, locked := Refusals(domain, 0), map[string]bool{}
	for n := range domain.Child("devices").Children() {
		image := writtenImage(n)
		if locked[image] {
			found[imageTaken] = n
		}
		locked[image] = image != ""
	}
	return found
}

// writtenImage returns the path that a disk needs to itself, and "" for any other element.
func writtenImage(n *syntax.Node) string {
	if !Writable(n) || n.Child("shareable") != nil {
		return ""
	}
	return cmp.Or(n.Child("source").Get("file"), n.Child("source").Get("dev"))
}

// Beyond removes the faults that any of the others has too, and returns f.
func (f Faults) Beyond(others ...Faults) Faults {
	for _, other := range others {
		maps.DeleteFunc(f, func(cause *Discard, _ *syntax.Node) bool { return other[cause] != nil })
	}
	return f
}
