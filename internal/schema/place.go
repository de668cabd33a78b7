package schema

import (
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// ranks gives the order in which libvirt writes the children of some elements. An element is
// given by its name, as parent/name, or as name=type; commas join those that have one order.
var ranks = func() map[string]map[syntax.Name]int {
	byParent := map[string]map[syntax.Name]int{}
	for parents, children := range map[string]string{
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
		"iotune,throttlegroup": `total_bytes_sec read_bytes_sec write_bytes_sec total_iops_sec read_iops_sec write_iops_sec total_bytes_sec_max read_bytes_sec_max
			write_bytes_sec_max total_iops_sec_max read_iops_sec_max write_iops_sec_max size_iops_sec group_name
			total_bytes_sec_max_length read_bytes_sec_max_length write_bytes_sec_max_length
			total_iops_sec_max_length read_iops_sec_max_length write_iops_sec_max_length`,
		"interface": `mac source vlan virtualport bandwidth port ip route portForward script downscript target guest model driver backend
			filterref teaming tune link mtu coalesce boot alias rom acpi address`,
		"controller":                      "model target driver pcihole64 alias master acpi address",
		"filesystem":                      "driver binary idmap source target readonly boot alias acpi address",
		"hostdev":                         "driver source readonly shareable teaming boot alias rom acpi address",
		"video":                           "driver model alias acpi address",
		"rng":                             "rate backend driver alias acpi address",
		"interface=hostdev":               "mac driver source vlan virtualport bandwidth target model backend teaming link boot alias rom acpi address",
		"serial,parallel,console,channel": "source protocol log target alias acpi address",
		"redirdev":                        "source protocol log boot alias address",
		"smartcard":                       "source protocol certificate database alias address",
		"input":                           "driver source alias acpi address",
		"graphics":                        "listen channel image jpeg zlib playback streaming mouse clipboard filetransfer gl audio",
		"sound":                           "codec audio driver alias acpi address",
		"audio":                           "input output",
		"tpm,crypto":                      "backend alias acpi address",
		"memballoon,vsock":                "stats cid alias acpi address driver",
		"shmem":                           "model size server msi alias acpi address",
		"lease":                           "lockspace key target",
		"devices/memory":                  "driver uuid source target alias acpi address",
		"memory/source":                   "nodemask pagesize path alignsize pmem",
		"memory/target":                   "size node label readonly block requested current address",
		"backingStore":                    "format source backingStore",
		"source":                          "host snapshot config identity knownHosts address reconnect initiator ssl cookies readahead timeout slices seclabel auth encryption reservations dataStore",
		"hostdev/source,interface/source": "vendor product adapter address host auth initiator",
		"channel/source":                  "clipboard mouse",
		"backend":                         "source protocol",
		"driver":                          "host guest",
		"binary":                          "cache sandbox lock thread_pool",
		"bandwidth":                       "inbound outbound",
		"blkiotune":                       "weight device",
		"blkiotune/device":                "path weight read_iops_sec write_iops_sec read_bytes_sec write_bytes_sec",
		"numatune":                        "memory memnode",
		"cache":                           "size line",
		"idmap":                           "uid gid",
		"pm":                              "suspend-to-mem suspend-to-disk",
		"commandline":                     "qemu:arg qemu:env",
		"capabilities":                    "qemu:add qemu:del",
	} {
		rank := map[syntax.Name]int{}
		for i, text := range strings.Fields(children) {
			prefix, local := syntax.SplitTag(text)
			rank[syntax.Name{Space: WellKnown.URI(prefix), Local: local}] = i + 1
		}
		for _, parent := range strings.Split(parents, ",") {
			byParent[parent] = rank
		}
	}
	return byParent
}()

func ranksIn(parent *syntax.Node) map[syntax.Name]int {
	tag := tagOf(parent)
	if rank := ranks[parent.Parent().Tag()+"/"+tag]; rank != nil {
		return rank
	}
	if rank := ranks[tag+"="+parent.Get("type")]; rank != nil {
		return rank
	}
	return ranks[tag]
}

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
	if rank := ranksIn(parent); rank[name] > 0 {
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
