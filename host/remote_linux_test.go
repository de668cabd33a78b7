package host_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func newKey(t *testing.T) (*ecdsa.PrivateKey, []byte) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}

func newSigner(t *testing.T) (ssh.Signer, []byte) {
	key, text := newKey(t)
	signer, err := ssh.NewSignerFromKey(key)
	Must(t, err)
	return signer, text
}

// serveSSH lets one key in, and forwards to one socket.
func serveSSH(t *testing.T, hostKey ssh.Signer, user ssh.PublicKey, socket string) (address string) {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		return nil, map[bool]error{false: errors.New("unknown key")}[string(key.Marshal()) == string(user.Marshal())]
	}}
	config.AddHostKey(hostKey)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { Must(t, listener.Close()) })
	forward := func(request ssh.NewChannel) {
		daemon, err := net.Dial("unix", socket)
		if err != nil || !strings.Contains(string(request.ExtraData()), socket) {
			_ = request.Reject(ssh.ConnectionFailed, "no such socket")
			return
		}
		channel, requests, _ := request.Accept()
		go ssh.DiscardRequests(requests)
		go func() { _, _ = io.Copy(channel, daemon) }()
		_, _ = io.Copy(daemon, channel)
		_ = errors.Join(daemon.Close(), channel.Close())
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if _, channels, requests, err := ssh.NewServerConn(client, config); err == nil {
				go ssh.DiscardRequests(requests)
				go func() { forward(<-channels) }()
			}
		}
	}()
	return listener.Addr().String()
}

func TestSSHVerifiesTheHostKey(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "")
	libvirt := libvirttest.StartDaemon(t)
	hostKey, _ := newSigner(t)
	userKey, userFile := newSigner(t)
	otherKey, otherFile := newSigner(t)
	address := serveSSH(t, hostKey, userKey.PublicKey(), libvirt.Socket)
	uri := func(known ssh.Signer, key []byte) string {
		line := ""
		if known != nil {
			line = knownhosts.Line([]string{address}, known.PublicKey()) + "\n"
		}
		return fmt.Sprintf("qemu+libssh://me:hunter2@%s/session?socket=%s&keyfile=%s&known_hosts=%s",
			address, libvirt.Socket, libvirt.Write(t, "key", key), libvirt.Write(t, "known", []byte(line)))
	}
	syncOne(t, connect(t, uri(hostKey, userFile)), named("far"))
	Contains(t, libvirt.Definition(t, "far"), "<name>far<")

	fails := func(uri, remedy string) {
		t.Helper()
		_, err := host.Connect(ctx, uri, nil)
		Fails(t, err, address, remedy)
		lacks(t, err.Error(), "hunter2")
	}
	fails(uri(nil, userFile), "add it to known_hosts")
	fails(uri(otherKey, userFile), "not the one in known_hosts")
	fails(uri(hostKey, otherFile), "check that ssh lets you in")
	plain, _, _ := strings.Cut(strings.Replace(uri(hostKey, userFile), "libssh", "ssh", 1), "&known_hosts")
	fails(plain, "known_hosts") // the user's own has no such host
}

type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	text        []byte
}

// issue returns a certificate for 127.0.0.1, and its key. The zero authority makes a new one's own.
func (a authority) issue(t *testing.T, name string) (authority, []byte) {
	key, keyText := newKey(t)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(time.Now().UnixNano()), Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	if a.key == nil {
		a, template.IsCA, template.KeyUsage = authority{template, key, nil}, true, x509.KeyUsageCertSign
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	Must(t, err)
	certificate, err := x509.ParseCertificate(der)
	Must(t, err)
	return authority{certificate, key, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}, keyText
}

func TestTLSVerifiesTheCertificate(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	ca, _ := authority{}.issue(t, "ca")
	stranger, _ := authority{}.issue(t, "stranger")
	server, serverKey := ca.issue(t, "server")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	address := free.Addr().(*net.TCPAddr)
	Must(t, free.Close())
	libvirt.Configure(t, fmt.Sprintf("listen_tls = 1\nlisten_addr = '127.0.0.1'\ntls_port = '%d'\nca_file = '%s'\ncert_file = '%s'\nkey_file = '%s'\n", address.Port,
		libvirt.Write(t, "ca", ca.text), libvirt.Write(t, "cert", server.text), libvirt.Write(t, "key", serverKey)), "--listen")
	uri := func(trusted, issuer authority) string {
		client, key := issuer.issue(t, "client")
		libvirt.Write(t, "cacert.pem", trusted.text)
		libvirt.Write(t, "clientcert.pem", client.text)
		libvirt.Write(t, "clientkey.pem", key)
		return fmt.Sprintf("qemu+tls://%s/session?pkipath=%s", address, libvirt.Dir)
	}
	libvirt.Must(t, "uri") // by now it listens on all its sockets
	syncOne(t, connect(t, uri(ca, ca)), named("far"))
	Contains(t, libvirt.Definition(t, "far"), "<name>far<")
	_, err = host.Connect(ctx, uri(stranger, ca), nil)
	Fails(t, err, address.String(), "signed by the cacert.pem")
	_, err = host.Connect(ctx, uri(ca, stranger), nil)
	Fails(t, err, address.String(), "clientcert.pem")
}
