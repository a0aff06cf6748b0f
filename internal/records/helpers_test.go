package records

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/wire"
)

// A tester is a test, a benchmark or a property.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A link is both ends of one direction, driven as a connection drives them.
type link struct {
	options Options
	encoder *Encoder
	decoder *Decoder
	payload []byte // the latest
}

func newLink(o Options) *link {
	l := &link{options: o, encoder: NewEncoder(o, history.New(o.direction())), decoder: newDecoder(o)}
	l.encoder.MaxWindow = Window
	return l
}

func newDecoder(o Options) *Decoder { return NewDecoder(o, history.New(wire.FromClient-o.direction())) }

// decodeAll returns a copy of what a payload yields.
func decodeAll(d *Decoder, payload []byte) ([]byte, error) {
	defer d.Shrink()
	plain, err := d.Decode(payload, nil)
	return slices.Clone(plain), err
}

// wrap passes a segment over the link, checks that it arrives, and returns its
// size on the wire.
func (l *link) wrap(t tester, s wire.Segment) int {
	t.Helper()
	starts := slices.Clone(s.Starts)
	var err error
	l.payload, err = l.encoder.Append(l.payload[:0], s, history.Nothing)
	if err != nil {
		t.Fatalf("Append: %v", err)
	}
	if len(l.payload) > MaxPayload || !slices.Equal(starts, s.Starts) {
		t.Fatalf("Append made %d bytes, and the starts %v of %v", len(l.payload), s.Starts, starts)
	}
	got, err := decodeAll(l.decoder, l.payload)
	if err != nil || !bytes.Equal(got, s.Bytes) {
		t.Fatalf("sent %.300q\n got %.300q, %v", s.Bytes, got, err)
	}
	return wire.HeaderSize + len(l.payload)
}

// send passes whole messages over the link, wrapping those that it should, and
// returns their size on the wire.
func (l *link) send(t tester, messages []byte) (size int) {
	t.Helper()
	const segmentSize = 64 << 10
	var s wire.Segment
	flush := func() {
		if len(s.Bytes) > 0 {
			size += l.wrap(t, s)
		}
		s = wire.Segment{}
	}
	for len(messages) > 0 {
		typ, body, rest, _ := wire.Cut(messages)
		message := messages[:len(messages)-len(rest)]
		messages = rest
		if !l.options.Carries()[typ] || !l.options.Takes(typ, len(body)) {
			flush()
			size += len(message)
			l.encoder.Pass(wire.Whole(typ, body))
			if !l.options.ScopeAll && history.Exchange.IsBoundary(l.options.direction(), typ) {
				l.decoder.Release()
			}
			continue
		}
		if len(s.Bytes)+min(len(message), segmentSize/2+1<<10) > segmentSize {
			flush()
		}
		s.Starts = append(s.Starts, int32(len(s.Bytes)))
		for room := segmentSize - len(s.Bytes); len(message) > room; room = segmentSize {
			s.Bytes = append(s.Bytes, message[:room]...)
			message = message[room:]
			flush()
			s.Continues = typ
		}
		s.Bytes = append(s.Bytes, message...)
	}
	flush()
	return size
}

func (l *link) endFrame() {
	l.encoder.Release()
	l.decoder.Release()
}

func (e *Encoder) forget() { e.end(history.All) }

// segmentOf makes a segment of whole messages.
func segmentOf(messages []byte) wire.Segment {
	s := wire.Segment{Bytes: messages}
	for rest := messages; len(rest) > 0; _, _, rest, _ = wire.Cut(rest) {
		s.Starts = append(s.Starts, int32(len(messages)-len(rest)))
	}
	return s
}

func encode(messages ...pgproto3.Message) (stream []byte) {
	for _, m := range messages {
		var err error
		stream, err = m.Encode(stream)
		if err != nil {
			panic(err)
		}
	}
	return stream
}

func query(sql string) []byte { return encode(&pgproto3.Query{String: sql}) }

func row(fields ...string) []byte {
	var r pgproto3.DataRow
	for _, field := range fields {
		r.Values = append(r.Values, []byte(field))
	}
	return encode(&r)
}

func description(names ...string) []byte {
	var d pgproto3.RowDescription
	for i, name := range names {
		d.Fields = append(d.Fields, pgproto3.FieldDescription{
			Name: []byte(name), TableOID: 16400, TableAttributeNumber: uint16(i + 1),
			DataTypeOID: 25, DataTypeSize: -1, TypeModifier: -1,
		})
	}
	return encode(&d)
}

func complete(tag string) []byte { return encode(&pgproto3.CommandComplete{CommandTag: []byte(tag)}) }

var ready = encode(&pgproto3.ReadyForQuery{TxStatus: 'I'})

// prose returns so many bytes of common words in a random order.
func prose(size int) string {
	words := strings.Fields(`the of and to in is that for with as was on are by this from which their have
		table server client answer number people between another message because through different`)
	random := rand.New(rand.NewPCG(1, uint64(size)))
	var text []byte
	for len(text) < size {
		text = append(text, words[random.IntN(len(words))]+" "...)
	}
	return string(text[:size])
}

func noise(size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p) // it never fails
	return p
}
