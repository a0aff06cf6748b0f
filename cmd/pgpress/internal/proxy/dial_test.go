package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/negotiate"
)

// answerTLS reads an SSLRequest and answers it.
func (p *peer) answerTLS(answer string) *peer {
	p.t.Helper()
	if code := p.packet().Code(); code != startup.SSLRequest {
		p.t.Fatalf("want an SSLRequest, got %d", code)
	}
	p.write([]byte(answer))
	return p
}

func (p *peer) serveTLS(cfg *tls.Config) *peer { return newPeer(p.t, tls.Server(p.Conn, cfg)) }

func TestUpstreamDown(t *testing.T) {
	down := closedAddress(t)
	connect, serve := startPair(t, down, Config{})
	for _, r := range []*rig{serve, connect} {
		client := dial(t, r.addr)
		client.send(hello)
		client.expectFatal("57P03", "cannot reach its upstream: dial tcp "+down)
	}
	serve.line(t, upstreamDown)
}

func TestDialTimeout(t *testing.T) {
	client := dial(t, start(t, newMock(t).addr(), Config{DialTimeout: 50 * time.Millisecond}).addr)
	client.send(hello)
	client.expectFatal("57P03", "in time")
}

func TestSilentHostIsPassedOver(t *testing.T) {
	const timeout = time.Second
	for name, c := range map[string]struct {
		query string
		cfg   Config
	}{
		"connect_timeout": {"&connect_timeout=1", Config{Role: Connect, DialTimeout: time.Hour}},
		"DialTimeout":     {"", Config{AllowTrust: true, DialTimeout: timeout}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			silent, second := newMock(t), newMock(t)
			client, server := second.begin(start(t, silent.addr()+","+second.plain()+c.query, c.cfg).addr)
			server.send(&pgproto3.AuthenticationCleartextPassword{})
			client.expect("R")
			time.Sleep(timeout) // Somebody types a password, which the timeout does not cover.
			client.send(&pgproto3.PasswordMessage{Password: "secret"})
			server.expect("p")
		})
	}
}

func TestLoneHostMayAnswerAfterDialTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	upstream := newMock(t)
	client, server := upstream.begin(start(t, upstream.plain(), Config{AllowTrust: true, DialTimeout: timeout}).addr)
	time.Sleep(timeout)
	server.send(&pgproto3.AuthenticationOk{}, ready)
	client.expect("RZ")
}

func TestDeclinedLevelIsNotOfferedInAnotherFormat(t *testing.T) {
	upstream := newMock(t)
	offer := must(negotiate.Offer{}.With(map[string]string{"compression": "zstd:9"}))
	client, server := upstream.begin(start(t, upstream.plain(), Config{Role: Connect, Offer: offer}).addr)
	server.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: []string{"_pq_.compression"}})
	client.expectFatal("0A000", "compression is required")
	upstream.expectNobody()
}

func TestServerWithoutTLS(t *testing.T) {
	upstream := newMock(t)
	client := dial(t, start(t, upstream.addr()+"?sslmode=prefer", Config{}).addr)
	client.send(hello)
	if got := upstream.accept().answerTLS("N").packet(); !got.IsMessage() {
		t.Errorf("prefer went on with %q", got)
	}

	client = dial(t, start(t, upstream.addr()+"?sslmode=require", Config{}).addr)
	client.send(hello)
	upstream.accept().answerTLS("N").expectEnd()
	client.expectFatal("57P03", "does not offer TLS")
}

// refuseOverTLS has a client log in under sslmode=prefer, and the upstream refuse the first attempt.
func refuseOverTLS(t *testing.T, upstream *mock, code string) (client *peer) {
	client = dial(t, start(t, upstream.addr()+"?sslmode=prefer", Config{Role: Connect}).addr)
	client.send(hello)
	server := upstream.accept().answerTLS("S").serveTLS(pgtest.SelfSigned(t).ServerConfig())
	server.packet()
	server.send(fatal(code))
	return client
}

func TestRefusalIsNotRetriedInTheClear(t *testing.T) {
	client := refuseOverTLS(t, newMock(t), "08P01")
	client.expectFatal("08P01", "from the upstream") // A second attempt would go unanswered.
}

func TestBothAttemptsOfSslmodeGiveTheirReasons(t *testing.T) {
	upstream := newMock(t)
	client := refuseOverTLS(t, upstream, "28000")
	inTheClear := upstream.accept()
	inTheClear.packet()
	inTheClear.send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28000", Message: "use TLS"})
	client.expectFatal("28000", "from the upstream; on sslmode's second attempt: use TLS")
}

func TestClientCertificate(t *testing.T) {
	servers, clients := pgtest.SelfSigned(t), pgtest.SelfSigned(t)
	demand := servers.ServerConfig()
	demand.NextProtos = []string{"postgresql"}
	demand.ClientAuth = tls.RequireAndVerifyClientCert
	demand.ClientCAs = clients.ClientConfig().RootCAs
	for _, negotiation := range []string{"postgres", "direct"} {
		t.Run(negotiation, func(t *testing.T) {
			upstream := newMock(t)
			address := fmt.Sprintf("%s?sslmode=verify-full&sslrootcert=%s&sslcert=%s&sslkey=%s&sslnegotiation=%s",
				upstream.addr(), servers.CertFile, clients.CertFile, clients.KeyFile, negotiation)
			dial(t, start(t, address, Config{}).addr).send(hello)
			server := upstream.accept()
			if negotiation == "postgres" {
				server.answerTLS("S")
			}
			if got := server.serveTLS(demand).packet(); !got.IsMessage() {
				t.Errorf("the upstream got %q", got)
			}
		})
	}
}

func TestDirectTLSNeedsALPN(t *testing.T) {
	upstream := newMock(t)
	client := dial(t, start(t, upstream.addr()+"?sslmode=require&sslnegotiation=direct", Config{}).addr)
	client.send(hello)
	if err := tls.Server(upstream.accept().Conn, pgtest.SelfSigned(t).ServerConfig()).Handshake(); err == nil {
		t.Error("the proxy went on without ALPN")
	}
	client.expectFatal("57P03", "ALPN")
}

func TestHostThatIsStartingUpIsPassedOver(t *testing.T) {
	first, second := newMock(t), newMock(t)
	client, server := first.begin(start(t, first.addr()+","+second.plain(), Config{AllowTrust: true}).addr)
	server.send(&pgproto3.NoticeResponse{Message: "from the first"}, fatal("57P03"))
	server = second.accept()
	server.packet()
	server.send(&pgproto3.AuthenticationOk{}, ready)
	client.expect("RZ")
}

func TestCancelReachesEveryHostWhole(t *testing.T) {
	first, second := newMock(t), newMock(t)
	connect, _ := startPair(t, closedAddress(t)+","+first.addr()+","+second.plain(), Config{})
	request := &pgproto3.CancelRequest{ProcessID: 7, SecretKey: bytes.Repeat([]byte{'k'}, 256)}
	client := dial(t, connect.addr)
	client.send(request)
	servers := []*peer{first.accept(), second.accept()}
	for _, server := range servers {
		if got := server.packet(); !bytes.Equal(got, encode(request)) {
			t.Errorf("the upstream got %q", got)
		}
	}
	_ = servers[0].Close()
	_ = client.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the client got %v before the upstream had closed", err)
	}
	_ = client.SetReadDeadline(time.Now().Add(patience))
	_ = servers[1].Close()
	client.expectEnd()
	connect.line(t, cancelRequest)
}

func TestEnvironmentsDemandsOnTLS(t *testing.T) {
	t.Setenv("PGREQUIRESSL", "1")
	t.Setenv("PGSSLMINPROTOCOLVERSION", "TLSv1.3")
	upstream := newMock(t)
	r := start(t, upstream.addr(), Config{})
	client := dial(t, r.addr)
	client.send(hello)
	upstream.accept().answerTLS("N").expectEnd()
	client.expectFatal("57P03", "does not offer TLS")

	old := pgtest.SelfSigned(t).ServerConfig()
	old.MaxVersion = tls.VersionTLS12
	client = dial(t, r.addr)
	client.send(hello)
	if err := tls.Server(upstream.accept().answerTLS("S").Conn, old).Handshake(); err == nil {
		t.Fatal("the proxy agreed to TLS 1.2")
	}
	client.expectFatal("57P03", "protocol version")
}
