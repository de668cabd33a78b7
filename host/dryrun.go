package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/lint"
)

// rehearse fails if libvirt would not define next in the place of old, which may be nil.
//
// It has libvirt build QEMU's command line, which defines nothing. That runs every check of a define, and then
// those of a start on this host, and the answer does not say which of them failed.
func (c *Conn) rehearse(ctx context.Context, old *vm, next *domainxml.Document) (warnings []lint.Finding, _ error) {
	if err := errors.Join(c.needDefinable(ctx, old, next), c.needFreeUUID(ctx, next)); err != nil {
		return nil, err
	}
	warning := func(message, remedy string) []lint.Finding {
		return []lint.Finding{{Rule: "dry-run", Severity: lint.Warning, Line: 1, Path: "/domain", Message: message, Remedy: remedy}}
	}
	refused := c.commandLine(ctx, next)
	switch {
	case refused == nil || errors.Is(refused, ErrConnection):
		return nil, refused
	case unsupported(refused):
		return warning("this driver of libvirt cannot check a domain without defining it", "expect that the define may be refused"), nil
	case old != nil && fmt.Sprint(c.commandLine(ctx, old.definition)) == refused.Error():
		return warning("the VM may not start on this host, with or without this change: "+refused.Error(), "correct that before the next start"), nil
	}
	return nil, fmt.Errorf("%w. A dry run cannot tell whether that stops the define, or only a start on this host", refused)
}

func (c *Conn) commandLine(ctx context.Context, d *domainxml.Document) error {
	_, err := call(ctx, c, func(rpc *libvirt.Libvirt) (string, error) {
		return rpc.ConnectDomainXMLToNative("qemu-argv", d.String(), 0)
	})
	return err
}

// needFreeUUID fails if a VM of another name has the domain's UUID. Only a define checks that.
func (c *Conn) needFreeUUID(ctx context.Context, d *domainxml.Document) error {
	uuid, stated := schema.UUIDOf(rootOf(d))
	if !stated {
		return nil
	}
	holder, err := call(ctx, c, func(rpc *libvirt.Libvirt) (libvirt.Domain, error) { return rpc.DomainLookupByUUID(uuid) })
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err == nil && holder.Name != nameOf(d):
		return fmt.Errorf("the VM %q has this UUID; correct or remove the <uuid>, or use virsh domrename", holder.Name)
	}
	return err
}
