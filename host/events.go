package host

import (
	"context"
	"errors"
	"sync"
)

// events hands the events of a session to listeners.
type events struct {
	subscribing sync.Mutex
	ended       chan struct{} // nil before the subscription, and closed when that has ended

	mu        sync.Mutex
	listeners map[*listener]bool
}

type listener struct {
	vm   string // "" for all
	hear func(Event)
}

// subscription is one listener's.
type subscription struct {
	stop func()
	// ended is closed when no more events will come. It is nil if the connection has no events.
	ended <-chan struct{}
}

// listen has hear called, until the subscription is stopped, for each event of a VM, or of any VM for "".
// hear must not block.
func (c *Conn) listen(ctx context.Context, vm string, hear func(Event)) (subscription, error) {
	s := c.session.Load()
	e := &s.events
	ended, err := e.subscribe(ctx, c, s.alive)
	if errors.Is(err, errors.ErrUnsupported) {
		return subscription{stop: func() {}}, nil
	} else if err != nil {
		return subscription{}, err
	}
	l := &listener{vm, hear}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.listeners == nil {
		e.listeners = map[*listener]bool{}
	}
	e.listeners[l] = true
	return subscription{ended: ended, stop: func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.listeners, l)
	}}, nil
}

// subscribe asks libvirt for its events for as long as alive lasts, unless they are coming already.
func (e *events) subscribe(ctx context.Context, c *Conn, alive context.Context) (ended <-chan struct{}, _ error) {
	e.subscribing.Lock()
	defer e.subscribing.Unlock()
	if e.ended != nil && !isClosed(e.ended) {
		return e.ended, nil
	}
	source, err := callOptional(ctx, c, func(b EventSource) (<-chan Event, error) { return b.Events(alive) })
	if err != nil {
		return nil, err
	}
	e.ended = make(chan struct{})
	go e.deliver(source, e.ended)
	return e.ended, nil
}

func (e *events) deliver(source <-chan Event, ended chan<- struct{}) {
	defer close(ended)
	for happened := range source {
		e.mu.Lock()
		for l := range e.listeners {
			if l.vm == "" || l.vm == happened.VM {
				l.hear(happened)
			}
		}
		e.mu.Unlock()
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// offer leaves a token in a channel that has room for one, unless one is waiting there.
func offer(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
