package planning

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/lint"
)

// NeedSpelling refuses a plan that removes something only because the desired domain misspells or misplaces it.
func NeedSpelling(wanted *domainxml.Document, plan *desired.Result) error {
	removed := map[string]bool{}
	for _, c := range plan.Changes {
		if c.Why != change.Retracted && c.Why != change.Pruned {
			continue
		}
		if c.Old != nil {
			removed[c.Old.Name.Local] = true
		}
		for n := c.Subject(); n != nil; n = n.Parent() {
			removed[libvirt.FormatName(n.Name())] = true
		}
	}
	if len(removed) == 0 {
		return nil
	}
	findings := lint.Check(wanted)
	if i := slices.IndexFunc(findings, func(f lint.Finding) bool { return f.Meant != "" && removed[f.Meant] }); i >= 0 {
		return fmt.Errorf("the live domain would lose content by a mistake in the desired one: %s", findings[i])
	}
	return nil
}
