package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

func TestTheOfferOnTheWire(t *testing.T) {
	const askLZ4 = "-c" + setMethod + "=lz4 -c" + setFraming + "=on"
	offerMessages := []string{"_pq_.supported_compressions", zstdMode.offer.Parameters()["_pq_.supported_compressions"]}
	for _, c := range []struct {
		environment  string
		driver, sent []string
	}{
		{"", []string{"user", "u"}, []string{"user", "u", offerData, "zstd", offerColumns, "3", offerRepeats, "2"}},
		{"", []string{"compression_repeats", "off"}, []string{offerData, "zstd", offerColumns, "3"}},
		{"", []string{"compression_columns", "off"}, []string{offerData, "zstd"}},
		{"", []string{"compression_format", "data"}, []string{offerData, "zstd"}},
		{"", []string{"compression_format", "data", "compression_repeats", "on"}, []string{offerData, "zstd", offerRepeats, "2"}},
		{"off", []string{"b", "1", "a", "2"}, []string{"b", "1", "a", "2"}},
		{"bogus", []string{"compression", "off", "user", "u"}, []string{"user", "u"}},
		{"lz4", []string{"options", "-c a=b"}, append([]string{"options", askLZ4 + " -c a=b"}, offerMessages...)},
		{"lz4", []string{"options", "", "options", "-e"}, append([]string{"options", "", "options", askLZ4 + " -e"}, offerMessages...)},
		{"", []string{offerData, "its own"}, []string{offerData, "its own"}},
	} {
		t.Setenv("PGCOMPRESSION", c.environment)
		var sent bytes.Buffer
		client := pgwire.Client(playback{Writer: &sent}, nil)
		for _, b := range startupPacket(v32, c.driver...) {
			send(t, client, []byte{b})
		}
		sameBytes(t, sent.Bytes(), startupPacket(v32, c.sent...))
	}
}

func TestWhatTheDriverSeesOfARefusal(t *testing.T) {
	for _, c := range []struct {
		version     uint32
		reply, seen []byte
	}{
		{v30, versionReply(v30, offerData), nil},
		{v30, versionReply(v32, offerData), nil},
		{v32, versionReply(v30, offerData), versionReply(v30)},
		{v30, versionReply(v30, "_pq_.x", offerData), versionReply(v30, "_pq_.x")},
	} {
		client := pgwire.Client(playback{Reader: bytes.NewReader(append(c.reply, greeting...)), Writer: io.Discard}, nil)
		send(t, client, startupPacket(c.version))
		expect(t, client, c.seen, greeting)
		if stats := client.Stats(); stats.Format != negotiate.NoFormat || !strings.Contains(stats.Reason, "declined") {
			t.Errorf("got %+v", stats)
		}
	}
}

func TestADriversOwnTLS(t *testing.T) {
	for mode, want := range map[negotiate.Mode]error{negotiate.Prefer: nil, negotiate.Require: negotiate.ErrDeclined} {
		var sent bytes.Buffer
		client := pgwire.Client(playback{Reader: strings.NewReader("S"), Writer: &sent}, &pgwire.ClientConfig{Offer: negotiate.Offer{Mode: mode}})
		send(t, client, sslRequest)
		sameBytes(t, sent.Bytes(), sslRequest)
		if err := readSome(client)(); !errors.Is(err, want) || !strings.Contains(client.Stats().Reason, "TLS") {
			t.Errorf("got %v and %+v", err, client.Stats())
		}
	}
}

func TestWhenAClientCompressesItsCopy(t *testing.T) {
	data := msg('d', string(prose(0, 500)))
	done := msg('c', "")
	compressedRow := newSender(t, dataMode)
	compressedRow.script("D500 Z")
	for name, c := range map[string]struct {
		parameters []string
		heard      [][]byte
		want       string
	}{
		"acknowledged":            {nil, [][]byte{acknowledged}, "z[d] z[d] d z[]$ c"},
		"silence":                 {nil, [][]byte{greeting, msg('G', "")}, "d d d c"},
		"a first wrapper":         {nil, [][]byte{greeting, compressedRow.take()}, "z[d] z[d] d z[]$ c"},
		"another option declined": {nil, [][]byte{versionReply(v30, offerColumns, offerRepeats), greeting}, "z[d] z[d] d z[]$ c"},
		"copy both":               {nil, [][]byte{acknowledged, msg('W', ""), msg('c', "")}, "d d d c"},
		"late in copy both":       {nil, [][]byte{acknowledged, msg('W', ""), ready}, "d d d c"},
		"replication":             {[]string{"replication", "database"}, [][]byte{acknowledged}, "d d d c"},
		"a manifest":              {[]string{"replication", "on"}, [][]byte{acknowledged, msg('G', "")}, "z[d] z[d] d z[]$ c"},
	} {
		var sent bytes.Buffer
		client := pgwire.Client(playback{Reader: bytes.NewReader(bytes.Join(c.heard, nil)), Writer: &sent}, nil)
		send(t, client, startupPacket(v30, c.parameters...))
		_, err := io.ReadAll(client)
		must(t, err)
		_, err = startup.Read(&sent)
		must(t, err)
		send(t, client, data, data, msg('d', "short"), done)
		if got := shape(t, dataMode, sent.Bytes()); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestMergeCopyData(t *testing.T) {
	var up, down bytes.Buffer
	client := pgwire.Client(playback{Reader: &down, Writer: &up}, &pgwire.ClientConfig{Offer: dataMode.offer, MergeCopyData: true})
	server := pgwire.Server(playback{Reader: &up, Writer: &down}, nil)
	send(t, client, hello)
	expect(t, server, hello)
	short := msg('d', "1\trow\n")
	long := msg('d', string(prose(0, 5000)))
	rows := bytes.Repeat(short, 100)
	for _, turn := range [][2][]byte{{greeting, msg('d', strings.Repeat("1\trow\n", 100))}, {msg('W', ""), rows}} {
		send(t, server, turn[0])
		receive(t, client, down.Len())
		send(t, client, rows, long, short, msg('c', ""))
		expect(t, server, turn[1], long, short, msg('c', ""))
	}
}

// The server fails the COPY halfway, and keeps its decoder all the same.
func TestCopyIntoACommStack(t *testing.T) {
	var up, down bytes.Buffer
	client := pgwire.Client(playback{Reader: &down, Writer: &up}, nil)
	in := pgwire.NewReader(&up)
	backend := pgproto3.NewBackend(in, nil)
	send(t, client, hello)
	_, err := backend.ReceiveStartupMessage()
	must(t, err)
	out := &sender{t: t, CompressWriter: pgwire.NewCompressWriter(pgwire.NewSocketWriter(&down), agree(t, dataMode))}
	in.Pair(out.CompressWriter)
	data := msg('d', string(prose(0, 5000)))
	for _, turn := range []struct {
		server string
		client [][]byte
	}{
		{"Z G3", [][]byte{data, data}},
		{"E9 Z", [][]byte{data, msg('f', "")}},
		{"G3", [][]byte{data, msg('c', "")}},
	} {
		out.script(turn.server + " flush")
		receive(t, client, down.Len())
		send(t, client, turn.client...)
		expect(t, in, turn.client...)
	}
	if got := out.Stats().Received; got.Frames != 2 || got.WireBytes > got.PlainBytes/4 {
		t.Errorf("got %+v", got)
	}
}
