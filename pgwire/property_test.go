package pgwire_test

import (
	"bytes"
	"io"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

var material = bytes.Join([][]byte{prose(1, 150_000), noise(1, 100_000), make([]byte, 50_000), prose(2, 150_000)}, nil)

func drawMessage(t *rapid.T, types string) (byte, []byte) {
	typ := rapid.SampledFrom([]byte(types)).Draw(t, "type")
	if typ == 'Z' {
		return typ, []byte{rapid.SampledFrom([]byte("ITE")).Draw(t, "status")}
	}
	most := rapid.SampledFrom([]int{10, 10, 120, 120, 120, 120, 3000, 3000, 40_000, 300_000}).Draw(t, "most")
	return typ, material[rapid.IntRange(0, 150_000).Draw(t, "from"):][:most-rapid.IntRange(0, most).Draw(t, "less")]
}

func drawSetting(t *rapid.T, m mode) string {
	choices := []string{
		"G=none", "G=zstd", "G=zstd:4", "G=zstd:-1", "G_threshold=0", "G_threshold=100", "G_threshold=100000",
		"G_number_messages=0", "G_number_messages=1", "G_number_messages=3", "G_transaction_frame=on", "G_transaction_frame=off",
	}
	if m.offer.Format == negotiate.CompressedMessages {
		choices = append(choices, "G=lz4", "G="+m.offer.Method.String()+":3")
	}
	return rapid.SampledFrom(choices).Draw(t, "setting")
}

// A dribble cuts reads to the given sizes, in turn.
type dribble struct {
	io.Reader
	sizes []int
	turn  int
}

func (d *dribble) Read(p []byte) (int, error) {
	d.turn++
	return d.Reader.Read(p[:min(len(p), d.sizes[d.turn%len(d.sizes)])])
}

func drawSizes(t *rapid.T) []int {
	return append(rapid.SliceOfN(rapid.IntRange(1, 70_000), 1, 5).Draw(t, "sizes"), 20_000)
}

func TestAnySequenceComesOutAsItWentIn(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		property.Check(t, func(t *rapid.T) {
			s := newSender(t, m)
			defer s.Close()
			var sent bytes.Buffer
			client := clientOf(t, m, s.greeting, &dribble{Reader: io.TeeReader(&s.wire, &sent), sizes: drawSizes(t)}, io.Discard)
			defer client.Close()
			put := func(t *rapid.T) { s.put(drawMessage(t, "DDDDddT12cCENSAZZ")) }
			putTable := func(t *rapid.T) { s.putAll(drawTable(t, rapid.SampledFrom([]byte("Dd")).Draw(t, "type"))) }
			flush := func(t *rapid.T) {
				s.script("flush")
				expect(t, client, s.plain)
				s.plain = nil
			}
			t.Repeat(map[string]func(*rapid.T){
				"put": put, "put again": put, "put a table": putTable, "flush": flush,
				"end": func(*rapid.T) { s.script("end") },
				"set": func(t *rapid.T) { s.script(drawSetting(t, m)) },
			})
			flush(t)
			if rest, err := io.ReadAll(client); len(rest) > 0 || err != nil {
				t.Fatalf("%d more bytes, %v", len(rest), err)
			}
			if got, want := client.Stats().Received, s.Stats().Sent; got != want || want.WireBytes != int64(len(s.greeting)+sent.Len()) {
				t.Fatalf("%d bytes count as %+v sent and %+v received", len(s.greeting)+sent.Len(), want, got)
			}
			if m.listsTypes() {
				shape(t, m, sent.Bytes()) // It checks the lists of types.
			}
		})
	})
}

func TestAnyStreamCutAnywherePassesThroughTheWrappers(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		property.Check(t, func(t *rapid.T) { anyStreamPasses(t, m) })
	})
}

func anyStreamPasses(t *rapid.T, m mode) {
	var up, down bytes.Buffer
	client := pgwire.Client(playback{Reader: &down, Writer: &up}, &pgwire.ClientConfig{Offer: m.offer})
	server := pgwire.Server(playback{Reader: &up, Writer: &down}, unbuffered())
	defer server.Close()
	defer client.Close()
	relay(t, client, server, hello)
	send(t, server, greeting)
	receive(t, client, down.Len())
	if got := client.Stats().Extensions; got != m.extensions() {
		t.Fatalf("the extensions are %+v", got)
	}
	for range 2 {
		relay(t, client, server, drawStream(t, "ddddcfHQ"))
		relay(t, server, client, drawStream(t, "DDDDdTCENZ"))
	}
}

// drawStream mixes arbitrary messages with results and COPYs of a real table.
func drawStream(t *rapid.T, types string) []byte {
	var stream []byte
	for range rapid.IntRange(0, 12).Draw(t, "messages") {
		typ, body := drawMessage(t, types)
		if (typ == 'D' || typ == 'd') && rapid.Bool().Draw(t, "real") {
			stream = append(stream, drawTable(t, typ)...)
		} else {
			stream = wire.Append(stream, typ, body)
		}
	}
	return stream
}

// drawTable returns DataRows, or CopyData that is cut at line ends or anywhere.
func drawTable(t *rapid.T, typ byte) []byte {
	rows := orders(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{1, 3, 10, 100, 900}).Draw(t, "rows"))
	if typ == 'D' {
		return rows.dataRows()
	}
	return rows.copyData(rapid.SampledFrom([]int{0, 77, 8192, 70_000}).Draw(t, "cut"))
}

func relay(t *rapid.T, from io.Writer, to io.Reader, stream []byte) {
	_, err := io.Copy(from, &dribble{Reader: bytes.NewReader(stream), sizes: drawSizes(t)})
	must(t, err)
	expect(t, to, stream)
}
