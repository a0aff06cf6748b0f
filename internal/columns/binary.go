package columns

import "encoding/binary"

// writeBinary takes values of one size, 1, 2, 4 or 8 bytes, for big-endian
// integers. That is what most types are in the binary format.
func (w *writer) writeBinary(values []span) bool {
	size := values[0].size
	if size != 1 && size != 2 && size != 4 && size != 8 {
		return false
	}
	w.numbers = resize(w.numbers, len(values))
	for i, value := range values {
		if value.size != size {
			return false
		}
		w.numbers[i] = bigEndian(value.in(w.data))
	}
	w.head = append(w.head, byte(codingBinary), byte(size))
	w.writeNumbers(w.numbers)
	return true
}

func bigEndian(p []byte) int64 {
	switch len(p) {
	case 1:
		return int64(int8(p[0]))
	case 2:
		return int64(int16(binary.BigEndian.Uint16(p)))
	case 4:
		return int64(int32(binary.BigEndian.Uint32(p)))
	}
	return int64(binary.BigEndian.Uint64(p))
}

func (r *reader) readBinary(values []span) {
	size := r.count(8)
	numbers := r.readNumbers(&r.numbers, len(values))
	if r.reserve(values, size); r.err != nil {
		return
	}
	for i, n := range numbers {
		binary.BigEndian.PutUint64(r.arena.window(int(values[i].start))[:], uint64(n)<<(64-8*size))
	}
}
