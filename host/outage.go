package host

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// heartbeat is the time between two probes of an idle connection. Neither a network
// that has gone nor a daemon that has restarted behind a proxy closes the connection.
const heartbeat = 5 * time.Second

// outage is what Watch knows of the trouble since its last whole pass.
type outage struct {
	pause time.Duration // before the last attempt
	told  []string
}

// reconnect returns when the connection works again, after a session has failed with an error.
// It fails if ctx ends, or if the connection is lost and is not ours to open.
func (w *watcher) reconnect(ctx context.Context, s *session, cause error) error {
	if w.target == nil && w.probe(ctx, s) != nil {
		return cause
	}
	w.tellOnce(cause)
	// One call may have failed on a connection that works, and others may be using it.
	for lost := false; ; lost = true {
		w.outage.pause = min(max(2*w.outage.pause, 100*time.Millisecond), heartbeat)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(w.outage.pause):
		}
		if w.target == nil || !lost && w.probe(ctx, s) == nil {
			return nil
		}
		err := w.redial(ctx, s)
		if err == nil {
			w.OnReconnect()
			return nil
		}
		if ctx.Err() == nil {
			w.tellOnce(prefixed(err))
		}
	}
}

// tellOnce reports a cause, unless it has been reported in this outage or the log would fill with variants of it.
func (w *watcher) tellOnce(cause error) {
	const most = 10
	if len(w.outage.told) < most && !slices.Contains(w.outage.told, cause.Error()) {
		w.outage.told = append(w.outage.told, cause.Error())
		w.OnTrouble(fmt.Errorf("%w; trying to connect again", cause))
	}
}
