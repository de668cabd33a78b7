package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// redundant is what libvirt puts back exactly as it was, on every version. The rows of added
// are wider: they say what it may have chosen. An element goes if all that is in it may.
var redundant = lazyRows(`
	domain/currentMemory if .={../memory}
	currentMemory@,unit if .={../memory}
	domain/vcpu@placement=static if !/numatune/memory/@placement=auto
	domain/clock
	clock@offset=utc if !*
	on_poweroff,on_reboot,on_crash
	on_poweroff,on_crash@=destroy
	on_reboot@=restart
	os/boot if @dev=hd !../boot/@dev=fd|cdrom|network $sole-namesake !../kernel !/bootloader
	os/boot@dev=hd if !../boot/@dev=fd|cdrom|network $sole-namesake !../kernel !/bootloader
	domain/cpu,cpu/model if $default-cpu
	domain/cpu@mode,match,check if $default-cpu
	cpu/model@,fallback if $default-cpu
	cpu@check=none if @mode=host-passthrough
	cpu/topology@dies=1

	devices/emulator
	devices/emulator@=/usr/bin/qemu-system-x86_64 if /os/type/@arch=x86_64
	devices/emulator@=/usr/bin/qemu-system-aarch64 if /os/type/@arch=aarch64
	devices/input if $machine=q35|i440fx !/features/ps2
	input@type,bus if $machine=q35|i440fx !/features/ps2 $appended-input
	devices/audio
	devices/audio@id,type if $default-audio
	devices/watchdog
	watchdog@model,action if $machine=q35 @model=itco @action=reset !* $sole-namesake
	disk/driver
	disk/driver@name,type if @name=qemu @type=raw !* $two-attributes ../@type=file|block
	controller/model,controller/target if ../@type=pci
	controller/model@name={../@model} if ../@type=pci
	controller/target@chassis,chassisNr={../@index} if $machine!=pseries
	controller/target@port if ../@model=pcie-root-port $port-by-address
	serial/target,serial/target/model if $machine=q35|i440fx
	serial/target@type=isa-serial if $machine=q35|i440fx !../address
	serial/target/model@name=isa-serial
	serial/target@port=0 if ../../serial ../@type=pty $sole-device
	devices/console,console/target if /devices/serial
	console@type if $plain-mirror
	console/target@type,port if $plain-mirror
	graphics/listen if $sole-namesake
	graphics/listen@type=address if $sole-namesake ../@type=vnc|spice ../@autoport=yes
	graphics/listen@address={../@listen} if $sole-namesake ../@autoport=yes
	graphics@port=-1 if @autoport=yes @type=vnc
	video/model@heads=1 if @type!=none|ramfb
	video/model@primary=yes if $sole-device
	video/model@ram,vram=65536 if @type=qxl
	video/model@vgamem=16384 if @type=qxl
	video/model@vram=16384 if @type=vga|cirrus|vmvga|bochs
	channel/address if $serial-ports-in-order
	channel/address@type,controller,bus,port if $serial-ports-in-order
	input/address if $sole-usb-device
	input/address@type,bus,port if $sole-usb-device
`)

func redundancyConditions(all map[string]func(domain, n *syntax.Node) bool) {
	sole := func(n *syntax.Node) bool { return len(slices.Collect(n.Parent().Named(n.Name()))) == 1 }
	device := func(n *syntax.Node) *syntax.Node {
		for !IsDevice(n) && n != nil {
			n = n.Parent()
		}
		return n
	}
	// spelled lists the values in and below n as name=value, in an order that does not depend on the attributes'.
	spelled := func(n *syntax.Node) string {
		var values []string
		for inner := range n.Walk() {
			for _, part := range partsOf(inner)[1:] {
				values = append(values, part.Attr+"="+part.setting().value)
			}
		}
		slices.Sort(values)
		return strings.Join(values, " ")
	}
	all["$sole-namesake"] = func(_, n *syntax.Node) bool { return sole(n) }
	all["$two-attributes"] = func(_, n *syntax.Node) bool { return len(partsOf(n)) == 3 }
	all["$sole-device"] = func(_, n *syntax.Node) bool { return sole(device(n)) }
	all["$default-cpu"] = func(domain, _ *syntax.Node) bool {
		cpu := domain.Child("cpu")
		return spelled(cpu) == "=qemu64 check=none fallback=forbid match=exact mode=custom" && cpu.First() == cpu.Last() &&
			domain.Child("os").Child("type").Get("arch") == "x86_64"
	}
	all["$default-audio"] = func(domain, n *syntax.Node) bool {
		kind := "id=1 type=" + defaultAudio(domain)
		named := n.Parent().Child("sound").Child("audio") != nil || n.Parent().Child("graphics").Child("audio") != nil
		return sole(n) && n.First() == nil && spelled(n) == kind && !named
	}
	all["$plain-mirror"] = func(_, n *syntax.Node) bool {
		console := device(n)
		return sole(console) && spelled(console) == "port=0 type=pty type=serial" && console.Get("type") == "pty" && console.Parent().Child("serial").Get("type") == "pty"
	}
	// libvirt puts the mouse and the keyboard that it adds last, and the guest's ABI has the order of the inputs.
	all["$appended-input"] = func(_, n *syntax.Node) bool {
		var rest []string
		for ; n != nil; n = n.Next() {
			if n.Is("input") {
				rest = append(rest, spelled(n)+map[bool]string{true: " and more"}[n.First() != nil || n.HasComments()])
			}
		}
		added := []string{"bus=ps2 type=mouse", "bus=ps2 type=keyboard"}
		return slices.Equal(rest, added) || slices.Equal(rest, added[1:])
	}
	all["$port-by-address"] = func(_, n *syntax.Node) bool {
		number := func(n *syntax.Node, attr string) uint64 { value, _ := CNumber.Number(n.Get(attr)); return value }
		address := n.Parent().Child("address")
		return address != nil && number(n, "port") == number(address, "slot")<<3+number(address, "function")
	}
	all["$serial-ports-in-order"] = func(_, n *syntax.Node) bool {
		port := 0
		for d := range device(n).Parent().Children() {
			if d.Child("target").Get("type") == "virtio" {
				port++
				if !d.Is("channel") || spelled(d.Child("address")) != "bus=0 controller=0 port="+strconv.Itoa(port)+" type=virtio-serial" {
					return false
				}
			}
		}
		return n.Get("type") == "virtio-serial"
	}
	all["$sole-usb-device"] = func(_, n *syntax.Node) bool {
		others := slices.Collect(device(n).Parent().Children())
		return spelled(n) == "bus=0 port=1 type=usb" &&
			!slices.ContainsFunc(others, func(d *syntax.Node) bool { return d != device(n) && OnUSB(d) })
	}
}

var runtimeOnly = lazyRows(runtimeState)

// Redundant returns the parts of a dump that libvirt would put back as they are, and the state of a running domain.
func Redundant(dump *syntax.Node) (parts []Part) {
	h := HabitsFor(dump, dump, 0)
	goes := func(p Part) bool {
		s := p.setting()
		return UnderQEMU(dump) && redundant().find(&h.facts, s, nil) != nil ||
			h.running && runtimeOnly().find(&h.facts, s, nil) != nil
	}
	// visit lists what goes from n, and reports whether n goes whole.
	var visit func(n *syntax.Node) bool
	visit = func(n *syntax.Node) bool {
		first, whole := len(parts), n.Parent() != nil && !n.HasComments()
		for child := range n.Children() {
			whole = !RuleOf(child).Opaque && child.Name().Space == "" && visit(child) && whole
		}
		own := partsOf(n)
		for _, p := range own[1:] {
			if !goes(p) {
				whole = false
			} else if p.Attr != "" {
				parts = append(parts, p)
			}
		}
		whole = whole && goes(own[0])
		if whole {
			parts = append(parts[:first], own[0])
		} else if n.HasComments() && !RuleOf(n).Container && n.Parent() != nil {
			parts = parts[:first] // what a person has commented on stays as it is
		}
		return whole
	}
	visit(dump)
	return parts
}

// InLargestUnit returns a number of bytes in the largest unit that keeps it whole.
func InLargestUnit(bytes uint64) (uint64, string) {
	units := []string{"bytes", "KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && bytes > 0 && bytes%kibibyte == 0 {
		bytes, units = bytes/kibibyte, units[1:]
	}
	return bytes, units[0]
}
