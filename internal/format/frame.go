package format

import "sync/atomic"

// A FrameState is where one direction stands with its frame.
// docs/architecture.md has the diagram.
type FrameState uint32

const (
	// Closed means that the next compressed bytes begin a frame.
	Closed FrameState = iota
	// Open means that both ends hold the frame's history.
	Open
	// Parked is Open to the receiver, but the sender has given back its encoder.
	Parked
	// Ending is Parked, and the frame ends as soon as a wrapper may be sent.
	Ending
	// Spent means that the one frame before the next boundary has ended.
	Spent
)

// A Frame is the state machine of one direction's frames. The zero Frame is Closed.
// One goroutine at a time may change it, while any may call State.
type Frame struct{ state atomic.Uint32 }

// State returns the current state.
func (f *Frame) State() FrameState { return FrameState(f.state.Load()) }

// IsUnfinished reports whether the receiver is inside a frame.
func (f *Frame) IsUnfinished() bool {
	state := f.State()
	return state != Closed && state != Spent
}

// Open begins a frame, or continues a parked one.
func (f *Frame) Open() { f.enter(Open) }

// Park notes that the sender has given back its encoder.
func (f *Frame) Park() { f.enter(Parked) }

// PostponeEnd notes that a parked frame must end, but no wrapper may be sent yet.
func (f *Frame) PostponeEnd() { f.enter(Ending) }

// End ends the frame.
func (f *Frame) End(r *Rules) {
	if r.HasOneFrame() {
		f.enter(Spent)
	} else {
		f.enter(Closed)
	}
}

// PassBoundary permits the next frame. The current one must have ended.
func (f *Frame) PassBoundary() { f.enter(Closed) }

func (f *Frame) enter(state FrameState) {
	// Most calls change nothing, and an atomic store is not free.
	if f.State() != state {
		f.state.Store(uint32(state))
	}
}
