package fwcfg

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/tree"
)

// The names under which Ignition looks for its config. Flatcar reads both,
// CoreOS only the first.
const (
	CoreOSName  = "opt/com.coreos/config"
	FlatcarName = "opt/org.flatcar-linux/config"
)

// Ignition returns the domain's Ignition config, under either name and from any
// source, and whether there is one. A disk's entry has no name. It fails if the
// config is malformed, or if there are two that differ.
func Ignition(d *domainxml.Document) (Entry, bool, error) {
	return sole(scan(d, qemu.Found.IsIgnition))
}

// SetIgnition makes e the domain's one Ignition config. An empty e.Name keeps the
// name that the domain uses, or else means [CoreOSName]. Inline data must be JSON
// with an ignition.version, since Ignition takes nothing else from fw_cfg.
//
// On s390x and ppc64le the config becomes a read-only virtio disk whatever
// e.Source says, and so must be a file. Elsewhere it goes to e.Source.
func SetIgnition(d *domainxml.Document, e Entry) error {
	if e.Name == "" {
		e.Name = CoreOSName
		if found := scan(d, qemu.Found.IsIgnition); len(found) > 0 && found[0].Name != "" {
			e.Name = found[0].Name
		}
	}
	switch absent := qemu.NoFwCfg(tree.Root(d)); {
	case !qemu.IsIgnition(e.Name):
		return fmt.Errorf("fwcfg: Ignition does not read the name %.60q; leave it empty, or use %s or %s",
			e.Name, CoreOSName, FlatcarName)
	case absent && e.File == "":
		return errors.New("fwcfg: on s390x and ppc64le Ignition is a disk, which cannot hold inline data; give a file")
	case absent:
		e.Source = Disk
	case e.Source == Disk:
		return errors.New("fwcfg: Ignition reads a disk only on s390x and ppc64le; use the command line or sysinfo")
	}
	if e.Data != "" {
		if err := qemu.CheckIgnition(e.Data); err != nil {
			return fmt.Errorf("fwcfg: %w", err)
		}
	}
	return replace(d, e, qemu.Found.IsIgnition)
}

// RemoveIgnition removes every Ignition config and reports whether there was one.
func RemoveIgnition(d *domainxml.Document) (bool, error) {
	return remove(d, qemu.Found.IsIgnition)
}
