package pgwire_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/pgwire"
)

// A dialogue is a client and a server that take turns, over memory.
type dialogue struct {
	t              failer
	client, server *pgwire.Conn
	up, down       bytes.Buffer
}

func newDialogue(t failer, m mode, settings guc.Settings) *dialogue {
	d := &dialogue{t: t}
	d.client = pgwire.Client(playback{Reader: &d.down, Writer: &d.up}, &pgwire.ClientConfig{Offer: m.offer})
	d.server = pgwire.Server(playback{Reader: &d.up, Writer: &d.down}, &pgwire.Config{Settings: settings, Linger: -1})
	send(t, d.client, hello)
	expect(t, d.server, hello)
	send(t, d.server, greeting)
	receive(t, d.client, d.down.Len())
	return d
}

func (d *dialogue) close() {
	_ = d.client.Close()
	_ = d.server.Close()
}

type exchange struct{ request, reply []byte }

// sizes are an exchange's bytes on the wire.
type sizes struct{ request, reply int }

func (d *dialogue) play(e exchange) (got sizes) {
	d.t.Helper()
	send(d.t, d.client, e.request)
	got.request = d.up.Len()
	expect(d.t, d.server, e.request)
	send(d.t, d.server, e.reply)
	got.reply = d.down.Len()
	expect(d.t, d.client, e.reply)
	return got
}

func encode(messages ...pgproto3.Message) (stream []byte) {
	for _, m := range messages {
		stream, _ = m.Encode(stream)
	}
	return stream
}

func replyOf(rows table) []byte {
	var description pgproto3.RowDescription
	for _, name := range strings.Fields("id created_at total status email details") {
		description.Fields = append(description.Fields, pgproto3.FieldDescription{Name: []byte(name), DataTypeOID: 25})
	}
	return slices.Concat(encode(&description), rows.dataRows(), msg('C', fmt.Sprintf("SELECT %d\x00", len(rows))), ready)
}

func lookUp(id int) exchange {
	query := fmt.Sprintf(`SELECT "id", "created_at", "total", "status", "email", "details" FROM "orders" WHERE "id" = %d`, id)
	return exchange{encode(&pgproto3.Query{String: query}), replyOf(orders(uint64(id), 1))}
}

func TestARepeatedQueryIsSmallAndOpensNoFrame(t *testing.T) {
	d := newDialogue(t, defaultMode, guc.Default())
	defer d.close()
	d.play(lookUp(1))
	next := lookUp(2)
	if got := d.play(next); got.request > 12 || got.reply > len(next.reply)/3 {
		t.Errorf("%d and %d bytes take %+v", len(next.request), len(next.reply), got)
	}
	if stats := d.client.Stats(); stats.Sent.Frames+stats.Received.Frames > 0 {
		t.Errorf("got %+v", stats)
	}
}

func TestWhatEmptiesTheTablesOfRepeats(t *testing.T) {
	for name, c := range map[string]struct {
		framing bool
		between func(*dialogue)
	}{
		"EndFrame": {between: func(d *dialogue) {
			must(t, d.server.EndFrame())
			send(t, d.server, msg('N', "x"))
			expect(t, d.client, msg('N', "x"))
		}},
		"transaction framing": {framing: true, between: func(*dialogue) {}},
	} {
		t.Run(name, func(t *testing.T) {
			settings := guc.Default()
			settings.TransactionFrame = c.framing
			d := newDialogue(t, defaultMode, settings)
			defer d.close()
			first := d.play(lookUp(1))
			c.between(d)
			if again := d.play(lookUp(1)); again != first {
				t.Errorf("the first time takes %+v, and the second %+v", first, again)
			}
		})
	}
}

func TestSettingsThatKeepRepliesPlain(t *testing.T) {
	for name, value := range map[string]string{setMethod: "none", setThreshold: "1MB"} {
		d := newDialogue(t, defaultMode, guc.Default())
		must(t, d.server.Settings().Set(name, value))
		if e := lookUp(1); d.play(e).reply != len(e.reply) {
			t.Errorf("%s=%s: got %+v", name, value, d.server.Stats().Sent)
		}
		d.close()
	}
}

func TestEndFrameInsideAMessageWaitsForItsEnd(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for _, size := range []int{1000, 200_000} { // one is collected, the other streams
			conn, raw := r.sender(t)
			data := copyData(prose(0, size))
			send(t, conn, data[:size/2])
			must(t, conn.EndFrame())
			send(t, conn, data[size/2:])
			first := raw.written.Len()
			send(t, conn, data)
			if second := raw.written.Len() - first; second < first*9/10 {
				t.Errorf("%d bytes take %d, and then %d", size, first, second)
			}
			r.accepts(t, &raw.written, bounds{}, slices.Concat(data, data))
			must(t, conn.Close())
		}
	})
}

// literals are the ways to write a value in SQL.
var literals = []func(value string) string{
	func(v string) string { return "'" + strings.ReplaceAll(v, "'", "''") + "'" },
	func(v string) string { return "E'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(v) + "'" },
	func(v string) string { return "$tag$" + v + "$tag$" },
	func(v string) string { return "1 /* " + v + " */" },
	func(v string) string { return "1 -- " + v + "\n" },
	func(v string) string { return fmt.Sprint(len(v) * 7919) },
}

// drawExchange draws a shape, and returns what fills it with values.
func drawExchange(t *rapid.T) func(value string, seed uint64) exchange {
	literal := rapid.SampledFrom(literals).Draw(t, "literal")
	rows := rapid.SampledFrom([]int{0, 1, 3, 20, 400}).Draw(t, "rows")
	kind := rapid.SampledFrom([]string{"simple", "extended", "copy", "failed copy"}).Draw(t, "kind")
	return func(value string, seed uint64) exchange {
		text := "SELECT * FROM orders WHERE note = " + literal(value) + " ORDER BY id"
		values := orders(seed, rows)
		for _, row := range values {
			row[4] = []byte(value)
		}
		query := encode(&pgproto3.Query{String: text})
		switch kind {
		case "extended":
			bind := &pgproto3.Bind{Parameters: [][]byte{[]byte(value)}}
			request := encode(&pgproto3.Parse{Query: text}, bind, &pgproto3.Execute{}, &pgproto3.Sync{})
			return exchange{request, slices.Concat(msg('1', ""), msg('2', ""), replyOf(values))}
		case "copy":
			return exchange{slices.Concat(query, values.copyData(8192), msg('c', "")), replyOf(nil)}
		case "failed copy":
			return exchange{slices.Concat(query, values.copyData(8192)), slices.Concat(msg('E', value), ready)}
		}
		return exchange{query, replyOf(values)}
	}
}

func TestAFailedCopySharesNoHistoryWithTheNext(t *testing.T) {
	line := func(seed byte) []byte { return msg('d', fmt.Sprintf("%x\n", noise(seed, 200))) }
	begin := exchange{encode(&pgproto3.Query{String: "COPY t FROM STDIN"}), encode(&pgproto3.CopyInResponse{})}
	failure := slices.Concat(msg('E', "C22P02\x00\x00"), ready)
	for _, m := range []mode{defaultMode, dataMode} {
		sizeAfter := func(earlier []byte) int {
			d := newDialogue(t, m, guc.Default())
			defer d.close()
			d.play(begin)
			d.play(exchange{earlier, failure}) // The client sends no CopyDone.
			d.play(begin)
			return d.play(exchange{line(1), failure}).request
		}
		if same, other := sizeAfter(line(1)), sizeAfter(line(2)); same != other {
			t.Errorf("%s: a line takes %d bytes after the same line, and %d after another", m.name, same, other)
		}
	}
}

func TestNoValueCarriesOver(t *testing.T) {
	values := rapid.StringMatching(`[a-z0-9 ',";\\-]{0,40}(secret-token){0,30}`)
	property.Check(t, func(t *rapid.T) {
		one := newDialogue(t, defaultMode, guc.Default())
		other := newDialogue(t, defaultMode, guc.Default())
		defer one.close()
		defer other.close()
		guess := values.Draw(t, "guess")
		for range rapid.IntRange(1, 5).Draw(t, "earlier") {
			fill := drawExchange(t)
			one.play(fill(guess, 1))
			other.play(fill(values.Draw(t, "value"), rapid.Uint64().Draw(t, "seed")))
		}
		for range 3 {
			later := drawExchange(t)(guess, 1)
			if a, b := one.play(later), other.play(later); a != b {
				t.Fatalf("after the same values an exchange takes %+v, and after others %+v", a, b)
			}
		}
	})
}

func TestTheClientForgetsBeforeItsDriverSeesTheEndOfATransaction(t *testing.T) {
	settings := permissive()
	settings.TransactionFrame = true
	d := newDialogue(t, fullMode, settings)
	defer d.close()
	if first, again := d.play(lookUp(1)), d.play(lookUp(1)); again != first {
		t.Errorf("the first time takes %+v, and the second %+v", first, again)
	}
}

func TestARequestMayCrossTheStartOfCopyBoth(t *testing.T) {
	d := newDialogue(t, defaultMode, guc.Default())
	defer d.close()
	send(t, d.client, msg('S', ""))
	send(t, d.server, msg('W', "\x00\x00\x00"))
	expect(t, d.server, msg('S', ""))
}
