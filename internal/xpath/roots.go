package xpath

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

var atDomain = start{step: "domain"}

// startsInHeldDomains reports whether root holds domains, and a path of the expression starts at /domain.
func startsInHeldDomains(root *syntax.Node, expression string) bool {
	return root.Other() && len(schema.DomainsIn(root)) > 0 && slices.Contains(starts(expression), atDomain)
}

// Roots returns the documents that an expression is about. In one that holds domains, /domain means each
// of them. From inside one of those, a path that begins with the holder's name is about the holder.
func Roots(root *syntax.Node, expression string) []*syntax.Node {
	if root.Embedded() && slices.ContainsFunc(starts(expression), func(s start) bool { return s.step == root.Top().Tag() }) {
		return []*syntax.Node{root.Top()}
	}
	if startsInHeldDomains(root, expression) {
		return schema.DomainsIn(root)
	}
	return []*syntax.Node{root}
}

// oneRoot returns an error if an expression starts both at /domain and in what holds the domains.
// It has one root at a time, so one of the two paths would select nothing.
func oneRoot(root *syntax.Node, expression string) error {
	holder := root.Top()
	if !startsInHeldDomains(holder, expression) {
		return nil
	}
	for _, s := range starts(expression) {
		outside := s.step == holder.Tag() || !s.deep && s != atDomain
		if s.deep && root == holder && !outside {
			matches, err := evaluate(holder, "//"+s.step, nil)
			if err != nil {
				return err
			}
			outside = slices.ContainsFunc(matches, onlyInHolder)
		}
		if outside {
			return fmt.Errorf("XPath %q starts at /domain and also outside it, in <%s>; start every path at /%[2]s, or use two expressions",
				expression, holder.Tag())
		}
	}
	return nil
}

// onlyInHolder reports whether the domains by themselves lack a node. There each root is called domain.
func onlyInHolder(m Match) bool {
	renamed := m.Kind == Element && m.Node.Embedded() && !m.Node.Is("domain")
	return renamed || !m.Node.Root().Embedded()
}
