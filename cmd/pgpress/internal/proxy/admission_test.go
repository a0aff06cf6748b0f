package proxy

import (
	"crypto/tls"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/pires/go-proxyproto"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func networks(list string) (n Networks) {
	if err := n.Set(list); err != nil {
		panic(err)
	}
	return n
}

func tcpAddr(ip string) *net.TCPAddr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(ip), 5000))
}

func header(version byte, client string) []byte {
	return must(proxyproto.HeaderProxyFromAddrs(version, tcpAddr(client), tcpAddr(client)).Format())
}

var healthCheck = must(proxyproto.HeaderProxyFromAddrs(2, nil, nil).Format())

// expectNobody fails if a connection has come. A proxy dials before it answers its client.
func (m *mock) expectNobody() {
	m.t.Helper()
	_ = m.ln.(*net.TCPListener).SetDeadline(time.Now().Add(50 * time.Millisecond))
	if conn, err := m.ln.Accept(); err == nil {
		_ = conn.Close()
		m.t.Error("a refused client reached the upstream")
	}
}

// trust lets in the client whose startup packet is on its way.
func (m *mock) trust(more ...pgproto3.Message) {
	server := m.accept()
	server.packet()
	server.send(append(append([]pgproto3.Message{&pgproto3.AuthenticationOk{}}, more...), ready)...)
}

func TestNetworksAsTyped(t *testing.T) {
	for _, tc := range []struct{ list, inside, outside string }{
		{"192.0.2.7", "192.0.2.7", "192.0.2.8"},
		{"192.0.2.7/24", "192.0.2.200", "192.0.3.7"},
		{" '198.51.100.0/24, 192.0.2.7' ", "192.0.2.7", "192.0.2.8"},
		{"198.51.100.0/24\n192.0.2.7,", "::ffff:192.0.2.7", "::192.0.2.7"},
		{"::ffff:192.0.2.7", "192.0.2.7", "192.0.2.8"},
		{"::ffff:192.0.2.0/120", "192.0.2.7", "192.0.3.7"},
		{"[2001:DB8::]/32", "2001:db8::1", "2001:db9::1"},
		{"fe80::1%eth0", "fe80::1%eth0", "fe80::2"},
		{"0.0.0.0/0", "192.0.2.7", "::1"},
		{"localhost,unix", "::1", "192.0.2.7"},
	} {
		n := networks(tc.list)
		if !n.contains(tcpAddr(tc.inside)) || n.contains(tcpAddr(tc.outside)) {
			t.Errorf("%q became %s, which must hold %s and not %s", tc.list, &n, tc.inside, tc.outside)
		}
	}
	for _, list := range []string{"", " , ", "10.0.0", "10.0.0.0/33", "192.0.2.7:5432", "db.example.com"} {
		if new(Networks).Set(list) == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}

func TestRefusedClientsNeverReachTheUpstream(t *testing.T) {
	t.Parallel()
	office := networks("192.0.2.0/24")
	balanced := Config{Allow: office, Balancers: networks("127.0.0.1")}
	for _, tc := range []struct {
		name   string
		cfg    Config
		header []byte
		want   string
	}{
		{"another address", Config{Allow: office}, nil, "--allow"},
		{"another address in a header", balanced, header(2, "198.51.100.1"), "198.51.100.1"},
		{"no address in a header", balanced, healthCheck, "--allow"},
		{"no header", balanced, nil, "expects a PROXY header"},
		{"a stranger's version 1", Config{Allow: office, Balancers: office}, header(1, "192.0.2.1"), "takes no PROXY header"},
		{"a stranger's version 2", Config{}, header(2, "192.0.2.1"), "takes no PROXY header"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			upstream := newMock(t)
			r := start(t, upstream.plain(), tc.cfg)
			for _, first := range []pgproto3.Message{hello, cancelByKey} {
				client := dial(t, r.addr)
				client.write(must(first.Encode(tc.header)))
				client.expectFatal("28000", tc.want)
			}
			upstream.expectNobody()
		})
	}
}

func TestHeaderNamesTheClient(t *testing.T) {
	t.Parallel()
	for _, version := range []byte{1, 2} {
		for _, ip := range []string{"192.0.2.1", "2001:db8::1"} {
			upstream := newMock(t)
			r := start(t, upstream.plain(), Config{Role: Connect, Allow: networks(ip), Balancers: networks("localhost")})
			dial(t, r.addr) // A silent peer holds up nobody.
			client := dial(t, r.addr)
			opening := must(hello.Encode(header(version, ip)))
			client.write(opening[:9])
			time.Sleep(10 * time.Millisecond)
			client.write(opening[9:])
			upstream.trust()
			client.expectFatal("28000", "from another host")
			if line := r.line(t, trustRefused); line["client"] != tcpAddr(ip).String() || line["balancer"] != client.LocalAddr().String() {
				t.Errorf("logged %v", line)
			}
		}
	}
}

func TestHeaderMayMixAddressFamilies(t *testing.T) {
	for addresses, client := range map[string]string{"2001:db8:1::7 203.0.113.1": "2001:db8:1::7", "192.0.2.1 2001:db8::1": "192.0.2.1"} {
		upstream := newMock(t)
		r := start(t, upstream.plain(), Config{AllowTrust: true, Allow: networks(client), Balancers: networks("localhost")})
		behindNginx := dial(t, r.addr)
		behindNginx.write(must(hello.Encode([]byte("PROXY TCP6 " + addresses + " 50000 7432\r\n"))))
		upstream.trust()
		behindNginx.expect("RZ")
	}
}

func TestOnlyThisHostIsLocal(t *testing.T) {
	here, there := tcpAddr("127.0.0.1"), tcpAddr("192.0.2.1")
	for o, want := range map[origin]bool{
		{client: here}:                  true,
		{client: here, balancer: here}:  true,
		{client: here, balancer: there}: false,
		{client: there, balancer: here}: false,
		{balancer: here}:                false,
	} {
		if o.isLocal() != want {
			t.Errorf("%v: want %v", o, want)
		}
	}
}

func TestHealthChecksAreQuiet(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{Allow: networks("192.0.2.1"), Balancers: networks("127.0.0.1")})
	for _, opening := range [][]byte{nil, healthCheck, []byte("PROXY UNKNOWN\r\n"), header(1, "127.0.0.1")} {
		for _, leave := range []func(*peer){(*peer).closeWrite, (*peer).reset} {
			probe := dial(t, r.addr)
			probe.write(opening)
			leave(probe)
		}
	}
	eventually(t, "all probes end", func() bool { return r.logs.Len() == 8 })
	for _, entry := range r.logs.All() {
		if entry.ContextMap()["outcome"] != "abandoned" {
			t.Errorf("logged %v", entry.ContextMap())
		}
	}
	upstream.expectNobody()
}

func TestBadHeaders(t *testing.T) {
	t.Parallel()
	r := start(t, newMock(t).plain(), Config{Balancers: networks("127.0.0.1"), StartupTimeout: 300 * time.Millisecond})
	for opening, want := range map[string]struct{ code, text string }{
		"PROXY TCP4 192.0":                      {"08006", "--startup-timeout"},
		string(header(2, "192.0.2.1")[:20]):     {"08006", "--startup-timeout"},
		"PROXY TCP4 here there 1 2\r\n":         {"08P01", "PROXY header"},
		"PROXY TCP4 " + strings.Repeat("1", 96): {"08P01", "PROXY header"},
	} {
		client := dial(t, r.addr)
		client.write([]byte(opening))
		client.expectFatal(want.code, want.text)
	}
}

func TestUnixSocketsAndAllow(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	open := func(cfg Config, header []byte) *peer {
		cfg.Allow = networks("192.0.2.1")
		cfg.AllowTrust = true
		r := startOn(t, must(net.Listen("unix", filepath.Join(t.TempDir(), "s"))), upstream.plain(), cfg)
		client := newPeer(t, must(net.Dial("unix", r.addr)))
		client.write(must(hello.Encode(header)))
		return client
	}
	balanced := Config{Balancers: networks("unix")}
	open(balanced, header(2, "192.0.2.2")).expectFatal("28000", "--allow")
	open(balanced, healthCheck).expectFatal("28000", "--allow")
	direct := open(Config{}, nil)
	upstream.trust()
	direct.expect("RZ")
	named := open(balanced, header(2, "192.0.2.1"))
	upstream.trust()
	named.expect("RZ")
}

var cancelByKey = &pgproto3.CancelRequest{ProcessID: 7, SecretKey: []byte("1234")}

func TestCancelInTheClearNeedsASessionsKey(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	cert := pgtest.SelfSigned(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true, Certificate: load(cert), ClientCA: must(LoadClientCA(cert.CertFile))})
	early := dial(t, r.addr)
	early.send(cancelByKey)
	early.expectFatal("28000", "client certificate")
	upstream.expectNobody()

	cfg := cert.ClientConfig()
	cfg.Certificates = cert.ServerConfig().Certificates
	cfg.NextProtos = []string{"postgresql"}
	secured := tls.Client(dial(t, r.addr), cfg) // as with sslnegotiation=direct
	client := newPeer(t, secured)
	client.send(hello)
	upstream.trust(&pgproto3.BackendKeyData{ProcessID: cancelByKey.ProcessID, SecretKey: cancelByKey.SecretKey})
	client.expect("RKZ")
	if protocol := secured.ConnectionState().NegotiatedProtocol; protocol != "postgresql" {
		t.Errorf("the handshake agreed on the protocol %q", protocol)
	}

	dial(t, r.addr).send(cancelByKey)
	if code := upstream.accept().packet().Code(); code != startup.CancelRequest {
		t.Errorf("the upstream got a packet with the code %d", code)
	}
}
