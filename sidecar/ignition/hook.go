// Package ignition is the hook that gives a KubeVirt guest its Ignition config back.
// The command ignition-hook serves it, and a sidecar of your own can call it.
package ignition

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/sidecar"
)

const (
	// Annotation holds a VMI's Ignition config.
	Annotation = "kubevirt.io/ignitiondata"
	// DefaultDir is the default of virt-launcher's --ephemeral-disk-dir.
	DefaultDir = "/var/run/kubevirt-ephemeral-disks"
)

// File returns where virt-launcher writes a VMI's config. A sidecar cannot see that file.
func File(dir, namespace, name string) string {
	return path.Join(dir, "ignition-data", namespace, name, "data.ign")
}

// hasIgnition is virt-launcher's own test for whether to write the file.
func hasIgnition(vmi sidecar.VMI) bool {
	return strings.Contains(vmi.Annotations[Annotation], "ignition")
}

// UnderShim is New for a hook that cannot choose its place among the sidecars. It fails if a binding's
// sidecar has not added its NIC to the domain yet: that one runs later, and would drop Ignition again.
func UnderShim(dir string) sidecar.Hook {
	return func(vmi sidecar.VMI, d *domainxml.Document) error {
		hasRun := map[string]bool{
			"passt": slices.ContainsFunc(d.Root().Child("devices").Children("interface"), func(nic *domainxml.Element) bool {
				return nic.Child("backend").Attr("type") == "passt"
			}),
			"slirp": slices.Contains(qemuns.Args(d), "-netdev"),
		}
		for _, binding := range vmi.Bindings() {
			for kind, done := range hasRun {
				if strings.Contains(binding, kind) && !done && hasIgnition(vmi) {
					return fmt.Errorf("the sidecar of the %s binding runs after this hook, and would drop Ignition again; "+
						`run this program as "ignition-hook serve --wait 2m", and not under sidecar-shim`, kind)
				}
			}
		}
		return New(dir)(vmi, d)
	}
}

// New returns a hook that puts back the Ignition argument which virt-launcher
// meant the domain to have. dir is the launcher's ephemeral directory.
func New(dir string) sidecar.Hook {
	return func(vmi sidecar.VMI, d *domainxml.Document) error {
		if !hasIgnition(vmi) {
			return nil
		}
		if _, found, err := fwcfg.Ignition(d); found || err != nil {
			return err
		}
		if !path.IsAbs(dir) {
			return fmt.Errorf("the ephemeral directory %q is not absolute; give virt-launcher's --ephemeral-disk-dir", dir)
		}
		for _, segment := range []string{vmi.Namespace, vmi.Name} {
			if segment == "" || segment == "." || segment == ".." || strings.Contains(segment, "/") {
				return fmt.Errorf("%q is not a Kubernetes name; the VMI needs metadata.name and metadata.namespace", segment)
			}
		}
		return fwcfg.SetIgnition(d, fwcfg.Entry{File: File(dir, vmi.Namespace, vmi.Name), Source: fwcfg.CommandLine})
	}
}
