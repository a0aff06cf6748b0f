package pgwire_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/memconn"
	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// A talk is what the two ends say in turn, the client first.
type talk [][]byte

// A memoryPair is both ends, for one goroutine. Each array has the client's entry first.
type memoryPair struct {
	ends [2]*pgwire.Conn
	sent [2]bytes.Buffer
}

func newMemoryPair(t failer, m mode, budget *pgwire.Budget) *memoryPair {
	p := new(memoryPair)
	p.ends[0] = pgwire.Client(memconn.New(&p.sent[1], &p.sent[0]), &pgwire.ClientConfig{Offer: m.offer, Budget: budget})
	p.ends[1] = pgwire.Server(memconn.New(&p.sent[0], &p.sent[1]), &pgwire.Config{Settings: permissive(), Linger: -1, Budget: budget})
	logIn(t, p.ends[0], p.ends[1])
	return p
}

func (p *memoryPair) close() {
	p.ends[0].Close()
	p.ends[1].Close()
}

// carry returns the size of a talk on the wire.
func (p *memoryPair) carry(t failer, turns talk) (size int) {
	for i, turn := range turns {
		send(t, p.ends[i%2], turn)
		size += p.sent[i%2].Len()
		expect(t, p.ends[1-i%2], turn)
	}
	return size
}

func (m mode) sizeOf(t failer, budget *pgwire.Budget, turns talk) int {
	p := newMemoryPair(t, m, budget)
	defer p.close()
	return p.carry(t, turns)
}

func encoded(messages ...pgproto3.Message) (stream []byte) {
	for _, m := range messages {
		stream, _ = m.Encode(stream)
	}
	return stream
}

func request(format string, args ...any) []byte { return msg('Q', fmt.Sprintf(format, args...)+"\x00") }

func fields(values ...string) (all [][]byte) {
	for _, v := range values {
		all = append(all, []byte(v))
	}
	return all
}

func dataRow(values ...string) []byte { return encoded(&pgproto3.DataRow{Values: fields(values...)}) }

func execution(statement string, values ...string) []byte {
	return encoded(&pgproto3.Bind{PreparedStatement: statement, Parameters: fields(values...)}, &pgproto3.Execute{})
}

// A padding is how many other rows stand before the one that matters.
type padding int

func (n padding) rows(row func(x, y string) []byte, x, y string) (rows []byte) {
	for i := range int(n) {
		rows = append(rows, row(sample.Word(i)+" "+sample.Word(i%7), sample.Word(i+1000))...)
	}
	return append(rows, row(x, y)...)
}

func replicated(content string) []byte {
	return copyData(slices.Concat([]byte("w"), make([]byte, 24), []byte(content)))
}

func change(table byte) func(x, y string) []byte {
	return func(x, y string) []byte {
		content := []byte{'I', 0, 0, 0x40, table, 'N', 0, 2}
		for _, v := range []string{x, y} {
			content = append(binary.BigEndian.AppendUint32(append(content, 't'), uint32(len(v))), v...)
		}
		return replicated(string(content))
	}
}

// places returns, for each pair of places that the promise separates, a talk that has x in one and y in the other.
func places(n padding, x, y string) map[string]talk {
	both := func(row func(x, y string) []byte) []byte { return n.rows(row, x, y) }
	first := func(row func(x, y string) []byte) []byte { return n.rows(row, x, "") }
	second := func(row func(x, y string) []byte) []byte { return n.rows(row, y, "") }
	text := func(format string) func(x, y string) []byte {
		return func(x, y string) []byte { return fmt.Appendf(nil, format, x, y) }
	}
	row := func(x, y string) []byte { return dataRow(x, y) }
	line := func(x, y string) []byte { return copyData(text("%s\t%s\n")(x, y)) }
	tuple := func(x, y string) []byte { return row(x, y)[wire.HeaderSize:] }
	run := func(statement string) func(x, y string) []byte {
		return func(x, y string) []byte { return execution(statement, x, y) }
	}
	upload := func(options string, data []byte, size int) talk {
		var pieces []byte
		for piece := range slices.Chunk(data, size) {
			pieces = append(pieces, copyData(piece)...)
		}
		return talk{request("COPY t FROM STDIN %s", options), msg('G', "\x00\x00\x02\x00\x00\x00\x00"), append(pieces, msg('c', "")...)}
	}
	stream := func(messages ...[]byte) talk {
		return talk{request("START_REPLICATION SLOT s LOGICAL 0/0"), slices.Concat(msg('W', "\x00\x00\x00"), slices.Concat(messages...))}
	}
	fetch := func(portal string) []byte {
		return encoded(&pgproto3.Execute{Portal: portal, MaxRows: 9}, &pgproto3.Sync{})
	}
	selected, fetched, suspended, sync := msg('C', "SELECT 1\x00"), msg('C', "FETCH 1\x00"), msg('s', ""), msg('S', "")
	begin, commit := replicated("B"+strings.Repeat("\x00", 20)), replicated("C"+strings.Repeat("\x00", 25))
	return map[string]talk{
		"columns of a result":         {request("q"), slices.Concat(both(row), selected, ready)},
		"columns of a huge row":       {request("q"), slices.Concat(dataRow(x, y, string(prose(1, 200<<10))), selected, ready)},
		"results of one request":      {request("q; q"), slices.Concat(first(row), selected, second(row), selected, ready)},
		"results of two requests":     {request("q"), slices.Concat(first(row), selected, ready), request("q"), slices.Concat(second(row), selected, ready)},
		"pages of two portals":        {fetch("a"), slices.Concat(first(row), suspended, ready), fetch("b"), slices.Concat(second(row), suspended, ready)},
		"pipelined portals":           {slices.Concat(fetch("a"), fetch("b")), slices.Concat(first(row), suspended, ready, second(row), suspended, ready)},
		"pages of two cursors":        {request("FETCH a"), slices.Concat(first(row), fetched, ready), request("FETCH b"), slices.Concat(second(row), fetched, ready)},
		"a page and a statement":      {request("FETCH a"), slices.Concat(first(row), fetched, ready), request("q"), slices.Concat(second(row), selected, ready)},
		"columns of COPY TO":          {request("COPY t TO STDOUT"), slices.Concat(msg('H', "\x00\x00\x02\x00\x00\x00\x00"), both(line), msg('c', ""), ready)},
		"two COPYs":                   slices.Concat(upload("", first(text("%s\t%s\n")), 1000), talk{ready}, upload("", second(text("%s\t%s\n")), 1000)),
		"columns of COPY FROM":        upload("", both(text("%s\t%s\n")), 1000),
		"columns of CSV":              upload("CSV", both(text("\"%s\",%s\r\n")), 8192),
		"columns of binary COPY":      upload("BINARY", slices.Concat([]byte("PGCOPY\n\xff\r\n"), make([]byte, 9), both(tuple)), 1000),
		"places in VALUES":            {request("INSERT INTO t VALUES %s(1, 2)", both(text("('%s', '%s'), ")))},
		"literals of like statements": {request("%s", both(text("UPDATE t SET a = '%s' WHERE b = '%s';")))},
		"two statements":              {request("INSERT INTO t VALUES %s(1); INSERT INTO u VALUES %s(1)", first(text("('%s', '%s'), ")), second(text("('%s', '%s'), ")))},
		"two queries":                 {slices.Concat(request("%s", first(text("CALL f('%s', '%s');"))), request("%s", second(text("CALL f('%s', '%s');"))))},
		"parameters":                  {slices.Concat(both(run("s")), sync)},
		"statements of a pipeline":    {slices.Concat(first(run("s")), second(run("t")), sync)},
		"two pipelines":               {slices.Concat(first(run("s")), sync, second(run("s")), sync)},
		"replicated columns":          stream(begin, both(change(1)), commit),
		"replicated tables":           stream(begin, first(change(1)), second(change(2)), commit),
		"replicated transactions":     stream(begin, first(change(1)), commit, begin, second(change(1)), commit),
	}
}

// If two values are never compared, a size is the sum of a term for each.
func TestValuesInSeparatePlacesAreNeverCompared(t *testing.T) {
	t.Parallel()
	const rounding = 8
	r, seenUnder := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for _, c := range []struct {
		others padding
		size   int
	}{{0, 60}, {0, 1100}, {3, 200}, {40, 60}, {40, 3000}, {1500, 200}} {
		value := func() string {
			// XLogData begins with the same letter.
			return "w" + string(sample.Repeat(c.size, " ", func() []byte { return []byte(sample.Word(r.Int())) })[:c.size])
		}
		a, b := value(), value()
		aa, bb, ab, ba := places(c.others, a, a), places(c.others, b, b), places(c.others, a, b), places(c.others, b, a)
		for place := range aa {
			gain := func(m mode, budget *pgwire.Budget) int {
				gain := m.sizeOf(t, budget, ab[place]) + m.sizeOf(t, budget, ba[place]) - m.sizeOf(t, budget, aa[place]) - m.sizeOf(t, budget, bb[place])
				return max(gain, -gain)
			}
			for memory, budget := range map[string]*pgwire.Budget{"memory": nil, "no memory": pgwire.NewBudget(0)} {
				if gain := gain(defaultMode, budget); gain > rounding {
					t.Errorf("%s, %+v, %s: equal values change the size by %d bytes", place, c, memory, gain)
				}
			}
			if c.size == 1100 && gain(scopeAllMode, nil) <= rounding {
				t.Errorf("%s: the test cannot see values being compared in one zstd stream", place)
			}
			seenUnder[place] = seenUnder[place] || c.size == 1100 && gain(dataMode, nil) > rounding
		}
	}
	if !seenUnder["columns of a result"] || !seenUnder["results of one request"] || !seenUnder["replicated transactions"] {
		t.Errorf("the test sees the standard format compare only %v", seenUnder)
	}
}

// guessKey finds a key in one column, character by character, from the sizes of rows whose other column it chooses.
func guessKey(t *testing.T, m mode, prefix, key string) (guess string) {
	const alphabet = "0123456789abcdef"
	p := newMemoryPair(t, m, nil)
	defer p.close()
	for range key {
		var sizes [len(alphabet)]int
		for i := range sizes {
			for filler := range 12 { // Each moves the rounding to whole bytes.
				size := func(end string) int {
					text := strings.Repeat("Lorem ipsum ", 92) + strings.ToUpper(sample.Word(filler)) + prefix + guess + end
					return p.carry(t, talk{request("q"), slices.Concat(dataRow(prefix+key, text), ready)})
				}
				// The two have the same letters, so only a match makes a difference.
				sizes[i] += size(alphabet[i:i+1]+"{}") - size("{}"+alphabet[i:i+1])
			}
		}
		guess += string(alphabet[slices.Index(sizes[:], slices.Min(sizes[:]))])
	}
	return guess
}

func TestAKeyCannotBeReadFromSizes(t *testing.T) {
	t.Parallel()
	const prefix, key = "api_key_live_", "9f1c427ed0354b86a1ee0758"
	if guess := guessKey(t, dataMode, prefix, key); guess != key {
		t.Errorf("even under the standard format the guess is %s", guess)
	}
	if one, other := guessKey(t, defaultMode, prefix, key), guessKey(t, defaultMode, prefix, "0123456789abcdef01234567"); one[:3] == key[:3] || other[:3] == "012" {
		t.Errorf("the guesses are %s and %s", one, other)
	}
}

func TestAFlippedBitGivesNoWrongMessage(t *testing.T) {
	t.Parallel()
	const flips = 10_000
	table, r := orders(1, 60), rand.New(rand.NewPCG(1, 1))
	talks := []talk{
		{request("TABLE orders"), slices.Concat(table.dataRows(), msg('C', "SELECT 60\x00"), ready)},
		{request("TABLE orders LIMIT 1"), slices.Concat(table[:1].dataRows(), msg('C', "SELECT 1\x00"), ready)},
		{request("SELECT * FROM orders WHERE id = 4711")},
		{table.copyData(2000)},
		places(30, "x", "y")["parameters"],
	}
	wrong, counted := 0, int64(0)
	for i := range flips {
		p, turns := newMemoryPair(t, defaultMode, nil), talks[i%len(talks)]
		last := len(turns) - 1
		p.carry(t, turns[:last])
		send(t, p.ends[last%2], turns[last])
		sent := p.sent[last%2].Bytes()
		sent[r.IntN(len(sent))] ^= 1 << r.IntN(8)
		got, err := io.ReadAll(p.ends[1-last%2])
		if !errors.Is(err, pgwire.ErrProtocol) && !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("flip %d: %v", i, err)
		}
		if !bytes.HasPrefix(turns[last], got) {
			wrong++
			t.Logf("flip %d: %.60q", i, got)
		}
		counted += p.ends[1-last%2].Stats().Received.Damaged
		p.close()
	}
	// Checks of 16 bits let one flip in 65,536 pass.
	if wrong > 1 || counted < flips*3/4 {
		t.Errorf("%d flips gave a wrong message, and %d were counted as damage", wrong, counted)
	}
}
