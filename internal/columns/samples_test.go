package columns

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

// A row holds fields, and nil for NULL.
type row [][]byte

func textRow(fields ...string) (r row) {
	for _, field := range fields {
		r = append(r, []byte(field))
	}
	return r
}

func (r row) tuple() []byte {
	body := binary.BigEndian.AppendUint16(nil, uint16(len(r)))
	for _, field := range r {
		size := len(field)
		if field == nil {
			size = -1
		}
		body = append(binary.BigEndian.AppendUint32(body, uint32(size)), field...)
	}
	return body
}

func (r row) line(d delimiter) []byte {
	fields := make([][]byte, len(r))
	for i := range r {
		if fields[i] = r[i]; r[i] == nil {
			fields[i] = []byte(d.null())
		}
	}
	return append(bytes.Join(fields, []byte{byte(d)}), '\n')
}

// A format puts rows into messages.
type format struct {
	name  string
	write func(rows []row) []byte
}

func eachRow(typ byte, body func(row) []byte) func([]row) []byte {
	return func(rows []row) (stream []byte) {
		for _, r := range rows {
			stream = wire.Append(stream, typ, body(r))
		}
		return stream
	}
}

func chunked(size int) format {
	return format{fmt.Sprint("chunks of ", size), func(rows []row) []byte { return rechunk(copyLines(rows), size) }}
}

var (
	dataRows  = eachRow(wire.DataRow, row.tuple)
	copyLines = eachRow(wire.CopyData, func(r row) []byte { return r.line(tab) })

	formats = []format{
		{"DataRow", dataRows},
		{"binary COPY", eachRow(wire.CopyData, row.tuple)},
		{"text COPY", copyLines},
		{"CSV", eachRow(wire.CopyData, func(r row) []byte { return r.line(comma) })},
		chunked(1000), chunked(8 << 10), chunked(64<<10 - wire.HeaderSize), chunked(1 << 20),
	}
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func generate(n int, next func(i int, random *rand.Rand) row) []row {
	rows, random := make([]row, n), rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		rows[i] = next(i, random)
	}
	return rows
}

func pick(random *rand.Rand, words ...string) string { return words[random.IntN(len(words))] }

// order resembles a row of the orders workload.
func order(i int, random *rand.Rand) row {
	r := append(textRow(
		fmt.Sprint(i),
		fmt.Sprint(random.IntN(20000)),
		pick(random, "new", "paid", "shipped", "delivered", "cancelled"),
		fmt.Sprintf("%.2f", 5000*random.Float64()),
		epoch.Add(time.Duration(37*i+random.IntN(30))*time.Second).Format(time.DateTime),
		fmt.Sprintf("user%d@example.com", random.IntN(20000)),
	), nil)
	if random.IntN(3) == 0 {
		for range 8 {
			r[6] = append(r[6], pick(random, "the ", "order ", "was ", "shipped ", "late ", "customer ", "asked ", "for ", "refund ")...)
		}
	}
	return r
}

func noise(random *rand.Rand, size int) []byte {
	p := make([]byte, size)
	for i := range p {
		p[i] = byte(random.Uint32())
	}
	return p
}

func uuid(random *rand.Rand) string {
	p := noise(random, uuidSize)
	return fmt.Sprintf("%x-%x-%x-%x-%x", p[:4], p[4:6], p[6:8], p[8:10], p[10:])
}

// everyCoding has a column for each coding.
func everyCoding(i int, random *rand.Rand) row {
	return append(order(i, random), []byte(uuid(random)), fmt.Appendf(nil, `\x%x`, noise(random, 8+i%3)), noise(random, 4))
}

// transposed returns the stream with all of the batches that it can have,
// whether or not they pay, before zstd.
func transposed(segments ...[]byte) (inner []byte, batches int) {
	d := borrowDraft()
	defer d.release()
	var at position
	for _, segment := range segments {
		at.run = warmUp
		d.begin(at)
		d.transpose(segment)
		inner, batches, at = append(inner, d.out...), batches+d.batches, d.at
	}
	return inner, batches
}

// stored returns a zstd frame of raw blocks.
func stored(inner []byte) []byte {
	frame := []byte{0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x30}
	for block := range slices.Chunk(inner, plainWindow) {
		header := len(block) << 3
		frame = append(append(frame, byte(header), byte(header>>8), byte(header>>16)), block...)
	}
	return append(frame, 1, 0, 0)
}
