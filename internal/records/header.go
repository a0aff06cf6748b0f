package records

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// A record's header is one byte. From its highest bits down, it has the kind, what the
// receiver drops first, and how far the content reaches.
const (
	kindShift = 4
	dropShift = 2
	fieldMask = 3
)

// A kind is how a record's content is written.
type kind uint8

const (
	stored kind = iota
	compact
	batch
	zstd
	notice   // has no content, and only drops
	walSteps // through zstd, as package wal describes it
	signal   // of package flow, in a payload of its own
)

// keepsState reports whether a record builds on earlier ones of its set, and later ones on it.
func (k kind) keepsState() bool { return k == batch || k == zstd || k == walSteps }

// A drop is state that both ends give up before a record.
type drop uint8

const (
	dropNothing drop = iota
	dropSet          // what columns remember, and the zstd frame
	dropAll          // the table of templates as well
)

// An extent says where a record's content ends.
type extent uint8

const (
	counted extent = iota // a length follows the header, and another record the content
	toShortCheck
	toFullCheck
)

// A payload that yields less than shortYield bytes may end in the low 16 bits of its check.
const shortYield = 1 << 10

const shortCheckSize, fullCheckSize = 2, 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A payload is being written. Its last record has no extent yet.
type payload struct {
	bytes []byte
	start int // of the first record
	last  int // of the last
}

func (p *payload) isEmpty() bool { return len(p.bytes) == p.start }

// begin ends the last record, and appends the header of another.
func (p *payload) begin(k kind, d drop) {
	if !p.isEmpty() {
		var room [binary.MaxVarintLen32]byte
		content := p.last + 1
		p.bytes = slices.Insert(p.bytes, content, binary.AppendUvarint(room[:0], uint64(len(p.bytes)-content))...)
	}
	p.last = len(p.bytes)
	p.bytes = append(p.bytes, byte(k)<<kindShift|byte(d)<<dropShift)
}

// seal ends the last record with the check of all that the payload yields.
func (p *payload) seal(plain []byte) []byte {
	check := crc32.Checksum(plain, castagnoli)
	if len(plain) < shortYield {
		p.bytes[p.last] |= byte(toShortCheck)
		return binary.BigEndian.AppendUint16(p.bytes, uint16(check))
	}
	p.bytes[p.last] |= byte(toFullCheck)
	return binary.BigEndian.AppendUint32(p.bytes, check)
}

type record struct {
	kind    kind
	drop    drop
	extent  extent
	content []byte
}

// cutRecord takes the first record from a payload. After the last record, the rest is the check.
func cutRecord(p []byte) (r record, rest []byte, err error) {
	if len(p) == 0 {
		return r, nil, corrupt("the check is missing")
	}
	r = record{kind: kind(p[0] >> kindShift), drop: drop(p[0] >> dropShift & fieldMask), extent: extent(p[0] & fieldMask)}
	if r.drop > dropAll || r.extent > toFullCheck {
		return r, nil, corrupt("the header %#02x has a reserved value", p[0])
	}
	p = p[1:]
	size := len(p) - shortCheckSize
	switch r.extent {
	case toFullCheck:
		size = len(p) - fullCheckSize
	case counted:
		length, n := binary.Uvarint(p)
		if n <= 0 || length > uint64(len(p)-n) {
			return r, nil, corrupt("a record is longer than the rest of its wrapper")
		}
		p, size = p[n:], int(length)
	}
	if size < 0 {
		return r, nil, corrupt("the check is missing")
	}
	r.content = p[:size]
	return r, p[size:], nil
}

// verify compares a payload's check with what it has yielded.
func verify(check, plain []byte) error {
	sum := crc32.Checksum(plain, castagnoli)
	switch {
	case len(check) == fullCheckSize && binary.BigEndian.Uint32(check) == sum:
		return nil
	case len(check) == shortCheckSize && binary.BigEndian.Uint16(check) == uint16(sum) && len(plain) < shortYield:
		return nil
	}
	return errMismatch
}

// SignalSize is that of a signal's payload.
const SignalSize = 2 + shortCheckSize

// AppendSignal appends the payload for a signal. It yields nothing, so its check is of the signal.
func AppendSignal(dst []byte, s byte) []byte {
	p := payload{bytes: dst, start: len(dst)}
	p.begin(signal, dropNothing)
	p.bytes = append(p.bytes, s)
	return p.seal(p.bytes[len(p.bytes)-1:])
}

// CutSignal returns the signal, if a payload is one.
func CutSignal(p []byte) (s byte, ok bool) {
	if len(p) != SignalSize || p[0] != byte(signal)<<kindShift|byte(toShortCheck) {
		return 0, false
	}
	return p[1], verify(p[2:], p[1:2]) == nil
}
