package columns

import "encoding/hex"

const uuidSize, uuidTextSize = 16, 36

// uuidGroups has the number of bytes between one hyphen and the next.
var uuidGroups = [...]int{4, 2, 2, 2, 6}

// writeUUIDs takes UUIDs as PostgreSQL prints them, as bytes.
func (w *writer) writeUUIDs(values []span) bool {
	start := len(w.low)
	for _, value := range values {
		if value.size != uuidTextSize || !parseUUID(extend(&w.low, uuidSize), value.in(w.data)) {
			w.low = w.low[:start]
			return false
		}
	}
	w.byte(byte(codingUUID))
	return true
}

func parseUUID(dst, text []byte) bool {
	for _, n := range uuidGroups {
		if !unhex(dst[:n], text) || len(text) > 2*n && text[2*n] != '-' {
			return false
		}
		dst, text = dst[n:], text[min(2*n+1, len(text)):]
	}
	return true
}

func (r *reader) readUUIDs(values []span) {
	packed := r.take(&r.low, len(values)*uuidSize)
	room := r.reserve(values, uuidTextSize)
	for i := range len(room) / uuidTextSize {
		putUUID(room[i*uuidTextSize:], packed[i*uuidSize:])
	}
}

func putUUID(dst, id []byte) {
	at := 0
	for i, n := range uuidGroups {
		if i > 0 {
			dst[at] = '-'
			at++
		}
		at += hex.Encode(dst[at:], id[:n])
		id = id[n:]
	}
}
