package domainxml

import (
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Element is a handle to an element of a [Document]. It stays valid through
// other edits, [Update] included.
//
// Readers accept nil and return zero values, so that
// root.Child("os").Child("type").Text() is always safe. Writers return an error
// for nil, and for an element that has been removed.
type Element syntax.Node

// Attr is an attribute. Name is written as the package comment describes.
type Attr struct{ Name, Value string }

func (e *Element) node() *syntax.Node { return (*syntax.Node)(e) }

// Name returns the element's name, whatever prefix the document gives it.
func (e *Element) Name() string { return libvirt.FormatName(e.node().Name()) }

// Path returns an XPath that selects this element alone, by its key where it has
// one: /domain/devices/disk[target/@dev='vda'].
func (e *Element) Path() string { return locate.Path(e.node()) }

// String returns the element's XML as the document spells it. Prefixes that an
// ancestor declares are not declared again.
func (e *Element) String() string { return e.node().String() }

// Parent returns the enclosing element: nil for the root and for a removed element.
func (e *Element) Parent() *Element { return (*Element)(e.node().Outer()) }

// Child returns the first child element called name, or nil.
func (e *Element) Child(name string) *Element {
	expanded, err := libvirt.ParseName(name)
	if err != nil {
		return nil
	}
	return (*Element)(e.node().Find(expanded))
}

// Children returns the child elements called name, in document order, or all of
// them if name is "" or "*". The slice is the caller's, so a loop over it may edit.
func (e *Element) Children(name string) []*Element {
	children := e.node().Children()
	if name != "" && name != "*" {
		expanded, err := libvirt.ParseName(name)
		if err != nil {
			return nil
		}
		children = e.node().Named(expanded)
	}
	var found []*Element
	for c := range children {
		found = append(found, (*Element)(c))
	}
	return found
}

// Attr returns the value of an attribute, or "" if it is absent. As in libvirt,
// a literal tab or line end in the value reads as a space.
func (e *Element) Attr(name string) string {
	value, _ := e.LookupAttr(name)
	return value
}

// LookupAttr is like Attr, and also reports whether the attribute is present.
// The name xmlns:prefix reads a namespace declaration on this element.
func (e *Element) LookupAttr(name string) (value string, ok bool) {
	expanded, err := libvirt.ParseName(name)
	if err != nil {
		return "", false
	}
	return e.node().Lookup(expanded)
}

// Attrs returns the attributes in document order, without namespace declarations.
func (e *Element) Attrs() []Attr {
	var attrs []Attr
	for a := range e.node().Attrs() {
		attrs = append(attrs, Attr{libvirt.FormatName(a.Name), a.Value})
	}
	return attrs
}

// Text returns the element's own text and CDATA, decoded and not trimmed.
func (e *Element) Text() string { return e.node().Text() }
