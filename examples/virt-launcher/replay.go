package main

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/launcher"
	"github.com/domkeep/domkeep/pcie"
)

// vm is what the replay needs of a VirtualMachineInstance.
type vm struct {
	memoryMiB    uint64
	nics, disks  int
	ignitionFile string
	slotCount    int  // kubevirt.io/pci-interface-slot-count; 0 if it is not set
	rootComplex  bool // kubevirt.io/placePCIDevicesOnRootComplex
}

// virtLauncher defines domains in the steps that KubeVirt 1.6 takes.
type virtLauncher struct {
	unmarshal func([]byte, any) error
	hook      func([]byte) ([]byte, error) // the sidecar, or nil
	libvirt   func([]byte) ([]byte, error) // defines a domain and dumps it
}

// define is SetDomainSpecStrWithHooks.
func (l virtLauncher) define(spec *launcher.Spec) (defined, dump []byte, err error) {
	defined, err = spec.Marshal()
	if err == nil && l.hook != nil {
		defined, err = l.hook(defined)
	}
	if err != nil {
		return nil, nil, err
	}
	// With xml.Unmarshal, the spec forgets <qemu:commandline> here.
	*spec = launcher.Spec{}
	if err := l.unmarshal(defined, spec); err != nil {
		return nil, nil, err
	}
	dump, err = l.libvirt(defined)
	return defined, dump, err
}

// start returns the XML of each define. The VM boots from the last.
func (l virtLauncher) start(v vm) ([][]byte, error) {
	spec := v.spec()
	var defines [][]byte

	// 1. With placeholder NICs, so that libvirt adds ports for them.
	if count := v.placeholders(); count > 0 {
		trial := *spec
		trial.Devices.Interfaces = slices.Clone(spec.Devices.Interfaces)
		for i := range count {
			trial.Devices.Interfaces = append(trial.Devices.Interfaces, nic(v.nics+i))
		}
		defined, dump, err := l.define(&trial)
		if err != nil {
			return nil, err
		}
		var live launcher.Spec
		if err := xml.Unmarshal(dump, &live); err != nil {
			return nil, err
		}
		live.Devices.Interfaces = spec.Devices.Interfaces
		spec.Devices = live.Devices
		defines = append(defines, defined)
	}

	// 2. Without them.
	defined, _, err := l.define(spec)
	if err != nil {
		return nil, err
	}
	defines = append(defines, defined)

	// 3. With extra root ports.
	if count := v.extraPorts(v.spec()); count > 0 {
		appendPorts(spec, count)
		if defined, _, err = l.define(spec); err != nil {
			return nil, err
		}
		defines = append(defines, defined)
	}
	return defines, nil
}

// startOnce is start for a launcher that has layOut in place of the three defines.
func (l virtLauncher) startOnce(v vm, o pcie.Options) ([][]byte, error) {
	domain, err := v.spec().Marshal()
	if err == nil {
		domain, err = layOut(domain, v.placeholders(), v.extraPorts(v.spec()), o)
	}
	if err == nil {
		_, err = l.libvirt(domain)
	}
	return [][]byte{domain}, err
}

func (v vm) placeholders() int {
	switch {
	case v.slotCount > 0:
		return max(0, v.slotCount-v.nics)
	case v.rootComplex || v.nics == 0:
		return 0
	}
	return max(0, 4-v.nics)
}

func (v vm) extraPorts(spec *launcher.Spec) int {
	if v.rootComplex {
		return 0
	}
	desired := max(8-portsInUse(spec), 3)
	if v.memoryMiB > 2048 {
		desired = max(16-portsInUse(spec), 6)
	}
	return max(0, desired-v.placeholders())
}

func portsInUse(spec *launcher.Spec) int {
	devices := spec.Devices
	count := len(devices.Interfaces) + len(devices.Watchdogs)
	add := func(uses bool) {
		if uses {
			count++
		}
	}
	for _, c := range devices.Controllers {
		add(c.Model != "pcie-root")
	}
	for _, d := range devices.Disks {
		add(d.Target.Bus == "virtio")
	}
	for _, input := range devices.Inputs {
		add(input.Bus == "virtio")
	}
	add(devices.RNG != nil)
	add(devices.Balloon != nil)
	return count
}

func appendPorts(spec *launcher.Spec, count int) {
	const lastIndex = 31
	next := 1
	for _, c := range spec.Devices.Controllers {
		if index, err := strconv.Atoi(c.Index); err == nil && c.Type == "pci" {
			next = max(next, index+1)
		}
	}
	for index := next; index < next+count && index <= lastIndex; index++ {
		spec.Devices.Controllers = append(spec.Devices.Controllers,
			launcher.Controller{Type: "pci", Index: strconv.Itoa(index), Model: "pcie-root-port"})
	}
}

func nic(i int) launcher.Interface {
	return launcher.Interface{Type: "user", Model: &launcher.Typed{Type: "virtio-non-transitional"},
		MAC: &launcher.MAC{Address: fmt.Sprintf("52:54:00:00:00:%02x", i+1)}}
}

// spec is the domain that the launcher's converter makes of the VMI.
func (v vm) spec() *launcher.Spec {
	spec := &launcher.Spec{
		Type:       "qemu",
		QEMUPrefix: "http://libvirt.org/schemas/domain/qemu/1.0",
		Name:       "team_alder",
		Memory:     launcher.Memory{Value: v.memoryMiB, Unit: "MiB"},
		OS:         launcher.OS{Type: launcher.OSType{Kind: "hvm", Arch: "x86_64", Machine: "q35"}},
		Features:   &launcher.Features{ACPI: &struct{}{}},
		CommandLine: &launcher.CommandLine{Args: []launcher.Arg{{Value: "-fw_cfg"},
			{Value: "name=opt/com.coreos/config,file=" + v.ignitionFile}}},
	}
	devices := &spec.Devices
	devices.Controllers = []launcher.Controller{{Type: "usb", Index: "0", Model: "none"},
		{Type: "virtio-serial", Index: "0"}}
	devices.Balloon = &launcher.Simple{Model: "virtio-non-transitional"}
	for i := range v.nics {
		devices.Interfaces = append(devices.Interfaces, nic(i))
	}
	for i := range v.disks {
		devices.Disks = append(devices.Disks, launcher.Disk{Kind: "disk", Type: "file",
			Source: launcher.Source{File: fmt.Sprint("/disk", i)}, Target: launcher.DiskTarget{Bus: "virtio",
				Dev: fmt.Sprintf("vd%c", 'a'+i)}})
	}
	if v.rootComplex {
		placed := []*launcher.Device{&devices.Controllers[1].Device, &devices.Balloon.Device}
		for i := range devices.Interfaces {
			placed = append(placed, &devices.Interfaces[i].Device)
		}
		for i, d := range placed {
			d.Address = &launcher.Address{Type: "pci", Bus: "0", Slot: strconv.Itoa(2 + i)}
		}
	}
	return spec
}
