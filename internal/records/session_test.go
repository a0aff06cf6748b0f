package records

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/testkit/streams"
	"github.com/pgpress/pgpress/internal/wire"
)

// These tests send the traffic that becomes paths, cut anywhere.

// sendCut wraps all messages, in segments of random sizes up to most. Now and then the sender loses its memory.
func (l *link) sendCut(t tester, messages []byte, seed uint64, most int) {
	t.Helper()
	r := rand.New(rand.NewPCG(seed, 0))
	segments := streams.Cut(messages, func() int { return 1 + r.IntN(most) })
	for i, s := range segments {
		s.Unfinished = i+1 < len(segments) && len(segments[i+1].Head()) > 0
		l.wrap(t, s)
		if r.IntN(30) == 0 {
			l.encoder.Release()
		}
	}
	l.endFrame()
}

// A writer makes the requests of drivers that write many rows.
type writer struct {
	*rand.Rand
	columns []sample.Generator
	rows    int
}

func (w writer) literals(row int) string {
	var items []string
	for _, value := range w.columns {
		v := strings.ReplaceAll(string(value(w.Rand, row)), "\x00", "")
		quoted := "'" + strings.ReplaceAll(v, "'", "''") + "'"
		switch {
		case v == "":
			quoted = "NULL"
		case strings.Trim(v, "-0123456789.") == "":
			quoted = v
		case w.IntN(40) == 0:
			quoted = pick(w.Rand, quoted+"::text", "E"+quoted, "ARRAY["+quoted+", 1]", "f(1, "+quoted+")", "DEFAULT", "$$"+v+"$$", "/* a */"+quoted)
		}
		items = append(items, quoted)
	}
	return strings.Join(items, ", ")
}

func (w writer) parameters(first, rows int) (values [][]byte) {
	for row := range rows {
		for _, value := range w.columns {
			values = append(values, value(w.Rand, first+row))
		}
	}
	return values
}

func (w writer) placeholders(row int) string {
	var items []string
	for column := range w.columns {
		items = append(items, fmt.Sprint("$", 1+row*len(w.columns)+column))
	}
	return strings.Join(items, ",")
}

func (w writer) join(separator string, item func(row int) string) string {
	items := make([]string, w.rows)
	for row := range items {
		items[row] = item(row)
	}
	return strings.Join(items, separator)
}

var batchWrites = map[string]func(w writer) []byte{
	"values": func(w writer) []byte { return query("INSERT INTO t VALUES (" + w.join("), (", w.literals) + ")") },
	"in":     func(w writer) []byte { return query("DELETE FROM t WHERE a IN (" + w.join(",", w.literals) + ")") },
	"inserts": func(w writer) []byte {
		return query(w.join(";\n", func(row int) string { return "INSERT INTO t VALUES (" + w.literals(row) + ")" }))
	},
	"cases": func(w writer) []byte {
		return query("UPDATE t SET a = CASE " + w.join(" ", func(row int) string {
			return fmt.Sprintf("WHEN (id = %d) THEN ROW(%s)", row, w.literals(row))
		}) + " ELSE NULL END")
	},
	"placeholders": func(w writer) []byte {
		return slices.Concat(encode(
			&pgproto3.Parse{Name: "s", Query: "INSERT INTO t VALUES (" + w.join("),(", w.placeholders) + ")"},
			&pgproto3.Bind{PreparedStatement: "s", Parameters: w.parameters(0, w.rows)}), runPortal)
	},
	"executions": func(w writer) (requests []byte) {
		reparses := w.IntN(2) == 0
		for row := range w.rows {
			name := "s"
			if reparses {
				name = fmt.Sprint("s", row)
			}
			if reparses || row == 0 {
				requests = append(requests, encode(&pgproto3.Parse{Name: name, Query: "INSERT INTO t VALUES (" + w.placeholders(0) + ")"})...)
			}
			requests = append(requests, encode(&pgproto3.Bind{PreparedStatement: name, Parameters: w.parameters(row, 1)},
				&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{})...)
		}
		return append(requests, encode(&pgproto3.Sync{})...)
	},
}

// damage changes a few bytes in the bodies of messages.
func damage(messages []byte, r *rand.Rand, rarity int) []byte {
	messages = slices.Clone(messages)
	for _, body, rest, ok := wire.Cut(messages); ok; _, body, rest, ok = wire.Cut(rest) {
		for len(body) > 0 && r.IntN(rarity) == 0 {
			body[r.IntN(min(len(body), pick(r, 8, 40, 1<<20)))] = pick(r, []byte("\x00\x00\x01\xff'\"(),;$-\\wIUKNtn")...)
		}
	}
	return messages
}

var segmentSizes = rapid.SampledFrom([]int{20, 300, 8 << 10, MaxSegment - wire.HeaderSize})

func TestBatchWritesComeOutIdentical(t *testing.T) {
	t.Parallel()
	names := slices.Sorted(maps.Keys(batchWrites))
	property.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		r := rand.New(rand.NewPCG(seed, 1))
		var requests []byte
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 4).Draw(t, "writes") {
			w := writer{Rand: r, rows: pick(r, 1, 3, 13, 40, 300)}
			for range 1 + r.IntN(5) {
				w.columns = append(w.columns, sample.WithOddValues(pick(r, sample.Columns...).Value, pick(r, 5, 1000)))
			}
			requests = append(requests, batchWrites[name](w)...)
		}
		o := client
		o.ScopeAll = rapid.Bool().Draw(t, "scope all")
		requests = damage(requests, r, rapid.SampledFrom([]int{1 << 30, 20, 2}).Draw(t, "rarity"))
		newLink(o).sendCut(t, requests, seed, segmentSizes.Draw(t, "most"))
	})
}

// replicating returns a server's link that has seen the request for a stream.
func replicating(name string) *link {
	l, request := newLink(server), "START_REPLICATION SLOT s LOGICAL 0/0"
	if kind, _, _ := strings.Cut(name, "-"); kind == "wal" {
		request = "START_REPLICATION 0/0"
	} else if kind == "backup" {
		request = "BASE_BACKUP"
	}
	l.encoder.history.Received(wire.Whole(wire.Query, []byte(request+"\x00")))
	return l
}

// firstMessages returns the whole messages within a size.
func firstMessages(messages []byte, size int) []byte {
	rest := messages[:min(len(messages), size)]
	for _, _, after, ok := wire.Cut(rest); ok; _, _, after, ok = wire.Cut(rest) {
		rest = after
	}
	return messages[:min(len(messages), size)-len(rest)]
}

func TestReplicationAndItsLookAlikesComeOutIdentical(t *testing.T) {
	t.Parallel()
	names, recorded := slices.Concat(streams.Logical, streams.Physical), map[string][]byte{}
	for _, name := range names {
		recorded[name] = streams.Read(t, name)
	}
	property.Check(t, func(t *rapid.T) {
		name, seed, most := rapid.SampledFrom(names).Draw(t, "stream"), rapid.Uint64().Draw(t, "seed"), segmentSizes.Draw(t, "most")
		rarity := rapid.SampledFrom([]int{1 << 30, 100, 3}).Draw(t, "rarity")
		messages := damage(firstMessages(recorded[name], 500*min(most, 2000)), rand.New(rand.NewPCG(seed, 1)), rarity)
		replicating(rapid.SampledFrom([]string{name, name, "pgoutput", "wal"}).Draw(t, "announced")).sendCut(t, messages, seed, most)
	})
}

func TestAThousandTablesStayWithinOneConnectionsMemory(t *testing.T) {
	stream := encode(&pgproto3.CopyBothResponse{})
	for i := range 30_000 {
		change := binary.BigEndian.AppendUint32(append(append([]byte{'w'}, make([]byte, 24)...), 'I'), uint32(16384+i%1000))
		change = append(change, 'N', 0, 6)
		for column := range 6 {
			value := sample.Text("%s", sample.Word(i*column))
			change = append(binary.BigEndian.AppendUint32(append(change, 't'), uint32(len(value))), value...)
		}
		stream = wire.Append(stream, wire.CopyData, change)
	}
	l := replicating("pgoutput")
	l.send(t, stream)
	l.payload = nil
	with := liveHeap()
	runtime.KeepAlive(l)
	held := with - liveHeap()
	t.Logf("%d bytes", held)
	if held > 2*3<<20 || held < 1<<20 {
		t.Errorf("the two ends hold %d bytes", held)
	}
	runtime.KeepAlive(stream)
}

// wholeMessages makes messages of any bytes: each has a type, and a size of two bytes.
func wholeMessages(data []byte) (messages []byte) {
	for len(data) >= 3 {
		size := min(int(binary.BigEndian.Uint16(data[1:])), len(data)-3)
		messages = wire.Append(messages, data[0], data[3:3+size])
		data = data[3+size:]
	}
	return messages
}

func shortHeaders(messages []byte) (data []byte) {
	for typ, body, rest, ok := wire.Cut(messages); ok; typ, body, rest, ok = wire.Cut(rest) {
		data = append(binary.BigEndian.AppendUint16(append(data, typ), uint16(len(body))), body...)
	}
	return data
}

func smallWriter() writer {
	return writer{rand.New(rand.NewPCG(1, 1)), []sample.Generator{sample.Columns[0].Value, sample.Columns[9].Value, sample.Columns[14].Value}, 14}
}

func FuzzCutMessages(f *testing.F) {
	senders := []func() *link{
		func() *link { return newLink(client) },
		func() *link { return newLink(Options{Columns: true, Repeats: true, ScopeAll: true, FromClient: true}) },
		func() *link { return replicating("pgoutput") },
		func() *link { return replicating("wal") },
	}
	for _, write := range batchWrites {
		f.Add(shortHeaders(write(smallWriter())), uint8(0), uint16(5000))
		f.Add(shortHeaders(write(smallWriter())), uint8(1), uint16(100))
	}
	for _, name := range streams.Logical {
		f.Add(shortHeaders(firstMessages(streams.Read(f, name), 3000)), uint8(2), uint16(500))
	}
	f.Add(shortHeaders(bytes.Repeat(encode(&pgproto3.CopyData{Data: []byte("1;\"a,b\";2,5\r\n")}), 9)), uint8(0), uint16(30))
	f.Fuzz(func(t *testing.T, data []byte, sender uint8, most uint16) {
		senders[int(sender)%len(senders)]().sendCut(t, wholeMessages(data), 1, int(most)+1)
	})
}
