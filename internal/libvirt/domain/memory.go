package domain

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// memoryElements are the amounts of memory, what backs them, and the devices that change them.
var memoryElements = []libvirt.Element{
	{
		Path:     "devices/memory",
		Children: "driver uuid source target alias acpi address",
		Facts: []fact{
			{Needs: "@model target/size/."},
			{If: "@model=nvdimm|virtio-pmem", Needs: "source/path/."},
			{At: "@access", If: "@model=virtio-pmem", Added: "shared"},
			{At: "@access @discard", Unseen: always},
			{At: "driver", Unchecked: always},
			{At: "source/alignsize source/pmem target/label target/readonly", If: "../../@model!=nvdimm",
				Dropped: always, Why: notForThisModel},
			{At: "source/nodemask source/pagesize", If: "../../@model=nvdimm|virtio-pmem", Dropped: always,
				Why: notForThisModel},
			{At: "source/pagesize source/nodemask source/path", Unseen: always},
			{At: "source/pagesize/.", Omitted: "0"},
			{At: "source/pagesize/@unit", Omitted: always},
			{At: "source/path", If: "../../@model=dimm|virtio-mem", Dropped: always, Why: notForThisModel},
			{At: "target/@dynamicMemslots", If: "../@model!=virtio-mem", Dropped: always, Why: notForThisModel},
			{At: "target/address", If: "../../@model=dimm|nvdimm", Unchecked: always},
			{At: "target/block target/requested", If: "../../@model!=virtio-mem", Dropped: always,
				Why: notForThisModel},
			{At: "target/current", State: always},
			{At: "target/current/. target/current/@unit", State: always},
			{At: "target/node target/requested", Added: always},
			{At: "target/node", If: ". !/cpu/numa/cell .!=0", Refused: always, Why: noSuchCell},
			{At: "target/node", If: ". /cpu/numa/cell", When: namesMissingCell, Refused: always, Why: noSuchCell},
			{At: "target/node/.", Added: "0"},
			{At: "target/requested/.", Added: "0"},
			{At: "target/requested/@unit", Added: always},
			{At: "target/requested/@unit", If: "!.", Omitted: always},
			{At: "uuid", If: "$machine=pseries", Added: always},
			{At: "uuid/.", Added: always},
			{If: "/maxMemory @model=dimm|nvdimm", Pluggable: always},
		},
	},
	{
		Path: "domain/memory",
		Facts: []fact{
			{If: "/cpu/numa/cell", Added: always},
			{At: ".", If: "/cpu/numa/cell", Added: always},
			{At: ".", If: "!/cpu/numa/cell", Refused: "0", Why: because("a domain needs memory", "write its size")},
			{At: ".", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "@dumpCore", Unseen: always},
			{At: "@unit", Added: always},
			{At: ".", When: differsFromCells, Overruled: always,
				Why: because("it takes the sum of the NUMA cells and the memory devices",
					"make the two agree, or leave <memory> out")},
		},
	},
	{Path: "memory/source", Children: "nodemask pagesize path alignsize pmem"},
	{Path: "memory/target", Children: "size node label readonly block requested current address"},
	{
		Path: "domain/currentMemory",
		Facts: []fact{
			{Added: always},
			{If: "/memory", Governed: always},
			{If: "/cpu/numa/cell", Governed: always},
			{If: ".={../memory}", Redundant: always},
			// A migration keeps the balloon as it is.
			{Unseen: always},
			{At: ".", Added: "{../memory}"},
			{At: ". @unit", If: ".={../memory}", Redundant: always},
			{At: ".", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
			{At: "@unit", Added: always},
			{At: ".", When: isAboveMemory, Overruled: always,
				Why: because("it cannot be more than the domain's memory", "raise <memory>, or lower this")},
			{Live: libvirt.SetBalloon},
		},
	},
	{
		Path: "domain/maxMemory",
		Facts: []fact{
			{When: isBelowMemory, Refused: always, Why: because("it is less than <memory>", "raise it")},
			{If: ". .!=0 !/cpu/numa/cell $machine=q35|i440fx|arm-virt", Before: 9_01, Refused: always,
				Why: because("memory hotplug needs a NUMA cell", "add one to <cpu><numa>, or remove this")},
			{If: ". .!=0 !@slots", Before: 9_01, Refused: always,
				Why: because("memory hotplug needs slots", "add slots='16'")},
			{At: ".", When: endsInSpace, Refused: always, Why: spaceAfterNumber},
		},
	},
	{
		Path:      "domain/memoryBacking",
		Container: true,
		Children:  "hugepages nosharepages locked source access allocation discard",
		Facts: []fact{
			{At: "allocation/@threads", Omitted: "0"},
			{At: "hugepages", Flag: always, Unseen: always},
			{At: "hugepages/page", Needs: "@size"},
			{At: "hugepages/page/@nodeset", If: "!/cpu/numa", Omitted: "0"},
			{At: "hugepages/page/@unit", Added: always},
			{At: "nosharepages locked access allocation discard", Unseen: always},
		},
	},
	{
		Path:      "domain/memtune",
		Container: true,
		Children:  "hard_limit soft_limit min_guarantee swap_hard_limit",
		Facts: []fact{
			{Unseen: always},
			{At: "*/.", Omitted: "0|9007199254740991"},
			{At: "*/@unit", Omitted: always},
		},
	},
	{
		Path:     "devices/memballoon",
		Single:   true,
		Alias:    "balloon",
		Children: "stats cid alias acpi address driver",
		Facts: []fact{
			{If: "$machine!=arm-virt|loongarch-virt|riscv-virt", Added: always},
			{If: "$machine=riscv-virt", Before: 12_00, Added: always},
			{Needs: "@model"},
			{At: "@model", Added: "virtio|xen"},
			{At: "stats", Unseen: always},
			{At: "stats/@period", Omitted: "0"},
		},
	},
	{
		Path: "hugepages/page",
		Keys: keys{key("@nodeset")},
		Size: &libvirt.Size{Attr: "size", DefaultUnit: libvirt.KiB, Granule: libvirt.KiB},
	},
}

func isBelowMemory(dom, maximum *syntax.Node) bool {
	bytes := libvirt.BytesOf(maximum)
	return dom.Child("cpu").Child("numa") == nil && bytes != 0 && bytes < libvirt.BytesOf(dom.Child("memory"))
}

func differsFromCells(_, memory *syntax.Node) bool {
	return libvirt.BytesOf(memory) != TotalMemory(memory.Parent())
}

func isAboveMemory(_, current *syntax.Node) bool {
	total := TotalMemory(current.Parent())
	return total != 0 && libvirt.BytesOf(current) > total
}

// TotalMemory returns a domain's memory: the sum of its NUMA cells and memory devices, or else what it states.
func TotalMemory(dom *syntax.Node) uint64 {
	cells := dom.Child("cpu").Child("numa")
	if cells.Child("cell") == nil {
		return libvirt.BytesOf(dom.Child("memory"))
	}
	total := pluggedMemory(dom)
	for cell := range cells.Named(syntax.Plain("cell")) {
		total += libvirt.BytesOf(cell)
	}
	return total
}

// pluggedMemory returns the size of a domain's memory devices.
func pluggedMemory(dom *syntax.Node) (sum uint64) {
	for device := range dom.Child("devices").Named(syntax.Plain("memory")) {
		sum += libvirt.BytesOf(device.Child("target").Child("size"))
	}
	return sum
}

// resizes reports whether libvirt works out the amount of dumped for itself.
func resizes(d *libvirt.Defaults, declared, dumped *syntax.Node) bool {
	const powerBlock = 256 * libvirt.MiB // POWER takes memory in such blocks (qemuDomainAlignMemorySizes).
	from, to, parent := libvirt.BytesOf(declared), libvirt.BytesOf(dumped), declared.Parent()
	isTotal, isCurrent := declared.Is("memory"), declared.Is("currentMemory")
	onPower := d.Holds("$machine=pseries", declared)
	switch {
	case isTotal && parent.Child("cpu").Child("numa").Child("cell") != nil:
		return to == TotalMemory(dumped.Parent())
	case isTotal && onPower && to-pluggedMemory(dumped.Parent()) == from-pluggedMemory(parent):
		return true // The total has grown with the memory devices.
	case (isTotal || isCurrent) && onPower && d.Running && to == roundUp(from, powerBlock):
		return true
	case isCurrent && (from == 0 || from >= min(TotalMemory(parent), TotalMemory(dumped.Parent()))):
		return to == TotalMemory(dumped.Parent())
	case declared.Is("size") && parent.Is("target") && onPower:
		label := libvirt.BytesOf(parent.Child("label").Child("size")) // An NVDIMM's label lies beside its blocks.
		return to == roundUp(from, powerBlock) || label != 0 && from > label && to == (from-label)/powerBlock*powerBlock+label
	}
	// QEMU gets whole mebibytes, and a live dump that was defined again keeps them.
	return (isTotal || isCurrent || d.Running) && from != 0 && to == roundUp(from, libvirt.MiB)
}

func roundUp(amount, unit uint64) uint64 { return (amount + unit - 1) / unit * unit }

// SourceOf returns the element of a domain whose amount an undeclared attribute of n (or n,
// if attr is "") must equal, or nil.
func SourceOf(n *syntax.Node, attr string, domain *syntax.Node) *syntax.Node {
	if n.Parent().Parent() != nil {
		return nil
	}
	return domain.Child(map[string]string{"currentMemory@": "memory", "vcpu@current": "vcpu"}[n.Tag()+"@"+attr])
}

// namesMissingCell reports whether the text of n is the number of no NUMA cell. libvirt numbers those without a gap.
func namesMissingCell(dom, n *syntax.Node) bool {
	cell, isNumber := libvirt.Decimal.Number(n.Text())
	return isNumber && cell >= uint64(len(slices.Collect(dom.Child("cpu").Child("numa").Named(syntax.Plain("cell")))))
}
