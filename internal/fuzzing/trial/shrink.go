package trial

import (
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Shrink removes from a domain all that it can while the same law stays broken, for as long as more says so.
//
// A try may be slow, so the first keeps only the element that was lost. Then parts go in runs of
// half of them, a quarter, and so on down to one (delta debugging).
func (t Trial) Shrink(dom []byte, found *Failure, more func() bool) ([]byte, *Failure) {
	d, err := domainxml.Parse(dom)
	if err != nil {
		return dom, found
	}
	try := func(choose func(root *syntax.Node) []part) bool {
		smaller := d.Clone()
		if !remove(choose(tree.Root(smaller))) || !more() {
			return false
		}
		again, _ := t.Judge(smaller.Bytes())
		if again == nil || again.Law != found.Law {
			return false
		}
		d, found = smaller, again
		return true
	}
	try(func(root *syntax.Node) []part { return besides(root, locate.Path(found.first)) })
	for size := len(parts(tree.Root(d))); size > 0; size /= 2 {
		for from := 0; from < len(parts(tree.Root(d))) && more(); {
			if !try(func(root *syntax.Node) []part { all := parts(root); return all[from:min(from+size, len(all))] }) {
				from += size
			}
		}
	}
	return []byte(d.String()), found
}

// part is an element, or the two of a QEMU option.
type part []*syntax.Node

// parts lists, the outermost first, what a domain can lose and still be one that libvirt would take.
func parts(root *syntax.Node) (all []part) {
	for level := []*syntax.Node{root}; len(level) > 0; level = level[1:] {
		for n := range level[0].Children() {
			level = append(level, n)
			if n.Name() != libvirt.Arg && !needed(n) {
				all = append(all, part{n})
			}
		}
	}
	for _, o := range qemu.Options(root) {
		all = append(all, o.Nodes)
	}
	return all
}

func needed(n *syntax.Node) bool {
	rule, parent := libvirt.RuleOf(n), n.Parent()
	if parent.Parent() == nil {
		return slices.ContainsFunc([]string{"name", "memory", "os"}, n.Is)
	}
	required := rule.Term != nil && rule.Term.Required && !n.Is("backingStore") && !qemu.IsSysinfo(parent)
	return required && parent.Find(n.Name()) == n || n.Is("source") && domain.IsDevice(parent)
}

// besides returns the parts that are not on the way to the element at path. QEMU's arguments stay with one another.
func besides(root *syntax.Node, path string) []part {
	var places locate.Locator
	kept := map[*syntax.Node]bool{}
	for n := range root.Walk() {
		for x := n; places.Path(n) == path && x != nil; x = x.Parent() {
			kept[x] = true
		}
	}
	return slices.DeleteFunc(parts(root), func(p part) bool {
		return len(kept) == 0 || kept[p[0]] || p[0].Name() == libvirt.Arg
	})
}

// remove reports whether there was anything to remove.
func remove(doomed []part) bool {
	for _, p := range doomed {
		for _, n := range p {
			if n.Attached() {
				n.Remove()
			}
		}
	}
	return len(doomed) > 0
}

// Tries returns a function for Shrink that allows about n tries.
func Tries(n int) func() bool {
	return func() bool {
		n--
		return n > 0
	}
}
