// Package wal prepares physical replication and base backups for zstd. It leaves out
// what the receiver can compute again, and turns what counts upwards into differences.
// docs/replication.md specifies the format.
//
// A [Splitter] describes a stretch of the message stream as steps, and a [Joiner] follows
// them. The Splitter takes a step only after checking that it yields the very bytes at
// hand, and passes on as loose bytes whatever it does not recognise. So the version, the
// page size and the health of the WAL change only the saving.
//
// In this package, a record is a record of WAL.
package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxDescription returns the most bytes that describe a stretch of a size.
func MaxDescription(size int) int { return 3*size + 64 }

// A stretch is split into sections, each of which has bytes of one nature.
const (
	stepSection  = iota
	rowSection   // loose bytes, and what the records of tables hold
	indexSection // what other records hold
	pageSection  // images of pages
	sectionCount
)

// Each step begins with one of these bytes.
const (
	stepLoose     = iota // bytes as they are
	stepMessage          // the headers of CopyData and XLogData
	stepPosition         // a correction of the position in the WAL
	stepPrevious         // a correction of where the last record began
	stepPageStyle        // how the headers of WAL pages begin from now on
	stepDataPage         // a page of a table or an index
	stepShape            // a shape for a slot
	stepRecord           // a record of the shape in slot 0; the higher bytes are the other slots

	slotCount = 256 - stepRecord
)

// A state is what the Splitter and the Joiner both know after each step.
type state struct {
	position  uint64 // in the WAL, of the next byte
	previous  uint64 // the position of the last record
	time      uint64 // of the last message
	xid       uint32 // the last that was not zero
	pageStyle uint64
	slots     []shape
}

var (
	little = binary.LittleEndian
	big    = binary.BigEndian
)

// ErrCorrupt is matched by every error of a [Joiner].
var ErrCorrupt = errors.New("corrupt steps of WAL")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}

// subtract and add work on each byte by itself, so that no carry crosses from one field of
// unknown size into the next. They stop at the end of the shorter slice.
func subtract(p, q []byte) {
	for ; len(p) >= 8 && len(q) >= 8; p, q = p[8:], q[8:] {
		a, b := little.Uint64(p), little.Uint64(q)
		little.PutUint64(p, ((a|topBits)-(b&^topBits))^((a^^b)&topBits))
	}
	for i := range min(len(p), len(q)) {
		p[i] -= q[i]
	}
}

func add(p, q []byte) {
	for ; len(p) >= 8 && len(q) >= 8; p, q = p[8:], q[8:] {
		a, b := little.Uint64(p), little.Uint64(q)
		little.PutUint64(p, ((a&^topBits)+(b&^topBits))^((a^b)&topBits))
	}
	for i := range min(len(p), len(q)) {
		p[i] += q[i]
	}
}

const topBits = 0x8080808080808080
