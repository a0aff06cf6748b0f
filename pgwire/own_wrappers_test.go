package pgwire_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// Each test here is a program that handles wrappers itself, and so cannot carry
// out the extensions which a client offers by default.

// defaultClient returns a client that has sent its startup packet, and a server's answer to it.
func defaultClient(t *testing.T, up, down *bytes.Buffer) (*pgwire.Conn, *negotiate.Agreement) {
	client := pgwire.Client(playback{Reader: down, Writer: up}, nil)
	send(t, client, hello)
	packet, err := pgwire.ReadStartup(up)
	must(t, err)
	agreed, err := negotiate.Server(packet.(*pgproto3.StartupMessage), guc.Default())
	must(t, err)
	if agreed.Reply != nil {
		t.Fatalf("the server declines %v", agreed.Reply.UnrecognizedOptions)
	}
	return client, agreed
}

func TestAServerThatPairsNoReader(t *testing.T) {
	var up, down bytes.Buffer
	client, agreed := defaultClient(t, &up, &down)
	out := &sender{t: t, CompressWriter: pgwire.NewCompressWriter(pgwire.NewSocketWriter(&down), agreed)}
	out.putAll(greeting)
	out.script("flush")
	expect(t, client, acknowledged)

	query := msg('Q', "SELECT * FROM orders\x00")
	reply := append(orders(1, 100).dataRows(), ready...)
	for range 2 {
		send(t, client, query)
		expect(t, &up, query)
		out.putAll(reply)
		out.script("flush")
		expect(t, client, reply)
	}
	if got := client.Stats().Received; got.WireBytes > got.PlainBytes/2 {
		t.Errorf("got %+v", got)
	}
}

func TestAReaderThatIsPairedLateChangesNoTerms(t *testing.T) {
	var up, down bytes.Buffer
	_, agreed := defaultClient(t, &up, &down)
	out := &sender{t: t, CompressWriter: pgwire.NewCompressWriter(pgwire.NewSocketWriter(&down), agreed)}
	out.putAll(greeting)
	pgwire.NewReader(&up).Pair(out.CompressWriter)
	if got := out.Stats().Acknowledgement(); got != "data" {
		t.Errorf("the terms are %s", got)
	}
}

func TestAPoolerThatAcknowledgesAndForwardsWrappers(t *testing.T) {
	var up, down bytes.Buffer
	client, agreed := defaultClient(t, &up, &down)
	send(t, &down, authenticated, msg('S', negotiate.AcknowledgementName+"\x00"+agreed.Acknowledgement()+"\x00"), ready)
	receive(t, client, down.Len())

	query := msg('Q', "SELECT * FROM orders\x00")
	send(t, client, query)
	expect(t, &up, query)
	upstream := newSender(t, dataMode)
	upstream.putAll(append(orders(1, 100).dataRows(), ready...))
	send(t, &down, upstream.take())
	expect(t, client, upstream.plain)
}

func TestAClientThatDecodesWrappersItself(t *testing.T) {
	var offered []string
	for name, value := range (negotiate.Offer{}).Parameters() {
		offered = append(offered, name, value)
	}
	var down bytes.Buffer
	server := pgwire.Server(playback{Reader: bytes.NewReader(startupPacket(v30, offered...)), Writer: &down}, nil)
	_, err := io.ReadAll(server)
	must(t, err)
	send(t, server, greeting)
	expect(t, &down, acknowledged)

	reply := slices.Concat(msg('T', "\x00\x00"), orders(1, 100).dataRows(), ready)
	send(t, server, reply)
	var got []byte
	decoder := codec.Decoder{Algorithm: compress.Zstd}
	for typ, body, rest, ok := wire.Cut(down.Bytes()); ok; typ, body, rest, ok = wire.Cut(rest) {
		if typ == 'z' {
			got = decodeAll(t, &decoder, got, body)
		} else {
			got = wire.Append(got, typ, body)
		}
	}
	sameBytes(t, got, reply)
	if down.Len() > len(reply)/2 {
		t.Errorf("%d bytes take %d", len(reply), down.Len())
	}
}
