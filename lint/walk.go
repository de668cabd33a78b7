package lint

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

func tag(n *syntax.Node) string { return fmt.Sprintf("<%.80s>", n.Tag()) }

// document walks all elements, and checks that libvirt will read each.
func (in *inspector) document() {
	in.declarations(in.root)
	in.values(in.root)
	in.missing(in.root)
	seen := map[syntax.Name]bool{}
	in.children(in.root, func(n *syntax.Node) {
		name := n.Name()
		switch {
		case n.Is("metadata") && seen[name]:
			in.report("duplicate-metadata", n, "libvirt drops a second <metadata>", "move its children into the first", nil)
		case n.Is("metadata") && libvirt.RuleOf(n).Term != nil:
			in.metadata(n)
		case name == libvirt.QEMU("deprecation") && seen[name]:
			in.report("duplicate-deprecation", n, "libvirt reads only the first "+tag(n), "keep one", nil)
		default:
			if name.Space == libvirt.QEMUSpace && seen[name] && domain.IsQEMUBlock(name.Local) {
				in.report("several-blocks", n, "libvirt merges several "+tag(n)+" blocks, but its schema allows one",
					"merge them, or do without --validate", nil)
			}
			in.element(n)
		}
		seen[name] = true
	})
}

// element checks an element outside <metadata> and the qemu namespace's blocks.
func (in *inspector) element(n *syntax.Node) {
	name, top := n.Name(), n.Parent() == in.root
	prefix, local := syntax.SplitTag(n.Tag())
	isBlock := domain.IsQEMUBlock(local)
	switch driver := libvirt.WellKnown.Prefix(name.Space); {
	case name.Space == "" && prefix != "":
		in.unbound(n, prefix)
	case !in.isDomain() && (name.Space == "" || driver != ""):
		in.ordinary(n)
	case driver == "" && in.meantDriver(n) != "":
		in.wrongNamespace(n, prefix, in.meantDriver(n))
	case driver != "" && !in.usesDriver(driver):
		in.report("other-driver-namespace", n, fmt.Sprintf("%s is for the %s driver, and libvirt drops it from a domain of type %.40q", tag(n), driver, in.root.Get("type")),
			"remove it, or correct the domain's type", nil)
	case driver == "qemu" && !top && isBlock:
		in.report("misplaced-block", n, tag(n)+" is inside "+tag(n.Parent())+", where libvirt ignores it",
			"move it directly under <domain>", func() error {
				_, err := xmledit.Append(in.root, n)
				if err == nil {
					n.Remove()
				}
				return err
			})
	case driver == "qemu":
		in.qemuElement(n)
	case driver == "" && name.Space != "":
		in.report("unknown-element", n, fmt.Sprintf("libvirt drops %s, whose namespace %.120q it does not know",
			tag(n), name.Space), "correct the namespace, or move the element into <metadata>", nil)
	case top && isBlock && name.Space == "":
		in.missingPrefix(n)
	default:
		in.ordinary(n)
	}
}
