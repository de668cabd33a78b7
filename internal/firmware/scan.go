package firmware

import (
	"errors"
	"strings"

	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Source is where a domain holds an entry.
type Source uint8

// The values of Source.
const (
	CommandLine Source = iota
	Sysinfo
	Disk
)

func (s Source) String() string {
	switch s {
	case CommandLine:
		return "commandline"
	case Sysinfo:
		return "sysinfo"
	case Disk:
		return "disk"
	}
	return "unknown source"
}

// DiskSerial marks the virtio disk that Ignition reads where there is no fw_cfg.
const DiskSerial = "ignition"

// Found is an entry in a domain. A disk's has no name.
type Found struct {
	Entry
	Source Source
	Nodes  []*syntax.Node
	Fault  error // why QEMU or libvirt would refuse it; Entry is then a best effort
}

// Node returns the element that holds the entry's content.
func (f Found) Node() *syntax.Node { return f.Nodes[len(f.Nodes)-1] }

// IsIgnition reports whether the entry is an Ignition config.
func (f Found) IsIgnition() bool { return f.Source == Disk || IsIgnition(f.Name) }

// Mangled returns why the entry would not reach the guest as written.
func (f Found) Mangled() error {
	if f.Fault == nil && f.Source == Sysinfo {
		return f.CheckSysinfo()
	}
	return f.Fault
}

// Remove takes the entry out of its domain, with any block that it leaves empty.
func (f Found) Remove() {
	parent := f.Node().Parent()
	for _, n := range f.Nodes {
		schema.RemoveTidily(n)
	}
	if f.Source == Sysinfo && parent.Empty() {
		parent.Remove()
	}
}

// Machine returns a domain's architecture and machine type; either may be "".
func Machine(root *syntax.Node) (arch, machine string) {
	osType := root.Child("os").Child("type")
	return osType.Get("arch"), osType.Get("machine")
}

// Absent reports whether the domain's machine has no fw_cfg device.
func Absent(root *syntax.Node) bool {
	arch, machine := Machine(root)
	return strings.HasPrefix(arch, "s390") || strings.HasPrefix(arch, "ppc64") ||
		strings.HasPrefix(machine, "s390") || strings.HasPrefix(machine, "pseries")
}

// IsSysinfo reports whether n is a <sysinfo type='fwcfg'>.
func IsSysinfo(n *syntax.Node) bool { return n.Is("sysinfo") && n.Get("type") == "fwcfg" }

// Scan returns the entries of a domain with these options: those in sysinfo, on
// the command line, and on a disk.
func Scan(root *syntax.Node, options []qemuopt.Option) []Found {
	var found []Found
	for block := range root.Children() {
		if !IsSysinfo(block) {
			continue
		}
		for n := range block.Named(syntax.Plain("entry")) {
			e := Entry{Name: n.Get("name"), File: n.Get("file")}
			if n.HasText() {
				e.File, e.Data = "", n.Text()
			}
			found = append(found, Found{e, Sysinfo, []*syntax.Node{n}, e.Check()})
		}
	}
	for _, o := range options {
		if f, ok := FromOption(o); ok {
			found = append(found, f)
		}
	}
	if Absent(root) {
		for devices := range root.Named(syntax.Plain("devices")) {
			for disk := range devices.Named(syntax.Plain("disk")) {
				if disk.Child("serial").Text() == DiskSerial && schema.DiskBus(disk) == "virtio" {
					source := disk.Child("source")
					found = append(found, Found{Entry{File: source.Get("file") + source.Get("dev")}, Disk, []*syntax.Node{disk}, nil})
				}
			}
		}
	}
	return found
}

// FromOption reads an option that is, or was plainly meant to be, -fw_cfg.
func FromOption(o qemuopt.Option) (Found, bool) {
	const flag = "-fw_cfg"
	name := o.Name()
	if len(name) < len(flag) || name[:len(flag)] != flag && name[:len(flag)] != "-fw-cfg" {
		return Found{}, false
	}
	f := Found{Source: CommandLine, Nodes: o.Nodes}
	switch rest := name[len(flag):]; {
	case name == flag && len(o.Nodes) == 2:
		f.Entry, f.Fault = ParseOption(o.Value)
	case name == flag:
		f.Fault = errors.New("-fw_cfg has no value; add one as the next argument, or remove it")
	case rest == "":
		f.Entry, _ = ParseOption(o.Value) // the flag is the first fault
		f.Fault = errors.New("QEMU knows no -fw-cfg; write -fw_cfg")
	case rest[0] == ' ' || rest[0] == '=':
		f.Entry, _ = ParseOption(strings.TrimLeft(rest, " =")) // likewise
		f.Fault = errors.New("-fw_cfg and its value are in one argument; give each a qemu:arg of its own")
	default:
		return Found{}, false
	}
	return f, true
}

// Capacity returns how many entries fit beside QEMU's own, or 0 if that is not
// known. The device has 32 slots unless x-file-slots says otherwise.
func Capacity(root *syntax.Node, options []qemuopt.Option) int {
	for _, o := range options {
		if strings.Contains(o.Value, "x-file-slots") {
			return 0
		}
	}
	// Measured on bare machines under libvirt 9.0 and QEMU 7.2; ACPI's tables take slots.
	_, machine := Machine(root)
	acpi := root.Child("features").Child("acpi") != nil
	switch isQ35 := strings.Contains(machine, "q35"); {
	case isQ35 && acpi:
		return 17
	case isQ35:
		return 21
	case strings.HasPrefix(machine, "pc") && acpi:
		return 20
	case strings.HasPrefix(machine, "pc"):
		return 25
	case strings.HasPrefix(machine, "virt"):
		return 27
	}
	return 0
}
