package columns

const (
	// maxValues bounds the values of a batch. Affixes make each value twice.
	maxValues = 2 * maxBatch
	// After its values a batch makes its output, and for chunks their text.
	arenaSize = maxValues + 2*maxBatch
	// slack lets the last write be a whole word or more, like any other.
	slack = 32
)

// An arena holds all that a reader makes of one batch, each thing after the
// last. It is filled in whole words, which for short values is much faster than
// copy: what lands beyond one thing's end is overwritten by the next.
type arena [arenaSize + slack]byte

// window returns the bytes from at on. The mask changes no valid position, and
// spares the bounds checks.
func (a *arena) window(at int) *[slack]byte {
	at &= arenaSize - 1
	return (*[slack]byte)(a[at : at+slack])
}

// put copies an earlier value to at, and returns its end.
func (a *arena) put(at int, value span) int {
	return at + copy(a[at:], value.in(a[:]))
}

// putShort is put for a value of up to slack bytes. Callers choose between the
// two, since a function that did would be too large to inline.
func (a *arena) putShort(at int, value span) int {
	to, from := a.window(at), a.window(int(value.start))
	*(*[16]byte)(to[:]) = [16]byte(from[:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	return at + int(value.size)
}
