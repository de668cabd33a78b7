package host

import (
	"context"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/reconcile"
)

// pending returns what a running VM gets only at its next start, from the definition next. It still has the
// record with which it started. If it started without one, the options of its definition stand in.
func (c *Conn) pending(ctx context.Context, v *vm, desired, next *domainxml.Document, o SyncOptions, options reconcile.Options) (diff.Report, error) {
	running, err := c.dump(ctx, v.handle, 0)
	if err != nil {
		return nil, err
	}
	if own, recorded, _ := c.reconciling(running, desired, o); recorded != "" {
		options = own
	}
	changes := reconcile.Drift(running, desired, options)
	// A device or an argument may have been declared and taken back since the start, so that no record has it.
	options.Previous, options.Prune = nil, true
	for _, extra := range reconcile.Drift(running, next, options) {
		told := slices.ContainsFunc(changes, func(c diff.Change) bool { return c.Path == extra.Path })
		if extra.Kind == diff.Added && isDeviceOrQEMU(extra) && !told {
			changes = append(changes, extra)
		}
	}
	return changes, nil
}

// isDeviceOrQEMU tells these from the lesser things that libvirt may add to a running domain.
func isDeviceOrQEMU(c diff.Change) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(c.Path, "/domain/devices/"), "[")
	isDevice := !strings.Contains(name, "/") &&
		(strings.HasPrefix(c.New, "<"+name+" ") || strings.HasPrefix(c.New, "<"+name+">"))
	return isDevice || strings.HasPrefix(c.Path, "/domain/qemu:")
}

// isSaved reports whether the VM's next start resumes a managed save, which has the old definition.
func (c *Conn) isSaved(ctx context.Context, v *vm) bool {
	saved, _ := call(ctx, c, func(rpc *libvirt.Libvirt) (int32, error) { // not every driver has the call
		return rpc.DomainHasManagedSaveImage(v.handle, 0)
	})
	return saved == 1
}
