package proxy

import (
	"bytes"
	"crypto/tls"
	"maps"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func helloWith(name, value string) *pgproto3.StartupMessage {
	parameters := maps.Clone(hello.Parameters)
	parameters[name] = value
	return &pgproto3.StartupMessage{ProtocolVersion: hello.ProtocolVersion, Parameters: parameters}
}

func TestSettingsWaitUntilTheUserIsKnownToBeChallenged(t *testing.T) {
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{})
	// logIn returns how many connections the login took.
	logIn := func(msg *pgproto3.StartupMessage) (dials int) {
		client := dial(t, r.addr)
		client.send(msg)
		for {
			dials++
			server := upstream.accept()
			isBare := bytes.Equal(server.packet(), encode(hello))
			server.send(&pgproto3.AuthenticationMD5Password{})
			if isBare {
				server.expectEnd()
				_ = server.Close()
				continue
			}
			client.expect("R")
			client.send(&pgproto3.PasswordMessage{Password: "right"})
			server.expect("p")
			server.send(&pgproto3.AuthenticationOk{}, ready)
			client.expect("RZ")
			fetch(t, client, server, rows('D', 1)) // The precedent is stored by now.
			return dials
		}
	}
	for i, c := range []struct {
		name, value string
		dials       int
	}{
		{"application_name", "first", 2},
		{"application_name", "second", 1},
		{"options", `-c work_mem=1MB --search-path=a\ b`, 1},
		// pg_hba.conf may have changed, so these are never taken on a precedent.
		{"options", "-c work_mem=1MB -c session_preload_libraries=auto_explain", 2},
		{"options", "-c work_mem=1MB\t-c session_preload_libraries=auto_explain", 2},
		{"Session_Preload_Libraries", "auto_explain", 2},
	} {
		if got := logIn(helloWith(c.name, c.value)); got != c.dials {
			t.Errorf("login %d, with %s=%q, took %d connections, want %d", i, c.name, c.value, got, c.dials)
		}
	}
}

func TestNoRouteIsWeakerThanItsEndsBelieve(t *testing.T) {
	near := &conninfo.Host{Network: "tcp", Address: "127.0.0.1:5432", TLSAttempts: []*tls.Config{{}, nil}}
	far := &conninfo.Host{Network: "tcp", Address: "192.0.2.9:5432", TLSAttempts: near.TLSAttempts}
	farDisabled := &conninfo.Host{Network: "tcp", Address: far.Address, TLSAttempts: []*tls.Config{nil}}
	secured := new(tls.Conn)
	for name, c := range map[string]struct {
		client legKind
		conn   *upstreamConn
		want   *ending
	}{
		"clear from afar, on with TLS":    {exposedLeg, &upstreamConn{host: near, secured: secured}, errExposedClient},
		"clear from afar, on through ssh": {exposedLeg, &upstreamConn{host: &conninfo.Host{Remote: new(conninfo.Remote)}}, errExposedClient},
		"clear throughout":                {exposedLeg, &upstreamConn{host: far}, nil},
		"clear from here, on with TLS":    {shelteredLeg, &upstreamConn{host: far, secured: secured}, nil},
		"TLS, on in the clear to afar":    {encryptedLeg, &upstreamConn{host: far}, errExposedUpstream},
		"the same with sslmode=disable":   {encryptedLeg, &upstreamConn{host: farDisabled}, nil},
		"TLS, on in the clear to here":    {encryptedLeg, &upstreamConn{host: near}, nil},
	} {
		if got := c.client.check(c.conn); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestDistantClientInTheClear(t *testing.T) {
	cert := pgtest.SelfSigned(t)
	for _, policy := range []TLSPolicy{TLSAsUpstream, TLSOptional} {
		upstream := newMock(t)
		client := dial(t, startOn(t, fromAfar{listenOnLoopback(t)}, upstream.addr(), Config{TLSPolicy: policy}).addr)
		client.send(hello)
		server := upstream.accept().answerTLS("S").serveTLS(cert.ServerConfig())
		if _, err := startup.Read(server); (err == nil) != (policy == TLSOptional) {
			t.Errorf("under the policy %d, reading the startup packet gave %v", policy, err)
		}
		if policy == TLSAsUpstream {
			client.expectFatal("28000", "--require-tls=off")
		}
	}
}
