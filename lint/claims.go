package lint

import (
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Shared returns, for each document, the findings that only show beside the others: a writable
// image, an NVRAM file or a MAC that a domain of another name has too. A document may be nil.
func Shared(documents []*domainxml.Document) [][]Finding {
	var ledger domain.Ledger
	roots := make([]*syntax.Node, len(documents))
	for i, d := range documents {
		// The domain in a snapshot is a past state, and claims nothing.
		if root := tree.Root(d); root.Is("domain") {
			roots[i] = root
			ledger.Add(root.Child("name").Text(), domain.AllClaims(root))
		}
	}
	findings := make([][]Finding, len(documents))
	for i, root := range roots {
		var places locate.Locator
		for _, n := range domain.Claimants(root) {
			for _, claim := range domain.ClaimsOf(n) {
				if rival := ledger.Rival(root.Child("name").Text(), claim); rival != "" {
					shared := problem{rule: "shared-resource", severity: rules["shared-resource"], node: n,
						remedy:  "give each its own",
						message: fmt.Sprintf("the %s of %s is that of the VM %.80q too", claim.Kind, locate.Label(n), rival)}
					findings[i] = append(findings[i], shared.finding(&places))
					break
				}
			}
		}
	}
	return findings
}
