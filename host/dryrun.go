package host

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/lint"
)

// rehearse fails if libvirt would not define next in the place of old, which may be nil.
//
// It has libvirt build QEMU's command line, which defines nothing. That runs every check of a define, and then
// those of a start on this host, and the answer does not say which of them failed.
func (p *pass) rehearse(ctx context.Context, old *vm, next *domainxml.Document) (warnings []lint.Finding, _ error) {
	if err := needDefinable(old, next); err != nil {
		return nil, err
	}
	if p.kind != KindDomain {
		return nil, nil // libvirt has no call that only checks a network or a pool.
	}
	warning := func(message, remedy string) []lint.Finding {
		return []lint.Finding{{Rule: "dry-run", Severity: lint.Warning, Line: 1, Path: "/domain", Message: message,
			Remedy: remedy}}
	}
	refused := p.commandLine(ctx, next)
	switch {
	case refused == nil || errors.Is(refused, ErrConnection):
		return nil, refused
	case errors.Is(refused, errors.ErrUnsupported):
		return warning("this connection to libvirt cannot check a domain without defining it",
			"expect that the define may be refused"), nil
	case p.inventory.explains(refused, next):
		return warning("libvirt cannot check the VM to the end, since its network or pool is not active yet",
			"expect that its start may still be refused"), nil
	case old != nil && fmt.Sprint(p.commandLine(ctx, old.definition)) == refused.Error():
		return warning("the VM may not start on this host, with or without this change: "+refused.Error(),
			"correct that before the next start"), nil
	}
	return nil, fmt.Errorf("%w. A dry run cannot tell whether that stops the define, or only a start on this host",
		refused)
}

// commandLine returns the reason for which libvirt cannot build QEMU's command line for a domain, or nil.
//
// qemuConnectDomainXMLToNative gives each NIC a tap device for a moment, and runs the NIC's script on it.
// A dry run must run no script, and a daemon that may not make a tap device has passed all else up to there.
func (c *Conn) commandLine(ctx context.Context, d *domainxml.Document) error {
	d = d.Clone()
	for device := range domain.Devices(tree.Root(d)) {
		if script := device.Child("script"); script != nil {
			if err := script.Set("path", "/bin/true"); err != nil {
				return err
			}
		}
	}
	_, err := callOptional(ctx, c, func(b Checker) (string, error) { return b.QEMUCommandLine(d.String()) })
	if err != nil && (strings.Contains(err.Error(), "/dev/net/tun") || strings.Contains(err.Error(), "tap device")) {
		return nil
	}
	return err
}
