// Package kinds tells libvirt's documents apart. A definition is a domain, a network or a storage pool.
package kinds

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/libvirt/pool"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Classify gives a document's root its kind, and embeds the domains that it holds.
func Classify(root *syntax.Node) {
	switch {
	case root.Is(network.Kind.Name):
		root.SetKind(network.Kind)
	case root.Is(pool.Kind.Name):
		root.SetKind(pool.Kind)
	default:
		domain.Classify(root)
	}
}

// In returns the roots of the definitions in a document, which may be nil.
func In(root *syntax.Node) []*syntax.Node {
	if kind := libvirt.KindOf(root); kind == network.Kind || kind == pool.Kind {
		return []*syntax.Node{root}
	}
	return domain.In(root)
}

// Need returns an error unless the roots are those of definitions, all of one kind.
func Need(roots ...*syntax.Node) error {
	for _, root := range roots {
		switch kind, first := libvirt.KindOf(root), libvirt.KindOf(roots[0]); {
		case kind != network.Kind && kind != pool.Kind && kind != domain.Kind:
			return domain.Need(root)
		case kind != first && (kind == domain.Kind || first == domain.Kind):
			return fmt.Errorf("%w: one document is a %s and another a %s; give two of one kind", domain.ErrNotDomain, first, kind)
		case kind != first:
			return fmt.Errorf("one document is a %s and another a %s; give two of one kind", first, kind)
		}
	}
	return nil
}

// IsLibvirts reports whether a document, which may be nil, is one of libvirt's. Other programs'
// files have a <domain> or an <interface> for their root too, with other children.
func IsLibvirts(root *syntax.Node) bool {
	if libvirt.KindOf(root) == libvirt.Unknown {
		return len(In(root)) > 0
	}
	return root.First() == nil ||
		!libvirt.AllChildren(root, func(n *syntax.Node) bool { return libvirt.RuleOf(n).Term == nil })
}
