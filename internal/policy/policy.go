// Package policy reads the attributes by which a desired domain says how it is to be applied:
//
//	<domain xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:owner='storage'>
//	  <devices><graphics type='vnc' dk:passwd='env:CONSOLE'/></devices>
//
// They must never reach libvirt, which matches attributes by their local names and would take
// "env:CONSOLE" for the password.
package policy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Space is the namespace of the attributes, and Prefix the one that domkeep writes for it.
const (
	Space  = "https://github.com/domkeep/domkeep/policy"
	Prefix = "dk"
)

var (
	ownerAttr  = syntax.Name{Space: Space, Local: "owner"}
	portsAttr  = syntax.Name{Space: Space, Local: "free-ports"}
	passwdAttr = syntax.Name{Space: Space, Local: "passwd"}
)

// Owner returns whose declarations a domain holds. It is "" if the domain does not say.
func Owner(dom *syntax.Node) string {
	owner, _ := dom.Lookup(ownerAttr)
	return owner
}

// FreePorts returns how many hotplug ports a domain's definition is to keep free. It is 0 if the domain does not say.
func FreePorts(dom *syntax.Node) int {
	text, _ := dom.Lookup(portsAttr)
	count, _ := parseCount(text) // Faults reports a count that cannot be read.
	return count
}

func parseCount(text string) (int, bool) {
	count, err := strconv.ParseUint(syntax.Trim(text), 10, 8)
	return int(count), err == nil
}

// Fault is a policy attribute that cannot be followed.
type Fault struct {
	Node          *syntax.Node
	Attr          string // as written
	Cause, Remedy string
}

func (f Fault) Error() string { return locate.Path(f.Node) + ": " + f.Cause + "; " + f.Remedy }

// Faults returns the mistakes in a domain's policy.
func Faults(dom *syntax.Node) (faults []Fault) {
	for n := range dom.Walk() {
		if n.Name().Space == Space {
			faults = append(faults, Fault{n, "", "domkeep's policy has no elements", "write it as an attribute"})
		}
		for a := range n.Attrs() {
			if cause, remedy := fault(n, a); cause != "" {
				faults = append(faults, Fault{n, a.Written(), fmt.Sprintf("%.40s %s", a.Written(), cause), remedy})
			}
		}
	}
	return faults
}

func fault(n *syntax.Node, a syntax.Attr) (cause, remedy string) {
	_, isCount := parseCount(a.Value)
	switch {
	case isNearMiss(a) && !libvirt.RuleOf(n).Opaque:
		return "is not in the namespace of domkeep's policy", "declare xmlns:" + Prefix + "='" + Space + "' on <domain>"
	case a.Name.Space != Space:
		return "", ""
	case a.Name == ownerAttr && n.Parent() != nil:
		return "names the owner of a whole file", "move it to <domain>"
	case a.Name == ownerAttr && !secret.IsWord(a.Value):
		return "is no name", "begin with a letter, and use up to 64 letters, digits, dots, dashes and underscores"
	case a.Name == portsAttr && n.Parent() != nil:
		return "counts the ports of a whole VM", "move it to <domain>"
	case a.Name == portsAttr && !isCount:
		return "is no number of ports", "write a whole number up to 255"
	case a.Name == passwdAttr && (!domain.IsDevice(n) || !domain.TakesPassword(n)):
		return "is on an element that takes no password", "move it to a <graphics> of the type vnc, spice or rdp"
	case a.Name == passwdAttr && !isSource(a.Value):
		return "does not say where the password is", "write keep, env:NAME or file:PATH"
	case a.Name != ownerAttr && a.Name != passwdAttr && a.Name != portsAttr:
		return "is no policy that this domkeep knows", "use owner, passwd or free-ports, or upgrade domkeep"
	}
	return "", ""
}

// isNearMiss reports whether an attribute looks like policy, though its prefix is unbound or its namespace is misspelt.
func isNearMiss(a syntax.Attr) bool {
	if a.Name.Space == "" {
		return strings.HasPrefix(a.Name.Local, Prefix+":")
	}
	return a.Name.Space != Space && (a.Prefix == Prefix || strings.Contains(strings.ToLower(a.Name.Space), "domkeep"))
}

// First returns the first element of a domain, which may be nil, that has a policy attribute; or nil.
func First(dom *syntax.Node) *syntax.Node {
	for n := range dom.Walk() {
		for a := range n.Attrs() {
			if a.Name.Space == Space {
				return n
			}
		}
	}
	return nil
}

// Strip removes the policy from a domain, with the declarations of its namespace.
func Strip(dom *syntax.Node) error {
	// A declaration can go only when nothing below uses it.
	for _, declarations := range [...]bool{false, true} {
		for n := range dom.Walk() {
			var names []syntax.Name
			for a := range n.Attrs() {
				if a.Name.Space == Space {
					names = append(names, a.Name)
				}
			}
			for prefix, uri := range n.Declarations() {
				if declarations && uri == Space {
					names = append(names, syntax.Name{Space: syntax.XMLNSSpace, Local: prefix})
				}
			}
			if names == nil {
				continue
			}
			if err := n.EditAttrs(nil, names); err != nil {
				return err
			}
		}
	}
	return nil
}
