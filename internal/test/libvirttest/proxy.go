//go:build linux

package libvirttest

import (
	"encoding/binary"
	"io"
	"net"
	"path/filepath"
	"testing"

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
	socket, err := filepath.Abs(filepath.Join(d.Dir, "proxy"+filepath.Base(t.TempDir())))
	testkit.Must(t, err)
	listener, err := net.Listen("unix", socket)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, listener.Close()) })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go d.relay(client, tap)
		}
	}()
	return "qemu+unix:///session?socket=" + socket
}

func (d *Daemon) relay(client net.Conn, tap gate) {
	defer client.Close() //nolint:errcheck // either side may have ended it
	daemon, err := net.Dial("unix", d.Socket)
	if err != nil {
		return
	}
	defer daemon.Close() //nolint:errcheck // likewise
	go func() { _, _ = io.Copy(client, daemon) }()
	for length := make([]byte, 4); ; {
		if _, err := io.ReadFull(client, length); err != nil {
			return
		}
		whole := append(length[:4:4], make([]byte, binary.BigEndian.Uint32(length)-4)...)
		pass := func() { _, _ = daemon.Write(whole) } // the client sees a daemon that has gone by its silence
		if _, err := io.ReadFull(client, whole[4:]); err != nil || !tap(binary.BigEndian.Uint32(whole[12:]), whole[4:], pass) {
			return
		}
	}
}
