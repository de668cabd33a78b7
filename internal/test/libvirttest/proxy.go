//go:build linux

package libvirttest

import (
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Numbers of libvirt's remote procedures.
const (
	ProcDefine = 11
	ProcDump   = 14
)

// Proxy returns a URI that leads to the daemon through tap, which gets each call before the daemon does,
// with its procedure. It may change the packet in place, and ends the connection by returning false.
func (d *Daemon) Proxy(t testing.TB, tap func(procedure uint32, packet []byte) bool) string {
	t.Helper()
	return d.proxy(t, func(procedure uint32, packet []byte, pass func()) bool {
		goesOn := tap(procedure, packet)
		if goesOn {
			pass()
		}
		return goesOn
	})
}

// Delay returns a URI that leads to the daemon, and holds each call back until wait
// returns. With overtaking, later calls do not wait for it.
func (d *Daemon) Delay(t testing.TB, overtaking bool, wait func(procedure uint32)) string {
	t.Helper()
	return d.proxy(t, func(procedure uint32, _ []byte, pass func()) bool {
		delayed := func() { wait(procedure); pass() }
		if overtaking {
			go delayed()
		} else {
			delayed()
		}
		return true
	})
}

// gate gets each call, and sends it on with pass. It ends the connection by returning false.
type gate func(procedure uint32, packet []byte, pass func()) bool

func (d *Daemon) proxy(t testing.TB, tap gate) string {
	t.Helper()
	return d.listen(t, func(client, daemon net.Conn) { relay(client, daemon, tap) })
}

// listen returns the URI of a new socket. For each client of that, it connects to the daemon and calls serve.
func (d *Daemon) listen(t testing.TB, serve func(client, daemon net.Conn)) string {
	t.Helper()
	socket := filepath.Join(d.Dir, "proxy"+filepath.Base(t.TempDir()))
	listener, err := net.Listen("unix", socket)
	testkit.Must(t, err)
	testkit.Must(t, handOver(socket))
	t.Cleanup(func() { testkit.Must(t, listener.Close()) })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close() //nolint:errcheck // Either side may have ended it.
				if daemon, err := net.Dial("unix", d.Socket); err == nil {
					defer daemon.Close() //nolint:errcheck // Either side may have ended it.
					serve(client, daemon)
				}
			}()
		}
	}()
	return strings.Replace(d.URI, d.Socket, socket, 1)
}

func relay(client, daemon net.Conn, tap gate) {
	go func() { _, _ = io.Copy(client, daemon) }()
	for length := make([]byte, 4); ; {
		if _, err := io.ReadFull(client, length); err != nil {
			return
		}
		whole := slices.Concat(length, make([]byte, binary.BigEndian.Uint32(length)-4))
		pass := func() { _, _ = daemon.Write(whole) } // If the daemon has gone, the client learns that from its silence.
		if _, err := io.ReadFull(client, whole[4:]); err != nil ||
			!tap(binary.BigEndian.Uint32(whole[12:]), whole[4:], pass) {
			return
		}
	}
}

// Distant returns a URI that leads to the daemon over a link with a round trip, and with no limit to its bandwidth.
func (d *Daemon) Distant(t testing.TB, roundTrip time.Duration) string {
	t.Helper()
	return d.listen(t, func(client, daemon net.Conn) {
		go copyLate(client, daemon, roundTrip/2)
		copyLate(daemon, client, roundTrip/2)
	})
}

// copyLate copies a stream, and delivers each piece a delay after it was read.
func copyLate(to io.Writer, from io.Reader, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1<<16)
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if pieces <- (piece{slices.Clone(buffer[:n]), time.Now().Add(delay)}); err != nil {
				return
			}
		}
	}()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // A side that has gone ends the reading too.
	}
}

// Behind returns a URI that leads to the daemon through a second one without drivers, as virtproxyd is.
func (d *Daemon) Behind(t testing.TB) string {
	t.Helper()
	proxy := &Daemon{Sandbox: newSandbox(t, "no-drivers")}
	proxy.env = []string{"LIBVIRT_DRIVER_DIR=" + proxy.Dir + "/no-drivers"}
	proxy.start(t, "session", proxy.Dir)
	return proxy.URI + "&name=" + url.QueryEscape(d.URI)
}
