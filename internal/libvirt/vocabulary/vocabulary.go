// Package vocabulary holds the facts of libvirt's RelaxNG schemas for domains, networks and storage pools:
// which elements and attributes may stand where, which repeat, and what values they take.
//
// The facts are in a table for each kind, and the tables are generated. To add those of a new libvirt:
//
//	LIBVIRT_SCHEMAS=/usr/share/libvirt/schemas LIBVIRT_VERSION=13.0 go generate ./internal/libvirt/vocabulary
//
// Names that the new schema has dropped stay, since older libvirts still read them.
package vocabulary

//go:generate go run ./generate -schemas=$LIBVIRT_SCHEMAS -libvirt=$LIBVIRT_VERSION domain.txt network.txt pool.txt

import (
	"embed"
	"slices"
	"strings"
	"sync"
)

//go:embed *.txt
var tables embed.FS

// These return the vocabulary of each kind. The first call parses it, so importing costs nothing.
var (
	Domain  = parsed("domain.txt")
	Network = parsed("network.txt")
	Pool    = parsed("pool.txt")
)

func parsed(file string) func() *Vocabulary {
	return sync.OnceValue(func() *Vocabulary {
		table, _ := tables.ReadFile(file)
		v, err := Parse(string(table))
		if err != nil {
			panic(err) // The table is part of the program, and a test reads it.
		}
		return v
	})
}

// Vocabulary is the union of one kind's schemas in several libvirt versions.
type Vocabulary struct {
	Name     string   // of the root element
	Versions []string // oldest first
	Root     *Content
}

// Content is what an element may hold. Elements with the same content share one,
// and it may hold itself, as that of <backingStore> does.
type Content struct {
	// Terms are the attributes, the text and the children, in the schema's order.
	Terms []*Term
	// Open says that children of any name are allowed.
	Open bool
}

// Text is the name of the term that stands for an element's text.
const Text = "."

// Term is an attribute, the text or a child of an element.
type Term struct {
	// Name is "@cache", Text, "disk" or "qemu:arg".
	Name string
	// After is the newest version whose schema lacks the term, or "" if all have it.
	After string
	// When lists the conditions under which the term may stand. All must hold.
	When []Condition
	// Rivals are the terms ("@usage") and values ("@scheduler=batch") beside which it may not stand.
	// Of two terms that are rivals, the later one says so.
	Rivals []string

	// Values are the enumerated values of an attribute or text.
	Values []Value
	// Types names the schema's types for its other values. Without any, Values is complete.
	Types []string
	// Limits lists the values that have conditions of their own.
	Limits []Limit

	// Content is nil unless the term is an element.
	Content *Content
	// Repeats says that the element may have namesakes.
	Repeats bool
	// Required says that the element is not optional in some variant of its parent.
	Required bool
}

// Limit is a condition on some values of a term, or on its <types>. It has no Excluded.
type Limit struct {
	Values []string
	Condition
}

// Value is an enumerated value.
type Value struct {
	Text  string
	After string // as in Term
}

// Selectors are the attributes by which libvirt's parser chooses what else to read.
var Selectors = []string{"type", "mode", "model", "protocol", "offset", "name"}

// Condition says which values of a selecting attribute, such as a disk's type, allow a term.
type Condition struct {
	// Up is 0 for an attribute of the element that holds the term, 1 for its parent's, and so on.
	Up   int
	Attr string
	// Allowed and Excluded are the values with which the schema does and does not have
	// the term. "" stands for a missing attribute. Of other values the schema says nothing.
	Allowed, Excluded []string
}

// Term returns the term called name, or nil. c may be nil.
func (c *Content) Term(name string) *Term {
	if c != nil {
		for _, t := range c.Terms {
			if t.Name == name {
				return t
			}
		}
	}
	return nil
}

// Attr returns the term for an attribute or, if attr is "", for the text; or nil.
func (c *Content) Attr(attr string) *Term {
	if attr == "" || c == nil {
		return c.Term(Text)
	}
	for _, t := range c.Terms {
		if t.Name[0] == '@' && t.Name[1:] == attr {
			return t
		}
	}
	return nil
}

// Value returns the enumerated value that is spelled text.
func (t *Term) Value(text string) (v Value, ok bool) {
	if i := slices.IndexFunc(t.Values, func(v Value) bool { return v.Text == text }); i >= 0 {
		return t.Values[i], true
	}
	return Value{}, false
}

// NewElement returns the term of an element that holds any text at some paths, such as @name,
// source/@path or serial/. .
func NewElement(name string, paths []string) *Term {
	element := &Term{Name: name, Content: new(Content)}
	for _, path := range paths {
		holder := element
		for _, step := range strings.Split(path, "/") {
			term := holder.Content.Term(step)
			if term == nil {
				term = &Term{Name: step, Content: new(Content)}
				if step == Text || strings.HasPrefix(step, "@") {
					term.Content, term.Types = nil, []string{"text"}
				}
				holder.Content.Terms = append(holder.Content.Terms, term)
			}
			holder = term
		}
	}
	return element
}
