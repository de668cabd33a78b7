package domain

import (
	"cmp"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Machine is a family of QEMU's machine types, as libvirt tells them apart.
type Machine string

// The values of Machine.
const (
	I440FX        Machine = "i440fx"
	Q35           Machine = "q35"
	ARMVirt       Machine = "arm-virt"
	RISCVVirt     Machine = "riscv-virt"
	LoongArchVirt Machine = "loongarch-virt"
	PSeries       Machine = "pseries"
	S390          Machine = "s390"
	OtherMachine  Machine = "other"
)

// machines gives each family's architectures and machine types. A domain that names
// no architecture has the host's, so its machine type decides. "" is the default type.
var machines = []struct {
	family        Machine
	arches, types string
}{
	{Q35, "|x86_64|i686", "q35|pc-q35-*|*-q35"},
	{I440FX, "|x86_64|i686", "|pc|pc-0.*|pc-1.*|pc-i440fx-*|rhel*|ubuntu|*-i440fx"},
	{ARMVirt, "|aarch64|armv7l|armv6l", "virt|virt-*"},
	{RISCVVirt, "riscv64|riscv32", "virt|virt-*"},
	{LoongArchVirt, "loongarch64", "|virt|virt-*"},
	{PSeries, "ppc64|ppc64le", ""},
	{PSeries, "|ppc64|ppc64le", "pseries|pseries-*"},
	{S390, "s390x|s390", "*"},
	{S390, "", "s390-*"},
}

// virtByDefault is the release from which an ARM or RISC-V domain without a machine type is a virt.
const virtByDefault libvirt.Version = 9_03

// Platform returns the architecture and the machine type as a domain states them.
func Platform(domain *syntax.Node) (arch, machine string) {
	for name, value := range domain.Child("os").Child("type").Props() {
		switch name {
		case "arch":
			arch = cmp.Or(arch, value)
		case "machine":
			machine = cmp.Or(machine, value)
		}
	}
	return arch, machine
}

// MachineOf returns the family of a domain's machine type in a version of libvirt.
func MachineOf(domain *syntax.Node, v libvirt.Version) Machine {
	arch, machine := Platform(domain)
	if machine == "" && domain.Child("os").Child("type") == nil {
		return OtherMachine
	}
	if machine == "" && v.OrDefault() >= virtByDefault && libvirt.MatchesAny("aarch64|arm*|riscv*", arch) {
		machine = "virt"
	}
	for _, m := range machines {
		if libvirt.MatchesAny(m.arches, arch) && libvirt.MatchesAny(m.types, machine) {
			return m.family
		}
	}
	return OtherMachine
}

func machineVariable(r *libvirt.Reader) []string {
	return []string{string(MachineOf(cmp.Or(r.Dump, r.Declared), r.Version))}
}

// resolvesMachine reports whether a dumped machine type is a version of the one that the declared alias stands for.
func resolvesMachine(_ *libvirt.Defaults, declared, dumped libvirt.Setting) bool {
	alias := declared.Value
	switch {
	case alias == "q35" || strings.HasSuffix(alias, "-q35"):
		alias = "pc-q35"
	case alias == "pc" || alias == "ubuntu" || strings.HasSuffix(alias, "-i440fx"):
		alias = "pc-i440fx"
	}
	version, ok := strings.CutPrefix(dumped.Value, alias+"-")
	return ok && !strings.Contains(version, "-")
}
