package host_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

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
		a, template.IsCA, template.KeyUsage = authority{template, key, nil}, true, x509.KeyUsageCertSign|x509.KeyUsageCRLSign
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
	conf := fmt.Sprintf("listen_tls = 1\nlisten_addr = '127.0.0.1'\ntls_port = '%d'\nca_file = '%s'\ncert_file = '%s'\nkey_file = '%s'\n", address.Port,
		libvirt.Write(t, "ca", ca.text), libvirt.Write(t, "cert", server.text), libvirt.Write(t, "key", serverKey))
	libvirt.Configure(t, conf, "--listen")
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
	connect(t, uri(stranger, ca)+"&no_verify=1")

	list, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{Number: big.NewInt(1), NextUpdate: time.Now().Add(time.Hour),
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: server.certificate.SerialNumber, RevocationTime: time.Now()}},
	}, ca.certificate, ca.key)
	Must(t, err)
	libvirt.Write(t, "cacrl.pem", pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: list}))
	_, err = host.Connect(ctx, uri(ca, ca), nil)
	Fails(t, err, "revoked")

	libvirt.Configure(t, strings.Replace(conf, "127.0.0.1", "127.0.0.2", 1), "--listen")
	libvirt.Must(t, "uri")
	_, err = host.Connect(ctx, strings.Replace(uri(ca, ca), "127.0.0.1", "127.0.0.2", 1), nil)
	Fails(t, err, "valid for 127.0.0.1", "for this name")
}
