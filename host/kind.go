package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
)

// Kind is a kind of definition on a host. It is what domainxml.Document.Kind returns.
type Kind string

// The values of Kind.
const (
	KindDomain  Kind = "domain"
	KindNetwork Kind = "network"
	KindPool    Kind = "pool"
)

// inOrderOfNeed lists the kinds so that each comes before those that use it.
var inOrderOfNeed = [...]Kind{KindNetwork, KindPool, KindDomain}

// kindOf returns the kind of a desired document. Any other document fails as a domain.
func kindOf(d *domainxml.Document) Kind {
	if kind := Kind(d.Kind()); kind == KindNetwork || kind == KindPool {
		return kind
	}
	return KindDomain
}

// noun returns what a person calls one of the kind.
func (k Kind) noun() string {
	if k == KindDomain {
		return "VM"
	}
	return string(k)
}

// virsh returns the name of one of virsh's commands for the kind, such as net-list.
func (k Kind) virsh(command string) string {
	return map[Kind]string{KindNetwork: "net-", KindPool: "pool-"}[k] + command
}

// object names one definition on a host.
type object struct {
	kind Kind
	name string
}

func objectOf(d *domainxml.Document) object { return object{kindOf(d), nameOf(d)} }

// of returns the connection as it works on another kind. All that this package says of a VM then holds for that kind.
func (c *Conn) of(kind Kind) *Conn { return &Conn{c.connection, kind} }

// bindingFor returns a session's Binding for a kind.
func (s *session) bindingFor(kind Kind) (Binding, error) {
	infrastructure, has := s.binding.(Infrastructure)
	switch {
	case kind == KindDomain:
		return s.binding, nil
	case has && kind == KindNetwork:
		return infrastructure.Networks(), nil
	case has && kind == KindPool:
		return infrastructure.Pools(), nil
	}
	return nil, fmt.Errorf("%w: this connection has no %ss", errors.ErrUnsupported, kind)
}

// missingError is ErrNotFound in the words of a kind.
type missingError struct{ kind Kind }

func (e missingError) Error() string { return "the host has no such " + e.kind.noun() }
func (missingError) Unwrap() error   { return ErrNotFound }

// NamesOf is [Conn.Names] for any kind.
func (c *Conn) NamesOf(ctx context.Context, kind Kind) (names []string, err error) {
	all, err := call(ctx, c.of(kind), Binding.List)
	for _, one := range all {
		if !one.Transient {
			names = append(names, one.Name)
		}
	}
	slices.Sort(names)
	return names, prefixed(err)
}

// Definition is [Conn.Domain] for any kind.
func (c *Conn) Definition(ctx context.Context, kind Kind, name string) (*domainxml.Document, error) {
	v, err := c.of(kind).read(ctx, name, withSecrets)
	return v.document(), prefixed(err)
}
