package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// Dial opens the stream to the daemon. ctx bounds only the opening. Over ssh the login goes
// on after Dial has returned, and its failure ends the link. Without mayPrompt, ssh has no terminal.
func (t *Target) Dial(ctx context.Context, mayPrompt bool) (*Link, error) {
	stream, err := t.open(ctx, mayPrompt)
	if err != nil {
		return nil, err
	}
	return newLink(stream), nil
}

func (t *Target) open(ctx context.Context, mayPrompt bool) (io.ReadWriteCloser, error) {
	switch t.transport {
	case overTCP:
		return t.dialTCP(ctx, "16509")
	case overTLS:
		return t.dialTLS(ctx)
	case overSSH:
		return startProcess(mayPrompt, cmp.Or(t.params["command"], "ssh"), t.sshArgs()...)
	case overExt:
		return startProcess(mayPrompt, t.params["command"])
	default:
		return t.dialUnix(ctx)
	}
}

func (t *Target) hostname() string { return cmp.Or(t.host, "localhost") }

func (t *Target) dialTCP(ctx context.Context, standardPort string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(t.hostname(), cmp.Or(t.port, standardPort)))
}

func (t *Target) dialUnix(ctx context.Context) (io.ReadWriteCloser, error) {
	if t.localSocket() == "" {
		return nil, errNoHome
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", t.localSocket())
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
	anyDaemon := t.params["socket"] == "" && cmp.Or(t.params["mode"], "auto") == "auto"
	startsOnDemand := t.isSession() && anyDaemon && os.Geteuid() != 0 && os.Getenv("LIBVIRT_AUTOSTART") != "0"
	if absent && startsOnDemand {
		// A session daemon ends when it is idle. libvirt's helper knows which one to start, and under which lock.
		if helper, missing := startProcess(false, helperName, t.helperURI()); missing == nil {
			return helper, nil
		}
	}
	return conn, err
}

// localSocket chooses the socket as remoteGetUNIXSocket does: a driver's own daemon comes before libvirtd.
// Unlike libvirt, it never takes the system's socket for root's /session.
func (t *Target) localSocket() string {
	path := func(name string) string {
		if t.isSession() {
			return sessionPath("libvirt/" + name)
		}
		return systemSockets + name
	}
	direct, legacy := path("virt"+t.driver+"d-sock"), path("libvirt-sock")
	switch mode := t.params["mode"]; {
	case t.params["socket"] != "":
		return t.params["socket"]
	case mode == "direct", mode != "legacy" && exists(direct):
		return direct
	}
	return legacy
}

var errNoHome = errors.New("the user has no home, and so no folder for a session's socket")

const systemSockets = "/var/run/libvirt/"

// Remedy says what to do about a failure to reach the daemon.
func (t *Target) Remedy(err error) string {
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "check that the daemon and the network work"
	case errors.Is(err, ErrOldHelper):
		return "write proxy=netcat"
	case errors.Is(err, exec.ErrNotFound):
		return "install that program, or name another with command="
	case errors.Is(err, errNoRPC) && t.transport == overSSH:
		return "make the login shell's start-up files print nothing when they run a command"
	case errors.As(err, &certificate):
		return "the host's certificate must be for this name, and signed by the cacert.pem in pkipath="
	case t.transport == overUnix && errors.Is(err, fs.ErrPermission):
		return "run as a user who may use libvirt's socket, such as one in the group libvirt; " +
			"drift can also use the read-only one, named with socket="
	case errors.Is(err, errNoHome):
		return "set XDG_RUNTIME_DIR, or name the socket with socket="
	case t.transport == overUnix && t.isSession() && t.params["socket"] == "" && os.Geteuid() == 0:
		return "root has no session of its own, so write /system"
	case t.transport == overExt:
		return "check that the program joins its standard input and output to a daemon's socket"
	case t.transport == overSSH && t.proxy() == "native":
		return "check that ssh lets you in, that libvirt runs there, and that the host has virt-ssh-helper; or name the socket with socket="
	case t.transport == overSSH:
		return "check that ssh lets you in, that libvirt runs there, and that the host has virt-ssh-helper or nc"
	case t.transport == overTLS:
		return "check that the daemon listens for TLS, and that pkipath= names a folder with cacert.pem, clientcert.pem and clientkey.pem"
	}
	return "start libvirtd or virtqemud, or give the URI of one that runs"
}

// sessionPath returns the path of a file in the folder that g_get_user_runtime_dir gives.
func sessionPath(file string) string {
	if os.Getenv("XDG_RUNTIME_DIR") != "" {
		return userPath("XDG_RUNTIME_DIR", "", file)
	}
	return userPath("XDG_CACHE_HOME", ".cache", file)
}
