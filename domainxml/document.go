// Package domainxml reads, edits and prints libvirt domain XML without losing anything.
//
// Printing a parsed document returns the input, byte for byte. An edit changes
// only the bytes it must, in the style of its neighbours, and an edit that fails
// changes nothing. Edit through [Element], or through a struct with [Update].
//
// # Names
//
// Names are matched by namespace URI, as libvirt matches them, never by the
// document's prefixes. A name is written in one of three ways:
//
//	disk                          no namespace
//	qemu:arg                      one of libvirt's namespaces: qemu, lxc, bhyve, xen, vmware
//	{http://kubevirt.io}kubevirt  any namespace
//
// An element whose prefix is not bound, which libvirt ignores, is called
// {}prefix:local.
//
// Concurrent reads of one Document are safe; a write excludes all other use.
package domainxml

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// ErrNotDomain says that the input is XML, but its root element is not <domain>.
var ErrNotDomain = errors.New("not a libvirt domain")

// SyntaxError says that the input is not well-formed XML, is in an unsupported
// encoding, or is past the limits of 16 MiB and 256 levels.
type SyntaxError struct {
	Line, Column int    // from 1; Column counts characters
	Msg          string // the cause and the remedy
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("domainxml: line %d, column %d: %s", e.Line, e.Column, e.Msg)
}

func asSyntaxError(err error) error {
	var e *syntax.Error
	if errors.As(err, &e) {
		return (*SyntaxError)(e)
	}
	return err
}

// Document is a parsed domain. Get one from [Parse].
type Document struct{ tree syntax.Document }

// Parse reads a domain from a copy of data, which may be UTF-8, UTF-16 with a
// byte order mark, or declared ISO-8859-1 or windows-1252. It checks that the XML
// is well formed, not that libvirt would accept it, and never loads anything.
// The error is a [*SyntaxError] or wraps [ErrNotDomain].
func Parse(data []byte) (*Document, error) {
	tree, err := syntax.Parse(data, nil)
	if err != nil {
		return nil, asSyntaxError(err)
	}
	if !tree.Root.Is("domain") {
		return nil, notDomain(tree.Root)
	}
	return &Document{tree}, nil
}

func notDomain(root *syntax.Node) error {
	remedy := "give the output of virsh dumpxml"
	switch {
	case root.Name().Local == "domain":
		remedy = "<domain> must be in no namespace, so remove its prefix or xmlns attribute"
	case root.Child("domain") != nil && !root.Is("network"):
		remedy = "give the <domain> element inside it"
	}
	found := syntax.Printable(fmt.Sprintf("%.200s", schema.FormatName(root.Name())))
	return fmt.Errorf("domainxml: %w: the root element is <%s>; %s", ErrNotDomain, found, remedy)
}

// Root returns the <domain> element, or nil for a nil or zero Document.
func (d *Document) Root() *Element {
	if d == nil {
		return nil
	}
	return (*Element)(d.tree.Root)
}

// Bytes prints the document in the encoding of the input. The caller owns the result.
func (d *Document) Bytes() []byte {
	if d.Root() == nil {
		return nil
	}
	return d.tree.Bytes()
}

// String prints the document as libvirt's bindings want it: in UTF-8, without a
// byte order mark, and with a declaration of any other encoding corrected.
func (d *Document) String() string {
	if d.Root() == nil {
		return ""
	}
	return d.tree.String()
}

// Clone returns an independent copy.
func (d *Document) Clone() *Document {
	if d.Root() == nil {
		return nil
	}
	clone := *d
	clone.tree.Root = d.tree.Root.Clone()
	return &clone
}
