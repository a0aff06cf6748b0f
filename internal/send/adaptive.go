package send

import (
	"time"

	"github.com/pgpress/pgpress/compress"
)

// An effort is how hard a sender works, relative to the method that was asked for.
type effort int8

const (
	noEffort     effort = iota - 2 // messages go plain
	lowEffort                      // the fastest level, and no columns
	normalEffort                   // as asked
	highEffort                     // a higher level
)

// level returns the level that stands for an effort.
func (e effort) level(asked compress.Method, maxLevel int) int {
	switch {
	case e == highEffort:
		return max(asked.Level, min(9, maxLevel))
	case asked.Algorithm == compress.Zstd:
		return min(asked.Level, -1)
	}
	return 1
}

// relativeCost is the time that each effort takes to encode a byte, until it has
// been measured on the connection.
var relativeCost = map[effort]float64{lowEffort: 0.6, normalEffort: 1, highEffort: 2.5}

const (
	// samplePeriod is the least time over which the adapter looks before it decides.
	samplePeriod = 20 * time.Millisecond
	// bufferedBytes is about what sockets take at once, however slow the link is.
	bufferedBytes = 512 << 10
)

// An adapter follows what holds a transfer up. It raises the effort while the sender
// waits for the socket, and lowers it while the socket waits for the sender. The zero
// adapter has the normal effort.
type adapter struct {
	effort effort
	sample sample
	// encodeCost is the time for a byte, in nanoseconds, scaled to the normal effort.
	encodeCost float64
	// takenAtOnce counts the wire bytes since the sender last had to wait.
	takenAtOnce int
	// plainRate is the bytes a second of the previous sample, if that went plain.
	plainRate float64

	// A link's speed shows only while it is full, so each step is a trial. One that has
	// to be taken back is not tried again for a while.
	raising, lowering backoff
}

// A sample adds up what the segments of one period cost.
type sample struct {
	began             time.Time
	plain, wire       int
	encoding, writing time.Duration
}

func (s *sample) waited() bool { return s.writing > s.encoding/2 }

// observe takes what one segment cost, and may change the effort.
func (a *adapter) observe(segment sample, now time.Time) {
	if a.sample.began.IsZero() {
		a.sample.began = segment.began
	}
	a.sample.plain += segment.plain
	a.sample.wire += segment.wire
	a.sample.encoding += segment.encoding
	a.sample.writing += segment.writing
	if now.Sub(a.sample.began) >= samplePeriod {
		a.decide(now)
		a.sample = sample{began: now}
	}
}

func (a *adapter) decide(now time.Time) {
	s := &a.sample
	elapsed := now.Sub(s.began)
	rate := float64(s.plain) / elapsed.Seconds()
	plainWasFaster := a.effort == lowEffort && a.plainRate > rate
	a.plainRate = 0
	if a.effort == noEffort {
		a.plainRate = rate
	} else {
		a.encodeCost = float64(s.encoding) / float64(s.plain) / relativeCost[a.effort]
	}
	a.takenAtOnce += s.wire
	if s.waited() {
		a.takenAtOnce = 0
	}

	switch {
	case plainWasFaster && !s.waited():
		// The wait was for a receiver that shares the sender's processors.
		a.effort--
		a.raising.pause(now)
	case a.harderPays(elapsed) && a.raising.allows(now):
		a.effort++
		a.lowering.pause(now)
	case a.encodingHoldsUp(elapsed) && a.lowering.allows(now):
		a.effort--
	}
}

// harderPays reports whether the next higher effort would fit into the time that the
// sender spends waiting, or has to spare.
func (a *adapter) harderPays(elapsed time.Duration) bool {
	if a.effort == highEffort {
		return false
	}
	s := &a.sample
	harder := time.Duration(a.encodeCost * relativeCost[a.effort+1] * float64(s.plain))
	fitsTheWait := s.waited() && harder+harder/4 < s.encoding+s.writing
	costsLittle := a.effort < normalEffort && harder < elapsed/10
	return fitsTheWait || costsLittle
}

func (a *adapter) encodingHoldsUp(elapsed time.Duration) bool {
	s := &a.sample
	isProven := a.effort == highEffort || a.takenAtOnce >= bufferedBytes
	return a.effort > noEffort && s.encoding > elapsed/5 && !s.waited() && isProven
}

// A backoff pauses for twice as long each time that it is asked to soon again.
type backoff struct {
	length time.Duration
	until  time.Time
}

const (
	minPause = 100 * time.Millisecond
	maxPause = 2 * time.Second
)

func (b *backoff) pause(now time.Time) {
	if now.Sub(b.until) > maxPause {
		b.length = 0
	}
	b.length = min(max(2*b.length, minPause), maxPause)
	b.until = now.Add(b.length)
}

func (b *backoff) allows(now time.Time) bool { return !now.Before(b.until) }
