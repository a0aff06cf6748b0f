package send

import (
	"time"

	"github.com/pgpress/pgpress/compress"
)

// An effort is how hard a sender works, relative to the method that was asked for.
type effort int8

const (
	noEffort     effort = iota - 2 // messages go plain
	lowEffort                      // Snappy where the format has records, and else the fastest level
	normalEffort                   // as asked
	highEffort                     // a higher level
)

// level returns the level that stands for an effort.
func (e effort) level(asked compress.Method, maxLevel int) int {
	switch {
	case e == normalEffort:
		return asked.Level
	case e == highEffort:
		return max(asked.Level, min(9, maxLevel))
	case asked.Algorithm == compress.Zstd:
		return min(asked.Level, -1)
	}
	return 1
}

// relativeCost is the time that each effort takes to encode a byte. It stands in for an
// effort that has not been measured on the connection.
var relativeCost = [...]float64{lowEffort - noEffort: 0.25, normalEffort - noEffort: 1, highEffort - noEffort: 2.5}

// slowLink is, for each effort, the wire bytes a second up to which the next lower one cannot
// pay. A link that has taken no more may be full, although it has kept up.
var slowLink = [...]float64{lowEffort - noEffort: 16e6, normalEffort - noEffort: 2e6}

const (
	// A sample lasts shortPeriod if it is conclusive by then, and else longPeriod. Half
	// of shortPeriod is enough to see that the peer keeps up.
	shortPeriod = 20 * time.Millisecond
	longPeriod  = 60 * time.Millisecond
	// bufferedBytes is about what sockets take at once, however slow the link is.
	bufferedBytes = 512 << 10
	// A burst of so many plain bytes is judged by itself, and without the pause after it.
	largeBurst = 4 << 20
	// retryPause is the time before a step that had to be taken back is tried again.
	retryPause = 2 * time.Second
)

// An adapter follows what holds a transfer up. It raises the effort while the sender
// waits for the socket, and lowers it while the socket waits for the sender. A link's
// speed shows only while the link is full, so each step down is a trial. The zero adapter
// has the normal effort.
type adapter struct {
	effort effort
	sample sample
	costs  [len(relativeCost)]float64 // nanoseconds for a byte, as measured at each effort
	// takenAtOnce counts the wire bytes for which encoding has held the transfer up.
	takenAtOnce int
	burst       int       // plain bytes since the last pause
	lastEnd     time.Time // of the latest segment

	previous     effort  // that of the previous sample
	previousRate float64 // in plain bytes a second
	mayRaiseFrom time.Time
	mayLowerFrom [len(relativeCost)]time.Time // at each effort
}

// A sample adds up what the segments of one period cost.
type sample struct {
	began             time.Time
	plain, wire       int
	encoding, writing time.Duration
	// Where the peer answers probes: the wire bytes that it has taken meanwhile, and when it last did.
	taken   int
	takenAt time.Time
}

func (s *sample) waited() bool { return s.writing > s.encoding }

// keptUp reports whether the peer is known to have taken the bytes about as they came.
func (s *sample) keptUp() bool { return 2*s.taken > s.wire && 2*s.writing < s.encoding }

// observe takes what one segment cost, and may change the effort.
func (a *adapter) observe(segment sample) {
	now := segment.began.Add(segment.encoding + segment.writing)
	s := &a.sample
	if segment.began.Sub(a.lastEnd) > shortPeriod/2 {
		a.endBurst(segment)
	}
	a.burst, a.lastEnd = min(a.burst+segment.plain, largeBurst), now
	s.taken += segment.taken
	s.plain += segment.plain
	s.wire += segment.wire
	s.encoding += segment.encoding
	s.writing += segment.writing
	period := longPeriod
	switch {
	case a.effort == noEffort:
	case s.keptUp() && a.effort < highEffort:
		period = shortPeriod / 2
	case s.waited(), s.wire >= bufferedBytes:
		period = shortPeriod
	}
	if now.Sub(s.began) >= period {
		a.decide(now)
		a.sample = sample{began: now}
	}
}

// endBurst takes the first segment after a pause. Buffers may have hidden a whole plain
// result, so only the peer's answers tell how much of that pause was the link's.
func (a *adapter) endBurst(next sample) {
	s := &a.sample
	if a.burst == largeBurst && (a.effort > noEffort || !next.takenAt.IsZero()) {
		draining := max(next.takenAt.Sub(a.lastEnd), 0)
		if s.writing += draining; s.plain >= largeBurst/4 {
			a.decide(a.lastEnd.Add(draining))
		}
		*s = sample{}
	}
	if a.burst = 0; s.began.IsZero() {
		s.began = next.began
	}
}

func (a *adapter) decide(now time.Time) {
	s := &a.sample
	elapsed := now.Sub(s.began)
	rate := float64(s.plain) / elapsed.Seconds()
	a.costs[a.effort-noEffort] = float64(s.encoding) / float64(s.plain)
	switch {
	case s.encoding <= elapsed/5, s.waited():
		a.takenAtOnce = 0
	case a.linkHasRoom(elapsed):
		a.takenAtOnce = bufferedBytes
	default:
		a.takenAtOnce += s.wire
	}
	// Between plain and cheap, the wait may be hidden in buffers or be for a receiver that
	// shares the sender's processors. There only the rate tells.
	plainIsSlower := a.effort == noEffort && a.previous == lowEffort && rate < 0.6*a.previousRate
	plainWasFaster := a.effort == lowEffort && a.previous == noEffort && rate < 0.9*a.previousRate
	a.previous = a.effort
	a.previousRate = rate

	switch {
	case plainWasFaster && !s.waited():
		a.effort--
		a.mayRaiseFrom = now.Add(retryPause)
	case plainIsSlower, a.harderPays(elapsed) && now.After(a.mayRaiseFrom):
		a.effort++
		a.takenAtOnce = 0
		a.mayLowerFrom[a.effort-noEffort] = now.Add(retryPause)
	case a.encodingHoldsUp() && now.After(a.mayLowerFrom[a.effort-noEffort]):
		a.effort--
		a.takenAtOnce = 0
	}
}

// linkHasRoom reports whether the peer's answers show that the link could take the next lower effort.
func (a *adapter) linkHasRoom(elapsed time.Duration) bool {
	s := &a.sample
	return a.effort < highEffort && s.keptUp() && float64(s.taken)/elapsed.Seconds() > slowLink[a.effort-noEffort]
}

// harderPays reports whether the next higher effort would fit into the time that the
// sender spends waiting, or has to spare.
func (a *adapter) harderPays(elapsed time.Duration) bool {
	if a.effort == highEffort {
		return false
	}
	s := &a.sample
	harder := time.Duration(a.cost(a.effort+1) * float64(s.plain))
	fitsTheWait := s.waited() && harder+harder/2 < s.encoding+s.writing
	spare := elapsed / 6
	if a.effort == noEffort {
		// A result that fits into the buffers never waits, and yet the link may hold up the next.
		spare = elapsed / 2
	}
	costsLittle := a.effort < normalEffort && harder < spare
	return fitsTheWait || costsLittle
}

func (a *adapter) cost(e effort) float64 {
	if measured := a.costs[e-noEffort]; measured > 0 {
		return measured
	}
	return a.costs[normalEffort-noEffort] * relativeCost[e-noEffort]
}

func (a *adapter) encodingHoldsUp() bool {
	if a.effort == highEffort {
		return a.takenAtOnce > 0
	}
	return a.effort > noEffort && a.takenAtOnce >= bufferedBytes
}
