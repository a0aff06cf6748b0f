package records

import (
	"bytes"
	"encoding/hex"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/testkit/streams"
	"github.com/pgpress/pgpress/internal/wire"
)

var update = flag.Bool("update", false, "record the streams in testdata anew")

// A step is one payload, and what the sender did before it.
type step struct {
	before  func(*Encoder)
	segment wire.Segment
}

// A recording is a stream that testdata holds, a payload to a line, in hex.
// Grids have their own recordings in package rows.
type recording struct {
	name    string
	options Options
	steps   []step
}

func sending(messages ...[]byte) step { return step{segment: segmentOf(slices.Concat(messages...))} }

func after(action func(*Encoder), s step) step {
	s.before = action
	return s
}

func recordings(t testing.TB) []recording {
	var writes []step
	for _, name := range slices.Sorted(maps.Keys(batchWrites)) {
		writes = append(writes, sending(batchWrites[name](smallWriter())))
	}
	stream := func(name string) (steps []step) {
		for _, s := range streams.Cut(streams.Read(t, name), func() int { return 4000 })[:8] {
			steps = append(steps, step{segment: s})
		}
		return steps
	}
	var requests, replies []step
	for _, x := range slices.Concat(exchanges, exchanges, exchanges[:1]) {
		requests = append(requests, sending(x.request))
		replies = append(replies, sending(x.reply))
	}
	var evictions []byte // by size, and then by number
	for _, c := range "abcdeab" {
		evictions = append(evictions, query(strings.Repeat(string(c), 11_000))...)
	}
	for i := range 260 {
		evictions = wire.Append(evictions, wire.Execute, []byte{0, 0, 0, byte(i >> 8), byte(i)})
	}
	copyData := encode(&pgproto3.CopyData{Data: []byte(prose(200))})
	cutQuery := query("SELECT 'stored'")
	rows := slices.Concat(
		row("2026-02-21 14:42:03+00", "same", "\x00\x07", "\x00\x00\x01\x00", int64Field(1<<60), "\x9f\x1c\xd0\x35\xee", "é~"),
		row("2026-02-21 14:47:03+00", "same", "\xff\xfe", "\x00\x00\x00\xff", int64Field(5), "", "----------"),
		encode(&pgproto3.DataRow{Values: [][]byte{nil}}))
	long := row(prose(1100))
	failure := encode(&pgproto3.ErrorResponse{Severity: "ERROR", Code: "22012", Message: prose(80)})

	return []recording{
		{"client", Options{Repeats: true, FromClient: true}, append(requests,
			sending(copyData), sending(copyData, runPortal),
			step{segment: wire.Segment{Bytes: cutQuery[:9], Starts: []int32{0}}},
			step{segment: wire.Segment{Bytes: cutQuery[9:], Continues: wire.Query}},
			after((*Encoder).forget, sending(evictions)), sending(evictions[len(evictions)-30:], runPortal))},
		{"server", Options{Repeats: true}, append(replies,
			sending(rows), sending(users, long, complete("FETCH 1")), sending(long),
			after((*Encoder).Release, sending(long)),
			after(func(e *Encoder) { e.Effort.Hurry = true }, sending(long, complete("FETCH 1"))),
			after((*Encoder).forget, sending(long)))},
		{"writes", client, writes},
		{"changes", server, stream("pgoutput4-18")},
		{"wal", server, stream("wal-18")},
		{"scope_all", Options{Repeats: true, ScopeAll: true}, []step{
			sending(account, ready), sending(failure, ready), sending(account, ready), sending(failure, ready),
		}},
	}
}

func (r recording) path() string { return filepath.Join("testdata", r.name+".hex") }

func (r recording) record(t *testing.T) {
	l := newLink(r.options)
	var lines string
	for _, s := range r.steps {
		if s.before != nil {
			s.before(l.encoder)
		}
		l.wrap(t, s.segment)
		lines += hex.EncodeToString(l.payload) + "\n"
	}
	if err := os.WriteFile(r.path(), []byte(lines), 0o644); err != nil {
		t.Fatal(err)
	}
}

func (r recording) payloads(t testing.TB) (payloads [][]byte) {
	lines, err := os.ReadFile(r.path())
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.FieldsSeq(string(lines)) {
		payload, err := hex.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		payloads = append(payloads, payload)
	}
	return payloads
}

func TestRecordedStreamsDecode(t *testing.T) {
	for _, r := range recordings(t) {
		if *update {
			r.record(t)
		}
		d := newDecoder(r.options)
		payloads := r.payloads(t)
		if len(payloads) != len(r.steps) {
			t.Fatalf("%s has %d payloads, want %d", r.path(), len(payloads), len(r.steps))
		}
		for i, payload := range payloads {
			if got, err := decodeAll(d, payload); err != nil || !bytes.Equal(got, r.steps[i].segment.Bytes) {
				t.Fatalf("%s:%d yields %.200q, %v", r.path(), i+1, got, err)
			}
		}
	}
}

func TestANoticeEmptiesTheTablesOfBothDirections(t *testing.T) {
	for _, messages := range [][]byte{nil, account, slices.Concat(users, row(prose(2000)))} {
		l := newLink(server)
		l.send(t, account)
		payload, err := l.encoder.Append(nil, segmentOf(messages), history.All)
		if err != nil {
			t.Fatal(err)
		}
		got, err := decodeAll(l.decoder, payload)
		if err != nil || !bytes.Equal(got, messages) || l.decoder.HoldsState() || l.decoder.history.BeforeSegment() != history.All {
			t.Errorf("%x yields %.100q, %v", payload, got, err)
		}
		l.send(t, account)
		l.send(t, account)
		if _, err := decodeAll(l.decoder, slices.Clone(l.payload)); err != nil {
			t.Fatal(err)
		}
		notice, _ := newLink(server).encoder.Append(nil, wire.Segment{}, history.All)
		if _, err := decodeAll(l.decoder, notice); err != nil || !bytes.Equal(notice, []byte{0x49, 0, 0}) {
			t.Fatalf("a lone notice is %x, and gives %v", notice, err)
		}
		if _, err := decodeAll(l.decoder, l.payload); err == nil {
			t.Error("a template outlives a notice")
		}
	}
}
