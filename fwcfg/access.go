package fwcfg

import (
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/tree"
)

// Access says whether QEMU gets to read an entry's file on a host with AppArmor or SELinux.
type Access uint8

// The values of Access.
const (
	// Granted is for an entry without a file, a file that libvirt labels, and one in a KubeVirt pod.
	Granted Access = iota
	// RefusedByAppArmor is for a path in [Sysinfo] with which libvirt's AppArmor helper does not let the VM start.
	RefusedByAppArmor
	// Unlabelled is for a file on the [CommandLine], where libvirt labels nothing. It could be in [Sysinfo].
	Unlabelled
	// UnfitForSysinfo is Unlabelled for an entry that cannot be in [Sysinfo] as it is.
	UnfitForSysinfo
)

// AccessTo returns the Access for an entry that has been read from a domain.
func AccessTo(d *domainxml.Document, e Entry) Access {
	switch root := tree.Root(d); {
	case e.Source == Sysinfo && qemu.AppArmorRefuses(e.File):
		return RefusedByAppArmor
	case e.Source != CommandLine || e.File == "" || qemu.UnderKubeVirt(root, e.File):
		return Granted
	case (qemu.Entry{Name: e.Name, File: e.File}).FitsSysinfo(root):
		return Unlabelled
	}
	return UnfitForSysinfo
}

// CheckIgnition returns why data is no Ignition config that can go inline, or nil. [SetIgnition] makes this check too.
func CheckIgnition(data []byte) error { return qemu.CheckIgnition(string(data)) }
