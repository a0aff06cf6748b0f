package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"sync/atomic"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// A ClientCA holds the authorities that may sign a client's certificate.
type ClientCA struct {
	file  string
	roots atomic.Pointer[x509.CertPool]
}

// LoadClientCA reads a PEM file. [Proxy.Reload] reads it again.
func LoadClientCA(file string) (*ClientCA, error) {
	ca := &ClientCA{file: file}
	if err := ca.load(); err != nil {
		return nil, err
	}
	return ca, nil
}

func (ca *ClientCA) load() error {
	roots, err := conninfo.LoadRoots(ca.file)
	if err != nil {
		return fmt.Errorf("cannot use --tls-client-ca: %w", err)
	}
	ca.roots.Store(roots)
	return nil
}

// verifying returns a config that also verifies clients. A client with no
// certificate completes its handshake, so that the session can tell it what it lacks.
func (ca *ClientCA) verifying(base *tls.Config) *tls.Config {
	cfg := base.Clone()
	cfg.NextProtos = []string{"postgresql"} // pgwire adds it only to the config that it was given.
	cfg.ClientAuth = tls.VerifyClientCertIfGiven
	cfg.ClientCAs = ca.roots.Load()
	return cfg
}
