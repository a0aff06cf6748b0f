package inflate

// A bitReader reads bits, the lowest of each byte first. It keeps those that
// it has taken from src, so src can be replaced at any point.
type bitReader struct {
	src    []byte
	buffer uint64 // zero above count
	count  int
}

// has takes in as much input as it must and can, and reports whether n bits
// are at hand. Unless the reader is aligned, n is at most 57.
func (r *bitReader) has(n int) bool {
	for r.count < n && len(r.src) > 0 {
		r.buffer |= uint64(r.src[0]) << r.count
		r.src = r.src[1:]
		r.count += 8
	}
	return r.count >= n
}

// take consumes n bits that are at hand, and returns the lowest 16 or fewer.
func (r *bitReader) take(n int) int {
	value := int(uint16(r.buffer & (1<<n - 1)))
	r.buffer >>= n
	r.count -= n
	return value
}

func (r *bitReader) align() { r.take(r.count % 8) }

// appendBytes moves up to n bytes from an aligned reader to dst.
func (r *bitReader) appendBytes(dst []byte, n int) []byte {
	for ; n > 0 && r.count > 0; n-- {
		dst = append(dst, byte(r.take(8)))
	}
	n = min(n, len(r.src))
	dst = append(dst, r.src[:n]...)
	r.src = r.src[n:]
	return dst
}
