package host_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// watch runs until the test ends. next returns the next thing that it tells of.
func watch(t testing.TB, uri string, interval time.Duration, desired func() (string, error)) (next func() string) {
	conn, told := connect(t, uri), make(chan string, 100)
	watching, stop := context.WithCancel(ctx)
	ended := make(chan error)
	go func() {
		ended <- conn.Watch(watching, func() ([]*domainxml.Document, error) {
			xml, err := desired()
			return documents(t, xml), err
		}, host.WatchOptions{
			Interval:    interval,
			OnResult:    func(r host.Result) { told <- fmt.Sprint(r.Action, " ", r.Changes, r.Err) },
			OnTrouble:   func(err error) { told <- err.Error() },
			OnReconnect: func() { told <- "connected" },
		})
	}()
	t.Cleanup(func() {
		stop()
		Must(t, <-ended)
	})
	return func() string {
		select {
		case text := <-told:
			return text
		case <-time.After(2 * time.Minute):
			return "nothing"
		}
	}
}

func titled() (string, error) { return named("a", "<title>ours</title>"), nil }

func retitle(t testing.TB, libvirt *libvirttest.Daemon, title string) {
	libvirt.Define(t, strings.Replace(libvirt.Definition(t, "a"), ">ours<", ">"+title+"<", 1))
}

// With an hour between passes, only events can do this.
func TestWatchRevertsOnEventsAndOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	next := watch(t, libvirt.URI, time.Hour, titled)
	Contains(t, next(), "defined")
	retitle(t, libvirt, "one")
	Contains(t, next(), "from one to ours")
	libvirt.Must(t, "desc", "a", "--config", "--title", "two")
	Contains(t, next(), "from two to ours")
	libvirt.Must(t, "undefine", "a")
	Contains(t, next(), "defined")

	libvirt.Restart(t)
	Contains(t, next(), "trying to connect again")
	for told := next(); told != "connected"; told = next() { // A slow start gives a second cause.
		if Contains(t, told, "trying to connect again"); t.Failed() {
			return
		}
	}
	for range 5 {
		retitle(t, libvirt, "fight")
		Contains(t, next(), "from fight to ours")
	}
	Contains(t, next(), "a: another writer keeps changing it, so sync backs off for 2s")
	retitle(t, libvirt, "last")
	Contains(t, next(), "from last to ours")
	Contains(t, libvirt.Definition(t, "a"), "<title>ours<")
}

func TestWatchFindsWhatSendsNoEvent(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	var stage atomic.Int32
	next := watch(t, libvirt.URI, 50*time.Millisecond, func() (string, error) {
		now := stage.Load()
		return named("a", fmt.Sprintf("<vcpu>%d</vcpu>", now+1)), map[int32]error{2: errors.New("unreadable")}[now]
	})
	Contains(t, next(), "defined")
	libvirt.Must(t, "setmem", "a", "32M", "--config")
	Contains(t, next(), "currentMemory")
	stage.Store(1)
	Contains(t, next(), "vcpu changed from 1 to 2")
	stage.Store(2)
	Same(t, next(), "unreadable")
	libvirt.Must(t, "setvcpus", "a", "4", "--maximum", "--config")
	Contains(t, next(), "vcpu changed from 4 to 2")
}

func TestWatchCanRunAgainAndEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	conn := connect(t, libvirttest.StartDaemon(t).URI)
	desired := func() ([]*domainxml.Document, error) { return documents(t, named("a")), nil }
	Fails(t, conn.Watch(ctx, desired, host.WatchOptions{Interval: -1}), "not negative")
	once, stop := context.WithCancel(ctx)
	defer stop()
	Must(t, conn.Watch(once, desired, host.WatchOptions{OnResult: func(host.Result) { stop() }}))
	Must(t, conn.Watch(ctx, desired, host.WatchOptions{OnResult: func(host.Result) { Must(t, conn.Close()) }}))
}

// BenchmarkRevert gives the time from the start of virsh define to the report of its revert, also as a ratio to that call alone.
func BenchmarkRevert(b *testing.B) {
	libvirt := libvirttest.StartDaemon(b)
	var round atomic.Int32 // a new desired domain ends a fight
	next := watch(b, libvirt.URI, time.Hour, func() (string, error) {
		return named("a", fmt.Sprintf("<title>ours</title><!-- %d -->", round.Load())), nil
	})
	next()
	changed := strings.Replace(libvirt.Definition(b, "a"), ">ours<", ">theirs<", 1)
	var virsh, revert time.Duration
	for range b.N {
		round.Add(1)
		start := time.Now()
		libvirt.Define(b, changed)
		virsh += time.Since(start)
		next()
		revert += time.Since(start)
	}
	b.ReportMetric(revert.Seconds()*1000/float64(b.N), "ms-from-virsh-start")
	b.ReportMetric(float64(revert)/float64(virsh), "x-virsh-define")
}
