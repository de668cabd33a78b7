package schema

import (
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// ranks gives the order in which libvirt writes the children of some elements.
var ranks = func() map[string]map[syntax.Name]int {
	byParent := map[string]map[syntax.Name]int{}
	for parent, children := range map[string]string{
		"domain": `name uuid hwuuid genid title description metadata maxMemory memory currentMemory blkiotune memtune memoryBacking
			vcpu vcpus iothreads iothreadids defaultiothread throttlegroups cputune numatune iommufd resource sysinfo bootloader bootloader_args os idmap features cpu clock
			on_poweroff on_reboot on_crash on_lockfailure pm perf devices seclabel keywrap launchSecurity
			qemu:commandline qemu:capabilities qemu:override qemu:deprecation`,
		"devices": `emulator disk controller lease filesystem interface smartcard serial parallel console channel input tpm
			graphics sound audio video hostdev redirdev redirfilter hub watchdog memballoon rng nvram panic shmem memory iommu vsock crypto pstore`,
		"os":  "type firmware init initarg initenv initdir inituser initgroup loader nvram varstore kernel initrd cmdline shim dtb root acpi boot bootmenu bios smbios",
		"cpu": "model vendor topology cache maxphysaddr feature numa",
		"features": `acpi apic pae hap viridian privnet hyperv kvm pvspinlock capabilities pmu vmport gic smm ioapic hpt vmcoreinfo htm nested-hv
			msrs ccf-assist xen cfpc sbbc ibs tcg async-teardown ras ps2 aia`,
		"hyperv": "relaxed vapic spinlocks vpindex runtime synic stimer reset vendor_id frequencies reenlightenment tlbflush ipi evmcs avic",
		"kvm":    "hidden hint-dedicated poll-control pv-ipi dirty-ring",
		"cputune": `shares period quota global_period global_quota emulator_period emulator_quota iothread_period iothread_quota
			vcpupin emulatorpin iothreadpin emulatorsched vcpusched iothreadsched cachetune memorytune`,
		"memtune":       "hard_limit soft_limit min_guarantee swap_hard_limit",
		"memoryBacking": "hugepages nosharepages locked source access allocation discard",
		"disk": `driver auth source backingStore geometry blockio mirror target throttlefilters iotune readonly shareable transient
			serial wwn vendor product encryption boot alias acpi address`,
		"iotune": `total_bytes_sec read_bytes_sec write_bytes_sec total_iops_sec read_iops_sec write_iops_sec total_bytes_sec_max read_bytes_sec_max
			write_bytes_sec_max total_iops_sec_max read_iops_sec_max write_iops_sec_max size_iops_sec group_name`,
		"interface": `mac source vlan virtualport bandwidth port ip route portForward script downscript target guest model driver backend
			filterref teaming tune link mtu coalesce boot alias rom acpi address`,
		"controller":   "model target driver pcihole64 alias master acpi address",
		"filesystem":   "driver binary idmap source target readonly boot alias acpi address",
		"hostdev":      "driver source readonly shareable teaming boot alias rom acpi address",
		"video":        "driver model alias acpi address",
		"rng":          "rate backend driver alias acpi address",
		"commandline":  "qemu:arg qemu:env",
		"capabilities": "qemu:add qemu:del",
	} {
		byParent[parent] = map[syntax.Name]int{}
		for i, text := range strings.Fields(children) {
			prefix, local := syntax.SplitTag(text)
			byParent[parent][syntax.Name{Space: WellKnown.URI(prefix), Local: local}] = i + 1
		}
	}
	return byParent
}()

// Place returns the child of parent that a new child called name should follow,
// or nil if it should come first: its last namesake, or else the place where
// libvirt would write it.
func Place(parent *syntax.Node, name syntax.Name) *syntax.Node {
	for c := parent.Last(); c != nil; c = c.Prev() {
		if c.Name() == name {
			return c
		}
	}
	after := parent.Last()
	if rank := ranks[tagOf(parent)]; rank[name] > 0 {
		for after != nil && rank[after.Name()] > rank[name] {
			after = after.Prev()
		}
	}
	return after
}

// Insert adds a copy of src to parent, following after, with libvirt's
// namespaces declared where libvirt declares them.
func Insert(parent, src, after *syntax.Node) (*syntax.Node, error) {
	if RuleOf(parent).Opaque {
		return parent.Insert(src, after, nil)
	}
	return parent.Insert(src, after, WellKnown)
}

// Append is Insert at the place that Place chooses.
func Append(parent, src *syntax.Node) (*syntax.Node, error) {
	return Insert(parent, src, Place(parent, src.Name()))
}

// Template returns a free-standing element with attributes given as name, value, name, value.
func Template(name syntax.Name, attrs ...string) (*syntax.Node, error) {
	return syntax.Template(name, WellKnown.Prefix(name.Space), Attrs(attrs...)...)
}

// Attrs returns the attributes that are given as name, value, name, value.
func Attrs(pairs ...string) []syntax.Attr {
	list := make([]syntax.Attr, 0, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		list = append(list, syntax.Attr{Name: syntax.Plain(pairs[i]), Value: pairs[i+1]})
	}
	return list
}

// Add is Append of a Template.
func Add(parent *syntax.Node, name syntax.Name, attrs ...string) (*syntax.Node, error) {
	src, err := Template(name, attrs...)
	if err != nil {
		return nil, err
	}
	return Append(parent, src)
}

// Ensure returns the first child of parent called name, which it adds if there is none.
func Ensure(parent *syntax.Node, name syntax.Name) (*syntax.Node, error) {
	if found := parent.Find(name); found != nil {
		return found, nil
	}
	return Add(parent, name)
}

// RemoveTidily removes n, and then each silent ancestor that is left with nothing in it.
func RemoveTidily(n *syntax.Node) {
	for {
		parent := n.Parent()
		n.Remove()
		if !parent.Empty() || !RuleOf(parent).Silent {
			return
		}
		n = parent
	}
}
