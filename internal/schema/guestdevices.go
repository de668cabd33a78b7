package schema

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// These are the defaults that a guest sees and that take a computation; see SpellOutForGuest.

func spellOutMemory(domain *syntax.Node) error {
	// A define works the total out from the NUMA cells, but a migration takes it as it is stated.
	total := cmp.Or(bytesOf(domain.Child("memory")), totalMemory(domain))
	if total == 0 {
		return nil
	}
	number, unit := InLargestUnit(total)
	return errors.Join(setPath(domain, "memory/.", strconv.FormatUint(number, 10)), setPath(domain, "memory/@unit", unit))
}

// spellOutMultifunction marks function 0 of each PCI slot that has another function, as libvirt does.
func spellOutMultifunction(devices *syntax.Node) (err error) {
	first, shared := map[string]*syntax.Node{}, map[string]bool{}
	for device := range devices.Children() {
		address := device.Find(Address)
		if address.Get("type") != "pci" {
			continue
		}
		field := func(name string) string { return CNumber.canonical(cmp.Or(address.Get(name), "0")) }
		if slot := field("domain") + " " + field("bus") + " " + field("slot"); field("function") == "0" {
			first[slot] = address
		} else {
			shared[slot] = true
		}
	}
	for slot := range shared {
		if address := first[slot]; address != nil && address.Get("multifunction") == "" {
			err = errors.Join(err, address.Set("multifunction", "on"))
		}
	}
	return err
}

// spellOutStrings makes a difference of the spellings that are none elsewhere. libvirt compares these byte by byte.
func spellOutStrings(domain *syntax.Node) (err error) {
	for n := range domain.Walk() {
		blank := !n.HasText() && n.First() == nil && n.Text() != "" &&
			MatchesAny("serial|vendor|product|entry", n.Tag()) && !IsDevice(n)
		if blank || n.Is("wwn") && n.Text() != strings.ToLower(n.Text()) {
			err = errors.Join(err, n.Set("spelling", strconv.Quote(n.Text())))
		}
	}
	return err
}

func spellOutDevices(domain *syntax.Node, machine Machine) error {
	devices, err := Ensure(domain, Devices)
	if err != nil {
		return err
	}
	// The first console only shows the first serial port.
	console, serial := devices.Child("console"), devices.Child("serial")
	ownPlace := console.Child("acpi") != nil ||
		console.Child("address") != nil && console.Child("address").String() != serial.Child("address").String()
	if console != nil && MatchesAny("|serial", console.Child("target").Get("type")) && machine != S390 && !ownPlace {
		console.Remove()
		err = setPath(devices, "serial", "")
	}
	if (machine == Q35 || machine == I440FX) && domain.Child("features").Child("ps2").Get("state") != "off" {
		// libvirt 11.3 adds these before it fills in the bus of a declared one.
		for _, kind := range []string{"mouse", "keyboard"} {
			isPS2 := func(n *syntax.Node) bool { return n.Get("type") == kind && n.Get("bus") == "ps2" }
			if !slices.ContainsFunc(slices.Collect(devices.Named(syntax.Plain("input"))), isPS2) {
				_, failure := Add(devices, syntax.Plain("input"), "type", kind, "bus", "ps2")
				err = errors.Join(err, failure)
			}
		}
	}
	// A migratable dump leaves these two out.
	err = errors.Join(err, addRootBus(devices, machine))
	if (machine == S390 || machine == PSeries) && devices.Child("panic") == nil {
		err = errors.Join(err, setPath(devices, "panic/@model", string(machine)))
	}
	for disk := range devices.Named(syntax.Plain("disk")) {
		err = errors.Join(err, setPath(disk, "target/@bus", DiskBus(disk)))
	}
	for _, list := range [...]struct {
		parent     *syntax.Node
		name, path string
	}{{devices, "serial", "target/@port"}, {devices, "parallel", "target/@port"}, {domain.Child("cpu").Child("numa"), "cell", "@id"}} {
		err = errors.Join(err, numberInOrder(slices.Collect(list.parent.Named(syntax.Plain(list.name))), list.path))
	}
	for console := range devices.Named(syntax.Plain("console")) {
		if target := console.Child("target"); target != nil {
			err = errors.Join(err, target.EditAttrs(nil, []syntax.Name{syntax.Plain("port")})) // libvirt counts them itself
		}
	}
	return errors.Join(err, addressChannels(devices), spellOutMultifunction(devices))
}

func addRootBus(devices *syntax.Node, machine Machine) error {
	model := "pci-root"
	if MatchesAny("q35|arm-virt|riscv-virt", string(machine)) {
		model = "pcie-root"
	} else if !MatchesAny("i440fx|s390|pseries", string(machine)) {
		return nil
	}
	for n := range devices.Named(syntax.Plain("controller")) {
		if n.Get("type") == "pci" && (n.Get("index") == "0" || n.Get("model") == model) {
			return nil
		}
	}
	_, err := Add(devices, syntax.Plain("controller"), "type", "pci", "index", "0", "model", model)
	return err
}

// numberInOrder gives each element its index, unless one of them has another number there. Nor does it
// fill a gap before a stated port, which libvirt's versions do in different ways.
func numberInOrder(list []*syntax.Node, path string) (err error) {
	gap := false
	for i, n := range list {
		if new(facts).exists(path, n, func(s setting) bool { return gap || s.canonical() != strconv.Itoa(i) }) {
			return nil
		}
		gap = gap || !n.Is("cell") && !new(facts).holds(condition{path: path}, n)
	}
	for i, n := range list {
		err = errors.Join(err, setPath(n, path, strconv.Itoa(i)))
	}
	return err
}

// addressChannels gives a virtio channel without an address the first free port
// of controller 0, from 1 on (virDomainVirtioSerialAddrAutoAssign).
func addressChannels(devices *syntax.Node) (err error) {
	const ports = 31
	taken := map[string]bool{}
	var waiting []*syntax.Node
	for n := range devices.Children() {
		taken[AddressOf(n)] = true
		switch {
		case n.Is("controller") && n.Get("type") == "virtio-serial" && n.Get("ports") != "", n.Is("console") && n.Child("address") != nil:
			return nil // only libvirt knows
		case n.Is("channel") && n.Child("target").Get("type") == "virtio" && n.Child("address") == nil:
			waiting = append(waiting, n)
		}
	}
	for port := 1; port < ports && len(waiting) > 0; port++ {
		if number := strconv.Itoa(port); !taken["virtio-serial 0 0 "+number] {
			_, failure := Add(waiting[0], Address, "type", "virtio-serial", "controller", "0", "bus", "0", "port", number)
			err, waiting = errors.Join(err, failure), waiting[1:]
		}
	}
	return err
}

// SortedByKind lists the devices that libvirt sorts within each kind: disks of a bus, and controllers of a type.
var SortedByKind = []string{"disk", "controller"}

// KindsIn returns the kinds that a domain has of one of SortedByKind, with the controllers that its disks imply.
func KindsIn(domain *syntax.Node, name string) []string {
	if name == "disk" {
		return busesInOrder(domain)
	}
	return slices.Concat(controllerTypes(domain), busesInOrder(domain))
}

// mostKinds keeps the lists of kinds short. libvirt knows a dozen.
const mostKinds = 64

func controllerTypes(domain *syntax.Node) (kinds []string) {
	for n := range domain.Child("devices").Named(syntax.Plain("controller")) {
		if kind := n.Get("type"); len(kinds) < mostKinds && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// busesInOrder returns the bus of each run of disks in libvirt's list. That keeps those of
// one stated bus together, by name.
func busesInOrder(domain *syntax.Node) (buses []string) {
	disks, group := slices.Collect(domain.Child("devices").Named(syntax.Plain("disk"))), map[string]int{}
	for _, disk := range disks {
		if bus := disk.Child("target").Get("bus"); group[bus] == 0 {
			group[bus] = len(group) + 1
		}
	}
	slices.SortStableFunc(disks, func(a, b *syntax.Node) int {
		x, y := a.Child("target"), b.Child("target")
		return cmp.Or(group[x.Get("bus")]-group[y.Get("bus")], DiskIndex(x.Get("dev"))-DiskIndex(y.Get("dev")))
	})
	for _, disk := range disks {
		buses = append(buses, DiskBus(disk))
	}
	buses = slices.Compact(buses)
	return buses[:min(len(buses), mostKinds)]
}

// KindsInOrder returns the kinds of one of SortedByKind as libvirt compares them, with all
// that it might add behind them.
func KindsInOrder(domain *syntax.Node, name string) []string {
	if name == "disk" {
		return busesInOrder(domain)
	}
	kinds, machine := controllerTypes(domain), MachineOf(domain, 0)
	implied := []string{"usb", "pci", "scsi", "fdc", "ide", "sata", "virtio-serial", "ccid"}
	if machine == Q35 {
		implied = slices.Insert(implied, 1, "sata")
	}
	for _, kind := range implied {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	// For a migration libvirt leaves out the two that every i440fx has (qemuDomainDefFormatBufInternal).
	return slices.DeleteFunc(kinds, func(kind string) bool {
		special := func(n *syntax.Node) bool {
			plain := UserAlias(n) == "" && n.Child("pcihole64") == nil && MatchesAny("|piix3-uhci|pci-root", n.Get("model"))
			return n.Get("type") == kind && (!plain || !MatchesAny("|0", n.Get("index")))
		}
		builtIn := machine == I440FX && MatchesAny("usb|pci", kind)
		return builtIn && !slices.ContainsFunc(slices.Collect(domain.Child("devices").Named(syntax.Plain(name))), special)
	})
}

// ComparedInOrder reports whether libvirt's check of a guest's ABI takes n and its namesakes as they come.
func ComparedInOrder(n *syntax.Node) bool {
	if n.Is("input") && n.Get("type") == "keyboard" && n.Get("bus") == "ps2" {
		return false // a migration leaves it out
	}
	return IsDevice(n) && !n.Is("disk") && !n.Is("controller") && !n.Is("crypto") ||
		n.Is("timer") || n.Is("sysinfo") || n.Is("feature") && n.Parent().Is("cpu")
}
