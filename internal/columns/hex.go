package columns

import "encoding/hex"

// minHex is the size below which a first value is more likely a word or a number.
const minHex = 16

// writeHex takes pairs of lower-case hexadecimal digits, as bytes.
func (w *writer) writeHex(values []span) bool {
	if values[0].size < minHex {
		return false
	}
	start := len(w.low)
	w.numbers = resize(w.numbers, len(values))
	for i, value := range values {
		if value.size%2 != 0 || !unhex(extend(&w.low, int(value.size/2)), value.in(w.data)) {
			w.low = w.low[:start]
			return false
		}
		w.numbers[i] = int64(value.size / 2)
	}
	w.byte(byte(codingHex))
	w.count(len(w.low) - start)
	w.writeNumbers(w.numbers)
	return true
}

func (r *reader) readHex(values []span) {
	packed := r.take(&r.low, r.count(maxBatch))
	room := r.readSizes(values, 2)
	if len(room) != 2*len(packed) {
		r.fail(corrupt("the sizes in a hexadecimal column do not add up"))
		return
	}
	hex.Encode(room, packed)
}

const notHex = 0xff

var nibbles = func() (table [256]byte) {
	for c := range table {
		table[c] = notHex
	}
	for n, c := range "0123456789abcdef" {
		table[c] = byte(n)
	}
	return table
}()

// unhex is hex.Decode, but refuses upper case, which would not come back.
func unhex(dst, src []byte) bool {
	var seen byte
	for i := range dst {
		high, low := nibbles[src[2*i]], nibbles[src[2*i+1]]
		dst[i] = high<<4 | low
		seen |= high | low
	}
	return seen != notHex
}
