package rows

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/wire"
)

// An Encoder writes batches, each of which builds on those since the last Release. The zero
// Encoder is ready. It borrows its memory on first use, until Release.
//
// A batch decodes to exactly the bytes of its stretch, which may be anything up to MaxBatch. The
// methods that append one report false if it would be beyond a limit, which takes very odd bytes.
// They have then appended nothing, and called Release and Forget.
type Encoder struct {
	Effort columns.Effort
	// ScopeAll lets statements share columns with earlier ones of the same text.
	ScopeAll bool

	writer *batchWriter
	texts  texts
	result uint64 // the hash of the latest description
	// These follow the messages from one stretch to the next, with memory or without.
	flow     flow
	requests requests
	changes  changes
	marks    *marks // from a scan until its batch
}

var batchWriters pool.Pool[*batchWriter]

// Release gives back the Encoder's memory. Later batches are independent of earlier values.
func (e *Encoder) Release() {
	if e.writer != nil {
		e.writer.w.Reset()
		e.writer.path.restart()
		batchWriters.Put(e.writer)
		e.writer = nil
	}
}

// EndSet is Release between two messages that have nothing to do with each other.
func (e *Encoder) EndSet() {
	e.Release()
	e.flow = flow{tail: e.flow.tail[:0]}
	e.requests.endSet()
}

// Describe takes a RowDescription under scope all. The rows that follow share columns with
// earlier ones of the same description.
func (e *Encoder) Describe(description []byte) {
	result := maphash.Bytes(nameSeed, description)
	if isWide := len(description) >= countSize && binary.BigEndian.Uint16(description) > narrow; isWide && result != e.result {
		e.Release()
	}
	e.result = result
}

// Forget forgets the SQL text that was sent. The next batch that has any tells the reader.
func (e *Encoder) Forget() {
	e.Release()
	e.texts = texts{}
}

// Miss takes the first piece of a message that no method sees.
func (e *Encoder) Miss(piece wire.Piece) {
	switch piece.Type {
	case wire.CopyData:
		e.flow.lose()
	case wire.Parse:
		clear(e.requests.prepared)
		fallthrough
	case wire.Bind:
		e.requests.endSet()
	}
}

// AppendRows appends a batch of messages that are all DataRow, or all CopyData of a COPY.
func (e *Encoder) AppendRows(dst []byte, s wire.Stretch, c Copy) ([]byte, bool) {
	b := e.begin(s.Bytes)
	b.flow, b.copy, b.result = &e.flow, c, e.result
	b.writeRows(s)
	b.flow = nil
	return e.finish(dst)
}

// AppendScanned appends a batch of the bytes that the latest scan has covered.
func (e *Encoder) AppendScanned(dst, scanned []byte) ([]byte, bool) {
	e.begin(scanned).writePath(e.marks.all, &e.texts)
	e.DropScan()
	return e.finish(dst)
}

// DropScan ends a scan whose bytes go in another form.
func (e *Encoder) DropScan() {
	spareMarks.Put(e.marks)
	e.marks = nil
}

func (e *Encoder) begin(plain []byte) *batchWriter {
	if e.writer == nil {
		e.writer = borrow(&batchWriters)
	}
	b := e.writer
	b.w.Begin(len(plain), e.Effort)
	b.start = b.w.Add(plain).Start()
	b.end = b.start + len(plain)
	b.last, b.parts, b.detours, b.vainSearches = noPart, 0, 0, 0
	return b
}

func (e *Encoder) finish(dst []byte) ([]byte, bool) {
	e.writer.beginPart(noPart, 0, 0)
	batch, err := e.writer.w.Finish(dst)
	if err != nil {
		e.Forget()
	}
	return batch, err == nil
}

// A batchWriter works on a copy of the stretch in the arena, and all its offsets are into that.
type batchWriter struct {
	w columns.Writer
	shared
	start, end     int // of the stretch
	last           part
	parts, detours int
	vainSearches   int // for a dialect

	flow    *flow
	copy    Copy
	result  uint64
	results []uint64 // that have a table, since the restart

	stepIDs  map[stepKey]uint16
	tableIDs map[uint32]uint16 // by their keys
	isFull   bool              // a path has reached a limit
	scratch  []byte
}

// beginPart announces a part. Before the first it restarts, if that is due, for
// rows of about the given size and width.
func (b *batchWriter) beginPart(p part, rowSize, width int) {
	b.restartIfDue(rowSize, width)
	for other := range min(p+1, noPart) {
		b.w.Flag(&b.flags.isPart[b.last][other], other == p)
	}
	b.last = p
	b.parts++
}

func (b *batchWriter) restartIfDue(rowSize, width int) {
	if b.parts == 0 && !b.w.Restarts() && (b.w.NeedsRestart() || b.isFull) {
		b.w.Restart(rowSize, width)
		b.restart()
		b.stepIDs, b.tableIDs = emptied(b.stepIDs), emptied(b.tableIDs)
		b.results, b.isFull = b.results[:0], false
	}
}

func emptied[K comparable](m map[K]uint16) map[K]uint16 {
	if m == nil {
		return map[K]uint16{}
	}
	clear(m)
	return m
}

func (b *batchWriter) bytes(start, end int) []byte { return b.w.Arena()[start:end] }

func (b *batchWriter) writeLoose(start, end int) {
	if start < end {
		b.detours++
		b.beginPart(loosePart, b.flow.rowSize, b.flow.shape.width)
		b.writeFixed(b.bytes(start, end))
	}
}

func (b *batchWriter) writeFixed(p []byte) {
	b.scratch = repeats.AppendFixed(b.scratch[:0], p)
	b.w.Loose(b.scratch)
}

func (b *batchWriter) writeOpaque(start, end int) {
	if start < end {
		b.detours++
		b.beginPart(opaquePart, b.flow.rowSize, b.flow.shape.width)
		b.opaque.Encode(&b.w, []columns.Cell{columns.NewCell(start, end)}, 1, 0)
	}
}
