package abi

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/plan/normal"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// spellOut writes into a domain the defaults that a guest can see, so that
// leaving one out is no difference. It is for a copy that nobody will print.
func spellOut(dom *syntax.Node) error {
	if err := cmp.Or(spellOutStrings(dom), normal.Run(dom)); err != nil {
		return err
	}
	if kernel := dom.Child("os").Child("kernel"); kernel.HasText() {
		// Any kernel brings the same option ROM, without which a saved state does not load.
		if err := kernel.SetText("any"); err != nil {
			return err
		}
	}
	if err := spellOutDevices(dom, domain.MachineOf(dom, 0)); err != nil {
		return err
	}
	return cmp.Or(spellOutDefaults(libvirt.ReaderOf(dom, 0), dom), spellOutMemory(dom))
}

// spellOutDefaults goes from the top down, so that an element which is a default gets its own defaults.
func spellOutDefaults(r *libvirt.Reader, n *syntax.Node) (err error) {
	for path, value := range r.Assumes(n) {
		err = cmp.Or(err, setPath(n, path, value))
	}
	for child := range n.Children() {
		err = cmp.Or(err, spellOutDefaults(r, child))
	}
	return err
}

// setPath makes the elements of a path, and gives the value to its last step if that is an attribute or the text.
func setPath(n *syntax.Node, path, value string) (err error) {
	for _, step := range strings.Split(path, "/") {
		switch {
		case step == ".":
			return n.SetText(value)
		case step[0] == '@':
			return n.Set(step[1:], value)
		}
		if n, err = xmledit.Ensure(n, syntax.Plain(step)); err != nil {
			return err
		}
	}
	return nil
}

func spellOutMemory(dom *syntax.Node) error {
	// A define works the total out from the NUMA cells, but a migration takes it as it is stated.
	total := cmp.Or(libvirt.BytesOf(dom.Child("memory")), domain.TotalMemory(dom))
	if total == 0 {
		return nil
	}
	number, unit := libvirt.InLargestUnit(total)
	return errors.Join(setPath(dom, "memory/.", strconv.FormatUint(number, 10)), setPath(dom, "memory/@unit", unit))
}

// spellOutMultifunction marks function 0 of each PCI slot that has another function, as libvirt does.
func spellOutMultifunction(devices *syntax.Node) (err error) {
	first, shared := map[string]*syntax.Node{}, map[string]bool{}
	for device := range devices.Children() {
		address := device.Find(libvirt.Address)
		if address.Get("type") != "pci" {
			continue
		}
		field := func(name string) string { return libvirt.CNumber.Canonical(cmp.Or(address.Get(name), "0")) }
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
func spellOutStrings(dom *syntax.Node) (err error) {
	for n := range dom.Walk() {
		blank := !n.HasText() && n.First() == nil && n.Text() != "" &&
			libvirt.MatchesAny("serial|vendor|product|entry", n.Tag()) && !domain.IsDevice(n)
		if blank || n.Is("wwn") && n.Text() != strings.ToLower(n.Text()) {
			err = errors.Join(err, n.Set("spelling", strconv.Quote(n.Text())))
		}
	}
	return err
}

func spellOutDevices(dom *syntax.Node, machine domain.Machine) error {
	devices, err := xmledit.Ensure(dom, libvirt.Devices)
	if err != nil {
		return err
	}
	// The first console only shows the first serial port.
	console, serial := devices.Child("console"), devices.Child("serial")
	ownPlace := console.Child("acpi") != nil ||
		console.Child("address") != nil && console.Child("address").String() != serial.Child("address").String()
	if console != nil && libvirt.MatchesAny("|serial", console.Child("target").Get("type")) && machine != domain.S390 &&
		!ownPlace {
		console.Remove()
		err = setPath(devices, "serial", "")
	}
	if (machine == domain.Q35 || machine == domain.I440FX) && dom.Child("features").Child("ps2").Get("state") != "off" {
		// libvirt 11.3 adds its PS/2 inputs before it fills in the bus of a declared input.
		for _, kind := range []string{"mouse", "keyboard"} {
			isPS2 := func(n *syntax.Node) bool { return n.Get("type") == kind && n.Get("bus") == "ps2" }
			if !slices.ContainsFunc(slices.Collect(devices.Named(syntax.Plain("input"))), isPS2) {
				_, failure := xmledit.Add(devices, syntax.Plain("input"), "type", kind, "bus", "ps2")
				err = errors.Join(err, failure)
			}
		}
	}
	// A migratable dump leaves out the root bus and the board's panic device.
	err = errors.Join(err, addRootBus(devices, machine))
	if (machine == domain.S390 || machine == domain.PSeries) && devices.Child("panic") == nil {
		err = errors.Join(err, setPath(devices, "panic/@model", string(machine)))
	}
	for disk := range devices.Named(syntax.Plain("disk")) {
		err = errors.Join(err, setPath(disk, "target/@bus", domain.DiskBus(disk)))
	}
	for _, list := range [...]struct {
		parent     *syntax.Node
		name, path string
	}{{devices, "serial", "target/@port"}, {devices, "parallel", "target/@port"}, {dom.Child("cpu").Child("numa"), "cell",
		"@id"}} {
		err = errors.Join(err, numberInOrder(slices.Collect(list.parent.Named(syntax.Plain(list.name))), list.path))
	}
	for console := range devices.Named(syntax.Plain("console")) {
		if target := console.Child("target"); target != nil {
			// libvirt numbers the consoles itself, whatever they state.
			err = errors.Join(err, target.EditAttrs(nil, []syntax.Name{syntax.Plain("port")}))
		}
	}
	return errors.Join(err, addressChannels(devices), spellOutMultifunction(devices))
}

func addRootBus(devices *syntax.Node, machine domain.Machine) error {
	model := "pci-root"
	if libvirt.MatchesAny("q35|arm-virt|riscv-virt", string(machine)) {
		model = "pcie-root"
	} else if !libvirt.MatchesAny("i440fx|s390|pseries", string(machine)) {
		return nil
	}
	for n := range devices.Named(syntax.Plain("controller")) {
		if n.Get("type") == "pci" && (n.Get("index") == "0" || n.Get("model") == model) {
			return nil
		}
	}
	_, err := xmledit.Add(devices, syntax.Plain("controller"), "type", "pci", "index", "0", "model", model)
	return err
}

// numberInOrder gives each element its index, unless one of them has another number there. Nor does it
// fill a gap before a stated port, which libvirt's versions do in different ways.
func numberInOrder(list []*syntax.Node, path string) (err error) {
	gap := false
	for i, n := range list {
		stated := libvirt.ReaderOf(n.Root(), 0).Select(path, n)
		if slices.ContainsFunc(stated, func(s libvirt.Setting) bool { return gap || s.Canonical() != strconv.Itoa(i) }) {
			return nil
		}
		gap = gap || !n.Is("cell") && stated == nil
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
		taken[domain.AddressOf(n)] = true
		switch {
		case n.Is("controller") && n.Get("type") == "virtio-serial" && n.Get("ports") != "",
			n.Is("console") && n.Child("address") != nil:
			return nil // With a stated number of ports, or an addressed console, the ports cannot be predicted.
		case n.Is("channel") && n.Child("target").Get("type") == "virtio" && n.Child("address") == nil:
			waiting = append(waiting, n)
		}
	}
	for port := 1; port < ports && len(waiting) > 0; port++ {
		if number := strconv.Itoa(port); !taken["virtio-serial 0 0 "+number] {
			_, failure := xmledit.Add(waiting[0], libvirt.Address, "type", "virtio-serial", "controller", "0", "bus", "0",
				"port", number)
			err, waiting = errors.Join(err, failure), waiting[1:]
		}
	}
	return err
}
