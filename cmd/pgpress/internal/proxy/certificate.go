package proxy

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"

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

func (c *Certificate) load() error {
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
