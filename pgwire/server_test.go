package pgwire_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	v30    = 3 << 16
	v32    = 3<<16 | 2
	v39999 = 3<<16 | 9999

	offerData    = "_pq_.compression"
	offerColumns = "_pq_.pgpress_columns"
	offerRepeats = "_pq_.pgpress_repeats"
)

var (
	sslRequest    = []byte(startup.Request(startup.SSLRequest))
	gssRequest    = []byte(startup.Request(startup.GSSEncRequest))
	cancelRequest = []byte("\x00\x00\x00\x10\x04\xd2\x16\x2epid!key!")
	acknowledged  = bytes.Join([][]byte{greeting[:9], msg('S', "pgpress.compression\x00data\x00"), ready}, nil)
	row           = msg('D', string(prose(0, 2000)))
)

func unbuffered() *pgwire.Config { return &pgwire.Config{Settings: permissive(), Linger: -1} }

func versionReply(version uint32, options ...string) []byte {
	encoded, _ := (&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: version, UnrecognizedOptions: options}).Encode(nil)
	return encoded
}

// serve returns a bare client socket and the wrapped server at its other end.
func serve(t *testing.T, cfg *pgwire.Config) (net.Conn, *pgwire.Conn) {
	client, far := socketPair(t)
	server := pgwire.Server(far, cfg)
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	return client, server
}

// background runs f now, and returns a function that waits for its error.
func background(f func() error) func() error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return func() error { return <-done }
}

func readSome(r io.Reader) func() error {
	return func() error {
		_, err := r.Read(make([]byte, 1000))
		return err
	}
}

func TestStartupAsEachSideSeesIt(t *testing.T) {
	for name, c := range map[string]struct{ asked, innerSees, innerSays, clientSees []byte }{
		"no offer": {
			startupPacket(v32, "z", "1", "_pq_.x", "", "options", " -c  a=b", "a", "2"), nil,
			append(versionReply(v30, "_pq_.x"), greeting...), nil,
		},
		"ours are taken out": {
			startupPacket(v39999, "z", "1", offerData, "zstd", "options", "-c a=b -c"+setNumberMessages+"=1", setThreshold, "0", "a", "2"),
			startupPacket(v39999, "z", "1", "options", "-c a=b", "a", "2"), greeting, acknowledged,
		},
		"declined": {
			startupPacket(v32, offerData, "lz4", "options", "-c"+setNumberMessages+"=1"), startupPacket(v32),
			greeting, append(versionReply(v32, offerData), greeting...),
		},
		"one reply for both": {
			startupPacket(v39999, offerData, "lz4", "_pq_.x", ""), startupPacket(v39999, "_pq_.x", ""),
			append(versionReply(v32, "_pq_.x"), greeting...), append(versionReply(v32, "_pq_.x", offerData), greeting...),
		},
		"an inner server that does not negotiate": {
			startupPacket(v39999, offerData, "lz4"), startupPacket(v39999),
			greeting, append(versionReply(v32, offerData), greeting...),
		},
		"an inner server that repeats its reply": {
			startupPacket(v32, offerData, "lz4"), startupPacket(v32),
			slices.Concat(versionReply(v30), versionReply(v30), greeting), append(versionReply(v30, offerData), greeting...),
		},
		"an option twice": {
			startupPacket(v30, offerData, "lz4", "_pq_.x", "1", offerData, "zstd", "_pq_.x", "2"),
			startupPacket(v30, "_pq_.x", "1", "_pq_.x", "2"), greeting, acknowledged,
		},
		"cancel":     {cancelRequest, nil, []byte("z anything"), nil},
		"protocol 2": {startupPacket(2 << 16), nil, []byte("Eunsupported\x00"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			if c.innerSees == nil {
				c.innerSees = c.asked
				c.clientSees = c.innerSays
			}
			var sent bytes.Buffer
			server := pgwire.Server(playback{Reader: &dribble{Reader: bytes.NewReader(c.asked), sizes: []int{1}}, Writer: &sent}, nil)
			expect(t, server, c.innerSees)
			for i := range c.innerSays {
				send(t, server, c.innerSays[i:i+1])
			}
			must(t, server.Close())
			sameBytes(t, sent.Bytes(), c.clientSees)
		})
	}
}

func TestStartupRefusals(t *testing.T) {
	secure := &pgwire.Config{TLS: pgtest.SelfSigned(t).ServerConfig(), RequireTLS: true}
	for _, c := range []struct {
		cfg         *pgwire.Config
		asked       []byte
		code, cause string
	}{
		{nil, []byte("GET / HTTP/1.1\r\n"), "08P01", "length"},
		{nil, []byte("\x00\x00\x00\x0a\x00\x03\x00\x00a\x00"), "08P01", "zero byte"},
		{nil, startupPacket(v30, offerData, "zstd", setMethod, "zstd:19"), "0A000", "pgpress.max_level"},
		{secure, hello, "28000", "sslmode"},
		{secure, append(bytes.Clone(sslRequest), hello...), "08P01", "unencrypted"},
	} {
		client, server := serve(t, c.cfg)
		send(t, client, c.asked)
		if err := readSome(server)(); err == nil {
			t.Fatalf("%q reached the server", c.asked)
		}
		if e := fatal(t, client); e.Code != c.code || !strings.Contains(e.Message+e.Hint, c.cause) {
			t.Errorf("%q draws %+v", c.asked, e)
		}
	}
}

func TestStartupTimeout(t *testing.T) {
	client, server := serve(t, &pgwire.Config{StartupTimeout: 10 * time.Millisecond})
	send(t, client, hello[:6])
	if err := readSome(server)(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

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

func TestOnlyRowsLinger(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		client, server := connect(t, m, &pgwire.Config{Settings: guc.Default(), Linger: time.Hour})
		for _, awaited := range [][]byte{msg('1', ""), msg('s', ""), msg('N', "x"), msg('G', "x"), ready} {
			before := server.Stats().Sent.Wrappers
			for range 3 {
				send(t, server, row)
			}
			if server.Stats().Sent.Wrappers != before {
				t.Fatal("a row left by itself")
			}
			send(t, server, awaited)
			expect(t, client, row, row, row, awaited)
		}
		send(t, server, msg('W', "x"))
		send(t, server, msg('d', "WAL"))
		expect(t, client, msg('W', "x"), msg('d', "WAL"))
		send(t, server, row)
		must(t, server.Close())
		expect(t, client, row)
	})
}

func TestALoneRowArrives(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		client, server := connect(t, m, nil)
		for _, lone := range [][]byte{msg('T', "the answer to Describe and Flush"), row, msg('D', "short")} {
			send(t, server, lone)
			expect(t, client, lone)
		}
	})
}

// BenchmarkLoneRow measures how long a row waits when nothing follows it.
func BenchmarkLoneRow(b *testing.B) {
	client, server := connect(b, dataMode, nil)
	for b.Loop() {
		send(b, server, row)
		expect(b, client, row)
	}
}

func TestAServerCanFollowSet(t *testing.T) {
	client, server := connect(t, zstdMode, nil)
	must(t, server.Settings().Set(setMethod, "lz4"))
	send(t, server, row, ready)
	expect(t, client, row, ready)
	if got := client.Stats(); got.Algorithm.String() != "lz4" || got.Format != negotiate.CompressedMessages || !got.Confirmed {
		t.Errorf("got %+v", got)
	}
}

func TestCloseInterruptsAWriteAndARead(t *testing.T) {
	client, server := connect(t, dataMode, nil)
	read := background(readSome(server))
	written := background(func() error {
		_, err := server.Write(msg('D', string(noise(0, 32<<20))))
		return err
	})
	receive(t, client, 1)
	must(t, server.Close())
	readErr := read()
	writeErr := written()
	if !errors.Is(readErr, net.ErrClosed) || !errors.Is(writeErr, net.ErrClosed) {
		t.Errorf("Read gives %v and Write %v", readErr, writeErr)
	}
}

func TestAFailedWriteIsFinal(t *testing.T) {
	_, server := connect(t, dataMode, nil)
	must(t, server.SetWriteDeadline(time.Now()))
	n, first := server.Write(ready)
	must(t, server.SetWriteDeadline(time.Time{}))
	if _, second := server.Write(ready); n != 0 || !errors.Is(first, os.ErrDeadlineExceeded) || !errors.Is(second, first) {
		t.Errorf("got %d and %v, then %v", n, first, second)
	}
}

func TestReadStartup(t *testing.T) {
	src := bytes.NewReader(bytes.Join([][]byte{sslRequest, cancelRequest, startupPacket(v39999, "user", "u"), startupPacket(2 << 16)}, nil))
	for _, want := range []string{"SSLRequest", "CancelRequest", `"ProtocolVersion":206607`} {
		m, err := pgwire.ReadStartup(src)
		must(t, err)
		if got, _ := m.(interface{ MarshalJSON() ([]byte, error) }).MarshalJSON(); !strings.Contains(string(got), want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := pgwire.ReadStartup(src); !errors.Is(err, pgwire.ErrProtocol) {
		t.Errorf("protocol 2 gives %v", err)
	}
}
