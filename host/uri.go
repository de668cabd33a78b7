package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/crypto/ssh/knownhosts"
)

// parseURI reads a URI, or for "" the one that virsh would take. An error does not quote it,
// since it may hold a password.
func parseURI(uri string) (*url.URL, error) {
	standard := "qemu:///session"
	if os.Geteuid() == 0 {
		standard = "qemu:///system"
	}
	parsed, err := url.Parse(cmp.Or(uri, os.Getenv("LIBVIRT_DEFAULT_URI"), standard))
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.Path == "" {
		return nil, errors.New("the URI is not one of libvirt's; write one such as qemu:///system or qemu+ssh://root@host/system")
	}
	return parsed, nil
}

// transport returns the way in which a URI reaches libvirt: unix, ssh, tls and so on.
func transport(uri *url.URL) string {
	if _, stated, ok := strings.Cut(uri.Scheme, "+"); ok {
		return stated
	}
	if uri.Host != "" {
		return "tls"
	}
	return "unix"
}

// withSocket names the socket in a local URI that does not, since go-libvirt knows only that of the
// system's libvirtd. As in libvirt, a driver's own daemon comes first.
func withSocket(uri *url.URL) *url.URL {
	query := uri.Query()
	if transport(uri) != "unix" || query.Has("socket") {
		return uri
	}
	folder := "/run"
	if uri.Path == "/session" {
		cache, _ := os.UserCacheDir() // without one, the error names the path that was tried
		folder = cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), cache)
	}
	driver, _, _ := strings.Cut(uri.Scheme, "+")
	socket := filepath.Join(folder, "libvirt", "virt"+driver+"d-sock")
	if _, err := os.Stat(socket); err != nil {
		socket = filepath.Join(folder, "libvirt", "libvirt-sock")
	}
	query.Set("socket", socket)
	named := *uri
	named.RawQuery = query.Encode()
	return &named
}

// unusable words a failure of the connection, unless it is the caller who has given up.
func (c *Conn) unusable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, libvirt.ErrInterrupted) { // go-libvirt's words for it
		err = errors.New("the connection was closed")
	}
	return fmt.Errorf("%w at %s: %w; %s", ErrConnection, c.uri.Redacted(), err, remedy(c.uri, err))
}

func remedy(uri *url.URL, err error) string {
	var answer libvirt.Error
	var hostKey *knownhosts.KeyError
	var certificate *tls.CertificateVerificationError
	answered, way := errors.As(err, &answer), transport(uri)
	noKnownHosts := errors.Is(err, fs.ErrNotExist) && strings.Contains(err.Error(), "ssh: handshake failed: open")
	switch code := libvirt.ErrorNumber(answer.Code); {
	case answered && code == libvirt.ErrOperationDenied:
		return "the connection is read-only, and a definition is whole only with its passwords, so use the read-write socket"
	case answered && code != libvirt.ErrAuthFailed && code != libvirt.ErrAuthUnavailable:
		return "check the URI's driver and path, and that the daemon takes clients without SASL"
	case answered, way == "unix" && errors.Is(err, fs.ErrPermission):
		return "run as a user who may use libvirt's socket, such as one in the group libvirt"
	case errors.As(err, &hostKey) && len(hostKey.Want) > 0:
		return "the host's key is not the one in known_hosts, so find out why before you change it there; the file needs a key of each type that the host has"
	case errors.As(err, &hostKey), noKnownHosts:
		return "check the host's key, and add it to known_hosts"
	case errors.As(err, &certificate):
		return "the host's certificate must be for this name, and signed by the cacert.pem in pkipath="
	case errors.Is(err, context.DeadlineExceeded):
		return "check that the daemon and the network work"
	case strings.Contains(way, "ssh"):
		return "check that ssh lets you in with the agent or keyfile=, and that libvirt listens there; name its socket with socket="
	case way == "tls":
		return "check that the daemon listens for TLS, and that pkipath= names a folder with cacert.pem, clientcert.pem and clientkey.pem"
	}
	return "start libvirtd or virtqemud, or give the URI of one that runs"
}
