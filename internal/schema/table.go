package schema

const (
	byAlias      = "alias/@name"
	byPCIAddress = "?address/@bus+address/@slot+address/@function"
)

// A key is a path of child names that ends in an @attribute or an element's text. + joins the fields of one
// key. A leading ? marks a key that another element may take over, such as an address. A leading ! marks one
// that says what the element is, so that another value makes it another element. A leading ~ marks one that
// several devices may have. The first key names the element in reports, so put new ones last.

// keyed is the rule for the items of a list whose order means nothing.
func keyed(specs ...string) *Rule { return &Rule{Keys: keys(specs...)} }

// ordered is the rule for the items of a list whose order counts.
func ordered(specs ...string) *Rule { return &Rule{Order: Ordered, Keys: keys(specs...)} }

// device is the rule for a device. kind, if it is not "", is an attribute in which two that are one never differ.
func device(kind string, variant *Variant, specs ...string) *Rule {
	return &Rule{Order: OrderedIfUnaddressed, Kind: kind, Variant: variant, Keys: keys(specs...)}
}

// typed says that the children, and the meaning of the attributes, depend on the attribute type.
func typed(children ...string) *Variant { return &Variant{"type", children} }

// spelled says how libvirt reads the attributes, where its schema does not.
func spelled(spelling Spelling, attrs ...string) *Rule {
	values := map[string]Spelling{}
	for _, attr := range attrs {
		values[attr] = spelling
	}
	return &Rule{Values: values}
}

// table holds what the schema does not say, by parent/name patterns. The parent may
// be *, and so may the name of a device.
var table = map[string]*Rule{
	// Containers.
	"domain/devices domain/features": {Container: true, Merged: true},
	"domain/metadata":                {Container: true, Silent: true, Opaque: true, FirstWins: true},
	"domain/cputune domain/memtune domain/blkiotune domain/numatune domain/memoryBacking domain/pm domain/perf domain/idmap domain/iothreadids domain/keywrap domain/throttlegroups": {Container: true},

	// The drivers' namespaces.
	"domain/qemu:commandline domain/qemu:capabilities domain/qemu:override": {Container: true, Silent: true, Merged: true},
	"domain/qemu:deprecation": {FirstWins: true},
	"device/qemu:frontend":    {Container: true, Silent: true, Merged: true},
	"override/qemu:device":    {Silent: true, Order: Ordered, Keys: keys("@alias")},
	"commandline/qemu:arg commandline/bhyve:arg commandline/xen:arg": ordered(),
	"commandline/qemu:env frontend/qemu:property":                    ordered("@name"),
	"capabilities/qemu:add capabilities/qemu:del":                    ordered("@capability"),

	// Devices. libvirt sorts disks by target and controllers by index.
	"devices/disk": {Variant: typed("source"), Keys: keys(
		"target/@dev", byAlias, "serial", "wwn", "source/@file", "source/@dev", "source/@pool+source/@volume", "source/@protocol+source/@name", byPCIAddress)},
	"devices/controller": {Order: OrderedIfUnaddressed, Kind: "type", Variant: typed("model", "target"), Keys: keys(
		"@type+@index", "@type+@index+@model", byAlias, byPCIAddress)},
	"devices/interface":  device("", typed("source"), "mac/@address", byAlias, "?target/@dev", byPCIAddress),
	"devices/filesystem": device("", typed("source"), "target/@dir", byAlias, "source/@dir", byPCIAddress),
	"devices/hostdev": device("type", typed("source"), byAlias,
		"source/address/@bus+source/address/@slot+source/address/@function", "source/address/@uuid", "source/address/@bus+source/address/@device",
		"source/vendor/@id+source/product/@id", "source/adapter/@name+source/address/@bus+source/address/@target+source/address/@unit", "source/@name", byPCIAddress,
		"source/address/@domain+source/address/@bus+source/address/@slot+source/address/@function"),
	"devices/channel": device("", typed("source", "protocol"),
		"!target/@name", byAlias, "target/@address+target/@port", "?source/@path"),
	"devices/serial devices/parallel": {Order: Ordered, Variant: typed("source", "protocol"),
		Keys: keys("target/@port", byAlias, "?source/@path")},
	"devices/console": {Order: Ordered, Variant: typed("source", "protocol"),
		Keys: keys("?target/@type+target/@port", byAlias, "?source/@path")},
	"devices/input":       device("type", nil, "~@type+@bus", byAlias, "source/@evdev", "source/@dev", byPCIAddress),
	"devices/graphics":    {Order: Ordered, Sole: true, Kind: "type", Variant: typed(), Keys: keys("?@type")},
	"devices/tpm":         {Order: OrderedIfUnaddressed, Sole: true, Keys: keys(byAlias, byPCIAddress)},
	"devices/audio":       {Variant: typed("input", "output"), Keys: keys("@id")},
	"devices/shmem":       device("", nil, "@name", byAlias, byPCIAddress),
	"devices/lease":       keyed("lockspace+key"),
	"devices/panic":       keyed("?@model", byAlias),
	"devices/redirdev":    device("", typed("source", "protocol"), byAlias),
	"devices/iommu":       device("model", nil, byAlias, "@model+driver/@pciBus"),
	"devices/watchdog":    device("", nil, byAlias, "?@model", byPCIAddress),
	"devices/redirfilter": {Single: true},
	"devices/memballoon devices/vsock devices/nvram devices/pstore devices/emulator": {},
	"devices/*": device("", nil, byAlias, byPCIAddress),

	// Parts of devices.
	"*/address":        {Variant: typed(), Values: map[string]Spelling{"iobase": CNumber, "irq": CNumber, "port": Decimal}},
	"interface/model":  spelled(Caseless, "type"),
	"*/secret":         {Keys: keys("@uuid", "@usage")},
	"*/boot":           spelled(Caseless, "loadparm"),
	"hyperv/spinlocks": spelled(CNumber, "retries"),
	"serial/target console/target parallel/target channel/target": spelled(Decimal, "port"),
	"redirfilter/usbdev":                           {Order: Ordered, Atomic: true},
	"source/host smartcard/certificate os/initarg": {Order: Ordered, Atomic: true},
	"graphics/listen":                              {Order: Ordered, Variant: typed()},
	"rng/backend":                                  {Variant: &Variant{"model", []string{"source", "protocol"}}},
	"tpm/backend */backingStore":                   {Variant: typed("source", "device")},
	"serial/source console/source channel/source parallel/source redirdev/source smartcard/source backend/source": {Single: true, Kind: "mode", Keys: keys("?@mode")},
	"*/seclabel":   {Variant: typed("label", "imagelabel", "baselabel"), Keys: keys("@model")},
	"*/ip */route": keyed("@address"),
	"vlan/tag iothreadids/iothread iothreads/iothread vcpus/vcpu distances/sibling memorytune/node": keyed("@id"),
	"sound/codec":                    keyed("@type"),
	"interface/portForward":          ordered(),
	"seclabel/label":                 {Single: true},
	"throttlefilters/throttlefilter": {Order: Ordered, Atomic: true, Keys: keys("@group")},
	"iothread/queue":                 keyed("@id"),
	"statistics/statistic":           keyed("@interval"),
	"statistics/latency-histogram":   keyed("@type"),
	"latency-histogram/bin":          keyed("@start"),
	"portForward/range":              keyed("@start"),
	"cookies/cookie graphics/channel filterref/parameter": keyed("@name"),

	// The rest of the domain.
	"os/boot":           {Order: Ordered, Atomic: true},
	"domain/cpu":        {Variant: &Variant{"mode", []string{"model", "vendor"}}},
	"domain/clock":      {Variant: &Variant{"offset", nil}},
	"domain/sysinfo":    {Shared: true, Kind: "type", Keys: keys("@type")},
	"domain/os":         {Shared: true},
	"oemStrings/entry":  ordered("."),
	"sysinfo/baseBoard": ordered(),
	"*/entry clock/timer cpu/feature firmware/feature perf/event os/initenv": keyed("@name"),
	"throttlegroups/throttlegroup":                                           keyed("group_name"),
	"keywrap/cipher":                                                         keyed("@name"),
	"acpi/table":                                                             ordered("."),
	"cell/cache":                                                             keyed("@level"),
	"blkiotune/device":                                                       keyed("path"),
	"cputune/vcpupin":                                                        keyed("@vcpu"),
	"cputune/iothreadpin":                                                    keyed("@iothread"),
	"cputune/iothreadsched":                                                  keyed("@iothreads"),
	"cputune/vcpusched cputune/cachetune cputune/memorytune cputune/energytune */monitor": keyed("@vcpus"),
	"numatune/memnode":      keyed("@cellid"),
	"interconnects/latency": keyed("@initiator+@target+@type"),
	"idmap/uid idmap/gid":   keyed("@start"),

	// Numbers with units, other than text that counts kibibytes.
	"shmem/size metadata_cache/max_size": {Size: &Size{"", 1, 1}},
	"smm/tseg":                           {Size: &Size{"", kibibyte * kibibyte, 1}},
	"cache/size cache/line":              {Size: &Size{"value", kibibyte, kibibyte}},
	"numa/cell": {Keys: keys("@id", "?@cpus"),
		Order: OrderedIfUnaddressed, Size: &Size{"memory", kibibyte, kibibyte}},
	"hugepages/page":          {Keys: keys("@nodeset"), Size: &Size{"size", kibibyte, kibibyte}},
	"cachetune/cache":         {Keys: keys("@id+@level+@type"), Size: &Size{"size", 1, 1}},
	"interconnects/bandwidth": {Keys: keys("@initiator+@target+@type"), Size: &Size{"value", kibibyte, kibibyte}},
}
