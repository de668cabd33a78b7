package qemu

import (
	"errors"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Source is where a domain holds an entry.
type Source uint8

// The values of Source.
const (
	Auto Source = iota // none has been chosen yet
	Sysinfo
	Disk
	CommandLine
)

func (s Source) String() string {
	switch s {
	case Auto:
		return "auto"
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
		xmledit.RemoveTidily(n)
	}
	if f.Source == Sysinfo && parent.Empty() {
		parent.Remove()
	}
}

// NoFwCfg reports whether the domain's machine has no fw_cfg device.
func NoFwCfg(root *syntax.Node) bool {
	machine := domain.MachineOf(root, 0)
	if machine != domain.OtherMachine {
		return machine == domain.S390 || machine == domain.PSeries
	}
	arch, _ := domain.Platform(root)
	return strings.HasPrefix(arch, "ppc64")
}

// LacksACPI reports whether an x86 Linux guest cannot find the fw_cfg device.
func LacksACPI(root *syntax.Node) bool {
	arch, machine := domain.Platform(root)
	x86 := arch == "x86_64" || arch == "i686" || arch == "" && !strings.HasPrefix(machine, "virt")
	return x86 && root.Child("features").Child("acpi") == nil
}

// ForGuest reports whether the entry is for the guest's system, and not for QEMU or the firmware.
func (f Found) ForGuest() bool {
	return strings.HasPrefix(f.Name, "opt/") && !strings.HasPrefix(f.Name, "opt/ovmf/") &&
		!strings.HasPrefix(f.Name, "opt/org.tianocore/")
}

// IsSysinfo reports whether n is a <sysinfo type='fwcfg'>.
func IsSysinfo(n *syntax.Node) bool { return n.Is("sysinfo") && n.Get("type") == "fwcfg" }

// Entries returns the entries of a domain with these options: those in sysinfo, on
// the command line, and on a disk.
func Entries(root *syntax.Node, options []Option) []Found {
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
		if f, ok := EntryOf(o); ok {
			found = append(found, f)
		}
	}
	if NoFwCfg(root) {
		for devices := range root.Named(syntax.Plain("devices")) {
			for disk := range devices.Named(syntax.Plain("disk")) {
				if disk.Child("serial").Text() == DiskSerial && domain.DiskBus(disk) == "virtio" {
					source := disk.Child("source")
					found = append(found, Found{Entry{File: source.Get("file") + source.Get("dev")}, Disk, []*syntax.Node{disk}, nil})
				}
			}
		}
	}
	return found
}

// EntryOf reads an option that is, or was plainly meant to be, -fw_cfg.
func EntryOf(o Option) (Found, bool) {
	const flag = "-fw_cfg"
	name := o.Name()
	if len(name) < len(flag) || name[:len(flag)] != flag && name[:len(flag)] != "-fw-cfg" {
		return Found{}, false
	}
	f := Found{Source: CommandLine, Nodes: o.Nodes}
	switch rest := name[len(flag):]; {
	case name == flag && len(o.Nodes) == 2:
		f.Entry, f.Fault = ParseEntry(o.Value)
	case name == flag:
		f.Fault = errors.New("-fw_cfg has no value; add one as the next argument, or remove it")
	case rest == "":
		f.Entry, _ = ParseEntry(o.Value) // The misspelt flag is the fault to report, whatever the value holds.
		f.Fault = errors.New("QEMU knows no -fw-cfg; write -fw_cfg")
	case rest[0] == ' ' || rest[0] == '=':
		// The joined flag is the fault to report, whatever the value holds.
		f.Entry, _ = ParseEntry(strings.TrimLeft(rest, " ="))
		f.Fault = errors.New("-fw_cfg and its value are in one argument; give each a qemu:arg of its own")
	default:
		return Found{}, false
	}
	return f, true
}

// EntryCapacity returns how many entries fit beside QEMU's own, or 0 if that is not
// known. The device has 32 slots unless x-file-slots says otherwise.
func EntryCapacity(root *syntax.Node, options []Option) int {
	for _, o := range options {
		if strings.Contains(o.Value, "x-file-slots") {
			return 0
		}
	}
	// Measured on bare machines under libvirt 9.0 and QEMU 7.2; ACPI's tables take slots.
	room := map[domain.Machine][2]int{domain.Q35: {21, 17}, domain.I440FX: {25, 20},
		domain.ARMVirt: {27, 27}}[domain.MachineOf(root, 0)]
	if root.Child("features").Child("acpi") != nil {
		return room[1]
	}
	return room[0]
}

// Payload is equal for entries that give the guest the same.
func (f Found) Payload() string {
	if f.Fault != nil {
		return "\x01" + f.Nodes[0].Get("value") + "\x00" + f.Node().Get("value") + "\x00" + f.Option()
	}
	text := f.File + "\x00" + f.Data + "\x00" + f.GenID
	if f.Mangled() != nil {
		return "\x02" + text
	}
	return text
}

// OwnsChildren reports whether the children of parent called name are options or entries,
// which are read in order across blocks and mean nothing one by one.
func OwnsChildren(parent *syntax.Node, name syntax.Name) bool {
	if parent.Parent() == nil || parent.Parent().Parent() != nil {
		return false
	}
	return name == libvirt.Arg && parent.Name() == libvirt.QEMU("commandline") ||
		name == syntax.Plain("entry") && IsSysinfo(parent)
}

// Carries reports whether Ignition's disk f depends on an element or, if attr is set, on that attribute of it.
func (f Found) Carries(n *syntax.Node, isValue bool, attr string) bool {
	disk := f.Node()
	return n == disk && !isValue ||
		n.Parent() == disk && (n.Is("source") || n.Is("serial") || n.Is("target") && attr == "bus")
}

// Fits reports whether Ignition's disk f can go into a domain: it needs one, and no other disk has its name.
func (f Found) Fits(root *syntax.Node) bool {
	for other := range root.Child("devices").Named(syntax.Plain("disk")) {
		if other.Child("target").Get("dev") == f.Node().Child("target").Get("dev") {
			return false
		}
	}
	return NoFwCfg(root)
}
