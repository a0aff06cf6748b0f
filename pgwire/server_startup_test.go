package pgwire_test

import (
	"bytes"
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
)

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
