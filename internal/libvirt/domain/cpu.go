package domain

import (
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// cpuElements are the vCPUs, their model and NUMA cells, the I/O threads, and where the host runs them.
var cpuElements = []libvirt.Element{
	{
		Path: "domain/vcpu",
		Facts: []fact{
			{Added: always},
			{Needs: "."},
			{At: ".", Added: "1"},
			{At: ".", Refused: "0", Why: because("a domain needs a vCPU", "write 1 or more")},
			{At: ".", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "@cpuset", Unseen: always},
			{At: "@cpuset", If: "@placement=auto", Dropped: always, Why: placementIsAuto},
			{At: "@current", Omitted: "{.}", Governed: always},
			{At: "@current", When: isAboveMaximum, Refused: always,
				Why: because("it is more than the number of vCPUs", "lower it, or raise the number")},
			{At: "@placement", Added: "static", Unseen: always},
			{At: "@placement", If: "/numatune/memory/@placement=auto", Added: "auto"},
			{At: "@placement", If: "!/numatune/memory/@placement=auto", Redundant: "static"},
			{At: "@placement", If: "/numatune/memory/@placement=auto !@cpuset !/cputune/vcpupin !/cputune/emulatorpin",
				Dropped: "static", Becomes: "auto", Why: placementIsAuto},
			{At: "@current", Live: libvirt.SetVCPUs},
		},
	},
	{
		Path: "domain/vcpus",
		Facts: []fact{
			{At: "vcpu", If: "/vcpus/vcpu", Added: always},
			{At: "vcpu", Needs: "@id @enabled"},
			{At: "vcpu/@hotpluggable", Added: "no", Unchecked: always},
			{At: "vcpu/@hotpluggable", If: "@enabled=no", Added: "yes"},
			{At: "vcpu/@id vcpu/@enabled", Added: always},
			{At: "vcpu/@order", AddedAtStart: always},
		},
	},
	{
		Path:     "domain/cpu",
		Variant:  variant("mode", "model", "vendor"),
		Children: "model vendor topology cache maxphysaddr feature numa",
		Derived: []libvirt.Derivation{
			{Values: "@match @check @migratable model", From: "@mode model/."},
		},
		Facts: []fact{
			{Added: always},
			{When: hasDefaultCPU, Redundant: always},
			{If: "feature !model/. @mode!=host-model|host-passthrough|maximum !@mode", Refused: always,
				Why: because("features need a CPU model", "add a <model>, or a mode such as host-passthrough")},
			{If: "@mode=custom $machine=q35|i440fx /os/type/@arch=x86_64", Gets: "model/.=qemu64"},
			{At: "@check", If: "@mode!=host-model", Added: "none", Assumed: "none"},
			{At: "@check", If: "@mode=host-model", Added: "partial", Assumed: "partial"},
			{At: "@check", If: "../@type!=qemu", Added: "partial"}, // unmeasured
			{At: "@check", AddedAtStart: "full"},
			{At: "@check", ReplacedAtStart: always, Becomes: "full"},
			{At: "@check", If: "@mode=host-passthrough", Redundant: "none"},
			{At: "@match", Added: "exact", Unseen: "exact|strict", Unchecked: always},
			{At: "@match", If: "@mode=host-model|host-passthrough|maximum", Omitted: always},
			{At: "@match", ReplacedAtStart: always, Becomes: "exact"},
			{At: "@migratable", If: "../@type!=qemu", Added: "on"}, // unmeasured
			{At: "@migratable", If: "../@type=qemu", Added: always},
			{At: "@migratable @deprecated_features", Unchecked: always},
			{At: "@migratable", If: "@mode!=host-passthrough|maximum", Refused: always, Why: needsPassthrough},
			{At: "@mode", Added: "custom"},
			{At: "@mode", If: "../@type=kvm $machine=s390|pseries", Added: "host-model|host-passthrough"}, // unmeasured
			{At: "@mode", ReplacedAtStart: "host-model", Becomes: "custom"},
			{At: "@mode", If: "/cpu/model/.", Governed: always},
			{At: "@mode @match @check", When: hasDefaultCPU, Redundant: always},
			{At: "cache maxphysaddr", Needs: "@mode"},
			{At: "cache/@mode", If: "../@mode!=host-passthrough|maximum", Refused: "passthrough",
				Why: needsPassthrough},
			{At: "feature", If: "@name=sve /cpu/feature/@name=sve*", Added: always},
			{At: "feature", Needs: "@name"},
			{At: "feature/@name", Added: "sve", AddedAtStart: always},
			{At: "feature/@policy", Added: "require", AddedAtStart: always, Assumed: "require"},
			{At: "feature/@policy", ReplacedAtStart: "optional", Becomes: "require|disable"},
			{At: "maxphysaddr/@limit", Unchecked: always},
			{At: "model", Added: always},
			{At: "model", When: hasDefaultCPU, Redundant: always},
			{At: "model", If: ". ../@mode=host-passthrough|maximum", Dropped: always,
				Why: because("this CPU mode takes no model", "use mode='custom', or remove it")},
			{At: "model/.",
				Added:        "qemu64|qemu32|qemu|POWER7|POWER8|POWER9|POWER10|POWER11|cortex-a15|rv64|rv32|la464",
				AddedAtStart: always},
			{At: "model/.", If: "$machine=other", Added: always},
			{At: "model/. model/@fallback", When: hasDefaultCPU, Redundant: always},
			{At: "model/@fallback", If: "!/cpu/model/.", Added: "forbid"},
			{At: "model/@fallback", If: "/cpu/model/.", Added: "allow"},
			{At: "model/@fallback", AddedAtStart: "forbid", Omitted: "allow", Unseen: always},
			{At: "model/@fallback", If: "!.", Omitted: always},
			{At: "model/@fallback", ReplacedAtStart: always, Becomes: "forbid"},
			{At: "numa numa/cell", If: "/maxMemory !/cpu/numa/cell", Added: always},
			{At: "numa", Needs: "cell"},
			{At: "numa", When: exceedsVCPUs, Refused: always,
				Why: because("the cells have more vCPUs than the domain", "raise <vcpu>")},
			{At: "numa/cell", Needs: "@memory"},
			{At: "numa/cell/@cpus numa/cell/@memory", If: "/maxMemory !/cpu/numa/cell", Added: always},
			{At: "numa/cell/@cpus", If: "@id=0", Unchecked: always},
			{At: "numa/cell/@memAccess numa/cell/@discard", Unseen: always},
			{At: "numa/cell/@unit numa/cell/@id", Added: always},
			{At: "numa/cell/cache numa/interconnects", Unchecked: always},
			{At: "numa/cell/cache", Needs: "@level size/@value line/@value"},
			{At: "numa/cell/cache/@associativity numa/cell/cache/@policy", Omitted: "none"},
			{At: "numa/cell/distances numa/cell/distances/sibling", If: "/cpu/numa/cell/distances", Added: always},
			{At: "numa/cell/distances/sibling", Needs: "@id @value"},
			{At: "numa/cell/distances/sibling/@id numa/cell/distances/sibling/@value", Added: always},
			{At: "numa/interconnects/bandwidth/@cache", Omitted: "0"},
			{At: "numa/interconnects/latency numa/interconnects/bandwidth", Needs: "@initiator @target @type @value"},
			{At: "numa/interconnects/latency/@cache", Omitted: "0"},
			{At: "topology", Needs: "@sockets @cores @threads"},
			{At: "topology", When: missesVCPUCount, Refused: always,
				Why: because("sockets, dies, clusters, cores and threads must multiply to the number of vCPUs",
					"make them agree with <vcpu>")},
			{At: "topology/@clusters", Added: "1", Assumed: "1"},
			{At: "topology/@dies", Default: "1"},
			{At: "vendor feature", AddedAtStart: always},
			{At: "vendor/.", AddedAtStart: always},
			{At: "numa/cell/@cpus", Rewrites: getsUnassignedCPUs},
		},
	},
	{Path: "cpu/feature", Keys: keys{key("@name")}},
	{
		Path: "cpu/numa",
		Derived: []libvirt.Derivation{
			{Values: "cell/distances", From: "cell/distances cell/@id"},
		},
	},
	{
		Path:      "domain/cputune",
		Container: true,
		Children: `shares period quota global_period global_quota emulator_period emulator_quota iothread_period
			iothread_quota vcpupin emulatorpin iothreadpin emulatorsched vcpusched iothreadsched cachetune
			memorytune`,
		Facts: []fact{
			{Unseen: always},
			{At: "*/.", Omitted: "0"},
			{At: "emulatorpin", Needs: "@cpuset"},
			{At: "emulatorsched/@priority", If: "@scheduler=batch|idle", Dropped: always, Why: noPriority},
			{At: "iothreadpin", Needs: "@iothread @cpuset"},
			{At: "iothreadsched", Needs: "@iothreads @scheduler"},
			{At: "iothreadsched/@priority", If: "@scheduler=batch|idle", Dropped: always, Why: noPriority},
			{At: "vcpupin", Needs: "@vcpu @cpuset"},
			{At: "vcpupin", When: pinsMissingVCPU, Dropped: always,
				Why: because("the domain has no such vCPU", "count vCPUs from 0, or raise <vcpu>")},
			{At: "vcpusched", Needs: "@vcpus @scheduler"},
			{At: "vcpusched iothreadsched emulatorsched", If: "@scheduler=fifo|rr", Needs: "@priority"},
			{At: "vcpusched/@priority", If: "@scheduler=batch|idle", Dropped: always, Why: noPriority},
			{At: "vcpupin", Live: libvirt.PinVCPU},
		},
	},
	{Path: "cputune/vcpupin", Keys: keys{key("@vcpu")}},
	{Path: "cputune/iothreadpin", Keys: keys{key("@iothread")}},
	{Path: "cputune/iothreadsched", Keys: keys{key("@iothreads")}},
	{
		Path: "cputune/vcpusched cputune/cachetune cputune/memorytune cputune/energytune */monitor",
		Keys: keys{key("@vcpus")},
	},
	{
		Path:      "domain/numatune",
		Container: true,
		Children:  "memory memnode",
		Facts: []fact{
			{If: "/vcpu/@placement=auto", Added: always},
			{Unseen: always},
			{At: "memnode", Needs: "@cellid @nodeset"},
			{At: "memnode", If: "!/cpu/numa/cell !/maxMemory", Refused: always, Why: noSuchCell},
			{At: "memnode/@mode", Added: "strict"},
			{At: "memory", If: "/vcpu/@placement=auto", Added: always},
			{At: "memory", If: "@placement=static", Needs: "@nodeset"},
			{At: "memory", If: "!@nodeset @placement!=auto /vcpu/@placement!=auto !../memnode", Refused: always,
				Why: because("static placement needs the host's nodes", "add nodeset, or write placement='auto'")},
			{At: "memory/@mode", Added: "strict"},
			{At: "memory/@nodeset", If: "@placement=auto", Dropped: always, Why: placementIsAuto},
			{At: "memory/@placement", If: "/vcpu/@placement=auto !/numatune/memory/@nodeset", Added: "auto"},
			{At: "memory/@placement", Omitted: "static"},
		},
	},
	{Path: "numatune/memnode", Keys: keys{key("@cellid")}},
	{
		Path: "domain/iothreads",
		Facts: []fact{
			{If: "/iothreadids/iothread", Added: always},
			{Unseen: always},
			{At: ".", If: "/iothreadids/iothread", Added: always},
			{At: ".", Omitted: "0"},
			{At: ".", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
		},
	},
	{
		Path:      "domain/iothreadids",
		Container: true,
		Facts: []fact{
			{AddedAtStart: always, Unseen: always},
			{At: "iothread", If: "/iothreads", Added: always},
			{At: "iothread", AddedAtStart: always},
			{At: "iothread", Needs: "@id"},
			{At: "iothread/@id", Added: always},
		},
	},
	{
		Path: "iothreadids/iothread iothreads/iothread iothread/queue vcpus/vcpu distances/sibling memorytune/node",
		Keys: keys{key("@id")},
	},
	{Path: "domain/defaultiothread", Facts: []fact{{Unseen: always}}},
	{Path: "cell/cache", Keys: keys{key("@level")}, Children: "size line"},
	{
		Path:  "numa/cell",
		Keys:  keys{key("@id"), weak("@cpus")},
		Order: libvirt.OrderedIfUnaddressed,
		Size:  &libvirt.Size{Attr: "memory", DefaultUnit: libvirt.KiB, Granule: libvirt.KiB},
	},
	{Path: "interconnects/latency", Keys: keys{key("@initiator @target @type")}},
	{
		Path: "interconnects/bandwidth",
		Keys: keys{key("@initiator @target @type")},
		Size: &libvirt.Size{Attr: "value", DefaultUnit: libvirt.KiB, Granule: libvirt.KiB},
	},
	{
		Path: "cachetune/cache",
		Keys: keys{key("@id @level @type")},
		Size: &libvirt.Size{Attr: "size", DefaultUnit: 1, Granule: 1},
	},
	{
		Path: "cache/size cache/line",
		Size: &libvirt.Size{Attr: "value", DefaultUnit: libvirt.KiB, Granule: libvirt.KiB},
	},
}

var (
	noPriority = because("only the schedulers fifo and rr have a priority",
		"choose one of those, or remove it")
	noSuchCell       = because("the guest has no such NUMA cell", "add it to <cpu><numa>, or remove this")
	placementIsAuto  = because("the placement is auto", "make the placement static, or remove the setting")
	needsPassthrough = because("it needs the CPU mode host-passthrough or maximum",
		"change the mode, or remove it")
)

func vcpuCount(dom *syntax.Node) uint64 {
	count, _ := libvirt.Decimal.Number(dom.Child("vcpu").Text()) // A domain without <vcpu> gives 0 here.
	return max(count, 1)
}

// statesVCPUs reports whether the number of vCPUs is known, and not left for another document to give.
func statesVCPUs(dom *syntax.Node) bool { return dom.Child("vcpu") != nil || isWhole(dom) }

func pinsMissingVCPU(dom, pin *syntax.Node) bool {
	return dom.Child("vcpu") != nil && number(pin, "vcpu") >= vcpuCount(dom)
}

func isAboveMaximum(dom, vcpu *syntax.Node) bool { return number(vcpu, "current") > vcpuCount(dom) }

func missesVCPUCount(dom, topology *syntax.Node) bool {
	product := uint64(1)
	for _, attr := range []string{"sockets", "dies", "clusters", "cores", "threads"} {
		product *= max(1, number(topology, attr))
	}
	return statesVCPUs(dom) && product != vcpuCount(dom)
}

func exceedsVCPUs(dom, numa *syntax.Node) bool {
	count := 0
	for cell := range numa.Named(syntax.Plain("cell")) {
		cpus, _ := libvirt.ParseCPUSet(cell.Get("cpus")) // A set that cannot be read has no members.
		count += len(libvirt.Members(cpus))
	}
	return statesVCPUs(dom) && uint64(count) > vcpuCount(dom)
}

func namesMissingIOThread(dom, driver *syntax.Node) bool {
	count, _ := libvirt.Decimal.Number(dom.Child("iothreads").Text()) // A domain without <iothreads> gives 0 here.
	return dom.Child("iothreadids").First() == nil && number(driver, "iothread") > count
}

func hasDefaultCPU(dom, _ *syntax.Node) bool {
	cpu := dom.Child("cpu")
	return spelled(cpu) == "=qemu64 check=none fallback=forbid match=exact mode=custom" && cpu.First() == cpu.Last() &&
		dom.Child("os").Child("type").Get("arch") == "x86_64"
}

// getsUnassignedCPUs reports whether the first NUMA cell has gained the vCPUs that no cell has.
func getsUnassignedCPUs(_ *libvirt.Defaults, declared, dumped libvirt.Setting) bool {
	cell := declared.Node
	rest, counted := libvirt.ParseCPUSet("0-" + strconv.FormatUint(vcpuCount(cell.Root())-1, 10))
	got, readable := libvirt.ParseCPUSet(dumped.Value)
	if !counted || !readable || cell.Parent().Child("cell") != cell {
		return false
	}
	for other := cell.Next(); other != nil; other = other.Next() {
		if taken, readable := libvirt.ParseCPUSet(other.Get("cpus")); readable {
			rest.AndNot(rest, taken)
		}
	}
	return rest.Cmp(got) == 0
}

// CPUFeature returns the feature of a domain's CPU that has a name, or nil.
func CPUFeature(dom *syntax.Node, name string) *syntax.Node {
	for feature := range dom.Child("cpu").Named(syntax.Plain("feature")) {
		if feature.Get("name") == name {
			return feature
		}
	}
	return nil
}
