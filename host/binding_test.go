package host_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/host/hosttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func use(t *testing.T, b host.Binding, o *host.Options) *host.Conn {
	t.Helper()
	conn, err := host.Use(context.Background(), b, o)
	Must(t, err)
	t.Cleanup(func() { Must(t, conn.Close()) })
	return conn
}

func fleet(t *testing.T, size int, content string) (desired []*domainxml.Document) {
	for i := range size {
		desired = append(desired, Parse(t, strings.Replace(Domain(content), ">t<", fmt.Sprintf(">vm-%d<", i), 1)))
	}
	return desired
}

func syncFleet(t *testing.T, conn *host.Conn, desired []*domainxml.Document, want host.Action) {
	t.Helper()
	results, err := conn.Sync(context.Background(), desired, host.SyncOptions{})
	Must(t, err)
	for _, r := range results {
		if r.Action != want {
			t.Fatalf("%s is %s, want %s: %v", r.Name, r.Action, want, r.Err)
		}
	}
}

// tapped is a Binding without any optional interface, which calls tap before each read.
type tapped struct {
	host.Binding
	tap func(method string)
}

func (b tapped) List() ([]host.VM, error)            { b.tap("List"); return b.Binding.List() }
func (b tapped) Lookup(name string) (host.VM, error) { b.tap("Lookup"); return b.Binding.Lookup(name) }
func (b tapped) Dump(vm host.VM, state host.State, secure bool) (string, error) {
	b.tap("Dump")
	return b.Binding.Dump(vm, state, secure)
}

func TestAnUnchangedFleetCostsOneListAndOneDumpEachWithManyInFlight(t *testing.T) {
	fake, desired := new(hosttest.Libvirt), fleet(t, 200, "")
	syncFleet(t, use(t, fake, nil), desired, host.Defined)
	var mu sync.Mutex
	calls, many := map[string]int{}, make(chan struct{})
	syncFleet(t, use(t, tapped{fake, func(method string) {
		mu.Lock()
		if calls[method]++; method == "Dump" && calls[method] == 64 {
			close(many)
		}
		mu.Unlock()
		if method == "Dump" {
			<-many // No dump is answered before 64 have been asked for.
		}
	}}, nil), desired, host.Unchanged)
	Same(t, fmt.Sprint(calls), "map[Dump:200 List:1]")
}

func TestCallsThatQueueAtABusyDaemonDoNotTimeOut(t *testing.T) {
	t.Parallel()
	fake, desired := new(hosttest.Libvirt), fleet(t, 64, "")
	syncFleet(t, use(t, fake, nil), desired, host.Defined)
	var worker sync.Mutex
	var stuck atomic.Bool
	busy := use(t, tapped{fake, func(string) {
		worker.Lock()
		defer worker.Unlock()
		for time.Sleep(100 * time.Millisecond); stuck.Load(); {
			time.Sleep(time.Millisecond)
		}
	}}, &host.Options{Timeout: 2 * time.Second})
	syncFleet(t, busy, desired, host.Unchanged) // The last of them waits for three times the limit.

	stuck.Store(true)
	defer stuck.Store(false)
	_, err := busy.Names(context.Background())
	Fails(t, err, "no answer within 2s")
}

func TestTheRequiredMethodsAreEnough(t *testing.T) {
	fake := new(hosttest.Libvirt)
	conn := use(t, tapped{fake, func(string) {}}, nil)
	Must(t, fake.Define(fleet(t, 1, "<title>a</title>")[0].String()))
	syncFleet(t, conn, fleet(t, 1, "<title>a</title>"), host.Recorded)
	results, err := conn.Sync(context.Background(), fleet(t, 1, ""), host.SyncOptions{DryRun: true})
	Must(t, err)
	Contains(t, fmt.Sprint(results[0].Warnings), "cannot check a domain")
	syncFleet(t, conn, fleet(t, 1, ""), host.Updated)
	d, err := conn.Domain(context.Background(), "vm-0")
	Must(t, err)
	Same(t, d.Root().Child("title"), nil)
}

func TestACallersConnectionStaysTheCallers(t *testing.T) {
	fake, desired := new(hosttest.Libvirt), fleet(t, 1, "<title>ours</title>")
	conn := use(t, fake, nil)
	var actions []host.Action
	err := conn.Watch(context.Background(), func() ([]*domainxml.Document, error) { return desired, nil }, host.WatchOptions{
		Interval: time.Hour,
		OnResult: func(r host.Result) {
			d, err := conn.Domain(context.Background(), "vm-0")
			Must(t, err)
			Must(t, fake.Define(strings.Replace(d.String(), ">ours<", ">theirs<", 1)))
			if actions = append(actions, r.Action); len(actions) == 2 {
				fake.Fail(errors.New("client socket is closed"))
			}
		}})
	Same(t, fmt.Sprint(actions), "[defined updated]")
	Fails(t, err, "client socket is closed")
	Same(t, errors.Is(err, host.ErrConnection), true)

	fake.Fail(nil)
	Must(t, conn.Close())
	_, err = conn.Names(context.Background())
	Same(t, errors.Is(err, host.ErrConnection), true)
	syncFleet(t, use(t, fake, nil), desired, host.Updated)
}

// meddling is a libvirt that has each definition changed before it stores it.
type meddling struct {
	*hosttest.Libvirt
	change func(xml string) string
}

func (b meddling) Define(xml string) error { return b.Libvirt.Define(b.change(xml)) }

func TestWhatLibvirtDidNotKeepIsNamedWithoutItsSecret(t *testing.T) {
	forgetful := meddling{new(hosttest.Libvirt), strings.NewReplacer(" passwd='hunter2'", "").Replace}
	results, _ := use(t, forgetful, nil).Sync(context.Background(), fleet(t, 1, Devices("<graphics type='vnc' passwd='hunter2'/>")), host.SyncOptions{})
	if err := results[0].Err; !errors.Is(err, host.ErrNotKept) || !strings.Contains(err.Error(), "passwd") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error is %v", err)
	}
}

func TestAWriteIsReadBackThoughItsContextEnds(t *testing.T) {
	fake := new(hosttest.Libvirt)
	syncFleet(t, use(t, fake, nil), fleet(t, 1, ""), host.Defined)
	ending, cancel := context.WithCancel(context.Background())
	conn := use(t, meddling{fake, func(xml string) string {
		cancel()
		return strings.Replace(xml, "<title>x</title>", "", 1)
	}}, nil)
	_, err := conn.Update(ending, "vm-0", func(d *domainxml.Document) error {
		_, err := d.Root().AddXML("<title>x</title>")
		return err
	}, host.UpdateOptions{})
	if !errors.Is(err, host.ErrNotKept) || !strings.Contains(err.Error(), "title") {
		t.Errorf("the error is %v, want ErrNotKept for the title", err)
	}
}

func TestSyncLeavesAloneWhatIsIgnored(t *testing.T) {
	conn := use(t, new(hosttest.Libvirt), nil)
	syncFleet(t, conn, fleet(t, 1, "<title>old</title><vcpu>1</vcpu>"), host.Defined)
	_, err := conn.Sync(context.Background(), fleet(t, 1, "<title>new</title><vcpu>2</vcpu>"), host.SyncOptions{Ignore: xpath.Selector("//vcpu")})
	Must(t, err)
	now, err := conn.Domain(context.Background(), "vm-0")
	Must(t, err)
	Same(t, now.Root().Child("title").Text()+" "+now.Root().Child("vcpu").Text(), "new 1")
}

func TestTwoDomainsWithOneUUIDAreRefused(t *testing.T) {
	fake := new(hosttest.Libvirt)
	_, err := use(t, fake, nil).Sync(context.Background(), fleet(t, 2, "<uuid>c7a5fdbd-edaf-9455-926a-d65c16db1809</uuid>"), host.SyncOptions{})
	if duplicate := new(host.DuplicateError); !errors.As(err, &duplicate) {
		t.Errorf("the error is %v, want a DuplicateError", err)
	}
	vms, err := fake.List()
	Must(t, err)
	Same(t, len(vms), 0)
}
