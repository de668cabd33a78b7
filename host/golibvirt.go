package host

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sync/errgroup"

	"github.com/domkeep/domkeep/internal/remote"
)

// GoLibvirt returns the [Binding] of a connected go-libvirt client, with all optional interfaces. It is nil for nil.
//
// libvirt lets a client subscribe only once to each kind of event. The first write or Watch subscribes to those of
// lifecycles, metadata, block jobs and live changes, for all Bindings of the client and until it disconnects. A program
// that wants these itself must subscribe before that, and the Binding then works as if it were no [EventSource].
func GoLibvirt(client *libvirt.Libvirt) Binding {
	if client == nil {
		return nil
	}
	return goLibvirt{client}
}

type goLibvirt struct{ rpc *libvirt.Libvirt }

// translated returns an error of go-libvirt as a Binding has it.
func translated(err error) error { return translatedFor(libvirt.ErrNoDomain, err) }

// translatedFor takes only one code for ErrNotFound, since a VM is not gone when its network is.
func translatedFor(missing libvirt.ErrorNumber, err error) error {
	var answer libvirt.Error
	errors.As(err, &answer)
	switch code := libvirt.ErrorNumber(answer.Code); {
	case code == missing:
		return ErrNotFound
	case code == libvirt.ErrOperationDenied:
		return fmt.Errorf("%w: %w", ErrReadOnly, err)
	case code == libvirt.ErrNoSupport, errors.Is(err, libvirt.ErrUnsupported):
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	case errors.Is(err, syscall.EINVAL), errors.Is(err, libvirt.ErrInterrupted), errors.Is(err, io.ErrClosedPipe):
		return remote.ErrClosed
	}
	return err
}

func translate[T any](result T, err error) (T, error) { return result, translated(err) }

// handle returns a VM as the RPC names it. The daemon finds it by its UUID alone.
func handle(vm VM) libvirt.Domain { return libvirt.Domain{Name: vm.Name, UUID: vm.UUID, ID: -1} }

func (g goLibvirt) Version() (uint64, error) { return translate(g.rpc.ConnectGetLibVersion()) }

func (g goLibvirt) List() ([]VM, error) {
	var all, transient, saved []libvirt.Domain
	var calls errgroup.Group
	for flags, list := range map[libvirt.ConnectListAllDomainsFlags]*[]libvirt.Domain{
		0: &all, libvirt.ConnectListDomainsTransient: &transient, libvirt.ConnectListDomainsManagedsave: &saved,
	} {
		calls.Go(func() (err error) {
			*list, _, err = g.rpc.ConnectListAllDomains(1, flags)
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return nil, translated(err)
	}
	vms := make([]VM, len(all))
	for i, d := range all {
		same := func(other libvirt.Domain) bool { return other.UUID == d.UUID }
		vms[i] = VM{Name: d.Name, UUID: d.UUID, Running: d.ID >= 0,
			Transient: slices.ContainsFunc(transient, same), Saved: slices.ContainsFunc(saved, same)}
	}
	return vms, nil
}

func (g goLibvirt) Lookup(name string) (VM, error) {
	d, err := g.rpc.DomainLookupByName(name)
	if err != nil {
		return VM{}, translated(err)
	}
	vm := VM{Name: d.Name, UUID: d.UUID, Running: d.ID >= 0}
	if vm.Running {
		persistent, err := g.rpc.DomainIsPersistent(d)
		vm.Transient = persistent == 0
		return vm, translated(err)
	}
	saved, err := translate(g.rpc.DomainHasManagedSaveImage(d, 0))
	if vm.Saved = saved == 1; errors.Is(err, errors.ErrUnsupported) {
		return vm, nil
	}
	return vm, err
}

func (g goLibvirt) Dump(vm VM, state State, secure bool) (string, error) {
	var flags libvirt.DomainXMLFlags
	if secure {
		flags = libvirt.DomainXMLSecure
	}
	switch state {
	case Saved:
		return translate(g.rpc.DomainManagedSaveGetXMLDesc(handle(vm), flags))
	case Active:
		return translate(g.rpc.DomainGetXMLDesc(handle(vm), flags))
	default:
		return translate(g.rpc.DomainGetXMLDesc(handle(vm), flags|libvirt.DomainXMLInactive))
	}
}

func (g goLibvirt) Define(xml string) error {
	_, err := g.rpc.DomainDefineXML(xml)
	return translated(err)
}

func (g goLibvirt) Undefine(vm VM) error {
	const keepTPM = 64 // This is VIR_DOMAIN_UNDEFINE_KEEP_TPM, which go-libvirt lacks.
	return translated(g.rpc.DomainUndefineFlags(handle(vm), libvirt.DomainUndefineKeepNvram|keepTPM))
}

func (g goLibvirt) SetMetadata(vm VM, element, prefix, namespace string) error {
	return translated(g.rpc.DomainSetMetadata(handle(vm), int32(libvirt.DomainMetadataElement),
		libvirt.OptString{element}, libvirt.OptString{prefix}, libvirt.OptString{namespace}, libvirt.DomainAffectConfig))
}

func (g goLibvirt) ExternalSnapshots(vm VM) ([]string, error) {
	snapshots, _, err := g.rpc.DomainListAllSnapshots(handle(vm), 1, uint32(libvirt.DomainSnapshotListExternal))
	if err != nil {
		return nil, translated(err)
	}
	texts := make([]string, len(snapshots))
	var calls errgroup.Group
	calls.SetLimit(inFlight)
	for i, snapshot := range snapshots {
		calls.Go(func() (err error) {
			texts[i], err = g.rpc.DomainSnapshotGetXMLDesc(snapshot, 0)
			return err
		})
	}
	return translate(texts, calls.Wait())
}

func (g goLibvirt) VolumePath(poolName, volumeName string) (string, error) {
	pool, err := g.rpc.StoragePoolLookupByName(poolName)
	if err != nil {
		return "", translated(err)
	}
	volume, err := g.rpc.StorageVolLookupByName(pool, volumeName)
	if err != nil {
		return "", translated(err)
	}
	return translate(g.rpc.StorageVolGetPath(volume))
}

func (g goLibvirt) QEMUCommandLine(xml string) (string, error) {
	return translate(g.rpc.ConnectDomainXMLToNative("qemu-argv", xml, 0))
}

func (g goLibvirt) Autostart(vm VM) (bool, error) {
	on, err := g.rpc.DomainGetAutostart(handle(vm))
	return on != 0, translated(err)
}

func (g goLibvirt) SetAutostart(vm VM, on bool) error {
	return translated(g.rpc.DomainSetAutostart(handle(vm), switchOf(on)))
}

// switchOf returns the number that the RPC has for a bool.
func switchOf(on bool) int32 { return map[bool]int32{true: 1}[on] }

// listed returns the networks or pools that three calls of list give: for all, for the active and
// for the transient ones.
func listed[Flags ~int32](list func(Flags) ([]VM, error), all, active, transient Flags) ([]VM, error) {
	var lists [3][]VM
	var calls errgroup.Group
	for i, flags := range [...]Flags{all, active, transient} {
		calls.Go(func() (err error) {
			lists[i], err = list(flags)
			return err
		})
	}
	err := calls.Wait()
	for i, one := range lists[0] {
		lists[0][i].Running, lists[0][i].Transient = slices.Contains(lists[1], one), slices.Contains(lists[2], one)
	}
	return lists[0], translated(err)
}

// lookedUp is Lookup for a Binding whose List is as cheap as asking for one's state would be.
func lookedUp(b Binding, name string) (VM, error) {
	all, err := b.List()
	if i := slices.IndexFunc(all, func(one VM) bool { return one.Name == name }); i >= 0 && err == nil {
		return all[i], nil
	}
	return VM{}, cmp.Or(err, ErrNotFound)
}
