package proxy

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
)

// fromAfar is a loopback listener whose clients claim to be on another host.
type fromAfar struct{ net.Listener }

type distantConn struct{ *net.TCPConn }

func (l fromAfar) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return distantConn{conn.(*net.TCPConn)}, nil
}

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 5} }

func TestLoginWithoutChallenge(t *testing.T) {
	for _, c := range []struct {
		name             string
		cfg              Config
		distant, granted bool
	}{
		{"serve, local", Config{}, false, false},
		{"serve, distant", Config{}, true, false},
		{"serve, allowed", Config{AllowTrust: true}, true, true},
		{"connect, local", Config{Role: Connect}, false, true},
		{"connect, distant", Config{Role: Connect}, true, false},
		{"connect, allowed", Config{Role: Connect, AllowTrust: true}, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			upstream := newMock(t)
			ln := listenOnLoopback(t)
			if c.distant {
				ln = fromAfar{ln}
			}
			r := startOn(t, ln, upstream.plain(), c.cfg)
			// Offering a password unasked is no way around it.
			client, server := upstream.begin(r.addr, &pgproto3.PasswordMessage{Password: "unasked"}, query)
			server.send(&pgproto3.AuthenticationOk{}, ready)
			if c.granted {
				client.expect("RZ")
				server.expect("pQ")
				return
			}
			client.expectFatal("28000", "--allow-trust")
			server.expectEnd() // Nothing that was sent early has arrived.
			r.line(t, trustRefused)
		})
	}
}

func TestQueryInPlaceOfPassword(t *testing.T) {
	upstream := newMock(t)
	client, server := upstream.begin(start(t, upstream.plain(), Config{}).addr, query)
	server.send(&pgproto3.AuthenticationCleartextPassword{})
	client.expect("R")
	client.expectFatal("08P01", "expected an answer")
	server.expectEnd()
}

func TestQueryBehindPassword(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{})
	challenged := func() (client, server *peer) {
		client, server = upstream.begin(r.addr, &pgproto3.PasswordMessage{Password: "guess"}, query)
		server.send(&pgproto3.AuthenticationMD5Password{})
		server.expect("p")
		client.expect("R")
		return client, server
	}
	client, server := challenged()
	server.send(fatal("28P01"))
	client.expectFatal("28P01", "from the upstream")
	server.expectEnd()

	client, server = challenged()
	server.send(&pgproto3.AuthenticationOk{}, ready)
	client.expect("RZ")
	server.expect("Q")
}

func TestGSSContinueNeedsNoAnswer(t *testing.T) {
	upstream := newMock(t)
	client, server := upstream.begin(start(t, upstream.plain(), Config{}).addr)
	for _, challenge := range []pgproto3.Message{&pgproto3.AuthenticationGSS{}, &pgproto3.AuthenticationGSSContinue{Data: []byte("more")}} {
		server.send(challenge)
		client.expect("R")
		client.send(&pgproto3.GSSResponse{Data: []byte("token")})
		server.expect("p")
	}
	server.send(&pgproto3.AuthenticationGSSContinue{Data: []byte("last")}, &pgproto3.AuthenticationOk{}, ready)
	client.expect("RRZ")
	client.send(query)
	server.expect("Q")
}

func TestUpstreamThatIsNotPostgreSQL(t *testing.T) {
	for name, reply := range map[string][]byte{
		"no authentication": encode(ready),
		"HTTP":              []byte("HTTP/1.1 400 Bad Request\r\n\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			upstream := newMock(t)
			client, server := upstream.begin(start(t, upstream.plain(), Config{}).addr, query)
			server.write(reply)
			client.expectFatal("08P01", "upstream")
			server.expectEnd()
		})
	}
}

func TestBadStartup(t *testing.T) {
	r := start(t, closedAddress(t), Config{}) // A dial would give another code.
	for name, c := range map[string]struct{ sent, code, text string }{
		"protocol 2":          {string(startup.Request(2 << 16)), "0A000", "version 3"},
		"HTTP":                {"GET / HTTP/1.1\r\n\r\n", "08P01", "invalid startup packet"},
		"TLS, with no answer": {"\x16\x03\x01\x02\x00\x01", "08P01", "invalid startup packet"},
	} {
		t.Run(name, func(t *testing.T) {
			client := dial(t, r.addr)
			client.write([]byte(c.sent))
			client.expectFatal(c.code, c.text)
		})
	}
}

func TestOversizedPassword(t *testing.T) {
	upstream := newMock(t)
	client, server := upstream.begin(start(t, upstream.plain(), Config{}).addr)
	server.send(&pgproto3.AuthenticationCleartextPassword{})
	client.expect("R")
	client.write([]byte("p\x7f\x00\x00\x00"))
	client.expectFatal("08P01", "length")
	server.expectEnd()
}

func TestStartupTimeout(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{StartupTimeout: 200 * time.Millisecond})
	silent := dial(t, r.addr)
	unanswered := dial(t, r.addr)
	unanswered.send(hello)
	silent.expectFatal("08006", "--startup-timeout")
	unanswered.expectFatal("08006", "--startup-timeout")
}

func TestConnectDeclinesOffersAndHidesTheAcknowledgement(t *testing.T) {
	upstream := newMock(t)
	connect, serve := startPair(t, upstream.plain(), Config{})
	client := dial(t, connect.addr)
	client.send(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30,
		Parameters:      map[string]string{"user": "alice", "_pq_.compression": "zstd"},
	})
	server := upstream.accept()
	if got := server.packet(); !bytes.Equal(got, encode(hello)) {
		t.Errorf("the upstream got %q", got)
	}
	server.send(&pgproto3.AuthenticationOk{}, &pgproto3.ParameterStatus{Name: "TimeZone", Value: "UTC"}, ready)
	if declined := client.expect("v"); !bytes.Contains(declined, []byte("_pq_.compression")) {
		t.Errorf("the client got %q", declined)
	}
	client.expect("RSZ")
	if near, far := connect.Totals(), serve.Totals(); near.Compressed != 1 || far.Compressed != 1 {
		t.Errorf("the middle leg is not compressed: %+v, %+v", near, far)
	}
}

func TestDeclinedOffer(t *testing.T) {
	declined := &pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: []string{"_pq_.compression"}}
	upstream := newMock(t)
	preferring := start(t, upstream.plain(), Config{Role: Connect})
	client, server := upstream.begin(preferring.addr)
	server.send(declined, &pgproto3.AuthenticationOk{}, ready)
	client.expect("RZ")
	_ = client.Close()
	server.expectEnd()
	_ = server.Close()
	if line := preferring.line(t, served); line["format"] != "none" || line["why_plain"] == nil {
		t.Errorf("logged %v", line)
	}

	requiring := start(t, upstream.plain(), Config{Role: Connect, Offer: negotiate.Offer{Mode: negotiate.Require}})
	client, server = upstream.begin(requiring.addr)
	server.send(declined, &pgproto3.AuthenticationOk{}, ready)
	client.expectFatal("0A000", "compression is required")
}

func TestLogSaysWhyNothingWasCompressed(t *testing.T) {
	upstream := newMock(t)
	connect, serve := startPair(t, upstream.plain(), Config{})
	ignored := start(t, upstream.plain(), Config{Role: Connect})
	for _, entrance := range []*rig{connect, ignored} {
		client, server := upstream.logIn(entrance.addr)
		_ = client.Close()
		server.expectEnd()
		_ = server.Close()
	}
	for r, want := range map[*rig]string{connect: "threshold", serve: "threshold", ignored: "neither confirmed nor declined"} {
		if line := r.line(t, served); !strings.Contains(fmt.Sprint(line["why_plain"]), want) {
			t.Errorf("logged %v, want a reason about %q", line, want)
		}
	}
}

func TestRequireAuth(t *testing.T) {
	type messages = []pgproto3.Message
	ok := &pgproto3.AuthenticationOk{}
	sasl := func(mechanism string) pgproto3.Message {
		return &pgproto3.AuthenticationSASL{AuthMechanisms: []string{mechanism}}
	}
	for _, c := range []struct {
		demand  string
		passed  messages // each of which the client answers
		refused pgproto3.Message
		method  string
	}{
		{"scram-sha-256", nil, &pgproto3.AuthenticationCleartextPassword{}, "password"},
		{"scram-sha-256", nil, sasl("OAUTHBEARER"), "oauth"},
		{"scram-sha-256", messages{sasl("SCRAM-SHA-256")}, ok, "none"},
		{"scram-sha-256", messages{sasl("SCRAM-SHA-256")}, &pgproto3.AuthenticationCleartextPassword{}, "password"},
		{"!password,!md5", nil, &pgproto3.AuthenticationMD5Password{}, "md5"},
		{"!none", nil, ok, "none"},
	} {
		upstream := newMock(t)
		client, server := upstream.begin(start(t, upstream.plain()+"&require_auth="+c.demand, Config{AllowTrust: true}).addr)
		for _, challenge := range c.passed {
			server.send(challenge)
			client.expect("R")
			client.send(&pgproto3.PasswordMessage{Password: "answer"})
			server.expect("p")
		}
		server.send(c.refused)
		client.expectFatal("28000", fmt.Sprintf("require_auth=%s forbids the server's method of authentication, %q", c.demand, c.method))
		server.expectEnd()
	}
}
