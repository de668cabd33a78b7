package xpath

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

var fromDomain = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(\[|,=<>+])/(?:child::)?domain(?:$|[^\w.:-])`)
})

// startsInHeldDomains reports whether root holds domains, and a path of the expression starts at /domain.
func startsInHeldDomains(root *syntax.Node, expression string) bool {
	return root.Other() && len(schema.DomainsIn(root)) > 0 && fromDomain().MatchString(withoutLiterals(expression))
}

func withoutLiterals(expression string) string { return literal().ReplaceAllString(expression, "''") }

// Roots returns the documents that an expression is about. In one that holds domains, /domain means each
// of them. From inside one of those, a path that begins with the holder's name is about the holder.
func Roots(root *syntax.Node, expression string) []*syntax.Node {
	if root.Embedded() && strings.Contains(expression, "/"+root.Top().Tag()) {
		return []*syntax.Node{root.Top()}
	}
	if startsInHeldDomains(root, expression) {
		return schema.DomainsIn(root)
	}
	return []*syntax.Node{root}
}

var absolutePath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[(\[|,=<>+]|[\s)\]](?:and|or|div|mod|-))\s*(//?)\s*(?:child::)?([\w.:*@-]*)`)
})

// oneRoot returns an error if an expression starts both at /domain and in what holds the domains.
// It has one root at a time, so one of the two paths would select nothing.
func oneRoot(root *syntax.Node, expression string) error {
	holder := root.Top()
	if !startsInHeldDomains(holder, expression) {
		return nil
	}
	for _, path := range absolutePath().FindAllStringSubmatch(withoutLiterals(expression), -1) {
		anywhere, step := path[1] == "//", path[2]
		if anywhere && !root.Embedded() && (step == "*" || outsideDomains(holder, step)) || step == holder.Tag() || !anywhere && step != "domain" {
			return fmt.Errorf("XPath %q starts at /domain and also outside it, in <%s>; start every path at /%[2]s, or use two expressions",
				expression, holder.Tag())
		}
	}
	return nil
}

// outsideDomains reports whether n has an element called tag that is in none of the domains inside n.
func outsideDomains(n *syntax.Node, tag string) bool {
	for child := range n.Children() {
		if !child.Embedded() && (child.Tag() == tag || outsideDomains(child, tag)) {
			return true
		}
	}
	return false
}
