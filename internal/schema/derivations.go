package schema

import (
	"slices"

	"github.com/domkeep/domkeep/internal/syntax"
)

// derivation says that when any of some sources changes, libvirt must work some values out again.
// Paths are as in a row, and start at the element that at names. PATH?CONDITION picks among namesakes.
type derivation struct {
	at, sources, derived string
	// always says that the values go even if they are not what libvirt would have added.
	always bool
}

// derivations were found by comparing what libvirt makes of an edited dump with what it makes of the short domain.
var derivations = []derivation{
	{at: "domain", sources: "$machine os/type/@arch",
		derived: "devices/*/address?@type!=drive|usb|virtio-serial|ccid|dimm|unassigned", always: true},
	{at: "domain", sources: "$machine os/type/@arch", derived: "devices/controller devices/video/model os/loader os/nvram/@template os/nvram/@templateFormat os/firmware os/varstore cpu/model"},
	{at: "domain", sources: "os/type/@arch",
		derived: "devices/emulator os/type/@machine devices/serial/target devices/panic/@model"},
	{at: "domain", sources: "os/@firmware os/firmware os/loader features/smm/@state",
		derived: "os/@firmware os/firmware os/loader os/nvram/@template os/nvram/@templateFormat os/nvram/@format os/varstore/@template features/smm"},
	{at: "domain", sources: "cpu/numa/cell/@memory cpu/numa/cell/@unit devices/memory/target/size",
		derived: "memory currentMemory"},
	{at: "domain", sources: "maxMemory memory vcpu", derived: "cpu/numa"},
	{at: "domain", sources: "vcpu vcpus", derived: "vcpus/vcpu"},
	{at: "domain", sources: "iothreads iothreadids", derived: "iothreads iothreadids/iothread"},
	{at: "domain", sources: "vcpu/@cpuset vcpu/@placement numatune/memory/@placement cputune/vcpupin",
		derived: "vcpu/@placement numatune/memory/@placement"},
	{at: "cpu", sources: "@mode model/.", derived: "@match @check @migratable model"},
	{at: "numa", sources: "cell/distances cell/@id", derived: "cell/distances"},
	{at: "domain/seclabel", sources: "@type @model", derived: "@relabel @model"},

	{at: "devices", sources: "graphics/@type", derived: "audio"},
	{at: "devices", sources: "serial", derived: "console"},
	{at: "devices", sources: "serial/@type", derived: "serial/target/@port"},
	{at: "devices", sources: "console", derived: "serial"},
	{at: "devices", sources: "video/model/@primary video/model/@type", derived: "video/model/@primary"},
	{at: "devices", sources: "watchdog/@action", derived: "watchdog"},
	{at: "devices", sources: "controller/@model?@type=usb",
		derived: "controller/@index?@model=ich9-* controller/master?../@model=ich9-* controller/address?../@model=ich9-*"},
	{at: "devices/*", sources: "$bus", derived: "address", always: true},
	{at: "disk", sources: "@type source driver/@type", derived: "backingStore mirror", always: true},
	{at: "disk", sources: "@type", derived: "driver/@type"},
	{at: "disk", sources: "@device target/@bus", derived: "@model"},
	{at: "disk", sources: "target/@dev", derived: "target/@bus address?@type=drive"},
	{at: "disk/source", sources: "@protocol", derived: "host/@port"},
	{at: "controller", sources: "@model", derived: "model target master"},
	{at: "interface", sources: "@type", derived: "model"},
	{at: "virtualport", sources: "@type", derived: "parameters"},
	{at: "graphics", sources: "@port @tlsPort @autoport @listen @socket listen",
		derived: "@port @autoport @listen @socket listen"},
	// The expiry of a file's stand-in for a password would lock a real one out.
	{at: "graphics", sources: "@passwd", derived: "@passwdValidTo?@passwdValidTo=1970-*", always: true},
	{at: "video/model", sources: "@type acceleration ../driver", derived: "@ram @vram @vgamem @heads @device"},
	{at: "serial/target", sources: "@type model/@name", derived: "@type model"},
	{at: "tpm", sources: "@model backend/@type", derived: "backend/@version"},
	{at: "shmem", sources: "model/@type server", derived: "size msi"},
}

// governed is what follows from a declared value, so that it is drift if libvirt would not have derived it.
var governed = lazyRows(`
	domain/currentMemory if /memory
	domain/currentMemory if /cpu/numa/cell
	domain/vcpu@current
	domain/cpu@mode if /cpu/model/.
	graphics@listen,socket
	graphics/listen
	graphics/listen@address,socket
`)

// SourceOf returns the element of a domain whose amount an undeclared attribute of n (or n,
// if attr is "") must equal, or nil.
func SourceOf(n *syntax.Node, attr string, domain *syntax.Node) *syntax.Node {
	if n.Parent().Parent() != nil {
		return nil
	}
	return domain.Child(map[string]string{"currentMemory@": "memory", "vcpu@current": "vcpu"}[n.Tag()+"@"+attr])
}

// busOf returns a name for the kind of address that a device needs.
func busOf(device *syntax.Node) string {
	model := device.Get("model") + device.Child("model").Get("type")
	switch device.Tag() {
	case "disk":
		return DiskBus(device)
	case "serial", "console", "channel":
		return device.Child("target").Get("type")
	case "input", "hostdev":
		return device.Get("bus") + device.Get("type")
	case "controller", "panic", "tpm", "iommu", "memory":
		if device.Get("type") == "usb" && model == "" {
			return "piix3-uhci"
		}
		if MatchesAny("virtio*|lsi*|buslogic|vmpvscsi|am53c974|dc390|*-xhci", model) && !device.Is("iommu") && !device.Is("memory") {
			return ""
		}
		return model
	}
	if MatchesAny("none|ramfb|usb*|sb16|pcspk|ib700|itco|diag288|spapr-*|xen", model) {
		return model
	}
	return "" // PCI, or what the machine has in its place
}

// Required reports whether no domain can do without an attribute of n or, if attr is "", without n.
func Required(n *syntax.Node, attr string) bool {
	switch parent := n.Parent(); {
	case parent == nil:
		return attr == "type"
	case attr != "":
		return false
	case parent.Parent() == nil:
		return n.Is("name") || n.Is("uuid") || n.Is("memory")
	default:
		return n.Is("type") && parent.Is("os") && parent.Parent().Parent() == nil
	}
}

// Excluded returns the live elements that libvirt refuses beside what is desired: the boot order
// can be given in <os> or on the devices, and not in both.
func Excluded(live, desired *syntax.Node) []*syntax.Node {
	entries := func(domain *syntax.Node) (inOS, onDevices []*syntax.Node) {
		boot := syntax.Plain("boot")
		for devices := range domain.Named(Devices) {
			for device := range devices.Children() {
				onDevices = slices.AppendSeq(onDevices, device.Named(boot))
			}
		}
		return slices.Collect(domain.Child("os").Named(boot)), onDevices
	}
	wantInOS, wantOnDevices := entries(desired)
	if (wantInOS == nil) == (wantOnDevices == nil) {
		return nil
	}
	inOS, onDevices := entries(live)
	if wantInOS != nil {
		return onDevices
	}
	return inOS
}

// OtherVM returns "name" or "uuid" if that shows the live domain to be another VM than the desired
// one, and else "". It is the same VM if the previous domain, which may be nil, had its name.
func OtherVM(live, desired, previous *syntax.Node) string {
	for _, name := range []string{"name", "uuid"} {
		value := func(domain *syntax.Node) string {
			if n := domain.Child(name); n.HasText() {
				return valueAt(n, "", n.Text()).canonical()
			}
			return ""
		}
		if is, want := value(live), value(desired); is != "" && want != "" && is != want && value(previous) != is {
			return name
		}
	}
	return ""
}
