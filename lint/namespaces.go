package lint

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// usesDriver reports whether the domain's type could be served by the driver.
func (in *inspector) usesDriver(driver string) bool {
	own, known := map[string]string{
		"qemu": "qemu", "kvm": "qemu", "kqemu": "qemu", "hvf": "qemu", "lxc": "lxc", "bhyve": "bhyve", "xen": "xen", "vmware": "vmware",
	}[in.root.Get("type")]
	return !known || own == driver
}

func (in *inspector) unbound(n *syntax.Node, prefix string) {
	message := fmt.Sprintf("the prefix %.40s is not bound to a namespace, so libvirt ignores %s", prefix, tag(n))
	uri := libvirt.WellKnown.URI(prefix)
	if uri == "" {
		in.report("unbound-prefix", n, message, "declare the prefix, or remove the element", nil)
		return
	}
	in.report("unbound-prefix", n, message, fmt.Sprintf("add xmlns:%s='%s' to %s", prefix, uri, tag(in.root)),
		func() error {
			return declarer(n, prefix).Declare(prefix, uri)
		})
}

// declarer returns the element whose declaration of prefix n sees, or else the root.
func declarer(n *syntax.Node, prefix string) *syntax.Node {
	for ; n.Parent() != nil; n = n.Parent() {
		if _, own := n.Declared(prefix); own {
			break
		}
	}
	return n
}

// meantDriver returns the driver whose namespace an element narrowly misses, or "". Outside
// a domain, that driver must have a block of the element's name there.
func (in *inspector) meantDriver(n *syntax.Node) string {
	for _, driver := range libvirt.Drivers {
		block := syntax.Name{Space: libvirt.WellKnown.URI(driver), Local: n.Name().Local}
		if libvirt.NearlyMeans(n.Name().Space, driver) &&
			(in.isDomain() && driver == "qemu" || !in.isDomain() && libvirt.RuleOf(n.Parent()).Child(block).Term != nil) {
			return driver
		}
	}
	return ""
}

func (in *inspector) wrongNamespace(n *syntax.Node, prefix, driver string) {
	uri := libvirt.WellKnown.URI(driver)
	in.report("wrong-namespace", n,
		fmt.Sprintf("libvirt ignores %s, since %.120q is not exactly the %s namespace", tag(n), n.Name().Space, driver),
		"write "+uri, func() error { return declarer(n, prefix).Declare(prefix, uri) })
}

func (in *inspector) missingPrefix(n *syntax.Node) {
	var fix func() error
	if n.Scope().Prefix(libvirt.QEMUSpace) != "" || n.Scope().URI("qemu") == "" {
		fix = func() error {
			if n.Scope().Prefix(libvirt.QEMUSpace) == "" {
				if err := in.root.Declare("qemu", libvirt.QEMUSpace); err != nil {
					return err
				}
			}
			for inner := range n.Walk() {
				if name := inner.Name(); name.Space == "" &&
					libvirt.RuleOf(inner.Parent()).Child(libvirt.QEMU(name.Local)).Term != nil {
					inner.SetPrefix(inner.Scope().Prefix(libvirt.QEMUSpace))
				}
			}
			return nil
		}
	}
	in.report("missing-prefix", n, tag(n)+" is in no namespace, so libvirt ignores it",
		"write <qemu:"+n.Tag()+">, and declare the prefix", fix)
}

// declarations finds what Go's encoding/xml makes of a declaration that it has read and written again.
func (in *inspector) declarations(n *syntax.Node) {
	var junk []syntax.Name
	for a := range n.Attrs() {
		if a.Name.Space == "xmlns" {
			junk = append(junk, a.Name, syntax.Name{Space: syntax.XMLNSSpace, Local: a.Prefix})
		}
	}
	if junk == nil {
		return
	}
	in.report("mangled-declaration", n, tag(n)+" has a namespace declaration that Go's encoding/xml has turned into a plain attribute", "write it as xmlns:"+junk[0].Local, func() error {
		var declarations []syntax.Attr
		for i := 0; i < len(junk); i += 2 {
			if uri, _ := n.Lookup(junk[i]); n.Scope().URI(junk[i].Local) == "" {
				declarations = append(declarations,
					syntax.Attr{Name: syntax.Name{Space: syntax.XMLNSSpace, Local: junk[i].Local}, Value: uri})
			}
		}
		return n.EditAttrs(declarations, junk)
	})
}

func (in *inspector) metadata(block *syntax.Node) {
	seen := map[string]bool{}
	for n := range block.Children() {
		switch space := n.Name().Space; {
		case space == "":
			in.report("metadata-without-namespace", n, "libvirt will drop "+tag(n)+" from <metadata>, since it has no declared namespace", "give it a namespace of your own with an xmlns attribute", nil)
		case seen[space]:
			in.report("metadata-duplicate-namespace", n, "libvirt will drop "+tag(n)+", since it keeps one element of each namespace in <metadata>", "wrap that namespace's elements in one", nil)
		case space == libvirt.QEMUSpace:
			in.report("block-in-metadata", n, tag(n)+" is inside <metadata>, where libvirt keeps it but does not act on it",
				"move it directly under <domain> if it is meant for QEMU", nil)
		}
		seen[n.Name().Space] = true
	}
}
