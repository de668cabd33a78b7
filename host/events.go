package host

import (
	"context"
	"errors"
)

// subscription is one listener's to libvirt's events.
type subscription struct {
	stop func()
	// ended is closed when no more events will come. It is nil if the connection has no events.
	ended <-chan struct{}
}

// listen has hear called for each event until the subscription is stopped. hear must not block.
func (c *Conn) listen(ctx context.Context, hear func(Event)) (subscription, error) {
	listening, stop := context.WithCancel(context.WithoutCancel(ctx))
	ended, err := callOptional(ctx, c,
		func(b EventSource) (<-chan struct{}, error) { return b.Subscribe(listening, hear) })
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		stop()
		return subscription{}, err
	}
	return subscription{stop, ended}, nil
}

// offer leaves a token in a channel that has room for one, unless one is waiting there.
func offer(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
