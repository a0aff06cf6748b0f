package coding

// thrift decides whether a dictionary keeps its new values, so that a column which
// never repeats does not fill the heap for the others. It judges each round of new
// values by how many bytes were found in the dictionary meanwhile.
type thrift struct {
	found, novel, count int32 // bytes, bytes and new values in this round
	rest                int32 // rounds to sit out
	foundNone           bool  // the round before those found next to nothing
}

const (
	// entryCost is what an entry takes besides its bytes.
	entryCost = 8
	// roundSize is the bytes of new values in a round.
	roundSize = 24 << 10
	// roundCount new values end a round sooner if next to nothing was found.
	roundCount = 384
	// restRounds is how long a dictionary that did not pay waits to try again.
	restRounds = 32
	// zstd deals well with the repeats of values this long, so they must be many.
	longValue = 256
)

func (t *thrift) isKeeping() bool { return t.rest == 0 }

// isHopeless reports whether looking values up has lately been a waste of time.
func (t *thrift) isHopeless() bool { return t.rest > 0 && t.foundNone }

// allows reports whether keeping may go on, after a list has come this far.
func (t *thrift) allows(found, novel int) bool {
	found += int(t.found)
	novel += int(t.novel)
	return novel < roundSize || novel < 16*found
}

func (t *thrift) record(found, novel, count int) {
	t.found = int32(min(int(t.found)+found, 1<<24))
	t.novel += int32(novel)
	t.count += int32(count)
	foundNone := t.found <= t.novel/128
	if t.novel < roundSize && (!foundNone || t.count < roundCount) {
		return
	}
	needed := t.novel / 16
	if t.novel > longValue*t.count {
		needed = 2 * t.novel
	}
	switch {
	case t.rest > 0 && t.found < 4*needed:
		*t = thrift{rest: t.rest - 1, foundNone: t.foundNone}
	case t.found < needed:
		*t = thrift{rest: restRounds, foundNone: foundNone}
	default:
		*t = thrift{}
	}
}
