//go:build linux

package server_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/sidecar"
	"github.com/domkeep/domkeep/sidecar/server"
)

const (
	info     = "kubevirt.hooks.info.Info/Info"
	onDefine = "kubevirt.hooks.v1alpha3.Callbacks/OnDefineDomain"
	shutdown = "kubevirt.hooks.v1alpha3.Callbacks/Shutdown"
	mutate   = "kubevirt.hooks.plugins.v1alpha1.DomainHookService/MutateDomain"
)

// logged collects what all the tests' servers log.
var logged logBuffer

type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(data []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(data)
}

func (l *logBuffer) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(&logged, nil)))
	os.Exit(m.Run())
}

func nameHook(vmi sidecar.VMI, d *domainxml.Document) error {
	switch vmi.Name {
	case "panics":
		panic("hunter2")
	case "fails":
		return errors.New("hunter2")
	}
	return qemuns.SetArgs(d, []string{"-name", vmi.Name})
}

// serve starts a server in a folder of its own, and returns its socket and what Serve returns.
func serve(t *testing.T, o server.Options) (string, <-chan error) {
	dir, err := os.MkdirTemp("", "hook") // a socket's path must be short
	Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() { cancel(); Must(t, os.RemoveAll(dir)) })
	o.SocketDir = dir
	done, socket := make(chan error, 1), filepath.Join(dir, o.Name+".sock")
	go func() { done <- server.Serve(ctx, nameHook, &o) }()
	for _, err := os.Stat(socket); err != nil && len(done) == 0; _, err = os.Stat(socket) {
		time.Sleep(time.Millisecond)
	}
	return socket, done
}

func TestGrpcurlIsAnswered(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("grpcurl"); err != nil {
		Missing(t, "grpcurl")
	}
	socket, done := serve(t, server.Options{Name: "mine", Wait: -1})
	call := func(method string, request map[string]any) (string, error) {
		body, err := json.Marshal(request)
		Must(t, err)
		cmd := exec.Command("grpcurl", "-plaintext", "-import-path", "proto", "-proto", "info.proto", "-proto", "callbacks.proto", "-proto", "plugin.proto", "-d", "@", "unix://"+socket, method)
		cmd.Stdin = strings.NewReader(string(body))
		out, err := cmd.CombinedOutput()
		return strings.Join(strings.Fields(string(out)), " "), err
	}
	vmi := func(name string) []byte {
		return fmt.Appendf(nil, `{"metadata":{"name":%q,"annotations":{"a":"hunter2%s"}}}`, name, strings.Repeat("x", 6<<20))
	}
	out, err := call(info, map[string]any{})
	Must(t, err)
	Same(t, out, `{ "name": "mine", "points": [ { "name": "OnDefineDomain" }, { "name": "Shutdown" } ], "versions": [ "v1alpha3" ] }`)

	for want, request := range map[string]map[string]any{
		"Internal Message: the hook panicked: hunter2": {"domain": []byte(Domain()), "vmi": vmi("panics")},
		"FailedPrecondition Message: sidecar: VMI /fa": {"domain": []byte(Domain()), "vmi": vmi("fails")},
		"accept it with Options.Allow":                 {"domain": []byte(Domain(Args("-S"))), "vmi": vmi("a")},
		"line 1, column 9":                             {"domain": []byte("<domain>"), "vmi": vmi("a")},
		"InvalidArgument Message: sidecar: --vmi must": {"domain": []byte(Domain()), "vmi": []byte("[")},
		"lacks the domain":                             {},
	} {
		out, _ = call(onDefine, request)
		Contains(t, out, want)
	}
	out, _ = call(mutate, map[string]any{"type": "xen"})
	Contains(t, out, "takes only libvirt")

	want := `{ "domain": "` + base64.StdEncoding.EncodeToString([]byte(Domain(Args("-name", "a")))) + `" }`
	out, _ = call(onDefine, map[string]any{"domain": []byte(Domain()), "vmi": vmi("a")})
	Same(t, out, want)
	out, _ = call(mutate, map[string]any{"type": "libvirt", "domain": []byte(Domain()), "vmi": vmi("a")})
	Same(t, out, want)

	_, err = call(shutdown, map[string]any{})
	Must(t, errors.Join(err, <-done))
	_, err = os.Stat(socket)
	Same(t, os.IsNotExist(err), true)
	Contains(t, logged.String(), `"code":"Internal"`)
	Same(t, strings.Contains(logged.String(), "hunter2") || strings.Contains(logged.String(), "<domain"), false)
}

// dial gives up after two seconds, as virt-launcher does.
func dial(socket string) (*grpc.ClientConn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return grpc.DialContext(ctx, "unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithBlock()) //nolint:staticcheck // the launcher's dial blocks
}

// rawRequest is a message with no fields but these bytes.
func rawRequest(wire string) *emptypb.Empty {
	request := new(emptypb.Empty)
	request.ProtoReflect().SetUnknown([]byte(wire))
	return request
}

func defineRequest(vmi string) *emptypb.Empty {
	return rawRequest(fmt.Sprintf("\x0a\x09<domain/>\x12%c%s", len(vmi), vmi))
}

func TestAMalformedRequestFailsAlone(t *testing.T) {
	t.Parallel()
	socket, _ := serve(t, server.Options{Name: "mine", Wait: -1})
	conn, err := dial(socket)
	Must(t, err)
	defer conn.Close() //nolint:errcheck // only a test's
	var reply wrapperspb.BytesValue
	Same(t, status.Code(conn.Invoke(context.Background(), "/"+onDefine, rawRequest("\x0a\x7f"), &reply)), codes.InvalidArgument)
	Same(t, status.Code(conn.Invoke(context.Background(), "/kubevirt.hooks.v1alpha2.Callbacks/OnDefineDomain", rawRequest(""), &reply)), codes.Unimplemented)
	Must(t, conn.Invoke(context.Background(), "/"+onDefine, defineRequest(`{"metadata":{"name":"a"}}`), &reply))
	Contains(t, string(reply.Value), "value='a'")
}

func TestAStaleSocketIsTakenOverAndALiveOneIsNot(t *testing.T) {
	t.Parallel()
	socket, _ := serve(t, server.Options{Name: "mine"})
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	o := &server.Options{Name: "mine", SocketDir: filepath.Dir(socket)}
	Fails(t, server.Serve(ended, nameHook, o), "another server has")

	o.Name = "stale"
	stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(o.SocketDir, "stale.sock")})
	Must(t, err)
	stale.SetUnlinkOnClose(false)
	Must(t, errors.Join(stale.Close(), server.Serve(ended, nameHook, o)))
	Fails(t, server.Serve(ended, nameHook, &server.Options{SocketDir: filepath.Join(o.SocketDir, "a/b")}), "that exists")
	Must(t, server.Serve(ended, nameHook, &server.Options{SocketDir: filepath.Join(o.SocketDir, "plugin")}))
	Fails(t, server.Serve(ended, nameHook, &server.Options{SocketDir: o.SocketDir, After: []string{"/run/passt.sock"}}), "without its folder")
}
