package host

import (
	"cmp"
	"context"
	"errors"

	"github.com/domkeep/domkeep/domainxml"
)

// vm is a VM as it was at one moment.
type vm struct {
	VM
	definition *domainxml.Document
	secrecy    secrecy
	// assumed says that only a dry run has defined the VM.
	assumed bool
}

// secrecy says whether a dump has the VM's passwords.
type secrecy bool

const (
	withSecrets secrecy = false
	redacted    secrecy = true
)

// onHost reports whether libvirt can be asked about the VM, which may be nil.
func (v *vm) onHost() bool { return v != nil && !v.assumed }

// document returns the definition, or nil if there is no VM.
func (v *vm) document() *domainxml.Document { return cmp.Or(v, new(vm)).definition }

func (c *Conn) lookup(ctx context.Context, name string) (VM, error) {
	return call(ctx, c, func(b Binding) (VM, error) { return b.Lookup(name) })
}

// read returns the VM of a name, in its present state.
func (c *Conn) read(ctx context.Context, name string, s secrecy) (*vm, error) {
	found, err := c.lookup(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.readKnown(ctx, found, s)
}

// readKnown returns a VM that has been listed or looked up, in one round trip.
// The error wraps ErrNotFound if the VM has gone since, or has been renamed.
func (c *Conn) readKnown(ctx context.Context, known VM, s secrecy) (*vm, error) {
	definition, err := c.dump(ctx, known, Inactive, s)
	switch {
	case err != nil:
		return nil, err
	case nameOf(definition) != known.Name:
		return nil, c.notFound()
	}
	return &vm{VM: known, definition: definition, secrecy: s}, nil
}

func (c *Conn) dump(ctx context.Context, of VM, state State, s secrecy) (*domainxml.Document, error) {
	xml, err := call(ctx, c, func(b Binding) (string, error) { return b.Dump(of, state, s == withSecrets) })
	if err != nil {
		return nil, err
	}
	return domainxml.ParseAny([]byte(xml))
}

// ifAny turns the result of reading a VM that the host lacks into nil.
func ifAny(v *vm, err error) (*vm, error) {
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return v, err
}
