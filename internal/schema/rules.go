package schema

import (
	"cmp"
	"strings"

	"github.com/domkeep/domkeep/internal/schema/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Rule says how one kind of element is identified, ordered and spelled. It joins
// what libvirt's schema says of the element with its row in the table.
type Rule struct {
	// Term is nil if no libvirt knows the element in this place.
	Term *vocabulary.Term
	// Keys identify the element among its namesakes, the most telling first.
	Keys []Key
	// Kind names an attribute on which two keyless elements must agree to be taken for one.
	Kind string
	// List says that the element may have namesakes, and is added and removed whole.
	List bool
	// Sole says that a domain has one such device, or one for each value of Kind.
	Sole bool
	// Single says that the element is one setting, though the schema lets it repeat.
	Single bool
	// Order says when the order of namesakes matters.
	Order Order
	// Atomic says that the namesakes together make one setting, such as the boot order.
	Atomic bool
	// Container says that the element only groups its children.
	Container bool
	// Shared says that several writers may have settings in the element, though it is no Container.
	Shared bool
	// Silent says that the element means nothing apart from its children.
	Silent bool
	// Merged says that libvirt reads all namesakes as one element.
	Merged bool
	// FirstWins says that libvirt reads the first of several namesakes and drops the rest.
	FirstWins bool
	// Opaque says that no libvirt rule applies to the element's children.
	Opaque bool
	// Variant is set if one attribute decides what the others and some children mean.
	Variant *Variant
	// Size is set if the element holds a number with a unit.
	Size *Size
	// Values gives the spelling of attributes, and of the text under the name "".
	Values map[string]Spelling

	children map[string]*Rule // in no namespace
	prefixed map[syntax.Name]*Rule
	other    *Rule // for any other child
}

// Order says when the order of namesakes matters.
type Order uint8

// The values of Order.
const (
	Unordered Order = iota
	Ordered
	OrderedIfUnaddressed // libvirt hands out addresses or ports in document order
)

// Key is a set of fields that together identify an element.
type Key struct {
	Fields []Field
	// Weak keys name a place that another device may take over.
	Weak bool
	// Decisive keys are given by a person to say which device is which.
	Decisive bool
	// Defining keys say what an element is, so that one with another value is never the same one renamed.
	Defining bool
	// Common keys tell sorts of device apart, and several devices may have one value.
	Common bool
}

// Field is the attribute Attr (or the text, if Attr is "") of the descendant at Path.
type Field struct {
	Path []string
	Attr string
}

// Variant names a type attribute and the children whose meaning depends on it.
type Variant struct {
	Attr     string
	Children []string
}

// Find returns the element that holds the field, and whether several could be meant.
func (f Field) Find(n *syntax.Node) (holder *syntax.Node, several bool) {
	for _, step := range f.Path {
		n = n.Child(step)
		for later := n.Next(); later != nil && !several; later = later.Next() {
			several = later.Is(step)
		}
	}
	return n, several
}

// Value returns the field's value in the element that Find returned.
func (f Field) Value(holder *syntax.Node) (value string, ok bool) {
	if f.Attr == "" {
		return holder.Text(), holder != nil && holder.First() == nil
	}
	return holder.Lookup(syntax.Plain(f.Attr))
}

// String returns the field as a relative XPath.
func (f Field) String() string {
	steps := f.Path
	if f.Attr != "" {
		steps = append(steps[:len(steps):len(steps)], "@"+f.Attr)
	}
	if len(steps) == 0 {
		return "."
	}
	return strings.Join(steps, "/")
}

// keys reads keys as table.go writes them.
func keys(specs ...string) []Key {
	var all []Key
	for _, spec := range specs {
		spec, weak := strings.CutPrefix(spec, "?")
		spec, defining := strings.CutPrefix(spec, "!")
		spec, common := strings.CutPrefix(spec, "~")
		key := Key{Weak: weak, Decisive: spec == byAlias, Defining: defining, Common: common}
		for _, text := range strings.Split(spec, "+") {
			path, attr, _ := strings.Cut(text, "@")
			key.Fields = append(key.Fields, Field{strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '.' }), attr})
		}
		all = append(all, key)
	}
	return all
}

// Child returns the rule for a child called name.
func (r *Rule) Child(name syntax.Name) *Rule {
	var child *Rule
	if name.Space == "" {
		child = r.children[name.Local]
	} else {
		child = r.prefixed[name]
	}
	if child == nil {
		return r.other
	}
	return child
}

// Content returns what the schema lets the element hold, or nil if it does not know the element.
func (r *Rule) Content() *vocabulary.Content {
	if r.Term == nil {
		return nil
	}
	return r.Term.Content
}

// Foreign reports whether the rule is that of an element inside <metadata>.
func (r *Rule) Foreign() bool { return r.Opaque && !r.Container }

// RuleOf returns the rule for an element of a domain, or of any other document.
func RuleOf(n *syntax.Node) *Rule {
	if n.Other() {
		return otherRule(n)
	}
	if n.Parent() == nil {
		return Root()
	}
	return RuleOf(n.Parent()).Child(n.Name())
}

// OrderMatters reports whether n's place among its namesakes has an effect.
func (r *Rule) OrderMatters(n *syntax.Node) bool {
	if r.Order != OrderedIfUnaddressed {
		return r.Order == Ordered
	}
	if n.Is("controller") {
		return n.Get("index") == ""
	}
	if address := n.Child("address"); address != nil {
		return address.Get("type") == "pci" && !statesPlace(address)
	}
	switch n.Tag() {
	case "cell":
		return n.Get("id") == ""
	case "input":
		return n.Get("bus") == "usb" || n.Get("bus") == "virtio"
	}
	return n.Child("target").Get("port") == ""
}

// Namesake returns a sibling beside which libvirt would drop or refuse n, since it takes only one; or nil.
func Namesake(n *syntax.Node) *syntax.Node {
	rule, parent := RuleOf(n), n.Parent()
	inMetadata := parent != nil && RuleOf(parent).Opaque && RuleOf(parent).Container && n.Name().Space != ""
	if !inMetadata && (rule.Term == nil || rule.Term.Repeats || rule.Merged) {
		return nil
	}
	for other := range parent.Children() {
		if other != n && (other.Name() == n.Name() || inMetadata && other.Name().Space == n.Name().Space) {
			return other
		}
	}
	return nil
}

// IsDevice reports whether n is a child of the domain's <devices>.
func IsDevice(n *syntax.Node) bool {
	devices := n.Parent()
	return devices.Is("devices") && devices.Parent() != nil && devices.Parent().Parent() == nil
}

// statesPlace reports whether a PCI address is more than a request for one.
func statesPlace(address *syntax.Node) bool {
	bus, _ := CNumber.Number(address.Get("bus")) // 0 if there is none
	slot, _ := CNumber.Number(address.Get("slot"))
	return bus != 0 || slot != 0
}

// FillsIn reports whether libvirt may make the address full of the address partial, which is not on PCI.
// A field that is left out is 0, but a port is libvirt's to choose, and with it a channel's bus.
func FillsIn(partial, full *syntax.Node) bool {
	kind := partial.Get("type")
	if kind == "" || kind == "pci" || kind != full.Get("type") {
		return false
	}
	open := map[string]bool{"port": partial.Get("port") == "",
		"reg": partial.Get("reg") == "", "base": partial.Get("base") == ""}
	open["bus"] = open["port"] && kind == "virtio-serial"
	for _, address := range [...]*syntax.Node{partial, full} {
		for name := range address.Props() {
			field := func(n *syntax.Node) string { return RuleOf(n).Canonical(n, name, cmp.Or(n.Get(name), "0")) }
			if !open[name] && field(partial) != field(full) {
				return false
			}
		}
	}
	return true
}

// Placing reports whether a child of <domain> has a say in where the devices are.
func Placing(name syntax.Name) bool { return name == Devices || name == syntax.Plain("os") }
