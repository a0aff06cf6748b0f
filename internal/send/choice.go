package send

import (
	"cmp"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/turn"
)

// This file is the one place that chooses how much memory and time a segment gets.

const (
	// shortSize is the size below which a segment costs next to nothing.
	shortSize = 2 << 10
	// bulkSize is the size from which a segment waits for its turn.
	bulkSize = 32 << 10
)

// A thrift is what a sender does without, for lack of memory.
type thrift uint8

const (
	noThrift     thrift = iota
	cheaperLevel        // it has the default level, not the one that was asked for
	noHistory           // it also gives the encoder back after each segment
)

// A choice is how one segment is sent.
type choice struct {
	route   route
	hasTurn bool
}

// choose sets up the codec for a segment, and waits for a turn if one is needed.
func (e *encoder) choose(s segment) choice {
	isShort := len(s.Bytes) < shortSize
	wanted := e.wantedEffort()
	if wanted == noEffort && s.isWhole() && !isShort {
		e.park() // The segment may hold the message behind which the history must end.
		return choice{route: plain}
	}
	wanted = max(wanted, lowEffort)
	if wanted != e.effort {
		e.park()
		e.effort = wanted
	}
	if e.frame.State() != format.Open {
		e.chooseMethod()
	}
	switch {
	case e.thrift != noHistory && len(s.Bytes) < bulkSize:
		return choice{route: wrapped}
	case e.thrift == noHistory && isShort && e.rules.Payload == format.Records:
		return choice{route: wrapped} // A few short messages need no codec.
	case e.thrift != noHistory || !s.isWhole():
		e.reserveMemory() // Or a whole crowd would queue up, each counting on the same room.
		turn.Encoding.Wait()
		return choice{route: wrapped, hasTurn: true}
	case !isShort && turn.Encoding.Try():
		// The turns bound the encoders that are in use beyond the budget.
		return choice{route: wrapped, hasTurn: true}
	}
	e.link.Budget.CountPlain(len(s.Bytes))
	return choice{route: plain}
}

func (e *encoder) wantedEffort() effort {
	if !e.settings.Adaptive {
		return normalEffort
	}
	return e.adapter.effort
}

// chooseMethod picks the level and the window for a codec that is about to be borrowed.
func (e *encoder) chooseMethod() {
	e.codec.Method = e.settings.Compression
	e.codec.MaxWindow = min(cmp.Or(e.rules.Window, e.settings.MaxWindow), e.settings.MaxWindow)
	if e.effort != normalEffort {
		e.useLevel(e.effort.level(e.codec.Method, e.settings.MaxLevel))
	}
	e.encoding.setEffort(e.effort)
	e.thrift = noThrift
	budget := e.link.Budget
	if budget == nil || budget.FitsEasily(e.memory()) {
		return
	}
	asked := e.memory()
	e.useLevel(min(e.codec.Method.Level, 0))
	if e.memory() < asked {
		e.thrift = cheaperLevel
	}
	if !budget.Fits(e.memory()) {
		e.thrift = noHistory
	}
}

// useLevel changes the level, with no more than the default level's window.
func (e *encoder) useLevel(level int) {
	const defaultWindow = 512 << 10
	if !e.codec.Method.Long && e.codec.Method.Level == level {
		return
	}
	e.codec.Method = compress.Method{Algorithm: e.codec.Method.Algorithm, Level: level}
	e.codec.MaxWindow = min(e.codec.MaxWindow, max(e.rules.Window, defaultWindow))
}

// memory estimates what an open frame holds.
func (e *encoder) memory() int { return e.codec.Memory() + e.encoding.memory() }

// keepHistory charges the open frame to the budget, or else parks it.
func (e *encoder) keepHistory(segmentSize int) {
	budget := e.link.Budget
	if budget == nil {
		return
	}
	e.reserveMemory()
	switch {
	case e.reserved == 0:
		e.park()
		budget.CountCheaper(segmentSize)
	case e.thrift == noHistory:
		e.thrift = noThrift // Room has come free meanwhile.
	case e.thrift == cheaperLevel:
		budget.CountCheaper(segmentSize)
	}
}

func (e *encoder) reserveMemory() {
	if e.reserved == 0 && e.link.Budget.Reserve(e.memory()) {
		e.reserved = e.memory()
	}
}

func (e *encoder) releaseMemory() {
	if e.reserved > 0 {
		e.link.Budget.Release(e.reserved)
		e.reserved = 0
	}
}

// wrapsLargeMessage reports whether to wrap a message that is larger than a segment.
// Once its first segment is wrapped, all the others must be.
func (e *encoder) wrapsLargeMessage() bool { return e.wantedEffort() != noEffort }
