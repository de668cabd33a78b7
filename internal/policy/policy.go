// Package policy reads the attributes by which a desired domain says how it is to be applied:
//
//	<domain xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:owner='storage'>
//	  <devices><graphics type='vnc' dk:passwd='env:CONSOLE'/></devices>
//
// They must never reach libvirt, which matches attributes by their local names and would take
// "env:CONSOLE" for the password.
package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xpath"
)

// Space is the namespace of the attributes, and Prefix the one that domkeep writes for it.
const (
	Space  = libvirt.PolicySpace
	Prefix = libvirt.PolicyPrefix
)

var (
	ownerAttr   = syntax.Name{Space: Space, Local: "owner"}
	portsAttr   = syntax.Name{Space: Space, Local: "free-ports"}
	passwdAttr  = syntax.Name{Space: Space, Local: "passwd"}
	expiresAttr = syntax.Name{Space: Space, Local: "expires"}

	undeclaredAttr = syntax.Name{Space: Space, Local: "undeclared"}
	ignoreAttr     = syntax.Name{Space: Space, Local: "ignore"}
	autostartAttr  = syntax.Name{Space: Space, Local: "autostart"}
)

// Undeclared says what becomes of all that a file does not declare.
type Undeclared string

// The values of Undeclared.
const (
	Keep   Undeclared = "keep"
	Report Undeclared = "report" // it is drift, and stays
	Remove Undeclared = "remove"
)

// UndeclaredIn returns a document's dk:undeclared, or the default.
func UndeclaredIn(root *syntax.Node) Undeclared {
	value, _ := root.Lookup(undeclaredAttr)
	return cmp.Or(Undeclared(value), Keep)
}

// Ignore returns the XPath of what a document leaves to other tools, or "".
func Ignore(root *syntax.Node) string {
	expression, _ := root.Lookup(ignoreAttr)
	return expression
}

// Autostart returns a document's dk:autostart: yes, no or "".
func Autostart(root *syntax.Node) string {
	value, _ := root.Lookup(autostartAttr)
	return value
}

// SetAutostart gives a document a dk:autostart, unless the value is "".
func SetAutostart(root *syntax.Node, value string) error {
	if value == "" {
		return nil
	}
	return root.EditAttrs([]syntax.Attr{{Name: autostartAttr, Prefix: Prefix, Value: value}}, nil)
}

// Adopt gives a document the policy of one that declares all there is: an owner, and dk:undeclared='report'.
func Adopt(root *syntax.Node, owner string) error {
	if !secret.IsWord(owner) {
		return fmt.Errorf("the owner %.80q is no name; %s", owner, howToName)
	}
	return root.EditAttrs([]syntax.Attr{
		{Name: ownerAttr, Prefix: Prefix, Value: owner}, {Name: undeclaredAttr, Prefix: Prefix, Value: string(Report)},
	}, nil)
}

const howToName = "begin with a letter, and use up to 64 letters, digits, dots, dashes and underscores"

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
	toRoot := "<" + n.Root().Tag() + ">"
	switch {
	case isNearMiss(a) && !libvirt.RuleOf(n).Opaque:
		return "is not in the namespace of domkeep's policy", "declare xmlns:" + Prefix + "='" + Space + "' on " + toRoot
	case a.Name.Space != Space:
		return "", ""
	case a.Name == passwdAttr && (!domain.IsDevice(n) || !domain.TakesPassword(n)):
		return "is on an element that takes no password", "move it to a <graphics> of the type vnc, spice or rdp"
	case a.Name == expiresAttr && sourceOf(n) == "":
		return "is the expiry of the password that dk:passwd names", "add that, or remove this"
	case a.Name == passwdAttr, a.Name == expiresAttr:
		break
	case !slices.Contains([]syntax.Name{ownerAttr, portsAttr, undeclaredAttr, ignoreAttr, autostartAttr}, a.Name):
		return "is no policy that this domkeep knows",
			"use owner, undeclared, ignore, autostart, free-ports, passwd or expires, or upgrade domkeep"
	case n.Parent() != nil:
		return "holds for a whole file", "move it to " + toRoot
	case a.Name == portsAttr && libvirt.KindOf(n) != domain.Kind:
		return "counts the ports of a VM", "remove it"
	}
	return valueFault(a)
}

func valueFault(a syntax.Attr) (cause, remedy string) {
	_, isCount := parseCount(a.Value)
	switch {
	case a.Name == ownerAttr && !secret.IsWord(a.Value):
		return "is no name", howToName
	case a.Name == portsAttr && !isCount:
		return "is no number of ports", "write a whole number up to 255"
	case a.Name == passwdAttr && !isSource(a.Value):
		return "does not say where the password is", "write keep, env:NAME or file:PATH"
	case a.Name == expiresAttr && !isTime(a.Value):
		return "is no time", "write one in UTC, such as 2030-01-31T23:59:00"
	case a.Name == undeclaredAttr && !slices.Contains([]Undeclared{Keep, Report, Remove}, Undeclared(a.Value)):
		return "has an unknown value", "write keep, report or remove"
	case a.Name == autostartAttr && a.Value != "yes" && a.Value != "no":
		return "has an unknown value", "write yes or no"
	case a.Name == ignoreAttr:
		if _, err := xpath.Parse(a.Value); err != nil {
			return "is no XPath (" + err.Error() + ")", "correct it, and join several with |"
		}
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
