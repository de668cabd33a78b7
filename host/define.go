package host

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/reconcile"
)

// ErrNotKept says that libvirt drops or changes a part of what it was to define. The VM has its old definition.
var ErrNotKept = errors.New("libvirt does not keep the definition as it was given")

var (
	errUndone      = fmt.Errorf("%w, so the old one was put back", ErrNotKept)
	errOtherWriter = errors.New("another writer keeps changing the definition; try again when it has finished")
)

// rewrite defines what plan makes of a VM, which is nil if there is none. plan returns nil to leave it as it is.
// If another writer gets in between, plan is asked again. The result is the VM afterwards.
func (c *Conn) rewrite(ctx context.Context, name string, showSecrets bool, plan func(old *vm) (*domainxml.Document, error)) (*vm, error) {
	release, err := c.takeTurn(ctx, name)
	if err != nil {
		return nil, err
	}
	defer release()
	const attempts = 8
	for range attempts {
		old, err := c.readIfAny(ctx, name)
		if err != nil {
			return nil, err
		}
		next, err := plan(old)
		if next == nil || err != nil {
			return old, err
		}
		if now, err := c.replace(ctx, old, next, showSecrets); !errors.Is(err, errOtherWriter) {
			return now, err
		}
	}
	return nil, errOtherWriter
}

// takeTurn waits until no other call on this connection writes the VM.
func (c *Conn) takeTurn(ctx context.Context, name string) (release func(), _ error) {
	for mine := make(chan struct{}); ; {
		theirs, busy := c.writing.LoadOrStore(name, mine)
		if !busy {
			return func() { c.writing.Delete(name); close(mine) }, nil
		}
		select {
		case <-theirs.(chan struct{}):
			continue
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *Conn) readIfAny(ctx context.Context, name string) (*vm, error) {
	v, err := c.read(ctx, name)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return v, err
}

// replace defines next if the VM is still as old was. libvirt has no compare-and-swap, so
// a write of another's between this last read and the define is lost: one round trip.
func (c *Conn) replace(ctx context.Context, old *vm, next *domainxml.Document, showSecrets bool) (*vm, error) {
	if err := c.needDefinition(ctx, old); err != nil {
		return nil, err
	}
	latest, err := c.readIfAny(ctx, nameOf(next))
	if err != nil {
		return nil, err
	}
	if (latest == nil) != (old == nil) || old != nil && latest.definition.String() != old.definition.String() {
		return nil, errOtherWriter
	}
	ctx = context.WithoutCancel(ctx) // a write is not left unchecked
	notKept := func(v *vm) diff.Report { return c.notKept(next, v.definition, showSecrets) }
	first, err := c.define(ctx, next)
	if err != nil || len(notKept(first)) == 0 {
		return first, err
	}
	// Either libvirt has dropped something, or another writer came before the read. Only libvirt does it again.
	again := next.Clone()
	if err := setUUID(again, first.definition); err != nil {
		return nil, err
	}
	second, err := c.define(ctx, again)
	if err != nil {
		return nil, err
	}
	lost := notKept(second)
	if len(lost) > 0 {
		return nil, c.putBack(ctx, old, lost)
	}
	if _, err := c.define(ctx, first.definition); err != nil {
		return nil, err
	}
	return nil, errOtherWriter
}

// needDefinition refuses a transient VM, which a define would make persistent.
func (c *Conn) needDefinition(ctx context.Context, v *vm) error {
	if v == nil || !v.running() {
		return nil
	}
	persistent, err := call(ctx, c, func(rpc *libvirt.Libvirt) (int32, error) { return rpc.DomainIsPersistent(v.handle) })
	if err == nil && persistent == 0 {
		return errors.New("the VM is transient, so it has no definition to change; stop it, or define it yourself first")
	}
	return err
}

// define returns the VM as libvirt has it afterwards.
func (c *Conn) define(ctx context.Context, d *domainxml.Document) (*vm, error) {
	const rpcLimit = 4 << 20
	xml := d.String()
	if len(xml) > rpcLimit {
		return nil, fmt.Errorf("the domain has %d bytes, and libvirt's RPC carries 4 MiB; move inline payloads into files", len(xml))
	}
	handle, err := call(ctx, c, func(rpc *libvirt.Libvirt) (libvirt.Domain, error) { return rpc.DomainDefineXML(xml) })
	if err != nil {
		return nil, err
	}
	definition, err := c.dump(ctx, handle, libvirt.DomainXMLInactive)
	if err != nil {
		return nil, fmt.Errorf("it was defined, but not read back: %w", err)
	}
	return &vm{handle, definition}, nil
}

// notKept returns what a dump lacks of the domain that was defined, beyond what libvirt is known to drop or respell.
func (c *Conn) notKept(given, dump *domainxml.Document, showSecrets bool) diff.Report {
	lost := reconcile.Drift(dump, given, reconcile.Options{Libvirt: c.LibvirtVersion(), ShowSecrets: showSecrets})
	if record := schema.RecordIn(rootOf(given)); record != nil && record.Text() != schema.RecordIn(rootOf(dump)).Text() {
		lost = append(lost, diff.Change{Kind: diff.Removed, Loss: diff.LossNamespace,
			Path: "/domain/metadata", Summary: "missing: sync's record"})
	}
	return lost
}

func (c *Conn) putBack(ctx context.Context, old *vm, lost diff.Report) error {
	what := strings.TrimSuffix(lost.String(), "\n")
	if old == nil {
		return fmt.Errorf("the VM was defined and stays so, but libvirt did not keep all of it; correct or remove these:\n%s", what)
	}
	if _, err := c.define(ctx, old.definition); err != nil {
		return fmt.Errorf("libvirt did not keep all of the new definition, and the old one could not be put back (%w); mend these by hand:\n%s", err, what)
	}
	return fmt.Errorf("%w; correct or remove these:\n%s", errUndone, what)
}

// setUUID gives d the UUID of another domain, without which libvirt does not define a name a second time.
func setUUID(d, from *domainxml.Document) error {
	uuid, err := schema.Ensure(rootOf(d), schema.UUIDName)
	if err != nil {
		return err
	}
	return uuid.SetText(rootOf(from).Find(schema.UUIDName).Text())
}
