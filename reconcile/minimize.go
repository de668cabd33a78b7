package reconcile

import (
	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/plan/minimal"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Minimize turns a dump into the short domain that a person would keep in git, and returns what it took
// out. Defining the result gives the dump again, but for its passwords.
//
// It drops what libvirt puts back just as it was: defaults, implied devices, and the addresses and
// PCI controllers that every known version would choose again. The UUID, MACs, machine version,
// firmware and all comments stay. A second call changes nothing. On an error d is unchanged.
//
// A display's password gives way to dk:passwd='keep', with which [Apply] leaves the VM its own. Beside that
// stands an expired password, so that a plain define of the result gives a console that lets nobody in.
func Minimize(d *domainxml.Document) (diff.Report, error) { return MinimizeOptions{}.Minimize(d) }

// MinimizeOptions change what Minimize takes out. The zero value is what [Minimize] uses.
type MinimizeOptions struct {
	// ShowSecrets leaves the displays' passwords in the domain.
	ShowSecrets bool
}

// Minimize is the function [Minimize] with the options.
func (o MinimizeOptions) Minimize(d *domainxml.Document) (diff.Report, error) {
	root := tree.Root(d)
	if err := needOneKind(d); err != nil {
		return nil, err
	}
	before := d.Clone()
	err := syntax.Atomically(root, func() error {
		if err := minimal.Run(root); err != nil || o.ShowSecrets {
			return err
		}
		return policy.Withhold(root)
	})
	if err != nil {
		return nil, prefixed(err)
	}
	return diff.Options(o).Compare(before, d), nil
}
