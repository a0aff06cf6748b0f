package pgtest

import (
	"crypto/tls"
	"errors"
	"net"
	"testing"
)

func handshake(t *testing.T, server, client *tls.Config) error {
	t.Helper()
	ln, err := tls.Listen("tcp", net.JoinHostPort(Host, "0"), server)
	Check(t, err)
	defer ln.Close()
	go func() {
		if conn, err := ln.Accept(); err == nil {
			_, _ = conn.Read(make([]byte, 1)) // drives the handshake; the client judges it
			conn.Close()
		}
	}()
	conn, err := tls.Dial("tcp", ln.Addr().String(), client)
	if err != nil {
		return err
	}
	return conn.Close()
}

func TestClientTrustsOnlyItsCertificate(t *testing.T) {
	cert := SelfSigned(t)
	if err := handshake(t, cert.ServerConfig(), cert.ClientConfig()); err != nil {
		t.Errorf("its own certificate: %v", err)
	}
	var untrusted *tls.CertificateVerificationError
	if err := handshake(t, SelfSigned(t).ServerConfig(), cert.ClientConfig()); !errors.As(err, &untrusted) {
		t.Errorf("another certificate: got %v, want a verification error", err)
	}
}
