// Package server serves a [sidecar.Hook] over gRPC, so that a hook needs no sidecar-shim.
//
// One socket answers as a v1alpha3 hook sidecar, and as the sidecar of a Plugin in KubeVirt 1.9.
// The hook is checked as [sidecar.Run] checks it. Each call is logged with [slog], without the
// domain, the VMI or the text of an error: that goes to virt-launcher, which logs it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/domkeep/domkeep/sidecar"
)

// Options change how a hook is served. A nil *Options is valid.
type Options struct {
	sidecar.Options
	// Name is the hook's, and with ".sock" its socket's. No other sidecar of the pod may have it.
	// The default is the program's name.
	Name string
	// SocketDir is where the socket goes. The default is /var/run/kubevirt-hooks.
	SocketDir string
	// After has the socket names, or patterns for them, of the sidecars of which one may be in the pod, and must then run
	// before this one. The default is passt.sock and slirp.sock, of the network bindings. A hook under
	// sidecar-shim that shows meanwhile runs first too, but ends the wait only if After has shim-*.sock.
	After []string
	// Wait is how long after its start the server looks for one of After. The VM's start waits as long if there
	// is none, so the default is 2 seconds. A negative value means that it looks once. A Plugin's sidecar must answer at
	// once, so a server with a SocketDir of its own lets no other go first, unless After or Wait is set.
	Wait time.Duration
}

// largestRequest leaves room for a VMI many times the size that Kubernetes stores.
const largestRequest = 64 << 20

// Serve answers virt-launcher until that asks it to shut down or ctx ends, and then removes its
// socket and returns nil. A malformed request, and a hook that fails or panics, fail that call alone.
// The hook is called for one request at a time.
//
// If the VMI has a passt or slirp binding whose sidecar runs after this one, and so would drop the QEMU
// arguments that the hook adds, the call fails and says how to wait for that sidecar.
func Serve(ctx context.Context, hook sidecar.Hook, o *Options) error {
	if hook == nil {
		return errors.New("server: the hook is nil")
	}
	ctx, shutDown := context.WithCancel(ctx)
	defer shutDown()
	s := &service{hook: hook, shutDown: shutDown}
	if o != nil {
		s.Options = *o
	}
	for _, pattern := range s.After {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "/") ||
			!strings.HasSuffix(pattern, ".sock") {
			return fmt.Errorf("server: %.80q is not the name of a socket to run after; give one such as passt.sock, without its folder", pattern)
		}
	}
	s.Name = cmp.Or(s.Name, filepath.Base(os.Args[0]))
	socket := filepath.Join(cmp.Or(s.SocketDir, hooksDir), s.Name+".sock")
	listener, err := listen(socket)
	if err != nil {
		return fmt.Errorf("server: %w", err)
	}
	s.gate = s.Options.gate(ctx, listener)
	go s.gate.watch()

	server := grpc.NewServer(grpc.MaxRecvMsgSize(largestRequest),
		grpc.ForceServerCodec(rawCodec{}), grpc.UnknownServiceHandler(s.handle))
	stopped := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(stopped)
		// The reply to Shutdown is still on its way, but no client may keep the pod alive.
		defer time.AfterFunc(3*time.Second, server.Stop).Stop()
		server.GracefulStop()
	})
	slog.Info("serving", "socket", socket)
	err = server.Serve(s.gate)
	shutDown()
	<-stopped
	if err != nil && !errors.Is(err, grpc.ErrServerStopped) {
		return fmt.Errorf("server: %w", err)
	}
	return nil
}

const hooksDir = "/var/run/kubevirt-hooks"

func (o Options) gate(ctx context.Context, l net.Listener) *gate {
	g := &gate{Listener: l, ctx: ctx, awaited: o.After, others: slices.Concat(bindingSockets, shimSockets),
		deadline: time.Now().Add(cmp.Or(o.Wait, 2*time.Second)), dials: map[string]int{}, seen: map[string]bool{}}
	if o.After == nil {
		g.awaited = bindingSockets
	}
	g.open = filepath.Clean(cmp.Or(o.SocketDir, hooksDir)) != hooksDir && o.After == nil && o.Wait == 0
	return g
}

// listen takes over a socket that an earlier run of the container has left, but not one in use.
func listen(socket string) (net.Listener, error) {
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", socket); err == nil {
			return nil, errors.Join(fmt.Errorf("another server has %s; stop it, or give this one another name", socket),
				conn.Close())
		}
		if err := os.Remove(socket); err != nil {
			return nil, err
		}
	}
	// A Plugin's sidecar gets only the parent of its folder mounted.
	if err := os.Mkdir(filepath.Dir(socket), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%w; give a folder for the socket that exists, as KubeVirt's own does in a sidecar", err)
	}
	return net.Listen("unix", socket)
}
