package columns

// writeText suits any values. It keeps their lengths apart from their bytes.
func (w *writer) writeText(values []span) {
	w.byte(byte(codingText))
	w.numbers = resize(w.numbers, len(values))
	for i, value := range values {
		w.numbers[i] = int64(value.size)
		w.text = append(w.text, value.in(w.data)...)
	}
	w.writeNumbers(w.numbers)
}

func (r *reader) readText(values []span) {
	room := r.readSizes(values, 1)
	copy(room, r.take(&r.text, len(room)))
}

// readSizes reads the sizes of values in the given unit, and returns the room
// that it has set aside for them, one after another.
func (r *reader) readSizes(values []span, unit int) []byte {
	start := r.used
	for i, size := range r.readNumbers(&r.numbers, len(values)) {
		end := r.used + int(min(uint64(size), maxValues+1))*unit
		if !r.fits(end) {
			return nil
		}
		values[i], r.used = spanOf(r.used, end), end
	}
	return r.arena[start:r.used]
}

// reserve sets aside room for values of one size, one after another.
func (r *reader) reserve(values []span, size int) []byte {
	start := r.used
	if r.err != nil || !r.fits(start+len(values)*size) {
		return nil
	}
	for i := range values {
		values[i] = span{int32(start + i*size), int32(size)}
	}
	r.used += len(values) * size
	return r.arena[start:r.used]
}
