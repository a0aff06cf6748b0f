package repeats

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

var update = flag.Bool("update", false, "record the streams in testdata anew")

const recordLimit = MaxBody + wire.HeaderSize

func encode(messages ...pgproto3.Message) (stream []byte) {
	for _, m := range messages {
		var err error
		if stream, err = m.Encode(stream); err != nil {
			panic(err)
		}
	}
	return stream
}

func query(text string) []byte { return encode(&pgproto3.Query{String: text}) }

func complete(tag string) []byte { return encode(&pgproto3.CommandComplete{CommandTag: []byte(tag)}) }

func row(fields ...string) []byte {
	var r pgproto3.DataRow
	for _, field := range fields {
		r.Values = append(r.Values, []byte(field))
	}
	return encode(&r)
}

func randomHex(seed byte, size int) string {
	p := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(p) // it never fails
	return hex.EncodeToString(p)
}

// roundTrip checks that messages arrive, and returns their compact form.
func roundTrip(t *testing.T, e *Encoder, d *Decoder, messages []byte) []byte {
	t.Helper()
	compact := e.Append(nil, messages)
	var out pool.Buffer
	defer out.Release()
	if err := d.Decode(&out, compact, len(messages)); err != nil || !bytes.Equal(out.B, messages) {
		t.Fatalf("sent %.200q\n got %.200q, %v", messages, out.B, err)
	}
	return compact
}

func TestAStatementsNameIsSentOnce(t *testing.T) {
	e, d := &Encoder{FromClient: true}, new(Decoder)
	name := func(i int) string { return "stmtcache_" + randomHex(byte(i), 48) }
	for i := range 100 {
		roundTrip(t, e, d, encode(&pgproto3.Parse{Name: name(i), Query: "SELECT"}, &pgproto3.Describe{ObjectType: 'S', Name: name(i)}))
	}
	roundTrip(t, e, d, encode(&pgproto3.Bind{PreparedStatement: name(0)}))
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(100) {
		if size := len(roundTrip(t, e, d, encode(&pgproto3.Bind{PreparedStatement: name(i)}))); size > 2 {
			t.Fatalf("a Bind of statement %d takes %d bytes", i, size)
		}
	}
}

var bound = encode(&pgproto3.BindComplete{}, &pgproto3.NoData{})

func TestTheRepliesOfAPipelineCostNextToNothing(t *testing.T) {
	for _, tag := range []string{"INSERT 0 1", "UPDATE 0", "CALL"} {
		e, d := new(Encoder), new(Decoder)
		replies := bytes.Repeat(slices.Concat(bound, complete(tag)), 5000)
		roundTrip(t, e, d, replies)
		if size := len(roundTrip(t, e, d, replies)); size > 5 {
			t.Errorf("5,000 replies of %s take %d bytes", tag, size)
		}
	}
}

func TestAFieldIsComparedOnlyWithTheFieldAboveInItsResult(t *testing.T) {
	for _, size := range []int{24, 2000} {
		a, b := randomHex(1, size), randomHex(2, size)
		gain := func(messages func(x, y string) []byte) int {
			size := func(x, y string) int { return len(roundTrip(t, new(Encoder), new(Decoder), messages(x, y))) }
			return size(a, b) + size(b, a) - size(a, a) - size(b, b)
		}
		if gain(func(x, y string) []byte { return slices.Concat(row(x), row(y)) }) < size/2 {
			t.Errorf("a field of %d bytes is not compared with the field above", size)
		}
		for place, messages := range map[string]func(x, y string) []byte{
			"row":       func(x, y string) []byte { return row(x, y) },
			"column":    func(x, y string) []byte { return slices.Concat(row(x, ""), row("", y)) },
			"statement": func(x, y string) []byte { return slices.Concat(row(x), complete("SELECT 1"), row(y)) },
		} {
			if gain := gain(messages); gain > 2 {
				t.Errorf("fields of %d bytes gain %d across a %s", size, gain, place)
			}
		}
	}
}

func TestARowOfTheLargestSizeComesBack(t *testing.T) {
	large := row(strings.Repeat("word ", MaxBody)[:MaxBody-countSize-lengthSize])
	for _, e := range []*Encoder{{}, {FixedCodeOnly: true}} {
		if size := len(roundTrip(t, e, new(Decoder), large)); size < len(large)/100 == e.FixedCodeOnly {
			t.Errorf("with FixedCodeOnly %v it takes %d bytes", e.FixedCodeOnly, size)
		}
	}
}

// recordings use all of the format but packed values, which the columns format pins.
func recordings() map[string][][]byte {
	bind := func(name string, formats ...int16) []byte {
		return encode(&pgproto3.Bind{PreparedStatement: name, ParameterFormatCodes: formats, Parameters: [][]byte{{0, 7}, nil}})
	}
	var evictions []byte // by size, and then by number
	for _, c := range "abcdeab" {
		evictions = append(evictions, query(strings.Repeat(string(c), 11_000))...)
	}
	for i := range 260 {
		evictions = append(evictions, encode(&pgproto3.Execute{Portal: fmt.Sprint(i), MaxRows: uint32(i)})...)
	}
	for i := range 100 {
		evictions = append(evictions, bind(fmt.Sprintf("%0128d", i))...)
	}
	inserted := slices.Concat(bound, complete("INSERT 0 1"))
	return map[string][][]byte{
		"client": {
			query("SELECT 1"), query("SELECT 42"),
			encode(&pgproto3.Parse{Name: "S_1", Query: "SELECT $1, $2", ParameterOIDs: []uint32{21, 1 << 20}}),
			bind("S_1"), bind("S_2", 1), slices.Concat(bind("S_1", 1, 0), bind("S_2", 2)),
			evictions, slices.Concat(bind(fmt.Sprintf("%0128d", 50)), encode(&pgproto3.Execute{Portal: "x", MaxRows: 200})),
		},
		"server": {
			slices.Concat(
				row("2026-02-21 14:42:03+00", "same", "\x00\x07", "\x00\x00\x01\x00", "\x10\x00\x00\x00\x00\x00\x00\x00", "\x9f\x1c\xd0\x35\xee", "é~"),
				row("2026-02-21 14:47:03+00", "same", "\xff\xfe", "\x00\x00\x00\xff", "\x00\x00\x00\x00\x00\x00\x00\x05", "", "----------"),
				row("narrow"), complete("SELECT 3"), encode(&pgproto3.ReadyForQuery{TxStatus: 'T'})),
			slices.Concat(bytes.Repeat(inserted, 9), bytes.Repeat(slices.Concat(bound, complete("INSERT 0 0")), 9), complete("INSERT 0 25")),
		},
	}
}

func recorded(tb testing.TB, name string) (records [][]byte) {
	lines, err := os.ReadFile("testdata/" + name + ".hex")
	if err != nil {
		tb.Fatal(err)
	}
	for line := range strings.FieldsSeq(string(lines)) {
		record, err := hex.DecodeString(line)
		if err != nil {
			tb.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

func TestRecordedStreamsDecode(t *testing.T) {
	for name, steps := range recordings() {
		if *update {
			e, d := &Encoder{FromClient: name == "client", FixedCodeOnly: true}, new(Decoder)
			var lines []byte
			for _, messages := range steps {
				lines = fmt.Appendf(lines, "%x\n", roundTrip(t, e, d, messages))
			}
			if err := os.WriteFile("testdata/"+name+".hex", lines, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		var d Decoder
		var out pool.Buffer
		for _, record := range recorded(t, name) {
			if err := d.Decode(&out, record, recordLimit); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(out.B, slices.Concat(steps...)) {
			t.Errorf("the %s's stream yields other messages", name)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for name := range recordings() {
		records := recorded(f, name)
		for _, record := range records {
			f.Add(records[0], record)
		}
	}
	f.Add([]byte{}, new(Encoder).Append(nil, row(strings.Repeat("1.5,", 100), strings.Repeat("word ", 100))))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var d Decoder
		var out pool.Buffer
		defer out.Release()
		err := d.Decode(&out, first, recordLimit)
		if err == nil {
			err = d.Decode(&out, second, recordLimit)
		}
		if whole, _ := wire.Span(out.B, wire.AllBut()); err == nil && (whole != len(out.B) || whole > recordLimit) {
			t.Errorf("%d bytes came out, and %d are whole messages", len(out.B), whole)
		}
		if err != nil && !errors.Is(err, ErrCorrupt) {
			t.Errorf("%v is no ErrCorrupt", err)
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	for name, steps := range recordings() {
		for _, messages := range steps {
			typ, body, _, _ := wire.Cut(messages)
			f.Add(name == "client", typ, body)
		}
	}
	f.Add(true, byte(wire.Query), []byte("SET a = ARRAY['"+strings.Repeat("a b", 100)+"']::text[], E'\\'' IN ($1)\x00"))
	f.Fuzz(func(t *testing.T, fromClient bool, typ byte, body []byte) {
		message := wire.Append(nil, typ, body[:min(len(body), MaxBody)])
		e, d := &Encoder{FromClient: fromClient}, new(Decoder)
		roundTrip(t, e, d, message)
		roundTrip(t, e, d, bytes.Repeat(message, 1+min(minRunMessages, 1000/len(message))))
	})
}
