// Package hosttest has a libvirt in memory, for testing programs that use package host.
//
// It keeps each definition as it was given, with a UUID. Real libvirt also adds defaults, assigns addresses
// and refuses what cannot work, so a test with this fake shows what a program asks for, not that libvirt takes it.
package hosttest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Libvirt is a [host.Binding] and a [host.EventSource]. The zero value is a host without VMs.
type Libvirt struct {
	// Release is what Version returns. The default is 11003000, for 11.3.0.
	Release uint64

	mu        sync.Mutex
	vms       []*vm
	failure   error
	listeners map[*func(host.Event)]bool
}

type vm struct {
	host.VM
	definition, running *domainxml.Document
}

// Fail makes every call fail with err, as on a connection that is lost. nil ends that.
func (l *Libvirt) Fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = err
}

// Start makes a VM run with the definition that it has now.
func (l *Libvirt) Start(name string) error {
	return l.with(named(name), func(v *vm) error {
		v.Running, v.running = true, v.definition.Clone()
		defer l.send(name, host.StateChanged)
		return v.running.Root().SetAttr("id", "1")
	})
}

// Version implements [host.Binding].
func (l *Libvirt) Version() (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.Release, 11_003_000), l.failure
}

// List implements [host.Binding].
func (l *Libvirt) List() (vms []host.VM, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, v := range l.vms {
		vms = append(vms, v.VM)
	}
	return vms, l.failure
}

// Lookup implements [host.Binding].
func (l *Libvirt) Lookup(name string) (found host.VM, err error) {
	err = l.with(named(name), func(v *vm) error {
		found = v.VM
		return nil
	})
	return found, err
}

// Dump implements [host.Binding]. It leaves passwords in, whatever secure says.
func (l *Libvirt) Dump(of host.VM, state host.State, _ bool) (xml string, err error) {
	err = l.with(withUUID(of.UUID), func(v *vm) error {
		if xml = v.definition.String(); state == host.Active && v.Running {
			xml = v.running.String()
		}
		return nil
	})
	return xml, err
}

// Define implements [host.Binding]. Like libvirt, it refuses a second UUID for a name, and a second name for a UUID.
func (l *Libvirt) Define(xml string) error {
	given, err := parse(xml)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch i := slices.IndexFunc(l.vms, named(given.Name)); {
	case l.failure != nil:
		return l.failure
	case i != slices.IndexFunc(l.vms, withUUID(given.UUID)):
		return fmt.Errorf("the name %q or its UUID is that of another domain", given.Name)
	case i < 0:
		l.vms = append(l.vms, given)
	default:
		l.vms[i].definition, l.vms[i].Transient = given.definition, false
	}
	l.send(given.Name, host.DefinitionChanged)
	return nil
}

// parse returns the VM that a domain defines. A domain without a UUID gets one.
func parse(xml string) (*vm, error) {
	d, err := domainxml.Parse([]byte(xml))
	if err != nil {
		return nil, err
	}
	root := tree.Root(d)
	v := &vm{VM: host.VM{Name: root.Child("name").Text()}, definition: d}
	if v.Name == "" {
		return nil, errors.New("the domain has no name")
	}
	var stated bool
	if v.UUID, stated = domain.UUIDOf(root); stated {
		return v, nil
	}
	_, _ = rand.Read(v.UUID[:]) // crypto/rand does not fail.
	element, err := xmledit.Ensure(root, libvirt.UUIDName)
	if err != nil {
		return nil, err
	}
	return v, element.SetText(fmt.Sprintf("%x-%x-%x-%x-%x", v.UUID[:4], v.UUID[4:6], v.UUID[6:8], v.UUID[8:10],
		v.UUID[10:]))
}

// Undefine implements [host.Binding]. A running VM becomes transient.
func (l *Libvirt) Undefine(of host.VM) error {
	return l.with(withUUID(of.UUID), func(v *vm) error {
		if v.Transient = true; !v.Running {
			l.vms = slices.DeleteFunc(l.vms, withUUID(of.UUID))
		}
		l.send(v.Name, host.DefinitionChanged)
		return nil
	})
}

// Subscribe implements [host.EventSource]. The subscription outlasts [Libvirt.Fail].
func (l *Libvirt) Subscribe(ctx context.Context, hear func(host.Event)) (<-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listeners == nil {
		l.listeners = map[*func(host.Event)]bool{}
	}
	l.listeners[&hear] = true
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.listeners, &hear)
	})
	return make(chan struct{}), l.failure
}

func (l *Libvirt) send(name string, kind host.EventKind) {
	for hear := range l.listeners {
		(*hear)(host.Event{VM: name, Kind: kind})
	}
}

// with calls do, under the lock, for the VM that fits.
func (l *Libvirt) with(fits func(*vm) bool, do func(*vm) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch i := slices.IndexFunc(l.vms, fits); {
	case l.failure != nil:
		return l.failure
	case i < 0:
		return host.ErrNotFound
	default:
		return do(l.vms[i])
	}
}

func named(name string) func(*vm) bool { return func(v *vm) bool { return v.Name == name } }

func withUUID(uuid [16]byte) func(*vm) bool { return func(v *vm) bool { return v.UUID == uuid } }
