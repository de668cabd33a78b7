package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/policy"
)

// WatchOptions say how Watch syncs, and whom it tells. It calls no two of the functions at once.
type WatchOptions struct {
	SyncOptions
	// Interval is the time between passes over all VMs. The default is 10 seconds.
	Interval time.Duration
	// OnResult, if it is set, gets each Result of the first pass, and then each with a change or a new error.
	OnResult func(Result)
	// OnTrouble, if it is set, hears of a lost connection, of a VM that is left alone
	// for a while, and of a new error in the desired domains as a whole.
	OnTrouble func(error)
	// OnReconnect, if it is set, is called when a lost connection is back.
	OnReconnect func()
}

// Watch syncs until ctx ends or c is closed, and then returns nil. It syncs a VM as soon as libvirt says that it has
// changed, and all at each interval, since some changes send no event. It calls desired before every pass;
// if that fails, the domains of its last call hold.
//
// It leaves a VM alone for up to a minute at a time if libvirt does not keep its definition, or if another
// writer keeps changing it back. It opens a second connection for its work, and opens that again if it is
// lost. Only an error in the first pass ends it.
func (c *Conn) Watch(ctx context.Context, desired func() ([]*domainxml.Document, error), o WatchOptions) error {
	if o.Interval < 0 || desired == nil {
		return errors.New("host: Watch needs a function for the desired domains, and an interval that is not negative")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.open, stop)()
	own := &Conn{uri: c.uri, timeout: c.timeout, writing: c.writing}
	if err := own.dial(ctx); err != nil {
		return prefixed(err)
	}
	w := &watcher{Conn: own, WatchOptions: o, load: desired, vms: map[declarer]*watched{}}
	defer w.hangUp()
	if w.OnResult == nil {
		w.OnResult = func(Result) {}
	}
	if w.OnTrouble == nil {
		w.OnTrouble = func(error) {}
	}
	for {
		err := w.follow(ctx)
		if ctx.Err() != nil {
			return nil // that is how a watch ends
		}
		if !w.started {
			return err
		}
		w.OnTrouble(fmt.Errorf("%w; trying to connect again", err))
		if w.reconnect(ctx) && w.OnReconnect != nil {
			w.OnReconnect()
		}
	}
}

// declarer is one owner of one VM.
type declarer struct{ vm, owner string }

type watcher struct {
	*Conn
	WatchOptions
	load    func() ([]*domainxml.Document, error)
	desired []*domainxml.Document // the last that could be used
	loadErr string                // the last that was told of
	vms     map[declarer]*watched
	started bool
}

// follow syncs until the connection fails.
func (w *watcher) follow(ctx context.Context) error {
	// Listening first leaves no moment in which a change goes unseen.
	changed := changedVMs{some: make(chan struct{}, 1)}
	if _, err := w.listen(ctx, "", changed.add); err != nil {
		return prefixed(err)
	}
	periodic := time.NewTicker(cmp.Or(w.Interval, 10*time.Second))
	defer periodic.Stop()
	var only map[string]bool // nil is all
	for {
		if err := w.pass(ctx, only); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-periodic.C:
			only = nil
		case <-w.nextRelease():
			only = map[string]bool{}
		case <-changed.some:
			only = changed.take()
		case <-w.session.Load().events.ended:
			return fmt.Errorf("host: %w at %s: the connection was closed", ErrConnection, w.uri.Redacted())
		}
	}
}

// changedVMs collects the names of the VMs that libvirt has had an event for.
type changedVMs struct {
	names sync.Map
	some  chan struct{} // holds a token while there are any
}

func (c *changedVMs) add(e event) {
	c.names.Store(e.vm, true)
	offer(c.some)
}

func (c *changedVMs) take() map[string]bool {
	names := map[string]bool{}
	for name := range c.names.Range {
		c.names.Delete(name)
		names[name.(string)] = true
	}
	return names
}

func (w *watcher) hangUp() {
	old := w.session.Load()
	go func() { _ = old.rpc.Disconnect() }() // a daemon that hangs does not answer this either
}

func (w *watcher) reconnect(ctx context.Context) bool {
	w.hangUp()
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
			if w.dial(ctx) == nil {
				return true
			}
		}
	}
}

// pass syncs the VMs that are named, or all for nil, and those whose time of being left alone is over.
// The event of its own define leads to a pass too, which finds nothing to do or to say.
func (w *watcher) pass(ctx context.Context, only map[string]bool) error {
	if err := w.reload(); err != nil {
		return err
	}
	now, current := time.Now(), map[declarer]*watched{}
	due := slices.DeleteFunc(slices.Clone(w.desired), func(d *domainxml.Document) bool {
		key := declarer{nameOf(d), policy.Owner(rootOf(d))}
		v, edited := w.vms[key], false
		if text := d.String(); v == nil || v.declared != text {
			v, edited = &watched{declared: text}, true
		}
		current[key] = v
		return now.Before(v.heldUntil) || v.heldUntil.IsZero() && !edited && only != nil && !only[nameOf(d)]
	})
	w.vms = current
	o := w.SyncOptions
	if w.started {
		o.Progress = nil
	}
	results, err := w.newPass(w.desired, o).run(ctx, due, (*vmSync).sync)
	for _, r := range results {
		if err == nil || r.Err == nil {
			w.tell(r)
		}
	}
	w.started = w.started || err == nil
	return err
}

// reload keeps the desired domains that it has if it cannot get new ones.
func (w *watcher) reload() error {
	desired, err := w.load()
	err = cmp.Or(err, prefixed(distinct(desired)))
	switch {
	case err == nil:
		w.desired, w.loadErr = desired, ""
	case !w.started:
		return err
	case err.Error() != w.loadErr:
		w.loadErr = err.Error()
		w.OnTrouble(err)
	}
	return nil
}

func (w *watcher) tell(r Result) {
	v := w.vms[declarer{r.Name, r.Owner}]
	news, hold := v.note(r, time.Now(), w.DryRun)
	if news || !w.started {
		w.OnResult(r)
	}
	if hold > 0 && !errors.Is(r.Err, errUndone) {
		w.OnTrouble(fmt.Errorf("host: %s: another writer keeps changing it, so sync backs off for %s; stop that writer, or ignore its part by XPath", r.Name, hold))
	}
}

// nextRelease fires when the first VM that is left alone is due again. If there is none, it is nil.
func (w *watcher) nextRelease() <-chan time.Time {
	var first time.Time
	for _, v := range w.vms {
		if !v.heldUntil.IsZero() && (first.IsZero() || v.heldUntil.Before(first)) {
			first = v.heldUntil
		}
	}
	if first.IsZero() {
		return nil
	}
	return time.After(time.Until(first))
}
