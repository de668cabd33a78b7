package server

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// gate is a listener that has virt-launcher find other sidecars before this one.
//
// Hooks run in the order in which the launcher found them (collectSideCarSockets in pkg/hooks/manager.go). In each
// scan it lists the sidecars' folders, and dials every socket that it has not found yet. It passes over one
// that does not answer, so each dial that the gate leaves unanswered is one scan. Once another sidecar listens:
//
//	the first dial   may be of a scan that listed the folders before that sidecar had one
//	the second dial  is of a scan that finds the sidecar, before or after it dials us
//	the third dial   comes after the sidecar was found, and is answered
//
// A sidecar that is slow to accept or to answer is passed over too, so its count starts again at each dial that we see there.
type gate struct {
	net.Listener
	ctx context.Context
	// The gate waits until one of awaited listens, or until deadline. It also lets any of others go
	// first that it sees meanwhile.
	awaited, others []string
	deadline        time.Time

	mu    sync.Mutex
	dials map[string]int  // by socket, how many have been left unanswered since it listens
	seen  map[string]bool // the inodes of the connections that other sidecars have accepted
	open  bool            // the launcher has found this sidecar
	ahead []string        // the sockets that it had found before
}

// These are the sockets of KubeVirt's own sidecars. Those of the bindings always drop <qemu:commandline>.
var (
	bindingSockets = []string{"passt.sock", "slirp.sock"}
	shimSockets    = []string{"shim-*.sock"}
)

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil || g.admits(conn) {
			return conn, err
		}
		g.ignore(conn)
	}
}

// admits reports whether a dial is to be answered. While no sidecar has shown, it waits for one as
// long as the dial lasts.
func (g *gate) admits(conn net.Conn) bool {
	for first := true; !g.isOpen(); first = false {
		sockets := g.look()
		if first && !isWaiting(conn) {
			return false // We are late, and this dial may be older than the sidecars that we see now.
		} else if first {
			g.countDial(sockets)
		}
		g.restartCounts(sockets)
		names := slices.Sorted(maps.Keys(sockets))
		awaitedShown := slices.ContainsFunc(names, func(name string) bool { return matches(g.awaited, name) })
		switch {
		case slices.ContainsFunc(names, g.mayBeUnfound):
			return false
		case awaitedShown || len(g.awaited) == 0 || time.Now().After(g.deadline):
			g.setAhead(names)
			return true
		case !g.lasts(conn):
			return false
		}
	}
	return true
}

// watch looks at the other sidecars between the launcher's dials of this one, until the gate is open. A slow
// sidecar may begin to accept just after the launcher has given up on it, and no trace of that is left at our next dial.
func (g *gate) watch() {
	ticker := time.NewTicker(250 * time.Millisecond) // A dial that fails has waited for two seconds.
	defer ticker.Stop()
	for !g.isOpen() {
		select {
		case <-g.ctx.Done():
			return
		case <-ticker.C:
			g.restartCounts(g.look())
		}
	}
}

func (g *gate) countDial(sockets map[string]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name := range sockets {
		g.dials[name]++
	}
}

// restartCounts takes each sidecar that is being dialled for one that has only just shown.
func (g *gate) restartCounts(sockets map[string]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, isDialled := range sockets {
		if isDialled {
			g.dials[name] = 1
		}
	}
}

func (g *gate) mayBeUnfound(socket string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.dials[socket] <= 2
}

// lasts waits for a moment, and reports whether the client still waits for an answer.
func (g *gate) lasts(conn net.Conn) bool {
	select {
	case <-g.ctx.Done():
		return false
	case <-time.After(200 * time.Millisecond):
		return isWaiting(conn)
	}
}

// isWaiting reports whether a client has not hung up. An empty write sends nothing, but fails once it has.
func isWaiting(conn net.Conn) bool {
	_, err := conn.Write(nil)
	return err == nil
}

// ignore leaves a dial unanswered until the client gives up. To close it sooner would make gRPC
// dial again within one scan.
func (g *gate) ignore(conn net.Conn) {
	const patience = 5 * time.Second // The launcher itself gives up after two seconds.
	defer context.AfterFunc(g.ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(patience)) // This fails only on a closed connection, and then the read fails too.
	_, _ = io.Copy(io.Discard, conn)
	_ = conn.Close()
}

// look returns the other sidecars' sockets, and for each whether it is being dialled: a connection waits there to be
// accepted, or has been accepted since the last look. One that stays open counts once, or we would wait for ever.
// It asks the kernel: each sidecar has a folder of its own, but the pod has one network namespace.
func (g *gate) look() map[string]bool {
	const state, inode, socketPath = 5, 6, 7  // These are columns of the table.
	const connecting, connected = "02", "03"  // These are SS_CONNECTING and SS_CONNECTED.
	table, _ := os.ReadFile("/proc/net/unix") // Without the table no sidecar is seen, and so none counts as ahead.
	g.mu.Lock()
	defer g.mu.Unlock()
	sockets := map[string]bool{}
	for _, line := range strings.Split(string(table), "\n") {
		fields := strings.Fields(line)
		if len(fields) <= socketPath || fields[socketPath] == g.Addr().String() {
			continue
		}
		if name := path.Base(fields[len(fields)-1]); matches(g.awaited, name) || matches(g.others, name) {
			isNew := fields[state] == connected && !g.seen[fields[inode]]
			if isNew && !g.open {
				g.seen[fields[inode]] = true
			}
			sockets[name] = sockets[name] || fields[state] == connecting || isNew
		}
	}
	return sockets
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // Serve has checked the patterns.
		return matched
	})
}

func (g *gate) isOpen() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.open
}

func (g *gate) setAhead(sockets []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ahead = sockets
}

// found notes that the launcher has found this sidecar, and returns the sockets that it had found before.
func (g *gate) found() (ahead []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.open {
		g.open = true
		slog.Info("found by the launcher", "after", g.ahead)
	}
	return g.ahead
}
