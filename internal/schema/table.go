package schema

const (
	byAlias      = "alias/@name"
	byPCIAddress = "?address/@bus+address/@slot+address/@function"
)

func list(specs ...string) *Rule { return &Rule{List: true, Keys: keys(specs...)} }

func ordered(specs ...string) *Rule { return &Rule{List: true, Order: Ordered, Keys: keys(specs...)} }

func device(kind string, variant *Variant, specs ...string) *Rule {
	return &Rule{List: true, Order: OrderedIfUnaddressed, Kind: kind, Variant: variant, Keys: keys(specs...)}
}

func typed(children ...string) *Variant { return &Variant{"type", children} }

func spelled(spelling Spelling, attrs ...string) *Rule {
	values := map[string]Spelling{}
	for _, attr := range attrs {
		values[attr] = spelling
	}
	return &Rule{Values: values}
}

var anyDevice = device("", nil, byAlias, byPCIAddress)

// table gives the rules by parent/name patterns, in which the parent may be *.
var table = map[string]*Rule{
	// Containers.
	"domain/devices domain/features": {Container: true, Merged: true},
	"domain/metadata":                {Container: true, Silent: true, Opaque: true, FirstWins: true},
	"domain/cputune domain/memtune domain/blkiotune domain/numatune domain/memoryBacking domain/pm domain/perf domain/idmap domain/iothreadids domain/keywrap": {Container: true},

	// The drivers' namespaces.
	"domain/qemu:commandline domain/qemu:capabilities domain/qemu:override": {Container: true, Silent: true, Merged: true},
	"domain/qemu:deprecation": {FirstWins: true},
	"device/qemu:frontend":    {Container: true, Silent: true, Merged: true},
	"override/qemu:device":    {List: true, Silent: true, Order: Ordered, Keys: keys("@alias")},
	"commandline/qemu:arg commandline/bhyve:arg commandline/xen:arg": ordered(),
	"commandline/qemu:env frontend/qemu:property":                    ordered("@name"),
	"capabilities/qemu:add capabilities/qemu:del":                    ordered("@capability"),

	// Devices. libvirt sorts disks by target and controllers by index.
	"devices/disk": {List: true, Variant: typed("source"), Keys: keys(
		"target/@dev", byAlias, "serial", "wwn", "source/@file", "source/@dev", "source/@pool+source/@volume", "source/@protocol+source/@name", byPCIAddress)},
	"devices/controller": {List: true, Kind: "type", Variant: typed("model", "target"), Values: map[string]Spelling{"index": Decimal}, Keys: keys(
		"@type+@index", "@type+@index+@model", byAlias, byPCIAddress)},
	"devices/interface":  device("", typed("source"), "mac/@address", byAlias, "?target/@dev", byPCIAddress),
	"devices/filesystem": device("", typed("source"), "target/@dir", byAlias, "source/@dir", byPCIAddress),
	"devices/hostdev": device("type", typed("source"), byAlias,
		"source/address/@bus+source/address/@slot+source/address/@function", "source/address/@uuid", "source/address/@bus+source/address/@device",
		"source/vendor/@id+source/product/@id", "source/adapter/@name+source/address/@bus+source/address/@target+source/address/@unit", "source/@name", byPCIAddress),
	"devices/channel":                 device("", typed("source", "protocol"), "target/@name", byAlias, "target/@address+target/@port", "?source/@path"),
	"devices/serial devices/parallel": device("", typed("source", "protocol"), "target/@port", byAlias, "?source/@path"),
	"devices/console":                 device("", typed("source", "protocol"), "target/@type+target/@port", byAlias, "?source/@path"),
	"devices/input":                   device("type", nil, "@type+@bus", byAlias, "source/@evdev", "source/@dev", byPCIAddress),
	"devices/graphics":                {List: true, Kind: "type", Variant: typed(), Keys: keys("?@type")},
	"devices/audio":                   {List: true, Variant: typed("input", "output"), Keys: keys("@id")},
	"devices/shmem":                   device("", nil, "@name", byAlias, byPCIAddress),
	"devices/lease":                   list("lockspace+key"),
	"devices/panic":                   list("?@model", byAlias),
	"devices/redirdev":                device("", typed("source", "protocol"), byAlias),
	"devices/memballoon devices/iommu devices/vsock devices/nvram devices/redirfilter devices/emulator": {},

	// Parts of devices.
	"*/address":                    {Variant: typed(), Values: addressValues},
	"address/zpci":                 spelled(CNumber, "uid", "fid"),
	"interface/mac":                spelled(MAC, "address"),
	"interface/model":              spelled(Caseless, "type"),
	"interface/source":             spelled(UUID, "portid"),
	"source/vendor source/product": spelled(CNumber, "id"),
	"controller/target":            {Values: map[string]Spelling{"port": CNumber, "chassis": CNumber, "chassisNr": CNumber, "busNr": CNumber}},
	"virtualport/parameters":       spelled(UUID, "instanceid", "interfaceid"),
	"backend/encryption":           spelled(UUID, "secret"),
	"*/secret":                     {List: true, Keys: keys("@uuid", "@usage"), Values: map[string]Spelling{"uuid": UUID}},
	"*/boot":                       spelled(Caseless, "loadparm"),
	"disk/wwn":                     spelled(Caseless, ""),
	"redirfilter/usbdev":           {List: true, Order: Ordered, Atomic: true, Values: map[string]Spelling{"class": CNumber, "vendor": CNumber, "product": CNumber}},
	"source/host smartcard/certificate oemStrings/entry os/initarg": {List: true, Order: Ordered, Atomic: true},
	"graphics/listen":            {List: true, Order: Ordered, Variant: typed()},
	"rng/backend":                {Variant: &Variant{"model", []string{"source", "protocol"}}},
	"tpm/backend */backingStore": {Variant: typed("source", "device")},
	"serial/source console/source channel/source parallel/source redirdev/source backend/source": {Kind: "mode", Keys: keys("?@mode")},
	"*/seclabel":   {List: true, Variant: typed("label", "imagelabel", "baselabel"), Keys: keys("@model")},
	"*/ip */route": list("@address"),
	"vlan/tag iothreadids/iothread iothreads/iothread vcpus/vcpu distances/sibling memorytune/node": list("@id"),
	"sound/codec":           list("@type"),
	"interface/portForward": list(),
	"portForward/range":     list("@start"),
	"cookies/cookie graphics/channel filterref/parameter": list("@name"),

	// The rest of the domain.
	"os/boot": {List: true, Order: Ordered, Atomic: true},
	"domain/uuid domain/genid domain/hwuuid memory/uuid": spelled(UUID, ""),
	"domain/vcpu domain/iothreads":                       {Values: map[string]Spelling{"": Decimal, "current": Decimal, "cpuset": CPUSet}},
	"domain/cpu":                                         {Variant: &Variant{"mode", []string{"model", "vendor"}}},
	"domain/clock":                                       {Variant: &Variant{"offset", nil}},
	"domain/sysinfo":                                     {List: true, Kind: "type", Keys: keys("@type")},
	"sysinfo/baseBoard":                                  ordered(),
	"*/entry clock/timer cpu/feature firmware/feature perf/event os/initenv": list("@name"),
	"blkiotune/device":      list("path"),
	"cputune/vcpupin":       list("@vcpu"),
	"cputune/iothreadpin":   list("@iothread"),
	"cputune/iothreadsched": list("@iothreads"),
	"cputune/vcpusched cputune/cachetune cputune/memorytune */monitor": list("@vcpus"),
	"numatune/memnode":      list("@cellid"),
	"interconnects/latency": list("@initiator+@target+@type"),
	"idmap/uid idmap/gid":   list("@start"),
	"launchSecurity/policy": spelled(Hex, ""),

	// Numbers with units.
	"domain/memory domain/currentMemory domain/maxMemory controller/pcihole64 target/size target/block target/requested target/current label/size source/pagesize source/alignsize tcg/tb-cache " +
		"memtune/hard_limit memtune/soft_limit memtune/swap_hard_limit memtune/min_guarantee": {Size: &Size{"", kibibyte, kibibyte}},
	"shmem/size metadata_cache/max_size": {Size: &Size{"", 1, 1}},
	"smm/tseg":                           {Size: &Size{"", kibibyte * kibibyte, 1}},
	"cache/size cache/line":              {Size: &Size{"value", kibibyte, kibibyte}},
	"numa/cell":                          {List: true, Keys: keys("@id", "?@cpus"), Order: OrderedIfUnaddressed, Size: &Size{"memory", kibibyte, kibibyte}},
	"hugepages/page":                     {List: true, Keys: keys("@nodeset"), Size: &Size{"size", kibibyte, kibibyte}},
	"cachetune/cache":                    {List: true, Keys: keys("@id+@level+@type"), Size: &Size{"size", 1, 1}},
	"interconnects/bandwidth":            {List: true, Keys: keys("@initiator+@target+@type"), Size: &Size{"value", kibibyte, kibibyte}},
}

// anywhere gives the spelling of attributes that mean the same on every element.
var anywhere = map[string]Spelling{"cpuset": CPUSet, "nodeset": CPUSet, "cpus": CPUSet, "vcpus": CPUSet, "iothreads": CPUSet, "fmode": Decimal, "dmode": Decimal}

var addressValues = map[string]Spelling{
	"domain": CNumber, "bus": CNumber, "slot": CNumber, "function": CNumber, "device": CNumber, "target": CNumber, "unit": CNumber,
	"cssid": CNumber, "ssid": CNumber, "devno": CNumber, "iobase": CNumber, "irq": CNumber, "reg": Hex, "base": Hex,
	"controller": Decimal, "port": Decimal, "uuid": UUID,
}
