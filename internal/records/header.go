package records

import (
	"encoding/binary"
	"slices"
)

// A record's header is one varint. From its lowest bits up, it has the form,
// what the receiver must drop first, and the length of the content.
const (
	dropShift   = 2
	lengthShift = 4
	fieldMask   = 3

	toEnd = 0 // as a length, stands for the rest of the payload
)

// A form is how a record's content is written.
type form uint8

const (
	formStored form = iota
	formZstd
	formColumns
	formCompact
	formLZ4 // does not fit the field: see lz4Mark
)

// lz4Mark in the field for the drop marks an LZ4 record. Its drop is then in the field
// for the form.
const lz4Mark = 3

// A drop is state that both ends give up before a record.
type drop uint8

const (
	dropNothing drop = iota
	dropHistory      // the zstd frame, and what columns remember
	dropAll          // the table of templates as well
)

type record struct {
	form    form
	drop    drop
	content []byte
}

// appendHeader begins a record that reaches to the end of the payload.
func appendHeader(dst []byte, f form, d drop) []byte {
	if f == formLZ4 {
		return append(dst, byte(d)|lz4Mark<<dropShift)
	}
	return append(dst, byte(f)|byte(d)<<dropShift)
}

// insertLength ends the record whose header is payload[at], so that another may follow.
func insertLength(payload []byte, at int) []byte {
	length := len(payload) - (at + 1)
	var room [binary.MaxVarintLen32]byte
	header := binary.AppendUvarint(room[:0], uint64(length)<<lengthShift|uint64(payload[at]))
	return slices.Replace(payload, at, at+1, header...)
}

// cutRecord takes the first record from a payload.
func cutRecord(payload []byte) (r record, rest []byte, err error) {
	header, size := binary.Uvarint(payload)
	if size <= 0 {
		return r, nil, corrupt("a header is cut short or too long")
	}
	rest = payload[size:]
	r.form = form(header & fieldMask)
	r.drop = drop(header >> dropShift & fieldMask)
	if r.drop == lz4Mark {
		r.drop = drop(r.form)
		r.form = formLZ4
	}
	length := header >> lengthShift
	switch {
	case r.drop > dropAll:
		return r, nil, corrupt("a header has the reserved value %d for what to drop", r.drop)
	case length > uint64(len(rest)):
		return r, nil, corrupt("a record of %d bytes is longer than the %d left in its wrapper", length, len(rest))
	case length == toEnd:
		length = uint64(len(rest))
	}
	r.content = rest[:length]
	return r, rest[length:], nil
}
