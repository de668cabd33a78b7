package server

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// gate is a listener that has virt-launcher find another sidecar before this one.
//
// Hooks run in the order in which the launcher found them. It scans their sockets once a second, users'
// sidecars first, and passes over one that does not answer within a second. So once the other sidecar
// listens, this one keeps silent for a whole scan, and is found by the next.
type gate struct {
	net.Listener
	ctx    context.Context
	after  []string
	wait   time.Duration
	start  time.Time
	first  sync.Once
	behind atomic.Bool // the other sidecar was seen
}

func newGate(ctx context.Context, l net.Listener, after []string, wait time.Duration) *gate {
	if after == nil {
		after = []string{"passt.sock", "slirp.sock", "shim-*.sock"}
	}
	return &gate{Listener: l, ctx: ctx, after: after, wait: wait, start: time.Now()}
}

func (g *gate) Accept() (net.Conn, error) {
	conn, err := g.Listener.Accept()
	g.first.Do(g.holdBack) // a connection shows that the scans have begun
	return conn, err
}

func (g *gate) holdBack() {
	const wholeScan = 3500 * time.Millisecond // the rest of a scan that began too early, the pause, and the next dial to this socket
	for !g.otherListens() {
		if len(g.after) == 0 || time.Since(g.start) > g.wait {
			slog.Info("no other sidecar to run after has shown", "sockets", g.after, "waited", time.Since(g.start).String())
			return
		}
		if !g.sleep(50 * time.Millisecond) {
			return // the server is ending
		}
	}
	slog.Info("letting another sidecar be found first", "sockets", g.after)
	g.behind.Store(g.sleep(wholeScan))
}

func (g *gate) sleep(d time.Duration) (slept bool) {
	select {
	case <-g.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// otherListens asks the kernel: each sidecar has a folder of its own, but the pod has one network namespace.
func (g *gate) otherListens() bool {
	sockets, _ := os.ReadFile("/proc/net/unix") // without it none is seen, which is logged
	for _, line := range strings.Split(string(sockets), "\n") {
		if slices.ContainsFunc(g.after, func(pattern string) bool {
			matched, _ := path.Match(pattern, path.Base(line)) // Serve has checked the patterns
			return matched
		}) {
			return true
		}
	}
	return false
}
