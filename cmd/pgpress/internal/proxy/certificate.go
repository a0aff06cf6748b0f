package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// A Certificate is the key pair that a Proxy shows to its clients.
type Certificate struct {
	certFile, keyFile string
	pair              atomic.Pointer[tls.Certificate]
}

// LoadCertificate reads two PEM files. [Proxy.Reload] reads them again.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	if err := c.load(); err != nil {
		return nil, err
	}
	return c, nil
}

// MakeCertificate returns a self-signed Certificate whose key exists only in memory. Like
// any certificate that is not verified, it stops an eavesdropper but not an impostor.
func MakeCertificate() (*Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "pgpress"}, NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(20, 0, 0)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	c := new(Certificate)
	c.pair.Store(&tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key})
	return c, err
}

func (c *Certificate) isSelfMade() bool { return c != nil && c.certFile == "" }

func (c *Certificate) load() error {
	if c.isSelfMade() {
		return nil
	}
	pair, err := conninfo.LoadKeyPair(c.certFile, c.keyFile, "")
	if err != nil {
		return fmt.Errorf("cannot load the certificate %q with the key %q: %w", c.certFile, c.keyFile, err)
	}
	c.pair.Store(&pair)
	return nil
}

func (c *Certificate) tlsConfig() *tls.Config {
	return &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.pair.Load(), nil },
		// As in PostgreSQL. A resumed session would outlive a reload.
		SessionTicketsDisabled: true,
	}
}
