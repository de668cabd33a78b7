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
	"github.com/domkeep/domkeep/internal/tree"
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
// changed, and all at each interval, since some changes, and all of networks and pools, send no event.
// It calls desired before every pass;
// if that fails, the domains of its last call hold.
//
// It leaves a VM alone for up to a minute at a time if libvirt does not keep its definition, or if another
// writer keeps changing it back. If the connection is lost, Watch opens it again. It ends with an error
// only if the first pass fails, or if a connection is lost that it was given by [Use].
func (c *Conn) Watch(ctx context.Context, desired func() ([]*domainxml.Document, error), o WatchOptions) error {
	if o.Interval < 0 || desired == nil {
		return errors.New("host: Watch needs a function for the desired domains, and an interval that is not negative")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.open, stop)()
	w := &watcher{Conn: c, WatchOptions: o, load: desired, vms: map[declarer]*watched{}}
	if w.OnResult == nil {
		w.OnResult = func(Result) {}
	}
	if w.OnTrouble == nil {
		w.OnTrouble = func(error) {}
	}
	if w.OnReconnect == nil {
		w.OnReconnect = func() {}
	}
	for {
		s := c.session.Load()
		err := w.follow(ctx, s)
		if w.started && ctx.Err() == nil {
			err = w.reconnect(ctx, s, err)
		}
		if ctx.Err() != nil || c.open.Err() != nil {
			return nil // A watch ends only by its context, so that is no error.
		}
		if err != nil {
			return err
		}
	}
}

// declarer is one owner of one VM.
type declarer struct {
	object
	owner string
}

type watcher struct {
	*Conn
	WatchOptions
	load    func() ([]*domainxml.Document, error)
	desired []*domainxml.Document // the last that could be used
	loadErr string                // the last that was told of
	vms     map[declarer]*watched
	started bool
	outage  outage
}

// follow syncs until a session fails.
func (w *watcher) follow(ctx context.Context, s *session) error {
	// Listening first leaves no moment in which a change goes unseen.
	changed := changedVMs{some: make(chan struct{}, 1)}
	events, err := w.listen(ctx, changed.add)
	if err != nil {
		return prefixed(err)
	}
	defer events.stop()
	periodic, pulse := time.NewTicker(cmp.Or(w.Interval, 10*time.Second)), time.NewTicker(heartbeat)
	defer periodic.Stop()
	defer pulse.Stop()
	for err = w.pass(ctx, nil); err == nil; {
		w.outage = outage{}
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-periodic.C:
			err = w.pass(ctx, nil)
		case <-w.nextRelease():
			err = w.pass(ctx, map[string]bool{})
		case <-changed.some:
			err = w.pass(ctx, changed.take())
		case <-pulse.C:
			err = prefixed(w.probe(ctx, s))
		case <-events.ended:
			err = prefixed(cmp.Or(w.probe(ctx, s), errors.New("libvirt's events have ended")))
		}
	}
	return err
}

// changedVMs collects the names of the VMs that libvirt has had an event for.
type changedVMs struct {
	names sync.Map
	some  chan struct{} // holds a token while there are any
}

func (c *changedVMs) add(e Event) {
	c.names.Store(e.VM, true)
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

// pass syncs the VMs that are named, or all for nil, and those whose time of being left alone is over.
// The event of its own define leads to a pass too, which finds nothing to do or to say.
func (w *watcher) pass(ctx context.Context, only map[string]bool) error {
	if err := w.reload(); err != nil {
		return err
	}
	now, current := time.Now(), map[declarer]*watched{}
	due := slices.DeleteFunc(slices.Clone(w.desired), func(d *domainxml.Document) bool {
		key := declarer{objectOf(d), policy.Owner(tree.Root(d))}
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
	results, err := w.run(ctx, request{SyncOptions: o, declared: w.desired, due: due, do: (*vmSync).sync})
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
	v := w.vms[declarer{object{r.Kind, r.Name}, r.Owner}]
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
