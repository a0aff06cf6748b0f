package flow

import (
	"sync"
	"sync/atomic"
	"time"
)

// Bytes counts one direction, as its user sees it and on the wire.
type Bytes struct{ Plain, Wire int64 }

func (b Bytes) less(other Bytes) Bytes { return Bytes{b.Plain - other.Plain, b.Wire - other.Wire} }

// hardlyShrinks reports whether a socket's buffers bound such bytes well enough.
func (b Bytes) hardlyShrinks() bool { return 4*b.Wire > 3*b.Plain }

// ProbeInterval is how many plain bytes lie between two probes, if they shrink well.
const ProbeInterval = 256 << 10

// A Paced transport has a Window, which its owner awaits before each write.
type Paced interface{ Window() *Window }

const (
	// A window is gain times what the peer's user takes in one round trip, within these bounds.
	gain = 4
	// The least window keeps a fast link busy while a process waits for a processor.
	leastPlain, mostPlain = 1 << 20, 256 << 20
	// firstPlain is in force until a rate has been measured.
	firstPlain = 8 << 20
	// leastSharedWire is in force too on a shared link. It takes 26 ms at 10 Mbit/s.
	leastSharedWire = 32 << 10

	// On a shared link a probe is due after so many bytes too.
	probeSharedWire = 16 << 10
	// The first goes ahead of a wrapper this large, to time a round trip on an empty link.
	firstProbeAt = 32 << 10

	nearby = 5 * time.Millisecond
	// patience is how long a sender waits while its own end is not reading.
	patience = 25 * time.Millisecond
	// A read that lasts so long shows that no answer is queued behind other data.
	longRead = 5 * time.Millisecond
)

// A Window bounds what a sender has sent and the peer's user has not yet taken.
//
// It cannot deadlock. An answer may be stuck behind data that this end has no room for, but then
// this end is not reading, and [Window.Await] waits only while it is.
type Window struct {
	// IsShared says that other connections queue behind this one's bytes, as inside ssh.
	IsShared bool
	// A peer that has ended needs no answer, and might reset the connection for one.
	PeerHasEnded func() bool
	// Flush sends the signals that are due. It is called on a goroutine of its own, because it may block.
	Flush func()

	reads     atomic.Int64 // begun and ended, so odd during one
	isAwaited atomic.Bool
	// gaveUp is nil unless Await has given up. It is then the time at which a read last began or ended.
	gaveUp     atomic.Pointer[time.Time]
	isFlushing atomic.Bool

	mu      sync.Mutex
	changed chan struct{}

	// As a receiver:
	promised bool // WillAnswer is in force
	owed     int

	// As a sender:
	peerAnswers      bool
	probes           []probe // that are open
	probed, answered Bytes
	size             int64 // in plain bytes, by the measured rate
	roundTrip        time.Duration
	pace             Pace
}

type probe struct {
	at       time.Time
	sent     Bytes
	answered int64 // plain bytes, when it was sent
}

// NewWindow returns a Window whose exported fields are yet to be set.
func NewWindow() *Window { return &Window{changed: make(chan struct{}, 1)} }

// NoteRead is called before and after each read that may wait for the peer.
func (w *Window) NoteRead() {
	if w.hasGivenUp() {
		now := time.Now()
		w.gaveUp.Store(&now)
	}
	if w.reads.Add(1)%2 == 0 && w.isAwaited.Load() {
		w.wake()
	}
}

// hasGivenUp holds from when Await gave up until a long read.
func (w *Window) hasGivenUp() bool {
	isReading, since := w.reads.Load()%2 == 1, w.gaveUp.Load()
	if since != nil && isReading && time.Since(*since) >= longRead {
		w.gaveUp.CompareAndSwap(since, nil)
		return false
	}
	return since != nil
}

func (w *Window) peerAlwaysReads() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.peerAnswers
}

func (w *Window) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// IsOpen reports whether Await would return at once.
func (w *Window) IsOpen() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.isOpen()
}

func (w *Window) isOpen() bool {
	inFlight, least := w.probed.less(w.answered), int64(leastPlain)
	if w.size == 0 {
		least = firstPlain
	}
	isSmall := inFlight.Plain < least || inFlight.hardlyShrinks()
	if w.IsShared {
		isSmall = inFlight.Plain < least && inFlight.Wire < leastSharedWire
	}
	return isSmall || inFlight.Plain < w.size || !w.peerAnswers || w.hasGivenUp()
}

// Await waits until more may be sent. One goroutine at a time may call it.
func (w *Window) Await() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isOpen() {
		return
	}
	w.isAwaited.Store(true)
	defer w.isAwaited.Store(false)
	began := time.Now()
	for !w.isOpen() {
		reads := w.reads.Load()
		var timeout <-chan time.Time
		if reads%2 == 0 {
			timeout = time.After(patience)
		}
		w.mu.Unlock()
		select {
		case <-w.changed:
		case now := <-timeout:
			if w.reads.Load() == reads {
				w.gaveUp.Store(&now)
			}
		}
		w.mu.Lock()
	}
	w.pace.Waited += time.Since(began)
}

// NoteWait counts a wait for the socket as one for the Window.
func (w *Window) NoteWait(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pace.Waited += d
}

// A Pace is what a sender has met with, for it to adapt its effort to.
type Pace struct {
	Waited  time.Duration
	Taken   int       // wire bytes that were answered
	TakenAt time.Time // of the latest answer
}

// Pace returns that since the last call.
func (w *Window) Pace() Pace {
	w.mu.Lock()
	defer w.mu.Unlock()
	pace := w.pace
	w.pace = Pace{TakenAt: pace.TakenAt}
	return pace
}

func (w *Window) receive(s Signal) (wasDue bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.wake()
	switch {
	case s == Probe:
		w.owed++
		w.hurry()
	case s == WillAnswer, s == Pause:
		w.peerAnswers = s == WillAnswer
	case s == Answer && len(w.probes) > 0:
		w.measure(w.probes[0])
		w.probes = append(w.probes[:0], w.probes[1:]...)
		return true
	}
	return false
}

// measure sizes the window by an answered probe. Only one that met a queue may shrink
// it, since any other may show no more than that the sender had little to say.
func (w *Window) measure(p probe) {
	w.pace.TakenAt = time.Now()
	w.pace.Taken += int(p.sent.Wire - w.answered.Wire)
	took := max(w.pace.TakenAt.Sub(p.at), 1)
	w.answered = p.sent
	if w.roundTrip == 0 {
		w.roundTrip = took
		if took < nearby {
			w.size = 1 // The least window will do.
		}
		return
	}
	w.roundTrip = min(w.roundTrip, took)
	size := int64(min(gain*float64(p.sent.Plain-p.answered)*w.roundTrip.Seconds()/took.Seconds(), mostPlain))
	switch {
	case took > 2*w.roundTrip:
		w.size = max(size, 1)
	case w.size == 0 && !w.IsShared:
		w.size = max(size, firstPlain)
	default:
		w.size = max(size, w.size)
	}
}

// hurry has the due signals sent without waiting for a wrapper.
func (w *Window) hurry() {
	if !w.isFlushing.Swap(true) {
		go w.Flush()
	}
}

// appendDue is like [Control.AppendDue].
func (w *Window) appendDue(signals []Signal, sent Bytes, next int) []Signal {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.promised {
		w.promised = true
		signals = append(signals, WillAnswer)
	}
	if w.owed > 0 && w.PeerHasEnded() {
		w.owed = 0
	}
	for ; w.owed > 0; w.owed-- {
		signals = append(signals, Answer)
	}
	const maxProbes = mostPlain / ProbeInterval // for a peer that never answers
	since := sent.less(w.probed)
	isDue := since.Plain >= ProbeInterval && !since.hardlyShrinks() || since.Plain >= leastPlain ||
		w.IsShared && since.Wire >= probeSharedWire || w.probed == Bytes{} && next >= firstProbeAt
	if isDue && next > 0 && w.peerAnswers && len(w.probes) < maxProbes {
		w.probed = sent
		w.probes = append(w.probes, probe{time.Now(), sent, w.answered.Plain})
		signals = append(signals, Probe)
	}
	return signals
}

// Withdraw reports whether the peer must be sent a Pause.
func (w *Window) Withdraw() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	promised := w.promised
	w.promised = false
	return promised
}
