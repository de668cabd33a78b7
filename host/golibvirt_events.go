package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sync/errgroup"
)

// feed hands the events of one go-libvirt client to any number of listeners. The daemon takes only one subscription
// to each kind of event from a client, and go-libvirt can deadlock if a subscription ends while an event
// comes in. So a client has one feed, which lasts as long as its connection.
type feed struct {
	subscribed func() error  // subscribes at its first call
	ended      chan struct{} // closed when the connection has ended
	listeners  sync.Map      // the keys are of the type *func(Event)
}

var feeds sync.Map // a *feed for each *libvirt.Libvirt

func (g goLibvirt) Subscribe(ctx context.Context, hear func(Event)) (<-chan struct{}, error) {
	fresh := &feed{ended: make(chan struct{})}
	fresh.subscribed = sync.OnceValue(func() error { return fresh.start(g.rpc) })
	stored, _ := feeds.LoadOrStore(g.rpc, fresh)
	f := stored.(*feed)
	if err := f.subscribed(); err != nil {
		return nil, err
	}
	f.listeners.Store(&hear, true)
	context.AfterFunc(ctx, func() { f.listeners.Delete(&hear) })
	return f.ended, nil
}

func (f *feed) start(client *libvirt.Libvirt) error {
	var subscribing, delivering errgroup.Group
	// go-libvirt drops the events of tunables unless they come over a remote.Link.
	for _, id := range []libvirt.DomainEventID{
		libvirt.DomainEventIDLifecycle, libvirt.DomainEventIDMetadataChange, libvirt.DomainEventIDBlockJob,
		libvirt.DomainEventIDDeviceAdded, libvirt.DomainEventIDDeviceRemoved,
		libvirt.DomainEventIDBalloonChange, libvirt.DomainEventIDTrayChange, libvirt.DomainEventIDTunable,
	} {
		subscribing.Go(func() error {
			messages, err := client.SubscribeEvents(context.Background(), id, nil)
			if err == nil {
				delivering.Go(func() error { return f.deliver(messages) })
			}
			return err
		})
	}
	err := subscribing.Wait()
	go func() {
		_ = delivering.Wait() // Delivering does not fail.
		feeds.Delete(client)
		close(f.ended)
	}()
	if err != nil && strings.Contains(err.Error(), "already tracked") {
		return fmt.Errorf("%w: the client's owner has subscribed to its events", errors.ErrUnsupported)
	}
	return translated(err)
}

func (f *feed) deliver(messages <-chan any) error {
	for message := range messages {
		for hear := range f.listeners.Range {
			(*hear.(*func(Event)))(eventOf(message))
		}
	}
	return nil
}

// eventOf translates a message of go-libvirt, which gives it no type.
func eventOf(message any) (e Event) {
	switch m := message.(type) {
	case *libvirt.DomainEventCallbackLifecycleMsg:
		e.VM = m.Msg.Dom.Name
		if kind := libvirt.DomainEventType(m.Msg.Event); kind == libvirt.DomainEventDefined ||
			kind == libvirt.DomainEventUndefined {
			e.Kind = DefinitionChanged
		}
	case *libvirt.DomainEventCallbackBlockJobMsg:
		e.VM = m.Msg.Dom.Name
		if libvirt.ConnectDomainEventBlockJobStatus(m.Msg.Status) == libvirt.DomainBlockJobCompleted {
			e.Kind = DefinitionChanged // A pivot gives the definition another image.
		}
	case *libvirt.DomainEventCallbackDeviceAddedMsg:
		e.VM = m.Dom.Name
	case *libvirt.DomainEventCallbackDeviceRemovedMsg:
		e.VM = m.Msg.Dom.Name
	case *libvirt.DomainEventCallbackBalloonChangeMsg:
		e.VM = m.Msg.Dom.Name
	case *libvirt.DomainEventCallbackTrayChangeMsg:
		e.VM = m.Msg.Dom.Name
	case *libvirt.DomainEventCallbackTunableMsg:
		e.VM = m.Dom.Name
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
