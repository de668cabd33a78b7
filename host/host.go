// Package host keeps the definitions on a libvirt host as they are declared.
//
// [Conn.Update] edits one definition, [Conn.Sync] makes many match their desired domains, and
// [Conn.Watch] reverts a manual change at once. [Conn.Pull] goes the other way. Each write is read
// back, and undone if libvirt did not keep it. Nothing here starts or stops a VM, undefines one
// that it has not just defined, or touches a volume.
//
// Sync, Drift, Watch and Pull take networks and storage pools beside domains, and what they say of
// a VM holds for those.
//
// [Connect] speaks libvirt's RPC itself, and needs neither cgo nor virsh. [Use] works over a connection that
// a program already holds.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/remote"
)

var (
	// ErrNotFound says that the host has no VM, network or pool of that name.
	ErrNotFound = errors.New("the host has no such VM")
	// ErrConnection says that libvirt cannot be reached, does not answer, or does not let this client in.
	ErrConnection = errors.New("cannot use libvirt")
	// ErrReadOnly says that a call needs a read-write connection. It comes with [ErrConnection].
	ErrReadOnly = errors.New("the connection is read-only")
)

// Options change how a connection behaves.
type Options struct {
	// Timeout is how long libvirt may leave a call unanswered while it answers no other. The default
	// is 30 seconds, and two minutes for the first login over SSH, which may wait for a password.
	Timeout time.Duration
}

// Conn is a connection to libvirt. It is safe for concurrent use, and its writes to one VM take turns.
type Conn struct {
	*connection
	kind Kind // It is KindDomain for all that a caller holds; see of.
}

// connection is what the Conns of all kinds share.
type connection struct {
	target  *remote.Target // nil if the connection is the caller's
	timeout time.Duration

	session   atomic.Pointer[session]
	redialing sync.Mutex

	writing  sync.Map      // by an object, a channel that is closed when the write to it has ended
	defining chan struct{} // holds a token for each define that is under way
	unheeded sync.Map      // by a VM's UUID, the livePlan that was left after the last wait for its guest

	open       context.Context // ends with Close
	markClosed context.CancelFunc
}

func newConn(target *remote.Target, o Options) *Conn {
	c := &connection{target: target, timeout: cmp.Or(o.Timeout, 30*time.Second),
		defining: make(chan struct{}, definesAtOnce)}
	c.open, c.markClosed = context.WithCancel(context.Background())
	return &Conn{c, KindDomain}
}

// Connect opens a connection. o may be nil. The URI means what it does to virsh:
//
//	qemu:///system
//	qemu+ssh://root@host/system?keyfile=/path/to/key
//	qemu+tls://host/system?pkipath=/path/to/certificates
//
// It may be an alias from libvirt.conf, and "" is virsh's default. SSH is the system's ssh, with the user's
// configuration. A parameter that would have no effect is an error.
//
// ssh ignores Ctrl-C, so that a write can be finished. To abandon a login that is waiting for a password, end ctx.
func Connect(ctx context.Context, uri string, o *Options) (*Conn, error) {
	target, err := remote.Resolve(uri)
	if err != nil {
		return nil, prefixed(err)
	}
	o = cmp.Or(o, &Options{})
	c := newConn(target, *o)
	limit := c.timeout
	if target.MayPrompt() && o.Timeout == 0 {
		limit = 2 * time.Minute // sshd waits as long for a login (LoginGraceTime).
	}
	s, err := c.dial(ctx, limit, true)
	if err != nil {
		return nil, prefixed(err)
	}
	c.session.Store(s)
	return c, nil
}

// Use returns a Conn that works over the caller's own connection. o may be nil.
// The connection stays the caller's: [Conn.Close] leaves it open, and [Conn.Watch] ends if it is lost.
func Use(ctx context.Context, b Binding, o *Options) (*Conn, error) {
	if b == nil {
		return nil, errors.New("host: Use needs a Binding, such as host.GoLibvirt(client)")
	}
	c := newConn(nil, *cmp.Or(o, &Options{}))
	s := &session{binding: b}
	version, err := await(ctx, s, c.timeout, b.Version)
	if err != nil {
		return nil, prefixed(c.unusable(ctx, err))
	}
	s.setVersion(version)
	c.session.Store(s)
	return c, nil
}

// Close ends any Watch, and the connection if [Connect] has opened it. It does not wait long for a daemon that hangs.
func (c *Conn) Close() error {
	c.markClosed()
	c.redialing.Lock()
	defer c.redialing.Unlock()
	c.session.Load().hangUp()
	return nil
}

// LibvirtVersion returns the host's version as the Options of pcie, lint and reconcile take it, such
// as "11.3". For a version that domkeep does not know, it is the nearest that it does.
func (c *Conn) LibvirtVersion() string { return c.session.Load().version.String() }

// Names returns the names of the VMs that the host has a definition for, in order.
func (c *Conn) Names(ctx context.Context) ([]string, error) { return c.NamesOf(ctx, KindDomain) }

// Domain returns a VM's definition as virsh dumpxml --inactive --security-info does: what
// it starts from next, with its passwords. The error may wrap [ErrNotFound] or [ErrReadOnly].
func (c *Conn) Domain(ctx context.Context, name string) (*domainxml.Document, error) {
	return c.Definition(ctx, KindDomain, name)
}

// RedactedDomain is [Conn.Domain] without passwords and cookies, so it works on a read-only connection.
// Never define the result, since that would take them from the VM.
func (c *Conn) RedactedDomain(ctx context.Context, name string) (*domainxml.Document, error) {
	v, err := c.read(ctx, name, redacted)
	return v.document(), prefixed(err)
}

func prefixed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("host: %w", err)
}

func nameOf(d *domainxml.Document) string { return d.Root().Child("name").Text() }
