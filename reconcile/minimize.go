package reconcile

import (
	"fmt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/plan/minimal"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Minimize turns a dump into the short domain that a person would keep, and returns what it took
// out. Defining the result gives the dump again, but for the order of the devices that libvirt adds.
//
// It drops what libvirt puts back just as it was: defaults, implied devices, and the addresses and
// PCI controllers that every known version would choose again. The UUID, MACs, machine version,
// firmware and all comments stay. A second call changes nothing. On an error d is unchanged.
func Minimize(d *domainxml.Document) (diff.Report, error) {
	root := rootOf(d)
	if err := needDomains(d); err != nil {
		return nil, err
	}
	before := d.Clone()
	if err := syntax.Atomically(root, func() error { return minimal.Run(root) }); err != nil {
		return nil, fmt.Errorf("reconcile: %w", err)
	}
	return diff.Compare(before, d), nil
}
