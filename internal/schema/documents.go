package schema

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// holders lists libvirt's documents that hold whole domains, with the children that are these.
// A network's <domain> is a DNS name.
var holders = map[string][]string{
	"domainsnapshot":   {"domain", "inactiveDomain"},
	"domaincheckpoint": {"domain"},
	"domstatus":        {"domain"},
}

// Classify marks a document that is not a domain as such, and embeds the domains in it.
func Classify(root *syntax.Node) {
	if root.Is("domain") {
		return
	}
	root.MarkOther()
	for child := range root.Children() {
		if slices.ContainsFunc(holders[root.Tag()], child.Is) {
			child.Embed()
		}
	}
}

// DomainsIn returns the roots of the domains in a document, which may be nil.
func DomainsIn(root *syntax.Node) []*syntax.Node {
	if root != nil && !root.Other() {
		return []*syntax.Node{root}
	}
	return slices.DeleteFunc(slices.Collect(root.Children()), func(child *syntax.Node) bool { return !child.Embedded() })
}

// tagOf returns an element's local name, which is "domain" for any domain.
func tagOf(n *syntax.Node) string {
	if n.Embedded() {
		return "domain"
	}
	return n.Name().Local
}

// ErrNotDomain is domainxml.ErrNotDomain.
var ErrNotDomain = errors.New("not a libvirt domain")

// NeedDomain returns an error unless root is a domain's. It says what root is instead.
func NeedDomain(root *syntax.Node) error {
	remedy := "give the output of virsh dumpxml"
	switch {
	case root == nil:
		return errors.New("no document; get one from domainxml.Parse")
	case root.Is("domain") || root.Embedded():
		return nil
	case root.Name().Local == "domain":
		remedy = "<domain> must be in no namespace, so remove its prefix or xmlns attribute"
	case holders[root.Tag()] != nil && root.Child("domain") == nil:
		remedy = "it holds no <domain> either, so dump it with its domain"
	case holders[root.Tag()] != nil:
		remedy = "read it with ParseAny, and take each of its Domains"
	}
	found := syntax.Printable(fmt.Sprintf("%.200s", FormatName(root.Name())))
	return fmt.Errorf("%w: the root element is <%s>; %s", ErrNotDomain, found, remedy)
}

// otherRule returns the rule for the root of a document that is not a domain: a device's
// own, or else one that takes every difference for one.
func otherRule(root *syntax.Node) *Rule {
	if device := Root().Child(Devices).Child(root.Name()); device.Term != nil {
		return device
	}
	return unknownDocument()
}

var unknownDocument = sync.OnceValue(func() *Rule {
	rule := &Rule{List: true, Order: Ordered}
	rule.other = rule
	rule.addChild("metadata", Root().Child(Metadata))
	return rule
})

// IsLoneDevice reports whether a document is a single device, as attach-device takes it.
func IsLoneDevice(root *syntax.Node) bool { return root.Other() && otherRule(root).Term != nil }

// OnlyInStatus reports whether a name inside n is one that libvirt writes for itself in its
// status file. The schema has none of them.
func OnlyInStatus(n *syntax.Node, name string) bool {
	return MatchesAny("privateData|actual|origstates|tlsFromConfig|fromConfig|*Generated|*Reserved", name) &&
		n.Top().Is("domstatus")
}
