package pci

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// choice is something that libvirt decides for a domain that does not say.
type choice uint8

const (
	scsiModel choice = iota
	laterSCSIModel
	usbModel
	impliedUSB
	impliedBalloon
	nicModel
	videoModel
	panicModel
	addedControllers
	cryptoDevice
	pstoreDevice
	choices
)

// Outcomes that are not models.
const (
	asTheFirst = "as the first"
	sorted     = "sorted" // among those of their type, and not last
	known      = "known"  // and not dropped
)

// A rule holds from a version of libvirt on, for some machines or, if it names none, for all.
type rule struct {
	since    libvirt.Version
	machines []domain.Machine
	arch     string
	outcome  string
}

var (
	x86   = []domain.Machine{domain.Q35, domain.I440FX}
	virts = []domain.Machine{domain.ARMVirt, domain.RISCVVirt, domain.LoongArchVirt}
	arm   = []domain.Machine{domain.ARMVirt}
	riscv = []domain.Machine{domain.RISCVVirt}
	loong = []domain.Machine{domain.LoongArchVirt}
)

// rules holds all that differs between machines and versions. The last rule that applies
// wins. docs/pcie.md says how well the version of each change is known.
var rules = [choices][]rule{
	scsiModel: {
		{outcome: "lsilogic"},
		{machines: loong, outcome: "virtio-scsi"},
		{since: 1106, machines: virts, outcome: "virtio-scsi"},
	},
	laterSCSIModel: {{since: 1208, outcome: asTheFirst}},
	usbModel: {
		{outcome: "piix3-uhci"},
		{machines: arm, arch: "aarch64", outcome: "qemu-xhci"},
		{machines: loong, outcome: "qemu-xhci"},
		{since: 1108, machines: virts, outcome: "qemu-xhci"},
	},
	impliedUSB: {
		{machines: []domain.Machine{domain.Q35}, outcome: "qemu-xhci"},
		{machines: []domain.Machine{domain.I440FX}, outcome: "piix3-uhci"},
	},
	impliedBalloon: {
		{machines: x86, outcome: "virtio"},
		{machines: riscv, outcome: "virtio"},
		{since: 1108, machines: riscv},
	},
	nicModel:         {{outcome: "rtl8139"}, {machines: virts, outcome: "virtio"}},
	videoModel:       {{machines: x86, outcome: "cirrus"}, {machines: virts, outcome: "virtio"}},
	panicModel:       {{machines: arm, outcome: "pvpanic"}},
	addedControllers: {{since: 1001, outcome: sorted}},
	cryptoDevice:     {{since: 901, outcome: known}},
	pstoreDevice:     {{since: 1006, outcome: known}},
}

// decide returns what this libvirt chooses, and notes if another would choose otherwise.
func (l *Layout) decide(c choice) string {
	outcome := ""
	for _, r := range rules[c] {
		if r.machines != nil && !slices.Contains(r.machines, l.Machine) || r.arch != "" && r.arch != l.arch {
			continue
		}
		l.Versioned = l.Versioned || r.since != 0
		if r.since <= l.version {
			outcome = r.outcome
		}
	}
	return outcome
}

// Elsewhere returns the layouts that the other known versions give the domain that l was
// predicted from, if they can differ from l. A version that refuses the domain has none.
func (l *Layout) Elsewhere(root *syntax.Node) (others []*Layout) {
	if !l.Versioned {
		return nil
	}
	for _, v := range libvirt.Versions() {
		if v == l.version {
			continue
		}
		if other, err := Predict(root, v); err == nil {
			others = append(others, other)
		}
	}
	return others
}

// Version returns the libvirt that the layout is predicted for.
func (l *Layout) Version() libvirt.Version { return l.version }
