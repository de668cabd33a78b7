package libvirt

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Element is all that domkeep knows of an element, beyond libvirt's schema.
//
// Several may apply to one element. Each field then comes from the most specific that sets it:
// parent/name, then */name, then parent/*. The Facts and Derived of all of them hold.
type Element struct {
	// Path is parent/name, in which either may be *, or the name of the root. Spaces separate several paths.
	Path string
	// Holds lists the values, such as "@name source/@path", of an element that the vocabulary lacks.
	Holds string

	// Keys identify the element among its namesakes. The first names it in reports, so put new ones last.
	Keys []Key
	// Class names an attribute on which two elements without a key must agree to be taken for one.
	Class string
	// DefaultClass is the class of an element that lacks the attribute. Without it, such an element fits any class.
	DefaultClass string
	// Order says when the order of namesakes matters.
	Order Order
	// Sole says that a document has one such element, or one for each value of Class.
	Sole bool
	// Single says that the element is one setting, even if the schema lets it repeat.
	Single bool
	// Atomic says that the namesakes together make one setting, such as the boot order.
	Atomic bool
	// Alias is what libvirt puts before a number to make such a device's id in QEMU.
	Alias string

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

	// Children lists the children in the order in which libvirt writes them.
	Children string
	// ChildrenByType takes the place of Children for some values of the attribute type.
	ChildrenByType map[string]string
	// Variant is set if one attribute decides what the others and some children mean.
	Variant *Variant
	// Size is set if the element holds a number with a unit. Text that counts kibibytes needs none.
	Size *Size
	// Spellings says how libvirt reads attributes, and the text under the name "", where its schema does not.
	Spellings map[string]Spelling
	// SpellingIn is set if a spelling depends on the element's other attributes. It gets the usual spelling.
	SpellingIn func(n *syntax.Node, attr string, usual Spelling) Spelling

	// Derived lists what libvirt works out from other values.
	Derived []Derivation
	// Facts says what libvirt does with the element, and with what is in it.
	Facts []Fact
}

// Order says when the order of namesakes matters.
type Order uint8

// The values of Order.
const (
	Unordered Order = iota
	Ordered
	OrderedIfUnaddressed // libvirt hands out addresses or ports in document order.
)

// Variant names a type attribute and the children whose meaning depends on it.
type Variant struct {
	Attr     string
	Children []string
}

// Key is a set of fields that together identify an element.
type Key struct {
	Fields []Field
	// Weak keys name a place that another device may take over.
	Weak bool
	// Decisive keys are given by a person to say which device is which.
	Decisive bool
	// Defining keys say what an element is, so that one with another value is never the same one renamed.
	Defining bool
	// Editable keys pair the elements that share them, but another value is an edit and not another element.
	Editable bool
	// Common keys tell sorts of device apart, and several devices may have one value.
	Common bool
}

// KeyOf returns the key that is made of the fields at some paths; see [Fields].
func KeyOf(paths string) Key { return Key{Fields: Fields(paths)} }

// CommonKeyOf is KeyOf for a key that is Common.
func CommonKeyOf(paths string) Key { return Key{Fields: Fields(paths), Common: true} }

// Field is the attribute Attr (or the text, if Attr is "") of the descendant at Path.
type Field struct {
	Path []string
	Attr string
}

// Fields reads paths with spaces between them. Each ends in an @attribute, or in an element for its text.
func Fields(paths string) (fields []Field) {
	for _, text := range strings.Fields(paths) {
		path, attr, _ := strings.Cut(text, "@")
		fields = append(fields, Field{strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '.' }), attr})
	}
	return fields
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
	steps := slices.Clone(f.Path)
	if f.Attr != "" {
		steps = append(steps, "@"+f.Attr)
	}
	if len(steps) == 0 {
		return "."
	}
	return strings.Join(steps, "/")
}
