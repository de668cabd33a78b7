package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// credentials are the paths of a TLS client's files.
type credentials struct{ authority, revocations, certificate, key string }

// credentials finds the files as virNetTLSContextLocateCredentials does.
func (t *Target) credentials() credentials {
	in := func(folder string) credentials {
		return credentials{filepath.Join(folder, "cacert.pem"), filepath.Join(folder, "cacrl.pem"),
			filepath.Join(folder, "clientcert.pem"), filepath.Join(folder, "clientkey.pem")}
	}
	if folder := t.params["pkipath"]; folder != "" {
		return in(folder)
	}
	c := credentials{"/etc/pki/CA/cacert.pem", "/etc/pki/CA/cacrl.pem",
		"/etc/pki/libvirt/clientcert.pem", "/etc/pki/libvirt/private/clientkey.pem"}
	if folder := homePath(".pki/libvirt"); folder != "" && os.Geteuid() != 0 {
		own := in(folder)
		if exists(own.authority) {
			c.authority = own.authority
		}
		if exists(own.revocations) {
			c.revocations = own.revocations
		}
		if exists(own.certificate) && exists(own.key) {
			c.certificate, c.key = own.certificate, own.key
		}
	}
	return c
}

func (t *Target) dialTLS(ctx context.Context) (net.Conn, error) {
	config, err := t.tlsConfig()
	if err != nil {
		return nil, err
	}
	plain, err := t.dialTCP(ctx, "16514")
	if err != nil {
		return nil, err
	}
	conn := tls.Client(plain, config)
	defer context.AfterFunc(ctx, func() { _ = plain.Close() })()
	// The daemon sends one byte when it has accepted the client's certificate.
	verdict := make([]byte, 1)
	if _, err = io.ReadFull(conn, verdict); err == nil && verdict[0] != 1 {
		err = errors.New("the daemon does not accept this client's certificate")
	}
	if err != nil {
		_ = plain.Close()
		return nil, fmt.Errorf("the TLS handshake failed: %w", err)
	}
	return conn, nil
}

func (t *Target) tlsConfig() (*tls.Config, error) {
	files := t.credentials()
	// Go's own verification takes neither a revocation list nor a common name, so VerifyConnection replaces it.
	config := &tls.Config{ServerName: t.hostname(), InsecureSkipVerify: true, MinVersion: tls.VersionTLS12} //nolint:gosec // see above
	if exists(files.certificate) {
		own, err := tls.LoadX509KeyPair(files.certificate, files.key)
		if err != nil {
			return nil, fmt.Errorf("%s and its key: %w", files.certificate, err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	if t.isSet("no_verify") {
		return config, nil
	}
	trust, err := readTrust(files)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := trust.verify(state.PeerCertificates, t.hostname()); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config, err
}

// trust holds the authorities of a client, and what they have revoked.
type trust struct {
	roots       *x509.CertPool
	revocations []*x509.RevocationList
}

func readTrust(files credentials) (trust, error) {
	t := trust{roots: x509.NewCertPool()}
	text, err := os.ReadFile(files.authority)
	if err == nil && !t.roots.AppendCertsFromPEM(text) {
		err = fmt.Errorf("%s holds no certificate", files.authority)
	}
	if err != nil || !exists(files.revocations) {
		return t, err
	}
	if text, err = os.ReadFile(files.revocations); err != nil {
		return t, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return t, fmt.Errorf("%s: %w", files.revocations, err)
		}
		t.revocations = append(t.revocations, list)
	}
	if t.revocations == nil {
		return t, fmt.Errorf("%s holds no revocation list", files.revocations)
	}
	return t, nil
}

// verify checks the certificates that a host has sent, its own first.
func (t trust) verify(sent []*x509.Certificate, host string) error {
	options, own := x509.VerifyOptions{Roots: t.roots, Intermediates: x509.NewCertPool(), DNSName: host}, sent[0]
	for _, intermediate := range sent[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	// GnuTLS takes the common name of a certificate that has no other, and many hosts have such certificates.
	if own.DNSNames == nil && own.IPAddresses == nil && strings.EqualFold(own.Subject.CommonName, host) {
		options.DNSName = ""
	}
	chains, err := own.Verify(options)
	if err == nil && slices.ContainsFunc(chains[0], t.isRevoked) {
		return errors.New("the certificate is revoked")
	}
	return err
}

func (t trust) isRevoked(c *x509.Certificate) bool {
	return slices.ContainsFunc(t.revocations, func(list *x509.RevocationList) bool {
		return bytes.Equal(list.RawIssuer, c.RawIssuer) &&
			slices.ContainsFunc(list.RevokedCertificateEntries, func(e x509.RevocationListEntry) bool {
				return e.SerialNumber.Cmp(c.SerialNumber) == 0
			})
	})
}
