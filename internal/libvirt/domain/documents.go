package domain

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// holders lists libvirt's documents that hold whole domains, with the children that are these.
// A network's <domain> is a DNS name.
var holders = map[string][]string{
	"domainsnapshot":   {"domain", "inactiveDomain"},
	"domaincheckpoint": {"domain"},
	"domstatus":        {"domain"},
}

// Classify gives a document's root its kind, and embeds the domains that it holds.
func Classify(root *syntax.Node) {
	switch {
	case root.Is("domain"):
		root.SetKind(Kind)
	case root.Name().Space == "" && isDeviceName(root.Tag()):
		root.SetKind(DeviceKind)
	}
	for child := range root.Children() {
		if slices.ContainsFunc(holders[root.Tag()], child.Is) {
			child.Embed()
			child.SetKind(Kind)
		}
	}
}

func isDeviceName(name string) bool {
	return Kind.Root().Child(libvirt.Devices).Child(syntax.Plain(name)).Term != nil
}

// In returns the roots of the domains in a document, which may be nil.
func In(root *syntax.Node) []*syntax.Node {
	if libvirt.KindOf(root) == Kind {
		return []*syntax.Node{root}
	}
	return slices.DeleteFunc(slices.Collect(root.Children()), func(child *syntax.Node) bool { return !child.Embedded() })
}

// ErrNotDomain is domainxml.ErrNotDomain.
var ErrNotDomain = errors.New("not a libvirt domain")

// Need returns an error unless root is a domain's. It says what root is instead.
func Need(root *syntax.Node) error {
	remedy := "give the output of virsh dumpxml"
	switch {
	case root == nil:
		return errors.New("no document; get one from domainxml.Parse")
	case libvirt.KindOf(root) == Kind:
		return nil
	case root.Is("network"), root.Is("pool"):
		remedy = "give the output of virsh dumpxml, since only a VM has what is asked for"
	case root.Name().Local == "domain":
		remedy = "<domain> must be in no namespace, so remove its prefix or xmlns attribute"
	case holders[root.Tag()] != nil && root.Child("domain") == nil:
		remedy = "it holds no <domain> either, so dump it with its domain"
	case holders[root.Tag()] != nil:
		remedy = "read it with ParseAny, and take each of its Domains"
	}
	found := syntax.Printable(fmt.Sprintf("%.200s", libvirt.FormatName(root.Name())))
	return fmt.Errorf("%w: the root element is <%s>; %s", ErrNotDomain, found, remedy)
}

// OnlyInStatus reports whether a name inside n is one that libvirt writes for itself in its
// status file. The schema has none of them.
func OnlyInStatus(n *syntax.Node, name string) bool {
	return libvirt.MatchesAny("privateData|actual|origstates|tlsFromConfig|fromConfig|*Generated|*Reserved", name) &&
		n.Top().Is("domstatus")
}

// FactsHold reports whether the tables say what libvirt does with a document. For a domain they
// are those of QEMU's driver.
func FactsHold(root *syntax.Node) bool { return libvirt.KindOf(root) != Kind || UnderQEMU(root) }
