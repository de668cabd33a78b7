package qemu

import (
	"path"
	"regexp"

	"github.com/domkeep/domkeep/internal/syntax"
)

// virt-aa-helper writes a VM's AppArmor profile. It fails, and so does the start, for a file
// under a restricted path, unless that is one which may be read (valid_path in virt-aa-helper.c).
var (
	restrictedPath = regexp.MustCompile(`^/((usr/(local/)?)?(s?bin/|lib)|(usr/local/)?etc/|(lost\+found|proc|selinux|sys|usr/share)/)`)
	readablePath   = regexp.MustCompile(`^/(etc/libvirt-sandbox/services|usr/share/(edk2|OVMF|ovmf|AAVMF|qemu-efi|qemu-efi-aarch64))/`)
)

// AppArmorRefuses reports whether a host with AppArmor refuses to start a VM whose sysinfo names the file.
func AppArmorRefuses(file string) bool {
	file = path.Clean(file)
	return restrictedPath.MatchString(file) && !readablePath.MatchString(file)
}

var kubeVirtPath = regexp.MustCompile(`^(/var)?/run/kubevirt`)

// UnderKubeVirt reports whether a domain, or a file that it is to name, is KubeVirt's. Its
// launcher has room for one <sysinfo>, and would merge fw_cfg entries into the SMBIOS block.
func UnderKubeVirt(domain *syntax.Node, file string) bool {
	for n := range domain.Child("metadata").Children() {
		if n.Name().Space == "http://kubevirt.io" {
			return true
		}
	}
	return kubeVirtPath.MatchString(file)
}

// FitsSysinfo reports whether an entry of a domain works in <sysinfo> on any host.
func (e Entry) FitsSysinfo(domain *syntax.Node) bool {
	return e.CheckSysinfo() == nil && !AppArmorRefuses(e.File) && !UnderKubeVirt(domain, e.File)
}
