package xpath

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Roots returns the documents that the expression is about. In one that holds domains, /domain means each of them.
func (x *Expr) Roots(root *syntax.Node) []*syntax.Node {
	if domains := domain.In(root); len(domains) > 0 &&
		slices.ContainsFunc(x.tree.rootedPaths(false), (*expr).startsAtDomain) {
		return domains
	}
	return []*syntax.Node{root}
}

// rootedPaths returns the paths that begin at the document: the absolute ones, and those outside all predicates.
func (e *expr) rootedPaths(inPredicate bool) (paths []*expr) {
	e.walk(inPredicate, func(e *expr, inPredicate bool) {
		if e.form == path && (e.absolute || !inPredicate) {
			paths = append(paths, e)
		}
	})
	return paths
}

// startsAtDomain reports whether a rooted path's first step, apart from any dots, is to the child called domain.
func (e *expr) startsAtDomain() bool {
	if e.args != nil {
		return slices.ContainsFunc(e.args[0].rootedPaths(false), func(inner *expr) bool {
			return inner.args == nil && inner.startsAtDomain()
		})
	}
	first := slices.IndexFunc(e.steps, func(s step) bool { return s.deep || s.axis != "self" || s.test != "node()" })
	return first >= 0 && !e.steps[first].deep && e.steps[first].axis == "child" && e.steps[first].test == "domain"
}

// byItself returns a path up to the first predicate that holds another rooted path. Of
// //disk[@type='file']/target[@dev=/domain/title]/@bus it returns //disk[@type='file']/target.
func (e *expr) byItself() *expr {
	for i, s := range e.steps {
		if slices.ContainsFunc(s.predicates, func(predicate *expr) bool { return predicate.rootedPaths(true) != nil }) {
			short := *e
			s.predicates = nil
			short.steps = append(slices.Clone(e.steps[:i]), s)
			return &short
		}
	}
	return e
}

// checkOneRoot returns an error if an expression that is about the domains in a holder also has a path which
// selects other nodes in the holder. An evaluation has one root at a time, so that path would go wrong.
func (x *Expr) checkOneRoot(holder *syntax.Node, variables Variables) error {
	for _, rooted := range slices.DeleteFunc(x.tree.rootedPaths(false), (*expr).startsAtDomain) {
		part := &Expr{x.text, rooted.byItself()}
		inHolder, err := part.evaluate([]*syntax.Node{holder}, variables)
		if err != nil {
			return err
		}
		inDomains, err := part.evaluate(domain.In(holder), variables)
		if err != nil {
			return err
		}
		if !slices.Equal(inHolder, inDomains) {
			return fmt.Errorf("XPath %q starts at /domain and also outside it, since %s looks in <%s>; "+
				"start every path at /%[3]s, or use two expressions", x.text, rooted.text, holder.Tag())
		}
	}
	return nil
}
