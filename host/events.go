package host

import (
	"context"
	"sync"

	"github.com/digitalocean/go-libvirt"
)

// event says that something has happened to a VM.
type event struct {
	vm string
	// written says that the definition may have changed, and part says where.
	written bool
	part    part
}

// events hands libvirt's events to listeners. It lasts as long as its session.
type events struct {
	subscribing sync.Mutex
	subscribed  int           // how many of eventIDs
	ended       chan struct{} // closed when the connection has ended
	end         sync.Once

	mu        sync.Mutex
	listeners map[*listener]bool
}

type listener struct {
	vm   string // "" for all
	hear func(event)
}

var eventIDs = [...]libvirt.DomainEventID{
	libvirt.DomainEventIDLifecycle, libvirt.DomainEventIDMetadataChange, libvirt.DomainEventIDBlockJob,
}

func newEvents() *events {
	return &events{ended: make(chan struct{}), listeners: map[*listener]bool{}}
}

// listen has hear called, until stop is, for each event of a VM, or of any VM for "". hear must not block.
func (c *Conn) listen(ctx context.Context, vm string, hear func(event)) (stop func(), _ error) {
	e := c.session.Load().events
	if err := e.subscribe(ctx, c); err != nil {
		return nil, err
	}
	l := &listener{vm, hear}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listeners[l] = true
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.listeners, l)
	}, nil
}

func (e *events) subscribe(ctx context.Context, c *Conn) error {
	e.subscribing.Lock()
	defer e.subscribing.Unlock()
	for ; e.subscribed < len(eventIDs); e.subscribed++ {
		id := eventIDs[e.subscribed]
		// go-libvirt can deadlock if a subscription ends while an event comes in, so it ends with the connection.
		messages, err := call(ctx, c, func(rpc *libvirt.Libvirt) (<-chan any, error) {
			return rpc.SubscribeEvents(context.Background(), id, nil)
		})
		if err != nil {
			return err
		}
		go e.deliver(messages)
	}
	return nil
}

func (e *events) deliver(messages <-chan any) {
	defer e.end.Do(func() { close(e.ended) })
	for message := range messages {
		happened := eventOf(message)
		e.mu.Lock()
		for l := range e.listeners {
			if l.vm == "" || l.vm == happened.vm {
				l.hear(happened)
			}
		}
		e.mu.Unlock()
	}
}

func eventOf(message any) event {
	switch m := message.(type) {
	case *libvirt.DomainEventCallbackLifecycleMsg:
		kind := libvirt.DomainEventType(m.Msg.Event)
		return event{vm: m.Msg.Dom.Name, written: kind == libvirt.DomainEventDefined || kind == libvirt.DomainEventUndefined}
	case *libvirt.DomainEventCallbackBlockJobMsg: // a pivot gives the definition another image
		return event{vm: m.Msg.Dom.Name, written: libvirt.ConnectDomainEventBlockJobStatus(m.Msg.Status) == libvirt.DomainBlockJobCompleted}
	case *libvirt.DomainEventCallbackMetadataChangeMsg:
		changed := part{element: "metadata"}
		switch libvirt.DomainMetadataType(m.Type) {
		case libvirt.DomainMetadataTitle:
			changed.element = "title"
		case libvirt.DomainMetadataDescription:
			changed.element = "description"
		default:
			for _, space := range m.Nsuri {
				changed.space = space
			}
		}
		return event{vm: m.Dom.Name, written: true, part: changed}
	}
	return event{}
}

// offer leaves a token in a channel that has room for one, unless one is waiting there.
func offer(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
