package pgwire_test

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
)

func TestTLS(t *testing.T) {
	certificate := pgtest.SelfSigned(t)
	cfg := &pgwire.Config{Settings: guc.Default(), TLS: certificate.ServerConfig(), RequireTLS: true}
	trust := certificate.ClientConfig()
	trust.ServerName = "localhost"
	trust.NextProtos = []string{"postgresql"}
	for name, secure := range map[string]func(net.Conn) net.Conn{
		"direct": func(raw net.Conn) net.Conn { return tls.Client(raw, trust) },
		"requested": func(raw net.Conn) net.Conn {
			send(t, raw, gssRequest)
			expect(t, raw, []byte("N"))
			secured, err := startup.RequestTLS(context.Background(), raw, trust)
			must(t, err)
			return secured
		},
	} {
		raw, server := serve(t, cfg)
		started := background(readSome(server))
		client := pgwire.Client(secure(raw), &pgwire.ClientConfig{Offer: dataMode.offer})
		send(t, client, hello)
		must(t, started())
		send(t, server, greeting, row, ready)
		expect(t, client, acknowledged, row, ready)
		if !server.ConnectionState().HandshakeComplete || client.Stats().Received.Wrappers == 0 {
			t.Errorf("%s: %+v", name, client.Stats())
		}
	}

	raw, server := serve(t, cfg)
	send(t, raw, cancelRequest)
	expect(t, server, cancelRequest)
}

func TestAnInnerServerKeepsItsTLS(t *testing.T) {
	certificate := pgtest.SelfSigned(t)
	core, logs := observer.New(zap.WarnLevel)
	raw, server := serve(t, &pgwire.Config{Settings: guc.Default(), Logger: zap.New(core)})
	send(t, raw, gssRequest)
	expect(t, server, gssRequest)
	send(t, server, []byte("N"))
	expect(t, raw, []byte("N"))
	send(t, raw, sslRequest)
	expect(t, server, sslRequest)
	send(t, server, []byte("S"))
	expect(t, raw, []byte("S"))

	trust := certificate.ClientConfig()
	trust.ServerName = "localhost"
	client := tls.Client(raw, trust)
	inner := tls.Server(server, certificate.ServerConfig())
	shaken := background(inner.Handshake)
	send(t, client, hello)
	must(t, shaken())
	expect(t, inner, hello)
	if logs.FilterMessageSnippet("cannot compress").Len() != 1 || !strings.Contains(server.Stats().Reason, "TLS") {
		t.Errorf("logged %v, with the reason %q", logs.All(), server.Stats().Reason)
	}
}

func TestWithNoLoggerTheStandardOneHearsOfAServersOwnTLSOnce(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	pgwire.ForgetOwnTLSWarning()
	for range 2 {
		raw, server := serve(t, nil)
		send(t, raw, sslRequest)
		expect(t, server, sslRequest)
		send(t, server, []byte("S"))
	}
	if strings.Count(logged.String(), "cannot compress") != 1 {
		t.Errorf("logged %q", &logged)
	}
}
