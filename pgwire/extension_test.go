package pgwire_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

func TestShapesOfScopeAll(t *testing.T) {
	checkShapes(t, scopeAllMode, []shapeCase{
		{"everything", "T9 D1 C9 Z flush A9 flush E9 Z", "z[TDCZ] z[A] z[EZ]"},
		{"transaction frames", "G_transaction_frame=on C9 Zt flush C9 Z C9 Z", "z[C] Z z[C]$ Z z[C]$ Z"},
		{"plain messages in between", "C9 G=none C9 G=zstd C9 end C9", "z[C]$ C z[C]$ z[C]"},
	})
}

func TestAnExtensionThatIsForbiddenLeavesTheStandardFormat(t *testing.T) {
	exchange := func(offer negotiate.Offer) []byte {
		var up, down, both bytes.Buffer
		forbidding := guc.Default()
		forbidding.AllowColumns = false
		forbidding.AllowRepeats = false
		client := pgwire.Client(playback{Reader: io.TeeReader(&down, &both), Writer: &up}, &pgwire.ClientConfig{Offer: offer})
		server := pgwire.Server(playback{Reader: io.TeeReader(&up, &both), Writer: &down}, &pgwire.Config{Settings: forbidding})
		send(t, client, hello)
		expect(t, server, hello)
		send(t, server, greeting)
		expect(t, client, acknowledged)
		both.Reset()
		request := [][]byte{msg('Q', string(prose(0, 500))), msg('d', string(prose(0, 5000))), msg('c', "")}
		send(t, client, request...)
		expect(t, server, request...)
		send(t, server, row, row, ready)
		expect(t, client, row, row, ready)
		return both.Bytes()
	}
	for _, m := range extendedModes {
		sameBytes(t, exchange(m.offer), exchange(dataMode.offer))
	}
}

func TestColumnsSaveBytesInBothDirections(t *testing.T) {
	var rows, lines []byte
	for i := range 20_000 {
		id := fmt.Sprint(1_000_000 + i)
		at := time.Unix(int64(37*i), 0).UTC().Format(time.DateTime)
		rows, _ = (&pgproto3.DataRow{Values: [][]byte{[]byte(id), []byte(at)}}).Encode(rows)
		lines = fmt.Appendf(lines, "%s\t%s\n", id, at)
	}
	var copied []byte
	for part := range slices.Chunk(lines, 8192) {
		copied = append(copied, msg('d', string(part))...)
	}
	traffic := func(m mode) pgwire.Stats {
		client, server := connect(t, m, unbuffered())
		written := background(func() error { _, err := client.Write(copied); return err })
		expect(t, server, copied)
		must(t, written())
		written = background(func() error { _, err := server.Write(rows); return err })
		expect(t, client, rows)
		must(t, written())
		return client.Stats()
	}
	standard := traffic(dataMode)
	for _, m := range []mode{defaultMode, columnsMode, fullMode} {
		if got := traffic(m); got.Sent.WireBytes > standard.Sent.WireBytes/4 || got.Received.WireBytes > standard.Received.WireBytes/4 {
			t.Errorf("%s: %+v, against %+v", m.name, got, standard)
		}
	}
}
