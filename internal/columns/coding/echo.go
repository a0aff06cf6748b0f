package coding

import "math/rand/v2"

// An echo notices long repeats that the codings would miss and zstd would not: lists that are
// nearly the same, or a long sequence of short values that comes again. While one is heard, the
// column goes to zstd as it is.
//
// It keeps the hashes of a few places in the latest values. The content chooses those places, so
// that a repeat has the same ones.
type echo struct {
	hashes          [512]uint16
	rolling, latest uint64
	places, found   int
	heard           bool
	isOfLongValues  bool
	clock           int // bytes, in rounds of listening and resting
}

const (
	// Listening takes time, so it fills only the start of each round.
	listenFor, listenEvery = 192 << 10, 2 << 20
	// A short value counts as so many bytes.
	shortWeight = 16
	// A verdict takes so many places.
	enoughPlaces = 16
)

func (e *echo) isHeard() bool { return e != nil && e.heard }

// listen reports whether an echo has begun or ended with these values.
func (c *column) listen(w *Writer, values []Value) bool {
	const leastLong, leastShort = 2 << 10, 128
	if !c.echo.isHeard() {
		switch c.coding.(type) {
		case *list, *array, *elements, *hexadecimal:
			if size := totalSize(values); size < 64*len(values) || c.echo == nil && (size < leastLong || c.review.seen == 0 && size < 24*leastLong) {
				return false
			}
			if c.echo == nil || !c.echo.isOfLongValues {
				c.echo = w.newEcho(true)
			}
		case *number, *dictionary:
			if c.echo == nil && len(values) >= leastShort && c.review.seen+int32(len(values)) >= 4*leastShort {
				c.echo = w.newEcho(false)
			}
		default:
			return false
		}
	}
	return c.echo != nil && c.echo.listen(w.Buf, values, c.review.isCostly)
}

// newEcho returns nil if the columns have too many.
func (w *Writer) newEcho(isOfLongValues bool) *echo {
	const maxEchoes = 64
	if w.echoes.Taken() == maxEchoes {
		return nil
	}
	e := w.echoes.Take()
	*e = echo{isOfLongValues: isOfLongValues}
	return e
}

func (e *echo) listen(buf []byte, values []Value, isCostly bool) (changed bool) {
	size := shortWeight * len(values)
	if e.isOfLongValues {
		size = totalSize(values)
	}
	isResting := e.clock >= listenFor && !e.heard
	if e.clock += size; e.clock >= listenEvery {
		e.clock = 0
	}
	switch {
	case isResting:
		return false
	case e.isOfLongValues:
		e.takeBytes(buf, values)
	default:
		e.takeValues(buf, values)
	}
	if e.places < enoughPlaces {
		return false
	}
	was, percent := e.heard, 100*e.found/e.places
	e.places, e.found = 0, 0
	switch {
	case was:
		e.heard = percent >= 20
	case e.isOfLongValues:
		e.heard = percent >= 40
	default:
		// Short values that are cheap repeat by chance, and zstd would spend more on the rest.
		e.heard = percent >= 75 && isCostly
	}
	return e.heard != was
}

// gear has a fixed random word for each byte.
var gear = func() (words [256]uint64) {
	random := rand.NewPCG(1, 1)
	for i := range words {
		words[i] = random.Uint64()
	}
	return words
}()

// takeBytes hashes the latest 64 bytes at each place.
func (e *echo) takeBytes(buf []byte, values []Value) {
	rolling := e.rolling
	for _, v := range values {
		for _, b := range buf[v.Start():v.end()] {
			if rolling = rolling<<1 + gear[b]; rolling>>56 == 0 {
				e.note(rolling)
			}
		}
	}
	e.rolling = rolling
}

// takeValues hashes the latest 32 values at each place.
func (e *echo) takeValues(buf []byte, values []Value) {
	rolling := e.rolling
	for _, v := range values {
		// The last bytes of a long value differ more than the first.
		word := load(buf, max(v.end()-8, v.Start())) & lowBytes[min(v.Size(), 8)] * goldenRatio
		if rolling = rolling<<2 + (word ^ word>>32); rolling>>59 == 0 {
			e.note(rolling)
		}
	}
	e.rolling = rolling
}

const goldenRatio = 0x9e3779b97f4a7c15

func (e *echo) note(rolling uint64) {
	if rolling == e.latest {
		return // One value again and again is no echo.
	}
	e.latest = rolling
	mixed := rolling * goldenRatio
	kept, hash := &e.hashes[mixed>>55], uint16(mixed>>39)
	if e.places++; *kept == hash {
		e.found++
	}
	*kept = hash
}
