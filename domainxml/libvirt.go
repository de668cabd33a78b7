package domainxml

import (
	"github.com/domkeep/domkeep/internal/libvirt"
)

// LibvirtVersions returns the releases of libvirt that domkeep is checked against, oldest first.
func LibvirtVersions() (versions []string) {
	for _, v := range libvirt.Versions() {
		versions = append(versions, v.String())
	}
	return versions
}

// CheckLibvirtVersion returns an error unless a Libvirt field of any options may hold the text. It takes
// "", and any release from the oldest to the newest of [LibvirtVersions], such as "11.3" or "11.3.0".
func CheckLibvirtVersion(text string) error {
	_, err := libvirt.ParseVersion(text)
	return err
}
