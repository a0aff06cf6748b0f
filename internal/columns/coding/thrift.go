package coding

// thrift decides whether a dictionary keeps its new values, so that a column which
// never repeats does not fill the heap for the others. It judges each round of new
// values by how many bytes were found in the dictionary meanwhile.
type thrift struct {
	round   tally
	rest    int32   // rounds to sit out
	verdict verdict // on the last round of keeping
}

// A tally counts what a dictionary was asked for.
type tally struct {
	found, novel, count int32 // bytes, bytes and new values
}

func (t tally) plus(other tally) tally {
	return tally{min(t.found+other.found, 1<<24), t.novel + other.novel, t.count + other.count}
}

func (t tally) isWholeRound() bool { return t.novel >= roundSize && t.count >= leastCount }

func (t tally) isOfLongValues() bool { return t.novel > longValue*t.count }

type verdict uint8

const (
	untried verdict = iota
	paid
	paidTooLittle
	foundNone // or next to nothing
)

const (
	// entryCost is what an entry takes besides its bytes.
	entryCost = 8
	// A round has roundSize bytes of new values, and at least leastCount of them.
	roundSize, leastCount = 24 << 10, 3
	// roundCount new values end a round sooner if next to nothing was found.
	roundCount = 384
	// restRounds is how long a dictionary that did not pay waits to try again.
	restRounds = 32
	// zstd deals well with the repeats of values this long, if it gets to see them.
	longValue = 256
)

func (t *thrift) isKeeping() bool { return t.rest == 0 }

// isHopeless reports whether looking values up has lately been a waste of time.
func (t *thrift) isHopeless() bool { return t.verdict == foundNone }

// allows reports whether keeping may go on, after a list has come this far.
func (t *thrift) allows(list tally) bool {
	round := t.round.plus(list)
	return !round.isWholeRound() || round.novel < 16*round.found
}

// record takes a whole list. asText says that its new values go to zstd as they are.
func (t *thrift) record(list tally, asText bool) {
	t.round = t.round.plus(list)
	round := t.round
	foundLittle := round.found <= round.novel/128
	if !round.isWholeRound() && (!foundLittle || round.count < roundCount) {
		return
	}
	needed := round.novel / 16
	if asText && round.isOfLongValues() {
		needed = 2 * round.novel
	}
	switch {
	case t.rest == 1:
		*t = thrift{}
	case t.rest > 0 && round.found < 4*needed:
		*t = thrift{rest: t.rest - 1, verdict: t.verdict}
	case foundLittle:
		*t = thrift{rest: restRounds, verdict: foundNone}
	case round.found < needed:
		*t = thrift{rest: restRounds, verdict: paidTooLittle}
	default:
		*t = thrift{verdict: paid}
	}
}
