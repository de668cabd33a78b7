// Package host keeps the definitions on a libvirt host as they are declared.
//
// [Conn.Update] edits one definition, [Conn.Sync] makes many match their desired domains, and
// [Conn.Watch] reverts a manual change at once. Each write is read back, and undone if libvirt did not
// keep it. Nothing here starts or stops a VM, undefines one that it has not just defined, or touches storage.
//
// It speaks libvirt's RPC itself, and needs neither cgo nor virsh.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

var (
	// ErrNotFound says that the host has no VM of that name.
	ErrNotFound = errors.New("the host has no such VM")
	// ErrConnection says that libvirt cannot be reached, does not answer, or does not let this client in.
	ErrConnection = errors.New("cannot use libvirt")
)

// Options change how a connection behaves.
type Options struct {
	// Timeout is how long libvirt may take to answer one call. The default is 30 seconds.
	Timeout time.Duration
}

// Conn is a connection to libvirt. It is safe for concurrent use, and its writes to one VM take turns.
type Conn struct {
	uri     *url.URL // as the user gave it
	timeout time.Duration
	session atomic.Pointer[session]
	writing *sync.Map // by a VM's name, a channel that is closed when the write to it has ended

	open       context.Context // ends with Close
	markClosed context.CancelFunc
}

// session lasts until the daemon ends, and Watch then opens another.
type session struct {
	rpc            *libvirt.Libvirt
	version        schema.Version // the nearest that is known
	newerThanKnown bool
	events         *events
}

// Connect opens a connection. o may be nil. The URI is libvirt's, for a local socket, SSH or TLS:
//
//	qemu:///system
//	qemu+ssh://root@host/system?keyfile=/path/to/key
//	qemu+tls://host/system?pkipath=/path/to/certificates
//
// Host keys and certificates are verified. "" is LIBVIRT_DEFAULT_URI, or else qemu:///system
// for root and qemu:///session for any other user.
func Connect(ctx context.Context, uri string, o *Options) (*Conn, error) {
	parsed, err := parseURI(uri)
	if err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	c := &Conn{uri: parsed, timeout: cmp.Or(cmp.Or(o, &Options{}).Timeout, 30*time.Second), writing: new(sync.Map)}
	c.open, c.markClosed = context.WithCancel(context.Background())
	if err := c.dial(ctx); err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	return c, nil
}

func (c *Conn) dial(ctx context.Context) error {
	opened, err := await(ctx, c.timeout, func() (*session, error) {
		rpc, err := libvirt.ConnectToURI(withSocket(c.uri))
		if err != nil {
			return nil, err
		}
		number, err := rpc.ConnectGetLibVersion()
		if err != nil {
			return nil, errors.Join(err, rpc.Disconnect())
		}
		actual := schema.Version(number/1e6*100 + number/1e3%1e3) // 11003000 is 11.3.0
		return &session{rpc, actual.Nearest(), actual > actual.Nearest(), newEvents()}, nil
	}, func(late *session) { _ = late.rpc.Disconnect() })
	if err != nil {
		return c.unusable(ctx, err)
	}
	c.session.Store(opened)
	return nil
}

// Close ends the connection, and any Watch on it.
func (c *Conn) Close() error {
	c.markClosed()
	return do(context.Background(), c, (*libvirt.Libvirt).Disconnect)
}

// LibvirtVersion returns the host's version as the Options of pcie, lint and reconcile take it, such
// as "11.3". For a version that domkeep does not know, it is the nearest that it does.
func (c *Conn) LibvirtVersion() string { return c.session.Load().version.String() }

// Names returns the names of the VMs that the host has a definition for, in order.
func (c *Conn) Names(ctx context.Context) (names []string, err error) {
	domains, err := call(ctx, c, func(rpc *libvirt.Libvirt) ([]libvirt.Domain, error) {
		domains, _, err := rpc.ConnectListAllDomains(1, libvirt.ConnectListDomainsPersistent)
		return domains, err
	})
	for _, domain := range domains {
		names = append(names, domain.Name)
	}
	slices.Sort(names)
	return names, prefixed(err)
}

// Domain returns a VM's definition as virsh dumpxml --inactive --security-info does: what
// it starts from next, with its passwords. The error may wrap [ErrNotFound].
func (c *Conn) Domain(ctx context.Context, name string) (*domainxml.Document, error) {
	v, err := c.read(ctx, name)
	if err != nil {
		return nil, prefixed(err)
	}
	return v.definition, nil
}

// vm is a VM as it was at one moment.
type vm struct {
	handle     libvirt.Domain
	definition *domainxml.Document
}

// noHandle is that of a VM which only a dry run has defined.
var noHandle = libvirt.Domain{ID: -1}

func (v *vm) running() bool { return v.handle.ID >= 0 }

// onHost reports whether libvirt can be asked about the VM, which may be nil.
func (v *vm) onHost() bool { return v != nil && v.handle != noHandle }

// document returns the definition, or nil if there is no VM.
func (v *vm) document() *domainxml.Document { return cmp.Or(v, new(vm)).definition }

func (c *Conn) readIfAny(ctx context.Context, name string) (*vm, error) {
	v, err := c.read(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return v, err
}

func (c *Conn) read(ctx context.Context, name string) (*vm, error) {
	handle, err := call(ctx, c, func(rpc *libvirt.Libvirt) (libvirt.Domain, error) { return rpc.DomainLookupByName(name) })
	if err != nil {
		return nil, err
	}
	definition, err := c.dump(ctx, handle, libvirt.DomainXMLInactive)
	if err != nil {
		return nil, err
	}
	return &vm{handle, definition}, nil
}

func (c *Conn) dump(ctx context.Context, handle libvirt.Domain, flags libvirt.DomainXMLFlags) (*domainxml.Document, error) {
	return c.document(ctx, func(rpc *libvirt.Libvirt) (string, error) {
		return rpc.DomainGetXMLDesc(handle, flags|libvirt.DomainXMLSecure)
	})
}

// document makes a call that returns XML.
func (c *Conn) document(ctx context.Context, get func(*libvirt.Libvirt) (string, error)) (*domainxml.Document, error) {
	xml, err := call(ctx, c, get)
	if err != nil {
		return nil, err
	}
	return domainxml.ParseAny([]byte(xml))
}

// do makes a call that returns nothing.
func do(ctx context.Context, c *Conn, act func(*libvirt.Libvirt) error) error {
	_, err := call(ctx, c, func(rpc *libvirt.Libvirt) (struct{}, error) { return struct{}{}, act(rpc) })
	return err
}

// unsupported reports whether an error says that the host's driver does not have the call.
func unsupported(err error) bool {
	var answer libvirt.Error
	return errors.As(err, &answer) && libvirt.ErrorNumber(answer.Code) == libvirt.ErrNoSupport
}

// call makes one call of libvirt.
func call[T any](ctx context.Context, c *Conn, do func(*libvirt.Libvirt) (T, error)) (T, error) {
	result, err := await(ctx, c.timeout, func() (T, error) { return do(c.session.Load().rpc) }, func(T) {})
	var answer libvirt.Error
	switch answered := errors.As(err, &answer); {
	case err == nil:
		return result, nil
	case libvirt.IsNotFound(err):
		return result, fmt.Errorf("%w; virsh -c '%s' list --all shows those that it has", ErrNotFound, c.uri.Redacted())
	case answered && libvirt.ErrorNumber(answer.Code) != libvirt.ErrOperationDenied:
		return result, fmt.Errorf("libvirt says: %w", err)
	}
	return result, c.unusable(ctx, err)
}

// await gives a context and a time limit to a call that takes neither. A result that comes too late goes to discard.
func await[T any](ctx context.Context, limit time.Duration, do func() (T, error), discard func(T)) (none T, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s: %w", limit, context.DeadlineExceeded))
	defer cancel()
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome)
	go func() {
		result, err := do()
		select {
		case done <- outcome{result, err}:
		case <-ctx.Done():
			if err == nil {
				discard(result)
			}
		}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func prefixed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("host: %w", err)
}

func rootOf(d *domainxml.Document) *syntax.Node { return (*syntax.Node)(d.Root()) }

func nameOf(d *domainxml.Document) string { return d.Root().Child("name").Text() }
