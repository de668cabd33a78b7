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
//	qemu:arg                      one of libvirt's namespaces: qemu, lxc, bhyve, xen, vmware, dnsmasq, fs, rbd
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

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/syntax"
)

// ErrNotDomain says that the input is XML, but its root element is not <domain>.
var ErrNotDomain = domain.ErrNotDomain

// SyntaxError says that the input is not well-formed XML, is in an unsupported
// encoding, or is past the limits of 16 MiB, 256 levels, and 400,000 elements and attributes.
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

// Document is a parsed domain, from [Parse], or any other XML of libvirt's, from [ParseAny].
type Document struct{ tree syntax.Document }

// Parse reads a domain from a copy of data, which may be UTF-8, UTF-16 with a
// byte order mark, or declared ISO-8859-1 or windows-1252. It checks that the XML
// is well formed, not that libvirt would accept it, and never loads anything.
// The error is a [*SyntaxError] or wraps [ErrNotDomain].
func Parse(data []byte) (*Document, error) {
	d, err := ParseAny(data)
	if err != nil {
		return nil, err
	}
	if err := domain.Need(d.tree.Root); err != nil {
		return nil, fmt.Errorf("domainxml: %w", err)
	}
	return d, nil
}

// ParseAny is [Parse] for any root element: a network, a storage pool, a snapshot, a checkpoint,
// libvirt's status file, a single device. Such a document can be read, edited, printed and compared.
// Packages reconcile, lint and host take a network or a pool as they take a domain. Other functions
// that need a domain refuse the document, or find nothing in it; give them each of [Document.Domains].
func ParseAny(data []byte) (*Document, error) {
	tree, err := syntax.Parse(data)
	if err != nil {
		return nil, asSyntaxError(err)
	}
	kinds.Classify(tree.Root)
	return &Document{tree}, nil
}

// Domains returns the domains in the document: itself if it is one, or else the <domain> and
// <inactiveDomain> of a snapshot, a checkpoint or a status file. They share its tree, so an edit of one
// is an edit of the document. Each prints and clones as a <domain> by itself, in UTF-8.
func (d *Document) Domains() (domains []*Document) {
	for _, root := range domain.In(d.Root().node()) {
		if root == d.tree.Root {
			return []*Document{d}
		}
		domains = append(domains, &Document{syntax.Document{Root: root}})
	}
	return domains
}

// Definitions is [Document.Domains] that also gives a network or a storage pool as itself.
func (d *Document) Definitions() []*Document {
	if roots := kinds.In(d.Root().node()); len(roots) == 1 && roots[0] == d.tree.Root {
		return []*Document{d}
	}
	return d.Domains()
}

// Kind returns "domain", "network", "pool", "device" for a single device as attach-device takes it,
// or "" for any other document.
func (d *Document) Kind() string {
	if kind := libvirt.KindOf(d.Root().node()); kind != libvirt.Unknown {
		return kind.Name
	}
	return ""
}

// IsLibvirts reports whether the document, which may be nil, is one whose meaning domkeep knows: one that has
// a [Document.Kind] or holds domains, and not another program's whose root has the same name.
func (d *Document) IsLibvirts() bool { return kinds.IsLibvirts(d.Root().node()) }

// standalone returns the document as it prints.
func (d *Document) standalone() *syntax.Document {
	if !d.tree.Root.Embedded() {
		return &d.tree
	}
	extracted := d.tree.Root.Extract("domain")
	return &extracted
}

// Root returns the root element, or nil for a nil or zero Document.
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
	return d.standalone().Bytes()
}

// String prints the document as libvirt's bindings want it: in UTF-8, without a
// byte order mark, and with a declaration of any other encoding corrected.
func (d *Document) String() string {
	if d.Root() == nil {
		return ""
	}
	return d.standalone().String()
}

// Clone returns an independent copy.
func (d *Document) Clone() *Document {
	if d.Root() == nil {
		return nil
	}
	clone := Document{*d.standalone()}
	clone.tree.Root = clone.tree.Root.Clone()
	return &clone
}

// MaxSize is the most bytes that a document may have.
const MaxSize = syntax.MaxSize

// Printable returns text from a document, or a file's name, with escapes for all that a terminal would act on.
func Printable(text string) string { return syntax.Printable(text) }
