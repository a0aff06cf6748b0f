package records

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/wire"
)

// An exchange is a small request and its reply, without the ReadyForQuery.
type exchange struct {
	name           string
	request, reply []byte
	most           int // bytes in both payloads, once the templates are known
}

const (
	cachedStatement = "stmtcache_5c1f0e7ab39d48226fe0b1c47a9d03e85b6f12c9d07e4a38"
	ormQuery        = `SELECT "shop_user"."id", "shop_user"."email", "shop_user"."name", "shop_user"."token", ` +
		`"shop_user"."created_at" FROM "shop_user" WHERE "shop_user"."email" = 'ann@example.com' LIMIT 21`
)

var (
	accounts   = description("aid", "bid", "abalance", "filler")
	account    = slices.Concat(accounts, row("48213", "1", "0", strings.Repeat(" ", 84)), complete("SELECT 1"))
	users      = description("id", "email", "name", "token", "created_at")
	bound      = encode(&pgproto3.BindComplete{})
	runPortal  = encode(&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Sync{})
	accountKey = [][]byte{[]byte("48213")}
)

func int64Field(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

var exchanges = []exchange{
	{"narrow", query("SELECT 1"), slices.Concat(description("?column?"), row("1"), complete("SELECT 1")), 8},
	{"wide", query("SELECT * FROM pgbench_accounts WHERE aid = 48213"), account, 19},
	{
		"extended",
		slices.Concat(encode(
			&pgproto3.Parse{Query: "SELECT * FROM pgbench_accounts WHERE aid = $1"},
			&pgproto3.Bind{Parameters: accountKey, ResultFormatCodes: []int16{0}}), runPortal),
		slices.Concat(encode(&pgproto3.ParseComplete{}), bound, account), 21,
	},
	{
		"prepared",
		slices.Concat(encode(&pgproto3.Bind{PreparedStatement: "P_0", Parameters: accountKey, ResultFormatCodes: []int16{0}}), runPortal),
		slices.Concat(bound, account), 21,
	},
	{
		"binary",
		slices.Concat(encode(&pgproto3.Bind{
			PreparedStatement: cachedStatement, ParameterFormatCodes: []int16{1},
			Parameters: [][]byte{[]byte(int64Field(4711))}, ResultFormatCodes: []int16{1, 0, 0, 1, 1},
		}), runPortal),
		slices.Concat(bound, users, row(int64Field(4711), "ann@example.com", "Ann Smith",
			"\x9f\x1c\x42\x7e\xd0\x35\x4b\x86\xa1\xee\x07\x58\xc3\x6d\xb9\x24", int64Field(825_000_123_456_789)), complete("SELECT 1")), 86,
	},
	{
		"orm", query(ormQuery),
		slices.Concat(users, row("4711", "ann@example.com", "Ann Smith",
			"9f1c427e-d035-4b86-a1ee-0758c36db924", "2026-02-21 14:42:03.456789+00"), complete("SELECT 1")), 75,
	},
}

// A pair is both directions of a connection, ready to repeat one exchange.
type pair struct {
	up, down       *link
	request, reply wire.Segment
}

func newPair(x exchange) *pair {
	return &pair{
		up:      newLink(Options{Columns: true, Repeats: true, FromClient: true}),
		down:    newLink(Options{Columns: true, Repeats: true}),
		request: segmentOf(x.request),
		reply:   segmentOf(x.reply),
	}
}

// roundTrip does all that the two ends do for an exchange, and nothing else.
func (p *pair) roundTrip(t tester) {
	p.up.pass(t, p.request)
	p.down.pass(t, p.reply)
}

func (l *link) pass(t tester, s wire.Segment) {
	var err error
	l.payload, err = l.encoder.Append(l.payload[:0], s, history.Nothing)
	if err == nil {
		_, err = l.decoder.Decode(l.payload, nil)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	l.decoder.Shrink()
}

func TestASmallExchangeTakesFewBytesAndNoMemory(t *testing.T) {
	for _, x := range exchanges {
		t.Run(x.name, func(t *testing.T) {
			p := newPair(x)
			for range 3 {
				p.up.wrap(t, p.request)
				p.down.wrap(t, p.reply)
			}
			size := len(p.up.payload) + len(p.down.payload) - 2*shortCheckSize
			t.Logf("%d bytes and two checks for %d", size, len(x.request)+len(x.reply))
			if size > x.most {
				t.Errorf("want at most %d", x.most)
			}
			if p.up.encoder.HoldsState() || p.down.encoder.HoldsState() || p.down.decoder.HoldsState() {
				t.Error("a frame was opened")
			}
			if n := testing.AllocsPerRun(10, func() { p.roundTrip(t) }); n > 0 {
				t.Errorf("%v allocations", n)
			}
		})
	}
}

// BenchmarkExchange times both ends of both directions.
func BenchmarkExchange(b *testing.B) {
	all := slices.Clone(exchanges)
	for _, size := range []int{500, 1000, 4000} {
		reply := slices.Concat(description("text"), row(prose(size)), complete("SELECT 1"))
		all = append(all, exchange{name: fmt.Sprint("prose_", size), request: query("SELECT text FROM t"), reply: reply})
	}
	for _, x := range all {
		b.Run(x.name, func(b *testing.B) {
			p := newPair(x)
			for b.Loop() {
				p.roundTrip(b)
			}
			b.ReportMetric(float64(len(p.up.payload)+len(p.down.payload)), "wire-B")
		})
	}
}
