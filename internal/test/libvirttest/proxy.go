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

func (d *Daemon) relay(client net.Conn, tap func(uint32, []byte) bool) {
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
		packet := make([]byte, binary.BigEndian.Uint32(length)-4)
		if _, err := io.ReadFull(client, packet); err != nil || !tap(binary.BigEndian.Uint32(packet[8:]), packet) {
			return
		}
		if _, err := daemon.Write(append(length[:4:4], packet...)); err != nil {
			return
		}
	}
}
