//go:build linux

package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/sidecar"
	"github.com/domkeep/domkeep/sidecar/server"
)

// pod is a model of a virt-launcher pod: a folder that gets one of its own for each sidecar when that starts.
type pod struct {
	ctx context.Context
	dir string
	// accepts says that another sidecar serves, and stalled that a dial of it has timed out all the same. The
	// models share this process with the hook, so the hook has then stood still too, and could see nothing.
	accepts, stalled *atomic.Bool
}

func newPod(t *testing.T) pod {
	dir, err := os.MkdirTemp("", "pod") // a socket's path must be short
	Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() { cancel(); _ = os.RemoveAll(dir) }) // a server may be removing its socket
	return pod{ctx, dir, new(atomic.Bool), new(atomic.Bool)}
}

func (p pod) folder(index int) string { return fmt.Sprint(p.dir, "/hook-sidecar-", index) }

func (p pod) serve(hook sidecar.Hook, o server.Options) {
	o.Name, o.SocketDir = "mine", p.folder(0)
	go server.Serve(p.ctx, hook, &o) //nolint:errcheck // collect fails without it
}

// other starts a sidecar after a delay. It listens for the time of idle before it accepts.
func (p pod) other(index int, socket string, delay, idle time.Duration) {
	time.AfterFunc(delay, func() {
		_ = os.Mkdir(p.folder(index), 0o700)
		listener, err := net.Listen("unix", filepath.Join(p.folder(index), socket))
		if err != nil {
			return // collect fails without it
		}
		time.Sleep(idle)
		p.accept(listener)
	})
}

// accept answers each call with an empty message, until the pod ends.
func (p pod) accept(listener net.Listener) {
	s := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return stream.SendMsg(new(emptypb.Empty)) }))
	context.AfterFunc(p.ctx, s.Stop)
	p.accepts.Store(true)
	_ = s.Serve(listener)
}

// collect follows collectSideCarSockets of KubeVirt 1.6.5 and 1.9.0, and returns the sockets in the order in which their hooks will run.
// Each scan lists the folders once, dials for two seconds, and ends with the release's pause.
func (p pod) collect(count int, release string) (order []string, _ error) {
	ticker := time.NewTicker(300 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(time.Minute); len(order) < count; {
		folders, err := os.ReadDir(p.dir)
		if err != nil || time.Now().After(deadline) {
			return order, errors.Join(err, errors.New("not all sidecars were found"))
		}
		for _, folder := range folders {
			sockets, _ := os.ReadDir(filepath.Join(p.dir, folder.Name()))
			for _, socket := range sockets {
				if slices.Contains(order, socket.Name()) {
					continue
				}
				shouldAnswer := socket.Name() != "mine.sock" && p.accepts.Load()
				if conn, err := dial(filepath.Join(p.dir, folder.Name(), socket.Name())); err != nil && shouldAnswer {
					p.stalled.Store(true)
				} else if err == nil {
					if err := errors.Join(conn.Invoke(p.ctx, "/"+info, rawRequest(""), new(emptypb.Empty)), conn.Close()); err != nil {
						return nil, err
					}
					order = append(order, socket.Name())
				}
			}
		}
		if release == "1.6" {
			time.Sleep(time.Second)
		} else {
			<-ticker.C
		}
	}
	return order, nil
}

func (p pod) define(binding string) error {
	conn, err := dial(p.folder(0) + "/mine.sock")
	if err != nil {
		return err
	}
	request := defineRequest(`{"spec":{"domain":{"devices":{"interfaces":[{"binding":{"name":"` + binding + `"}}]}}}}`)
	return errors.Join(conn.Invoke(p.ctx, "/"+onDefine, request, new(emptypb.Empty)), conn.Close())
}

// The binding starts at each moment of two whole scans. With time to wait, the hook runs last. Without, it does so or fails the start.
func TestNoStartLosesIgnitionInSilence(t *testing.T) {
	t.Parallel()
	var runs errgroup.Group
	runs.SetLimit(26) // Each hook reads the sockets of all pods, and with many more they would starve each other.
	var judged atomic.Int32
	for i := range 2 * 2 * 26 {
		p, release, patient := newPod(t), []string{"1.6", "1.9"}[i%2], i/2%2 == 0
		delay, binding := time.Duration(i/4)*250*time.Millisecond, fmt.Sprint("binding", os.Getpid(), "-", i, ".sock")
		o := server.Options{After: []string{binding}}
		if patient {
			o.Wait = 2 * time.Minute
		}
		runs.Go(func() error {
			p.serve(nameHook, o)
			p.other(1, binding, delay, time.Duration(i/4%5/4)*7*time.Second) // every fifth is slow to accept
			order, err := p.collect(2, release)
			if err != nil {
				return err
			}
			last, refused := order[1] == "mine.sock", p.define("passt")
			if p.stalled.Load() || errors.Is(refused, context.DeadlineExceeded) {
				return nil
			}
			judged.Add(1)
			if patient && (!last || refused != nil) || !last && refused == nil {
				t.Errorf("%s, the binding after %s, wait %s: the order is %v, and the define gives %v", release, delay, o.Wait, order, refused)
			}
			return nil
		})
	}
	Must(t, runs.Wait())
	if t.Logf("%d of 104 starts ran without a stall of the machine", judged.Load()); judged.Load() < 26 {
		t.Error("that is too few")
	}
}

// These use the real names of sockets, so they take turns.
func TestKubeVirtsOwnSidecars(t *testing.T) {
	t.Run("a shim hook does not end the wait", func(t *testing.T) {
		p := newPod(t)
		p.serve(nameHook, server.Options{Wait: 2 * time.Minute})
		p.other(1, "shim-abcd.sock", 0, 0)
		p.other(2, "passt.sock", 7*time.Second, 0)
		order, err := p.collect(3, "1.9")
		Must(t, errors.Join(err, p.define("passt")))
		Same(t, fmt.Sprint(order), "[shim-abcd.sock passt.sock mine.sock]")
	})
	for _, harmless := range []bool{false, true} {
		t.Run("a late binding of any name", func(t *testing.T) {
			p, hook := newPod(t), nameHook
			if harmless {
				hook = func(sidecar.VMI, *domainxml.Document) error { return nil }
			}
			p.serve(hook, server.Options{Wait: -1})
			p.other(1, "slirp.sock", time.Second, 0)
			_, err := p.collect(2, "1.9")
			if Must(t, err); harmless {
				Must(t, p.define("mynet"))
			} else {
				Fails(t, p.define("mynet"), "slirp binding runs after this hook", `"--wait","2m"`)
			}
		})
	}
	t.Run("a Plugin's sidecar answers at once", func(t *testing.T) {
		newPod(t).other(1, "passt.sock", 0, 0)
		socket, _ := serve(t, server.Options{Name: "plugin"})
		conn, err := dial(socket)
		Must(t, err)
		Must(t, conn.Close())
	})
}

// A binding that begins to answer just after the launcher gave up on it shows no sign of that at the hook's next dial.
func TestABindingThatWasPassedOverGoesFirst(t *testing.T) {
	t.Run("slow to accept", func(t *testing.T) { passOver(t, false) })
	t.Run("slow to answer", func(t *testing.T) { passOver(t, true) })
}

func passOver(t *testing.T, accepts bool) {
	p, binding := newPod(t), fmt.Sprint("slow", os.Getpid(), "-", accepts, ".sock")
	Must(t, os.Mkdir(p.folder(1), 0o700))
	listener, err := net.Listen("unix", filepath.Join(p.folder(1), binding))
	Must(t, err)
	if accepts {
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}
		}()
	}
	p.serve(nameHook, server.Options{After: []string{binding}})
	answers := func(socket string) bool {
		conn, err := dial(socket)
		return err == nil && conn.Close() == nil
	}
	mine := p.folder(0) + "/mine.sock"
	for _, err := os.Stat(mine); err != nil; _, err = os.Stat(mine) {
		time.Sleep(10 * time.Millisecond)
	}
	// The first scan listed the folders before the binding had one. The second dials both.
	for _, socket := range []string{mine, mine, listener.Addr().String()} {
		if answers(socket) {
			t.Fatalf("%s answers too soon", socket)
		}
	}
	go p.accept(listener)
	time.Sleep(time.Second)
	if answers(mine) {
		t.Fatal("the hook answers in the third scan, before the launcher has found the binding")
	}
	_, err = p.collect(2, "1.9")
	Must(t, err)
}
