package xpath

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Roots returns the documents that an expression is about. In one that holds domains, /domain means each of them.
func Roots(root *syntax.Node, expression string) []*syntax.Node {
	if domains := domain.In(root); len(domains) > 0 && domains[0] != root {
		paths, _ := read(expression) // evaluate tells of a fault
		if slices.ContainsFunc(paths, rootedPath.isAtDomain) {
			return domains
		}
	}
	return []*syntax.Node{root}
}

// oneRoot returns an error if an expression that is about the domains has a path which selects
// other nodes in their holder. It has one root at a time, so that path would go wrong.
func oneRoot(holder *syntax.Node, expression string, variables Variables) error {
	paths, _ := read(expression) // it has been evaluated
	for _, path := range paths {
		if path.atDomain {
			continue
		}
		inHolder, err := evaluate(holder, path.text, variables)
		if err != nil {
			return err
		}
		inDomains, err := evaluateEach(domain.In(holder), path.text, variables)
		if err != nil {
			return err
		}
		if !slices.Equal(inHolder, inDomains) {
			return fmt.Errorf("XPath %q starts at /domain and also outside it, since %s looks in <%s>; start every path at /%[3]s, or use two expressions",
				expression, strings.TrimSpace(path.text), holder.Tag())
		}
	}
	return nil
}
