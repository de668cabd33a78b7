// Package libvirt has the notation for what domkeep knows of libvirt's XML, and the code that evaluates it.
// The knowledge itself is in the packages below: vocabulary is generated from libvirt's schemas, and
// domain, network and pool each have one [Element] for each element of their kind.
//
// A document's root carries its [Kind]. Three things answer questions about it:
//
//	RuleOf(n)                             how n is identified, ordered and spelled
//	ReaderOf(declared, version)           what libvirt drops, refuses or misses in a document
//	DefaultsFor(declared, dump, version)  which differences between the two are libvirt's own doing
package libvirt

import (
	"sync"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Kind is a kind of document, such as a domain. The functions are algorithms that
// span several elements, and any of them may be nil.
type Kind struct {
	// Name is that of the root element.
	Name string
	// Vocabulary returns what the root may hold, by libvirt's schema.
	Vocabulary func() *vocabulary.Content
	// Elements is what the schema does not say.
	Elements []Element

	// Variables gives the values of the names with a $ that conditions may use.
	Variables map[string]func(*Reader) []string
	// Running reports whether a dump is of something that runs.
	Running func(dump *syntax.Node) bool
	// Unaddressed reports whether libvirt gives n its address. See [OrderedIfUnaddressed].
	Unaddressed func(n *syntax.Node) bool
	// Copies reports whether libvirt may have copied n, with its values, from another element.
	Copies func(d *Defaults, n *syntax.Node) bool
	// Resolves reports whether a dump shows what libvirt chose for a declared setting, in that setting's
	// place. holder is the element of the dump that would hold the setting.
	Resolves func(d *Defaults, declared Setting, holder *syntax.Node) bool
	// Resizes reports whether libvirt makes the amount of dumped out of the amount of declared.
	Resizes func(d *Defaults, declared, dumped *syntax.Node) bool

	whole  *Kind  // see Part
	parent string // see Part

	building, indexing sync.Once
	root               *Rule
	index              *index
}

// Unknown is the kind of any other document. Every difference in it counts.
var Unknown = &Kind{Name: "document"}

// String returns the kind's name.
func (k *Kind) String() string { return k.Name }

// Part returns the kind of a document whose root belongs in a child of k's root, as a single
// device belongs in <devices>.
func (k *Kind) Part(name, parent string) *Kind {
	return &Kind{Name: name, Unaddressed: k.Unaddressed, whole: k, parent: parent}
}

// KindOf returns the kind of the document that holds n, which may be nil.
func KindOf(n *syntax.Node) *Kind {
	if kind, known := n.Root().Kind().(*Kind); known {
		return kind
	}
	return Unknown
}

// Root returns the rule of the kind's root. The first call builds all rules, so that an import costs nothing.
func (k *Kind) Root() *Rule {
	k.building.Do(func() { k.root = buildRules(k) })
	return k.root
}

// RuleOf returns the rule for an element.
func RuleOf(n *syntax.Node) *Rule {
	if parent := n.Parent(); parent != nil {
		return RuleOf(parent).Child(n.Name())
	}
	kind := KindOf(n)
	if kind.whole != nil {
		return kind.whole.Root().Child(syntax.Plain(kind.parent)).Child(n.Name())
	}
	return kind.Root()
}
