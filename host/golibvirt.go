package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sync/errgroup"

	"github.com/domkeep/domkeep/internal/remote"
)

// GoLibvirt returns the [Binding] of a connected go-libvirt client, with all optional interfaces. Its subscriptions
// to events last as long as the client's connection, so make one [Conn] for a client, and keep it.
func GoLibvirt(client *libvirt.Libvirt) Binding { return goLibvirt{client} }

type goLibvirt struct{ rpc *libvirt.Libvirt }

// translated returns an error of go-libvirt as a Binding has it.
func translated(err error) error {
	var answer libvirt.Error
	errors.As(err, &answer)
	switch code := libvirt.ErrorNumber(answer.Code); {
	case code == libvirt.ErrNoDomain:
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
	const keepTPM = 64 // VIR_DOMAIN_UNDEFINE_KEEP_TPM, which go-libvirt lacks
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

func (g goLibvirt) Events(ctx context.Context) (<-chan Event, error) {
	ids := []libvirt.DomainEventID{libvirt.DomainEventIDLifecycle, libvirt.DomainEventIDMetadataChange, libvirt.DomainEventIDBlockJob}
	events := make(chan Event)
	var subscribing errgroup.Group
	var forwarding sync.WaitGroup
	for _, id := range ids {
		subscribing.Go(func() error {
			// go-libvirt can deadlock if a subscription ends while an event comes in, so each ends with the connection.
			messages, err := g.rpc.SubscribeEvents(context.Background(), id, nil)
			if err == nil {
				forwarding.Add(1)
				go forward(ctx, messages, events, forwarding.Done)
			}
			return err
		})
	}
	err := subscribing.Wait()
	go func() {
		forwarding.Wait()
		close(events)
	}()
	if err != nil {
		go discard(events)
		return nil, translated(err)
	}
	return events, nil
}

// forward passes go-libvirt's messages on until they or ctx end, and calls done. It discards any later ones.
func forward(ctx context.Context, messages <-chan any, events chan<- Event, done func()) {
	defer discard(messages)
	defer done()
	for {
		select {
		case <-ctx.Done():
			return
		case message, open := <-messages:
			if !open {
				return
			}
			select {
			case events <- eventOf(message):
			case <-ctx.Done():
			}
		}
	}
}

func discard[T any](values <-chan T) {
	for range values { //nolint:revive // Receiving is all that is needed.
	}
}

// eventOf translates a message of go-libvirt, which gives it no type.
func eventOf(message any) (e Event) {
	switch m := message.(type) {
	case *libvirt.DomainEventCallbackLifecycleMsg:
		e.VM = m.Msg.Dom.Name
		if kind := libvirt.DomainEventType(m.Msg.Event); kind == libvirt.DomainEventDefined || kind == libvirt.DomainEventUndefined {
			e.Kind = DefinitionChanged
		}
	case *libvirt.DomainEventCallbackBlockJobMsg:
		e.VM = m.Msg.Dom.Name
		if libvirt.ConnectDomainEventBlockJobStatus(m.Msg.Status) == libvirt.DomainBlockJobCompleted {
			e.Kind = DefinitionChanged // A pivot gives the definition another image.
		}
	case *libvirt.DomainEventCallbackMetadataChangeMsg:
		e.VM, e.Kind = m.Dom.Name, MetadataChanged
		switch libvirt.DomainMetadataType(m.Type) {
		case libvirt.DomainMetadataTitle:
			e.Kind = TitleChanged
		case libvirt.DomainMetadataDescription:
			e.Kind = DescriptionChanged
		default:
			for _, namespace := range m.Nsuri {
				e.Namespace = namespace
			}
		}
	}
	return e
}
