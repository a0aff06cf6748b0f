package columns

import (
	"encoding/binary"

	"github.com/pgpress/pgpress/internal/wire"
)

// A layout says how the rows of a batch stand in messages.
type layout byte

const (
	layoutTuples layout = iota
	layoutLines
	layoutChunks
)

const (
	minBatch = 2 << 10 // plain bytes
	minRows  = 4
	// A section of this size earns the entropy table of a zstd block of its own.
	minBlock = 192
)

// addBatch tries to add the front of p as a batch. It returns the number of
// bytes that it added, or else the number that should go as they are.
func (d *draft) addBatch(p []byte) (n int, added bool) {
	w, at := &d.writer, d.at
	w.reset()
	if at.left == 0 {
		if n = w.parseTuples(p); n == 0 {
			n = w.parseLines(p)
		}
	}
	if n == 0 {
		n = w.parseChunks(p, &at)
	}
	if n == 0 {
		return nextMessage(p, at), false
	}
	if n < minBatch || len(w.cells) < minRows*w.width {
		return n, false
	}
	if w.writeTable(); !d.appendSections(n) {
		return n, false
	}
	d.at = at
	d.at.countRows(n)
	d.batches++
	return n, true
}

// nextMessage measures the part of p that belongs to one message.
func nextMessage(p []byte, at position) int {
	if at.left > 0 {
		return min(at.left, len(p))
	}
	if size, ok := messageSize(p); ok {
		return min(size, len(p))
	}
	return len(p)
}

// appendSections adds the writer's batch, unless its body is above the limit.
func (d *draft) appendSections(limit int) bool {
	w := &d.writer
	sections := [...][]byte{w.head, w.low, w.high, w.text}
	var storage [len(sections) * binary.MaxVarintLen32]byte
	sizes := storage[:0]
	for _, section := range sections[:len(sections)-1] {
		sizes = binary.AppendUvarint(sizes, uint64(len(section)))
	}
	size := len(sizes) + len(w.head) + len(w.low) + len(w.high) + len(w.text)
	if size > limit {
		return false
	}
	d.out = append(wire.AppendHeader(d.out, typeBatch, size), sizes...)
	large := false
	for _, section := range sections {
		if len(section) >= minBlock {
			if large {
				d.cuts = append(d.cuts, len(d.out))
			}
			large = true
		}
		d.out = append(d.out, section...)
	}
	return true
}

// expand returns the bytes that a batch stands for.
func (r *reader) expand(body []byte) ([]byte, error) {
	r.reset(body)
	var plain []byte
	switch l := layout(r.byte()); l {
	case layoutTuples:
		plain = r.readTuples()
	case layoutLines:
		plain = r.readLines()
	case layoutChunks:
		plain = r.readChunks()
	default:
		r.fail(corrupt("a batch has the unknown layout %d", l))
	}
	switch {
	case r.err != nil:
		return nil, r.err
	case len(r.head)+len(r.low)+len(r.high)+len(r.text) > 0:
		return nil, corrupt("a batch has bytes left over")
	}
	return plain, nil
}
