package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"golang.org/x/sync/errgroup"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

var ctx = context.Background()

func connect(t testing.TB, uri string) *host.Conn {
	t.Helper()
	conn, err := host.Connect(ctx, uri, nil)
	Must(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // the test may have ended the daemon
	return conn
}

func named(name string, content ...string) string {
	return strings.Replace(Domain(content...), "<name>t<", "<name>"+name+"<", 1)
}

func ensure(path, value string) func(*domainxml.Document) error {
	return func(d *domainxml.Document) error { return xpath.Ensure(d, path, value, nil) }
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

const display = "<graphics type='vnc' passwd='hunter2'/>"

func TestUpdate(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	Same(t, strings.HasPrefix(libvirt.Version, conn.LibvirtVersion()+"."), true)
	libvirt.Define(t, named("a", Devices(display), Args("-no-reboot")))

	r, err := conn.Update(ctx, "a", ensure("/domain/title", "new"), host.UpdateOptions{})
	Must(t, err)
	Same(t, fmt.Sprint(r.Action, len(r.Changes), r.Running), "updated1 false")
	before := libvirt.Definition(t, "a")
	Contains(t, before, "<title>new</title>", "passwd='hunter2'", "-no-reboot")
	d, err := conn.Domain(ctx, "a")
	Must(t, err)
	Same(t, strings.TrimSpace(d.String()), strings.TrimSpace(before))

	own := errors.New("the callback's")
	for want, edit := range map[string]func(*domainxml.Document) error{
		"lost content": func(d *domainxml.Document) error { return xpath.Remove(d, "//qemu:arg", nil) },
		"another VM":   ensure("/domain/name", "b"),
		"did you mean": ensure("/domain/clock/@ofset", "localtime"),
		"resembles":    ensure("/domain/quantum", "1"),
		"libvirt says": ensure("/domain/vcpu", "many"),
		own.Error():    func(d *domainxml.Document) error { return errors.Join(ensure("/domain/title", "x")(d), own) },
	} {
		_, err := conn.Update(ctx, "a", edit, host.UpdateOptions{})
		Fails(t, err, want)
		Same(t, libvirt.Definition(t, "a"), before)
	}
	_, err = conn.Update(ctx, "none", ensure("/domain/title", "x"), host.UpdateOptions{})
	Same(t, errors.Is(err, host.ErrNotFound), true)
	_, err = conn.Update(ctx, "a", func(d *domainxml.Document) error { return xpath.Remove(d, "//qemu:arg", nil) },
		host.UpdateOptions{Policy: diff.Policy{Allow: func(c diff.Change) bool { return c.Loss == diff.LossQEMU }}})
	Must(t, err)
	lacks(t, libvirt.Definition(t, "a"), "-no-reboot")
}

func TestAnotherWritersChangeIsKept(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	libvirt.Define(t, named("a"))
	edits := 0
	_, err := connect(t, libvirt.URI).Update(ctx, "a", func(d *domainxml.Document) error {
		if edits++; edits == 1 {
			libvirt.Must(t, "desc", "a", "--config", "theirs")
		}
		return ensure("/domain/title", "ours")(d)
	}, host.UpdateOptions{})
	Must(t, err)
	Contains(t, libvirt.Definition(t, "a"), "<description>theirs<", "<title>ours<")

	// This time it comes between the define and the reading back, and must not pass for libvirt's doing.
	var defines atomic.Int32
	var done atomic.Bool
	conn := connect(t, libvirt.Proxy(t, func(procedure uint32, _ []byte) bool {
		if procedure == libvirttest.ProcDefine {
			defines.Add(1)
		} else if defines.Load() == 1 && !done.Swap(true) {
			_, _ = libvirt.Virsh("desc", "a", "--config", "later") // the dump shows whether it worked
		}
		return true
	}))
	_, err = conn.Update(ctx, "a", ensure("/domain/title", "again"), host.UpdateOptions{})
	Must(t, err)
	Contains(t, libvirt.Definition(t, "a"), "<description>later<", "<title>again<")

	_, err = conn.Update(ctx, "a", func(d *domainxml.Document) error {
		edits++
		libvirt.Must(t, "desc", "a", "--config", fmt.Sprint(edits))
		return ensure("/domain/title", "never")(d)
	}, host.UpdateOptions{})
	Fails(t, err, "another writer keeps changing")
	lacks(t, libvirt.Definition(t, "a"), "never")
}

// The proxy stands for a libvirt that drops something which domkeep does not know it to.
func TestWhatLibvirtDoesNotKeepIsUndone(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	libvirt.Define(t, named("a", Devices(display)))
	before := libvirt.Definition(t, "a")
	conn := connect(t, libvirt.Proxy(t, func(_ uint32, packet []byte) bool {
		copy(packet, bytes.ReplaceAll(packet, []byte("title>"), []byte("titel>")))
		return true
	}))
	results, err := conn.Sync(ctx, documents(t, named("a", "<title>x</title><vcpu>2</vcpu>"), named("b", "<title>x</title>"), named("c")), host.SyncOptions{})
	Must(t, err)
	Fails(t, results[0].Err, "the write was undone", "missing: title")
	Same(t, errors.Is(results[0].Err, host.ErrNotKept), true)
	Same(t, libvirt.Definition(t, "a"), before)
	Fails(t, results[1].Err, "the write was undone", "missing: title")
	Same(t, strings.Join(strings.Fields(libvirt.Must(t, "list", "--all", "--name")), " "), "a c")
	Same(t, results[2].Action, host.Defined)
}

func TestCutOffAtAnyCallAVMHasItsOldOrItsNewDefinition(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	direct := connect(t, libvirt.URI)
	old, next := named("a", "<title>old</title>", Args("-S")), named("a", "<vcpu>2</vcpu>", Devices(display))
	syncOne(t, direct, next)
	whole := map[string]int{libvirt.Definition(t, "a"): 0}
	syncOne(t, direct, old)
	whole[libvirt.Definition(t, "a")] = 0
	var left atomic.Int32
	uri := libvirt.Proxy(t, func(uint32, []byte) bool { return left.Add(-1) >= 0 })
	for calls, failed := int32(0), true; failed; calls++ {
		syncOne(t, direct, old)
		left.Store(calls)
		before := libvirt.Definition(t, "a")
		conn, err := host.Connect(ctx, uri, nil)
		if err == nil {
			var results []host.Result
			if results, err = conn.Sync(ctx, documents(t, next), host.SyncOptions{}); err != nil && libvirt.Definition(t, "a") != before {
				Same(t, regexp.MustCompile("it (was|may have been|is) (written|defined|as declared)").MatchString(results[0].Err.Error()), true)
			}
		}
		if failed = err != nil; failed && !errors.Is(err, host.ErrConnection) {
			t.Error(err)
		}
		whole[libvirt.Definition(t, "a")]++
	}
	Same(t, len(whole), 2)
	for _, count := range whole {
		Same(t, count >= 2, true)
	}
}

func TestAConnectionThatFailsNamesItsURIAndTheRemedy(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	libvirt.Define(t, named("a"))
	fails := func(uri string, remedy string) {
		t.Helper()
		conn, err := host.Connect(ctx, uri, &host.Options{Timeout: 2 * time.Second})
		if err == nil {
			_, err = conn.Domain(ctx, "a")
		}
		Fails(t, err, uri, remedy)
		Same(t, errors.Is(err, host.ErrConnection), true)
	}
	fails(libvirt.URI+"-none", "start libvirtd")
	fails("nodriver+unix:///session?socket="+libvirt.Socket, "check the URI's driver")
	// A user's daemon has no read-only socket, so the proxy asks for a read-only connection.
	const procOpen = 1
	fails(libvirt.Proxy(t, func(procedure uint32, packet []byte) bool {
		if procedure == procOpen {
			packet[len(packet)-1] = 1
		}
		return true
	}), "use the read-write socket")
	if os.Geteuid() != 0 { // see also the command's test, which drops root
		Must(t, os.Chmod(libvirt.Socket, 0))
		fails(libvirt.URI, "run as a user who may")
		Must(t, os.Chmod(libvirt.Socket, 0o700))
	}

	conn := connect(t, libvirt.URI)
	Must(t, libvirt.Signal(syscall.SIGSTOP))
	fails(libvirt.URI, "no answer within 2s")
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	_, err := conn.Names(brief)
	Same(t, errors.Is(err, context.DeadlineExceeded), true)
	libvirt.Stop()
	_, err = conn.Names(ctx)
	Same(t, errors.Is(err, host.ErrConnection), true)
}

func TestConcurrentUpdatesOfOneVMAllStay(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	syncOne(t, conn, named("a", "<title>x</title>"))
	var writers errgroup.Group
	for range 12 {
		writers.Go(func() error {
			_, err := conn.Update(ctx, "a", func(d *domainxml.Document) error {
				return d.Root().Child("title").SetText(d.Root().Child("title").Text() + "y")
			}, host.UpdateOptions{})
			return err
		})
	}
	Must(t, writers.Wait())
	Contains(t, libvirt.Definition(t, "a"), ">x"+strings.Repeat("y", 12)+"<")

	_, err := conn.Update(ctx, "a", func(d *domainxml.Document) error { return d.Root().Child("metadata").Remove() }, host.UpdateOptions{})
	Fails(t, err, "drops sync's record")
}

func TestWorksOverAProgramsOwnGoLibvirt(t *testing.T) {
	t.Parallel()
	daemon := libvirttest.StartDaemon(t)
	for _, subscribes := range []bool{false, true} {
		client := golibvirt.NewWithDialer(dialers.NewLocal(dialers.WithSocket(daemon.Socket)))
		Must(t, client.ConnectToURI(golibvirt.QEMUSession))
		var own <-chan golibvirt.DomainEventLifecycleMsg
		if subscribes {
			var err error
			own, err = client.LifecycleEvents(ctx)
			Must(t, err)
		}
		for _, title := range []string{"<title>one</title>", "<title>two</title>"} {
			conn := use(t, host.GoLibvirt(client), nil)
			syncOne(t, conn, named("a", title))
			Must(t, conn.Close())
			Contains(t, daemon.Definition(t, "a"), title)
		}
		if subscribes {
			Same(t, (<-own).Dom.Name, "a")
		}
		daemon.Must(t, "undefine", "a") // Its event must not hold the client up.
		Must(t, client.Disconnect())
	}
	_, err := host.Use(ctx, host.GoLibvirt(nil), nil)
	Fails(t, err, "needs a Binding")
}

func TestADefineWhoseAnswerIsLostSaysSo(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.Proxy(t, func(procedure uint32, _ []byte) bool { return procedure != libvirttest.ProcDefine }))
	results, _ := conn.Sync(ctx, documents(t, named("a")), host.SyncOptions{})
	Fails(t, results[0].Err, "it may have been written")
}
