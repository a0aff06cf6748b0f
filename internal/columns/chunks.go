package columns

import (
	"bytes"
	"math"

	"github.com/pgpress/pgpress/internal/wire"
)

// parseChunks takes the CopyData at the front of p as one text, which clients
// cut without regard to lines. The first and the last message may be partial.
// It returns the size of what it took, and moves at past that.
func (w *writer) parseChunks(p []byte, at *position) (n int) {
	if at.left > 0 && at.typ != wire.CopyData {
		return 0
	}
	w.byte(byte(layoutChunks))
	n = w.joinChunks(p, at)

	// The first line may have lost its beginning.
	text := w.joined
	start := bytes.IndexByte(text, '\n') + 1
	w.string(text[:start])
	line, _, _ := bytes.Cut(text[start:], []byte{'\n'})
	d := w.chooseDelimiter(line)
	w.byte(byte(d))
	for w.data = text; ; {
		size := bytes.IndexByte(text[start:], '\n')
		if size < 0 || !w.addLine(start, start+size, d) {
			break
		}
		start += size + 1
	}
	w.string(text[start:])
	return n
}

// joinChunks joins the bodies, and writes where the headers stood.
func (w *writer) joinChunks(p []byte, at *position) (n int) {
	n = min(at.left, len(p))
	at.left -= n
	w.joined = append(w.joined[:0], p[:n]...)
	w.count(n)
	for {
		size, ok := messageSize(p[n:])
		if !ok || p[n] != wire.CopyData {
			w.count(0)
			return n
		}
		w.count(size)
		seen := min(size, len(p)-n)
		w.joined = append(w.joined, p[n+wire.HeaderSize:n+seen]...)
		n, at.typ, at.left = n+seen, wire.CopyData, size-seen
	}
}

func (r *reader) readChunks() []byte {
	lead := r.count(maxBatch)
	r.sizes = r.sizes[:0]
	for size := r.count(math.MaxInt32); size != 0; size = r.count(math.MaxInt32) {
		r.sizes = append(r.sizes, size-wire.HeaderSize)
	}
	text := r.readJoined()
	start, ok := r.output(len(text) + len(r.sizes)*wire.HeaderSize)
	if !ok {
		return nil
	}
	out := r.arena[start:start]
	out = append(out, r.take(&text, lead)...)
	for i, size := range r.sizes {
		if size < 0 {
			r.fail(corrupt("a chunk is shorter than its header"))
			return nil
		}
		out = wire.AppendHeader(out, wire.CopyData, size)
		if i == len(r.sizes)-1 {
			size = min(size, len(text))
		}
		out = append(out, r.take(&text, size)...)
	}
	if len(text) > 0 {
		r.fail(corrupt("a batch has more text than its chunks hold"))
	}
	return out
}

func (r *reader) readJoined() []byte {
	before, d, after := r.string(), delimiter(r.byte()), r.string()
	rows, size := r.readLineTable(d)
	start, ok := r.output(len(before) + size + len(after))
	if !ok {
		return nil
	}
	at := start + copy(r.arena[start:], before)
	for row := range rows {
		at = r.arena.putLine(at, r.row(row), d)
	}
	return append(r.arena[start:at], after...)
}
