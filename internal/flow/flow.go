// Package flow lets the receiver of records hold its sender back, by signals that travel in
// wrappers of their own. docs/records.md specifies them.
//
// Any receiver may say that it is short of memory. Two ends that always read, as the proxies do,
// also bound the plain bytes in flight with a [Window]. Sockets cannot, since they count compressed bytes.
package flow

import (
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/resource"
)

// A Signal is a word from one end to the other, which no user sees.
type Signal byte

// The signals.
const (
	Probe      Signal = iota // asks for an Answer once the user has taken all before it
	Answer                   // answers the oldest open Probe
	WillAnswer               // says that each Probe will be answered without delay
	Pause                    // takes that back, before a plain message that no wrapper can interrupt
	Short                    // asks the peer to keep no state from one wrapper to the next
	Roomy                    // takes that back
)

// A Control is one end's part in the signals. The zero Control has no Window and no limit on memory.
type Control struct {
	// Both may be nil, and are set before the connection is in use.
	Window *Window
	Budget *resource.Budget

	peerIsShort atomic.Bool
	holding     atomic.Uint32
	saidShort   atomic.Bool
}

// What the receiver's state takes from the Budget.
const (
	nothing uint32 = iota
	reserved
	overdrawn
)

// decoderMemory is about the most that a receiver's state takes.
const decoderMemory = 2 << 20

// Hold notes whether the receiver now has state. It cannot refuse any that it is sent, so it may
// overdraw the Budget until the peer has heard that it is short.
func (c *Control) Hold(hasState bool) {
	switch was := c.holding.Load(); {
	case c.Budget == nil, hasState == (was != nothing):
		return
	case !hasState:
		c.Budget.Release(decoderMemory)
		c.holding.Store(nothing)
	case c.Budget.Reserve(decoderMemory):
		c.holding.Store(reserved)
	default:
		c.Budget.Overdraw(decoderMemory)
		c.holding.Store(overdrawn)
	}
}

func (c *Control) isShort() bool {
	switch holding := c.holding.Load(); {
	case holding != nothing:
		return holding == overdrawn
	case c.saidShort.Load():
		return !c.Budget.FitsEasily(decoderMemory)
	}
	return !c.Budget.Fits(decoderMemory)
}

// Decoded follows each wrapper. It tells the peer of a change in memory at once, if both ends always read.
// Any other peer might close with the signal unread, which resets the connection. It hears before this
// end's next wrapper.
func (c *Control) Decoded(hasState bool) {
	c.Hold(hasState)
	if c.Window != nil && c.isShort() != c.saidShort.Load() && c.Window.peerAlwaysReads() {
		c.Window.hurry()
	}
}

// SaidShort reports whether this end has told the peer that it is short of memory.
func (c *Control) SaidShort() bool { return c.saidShort.Load() }

// PeerIsShort reports whether the sender must keep no state.
func (c *Control) PeerIsShort() bool { return c.peerIsShort.Load() }

// Receive takes a signal from the peer, and reports whether it was an Answer that was due.
func (c *Control) Receive(s Signal) (wasDue bool) {
	if s == Short || s == Roomy {
		c.peerIsShort.Store(s == Short)
		return false
	}
	return c.Window != nil && c.Window.receive(s)
}

// AppendDue appends the signals to send now, and takes them as sent. sent counts all that went
// before, and next is the plain size of the wrapper that follows, if any.
func (c *Control) AppendDue(signals []Signal, sent Bytes, next int) []Signal {
	if c.Window != nil {
		c.Window.isFlushing.Store(false) // Whatever becomes due from now on needs another call.
	}
	switch short := c.isShort(); {
	case c.saidShort.Swap(short) == short:
	case short:
		signals = append(signals, Short)
	default:
		signals = append(signals, Roomy)
	}
	if c.Window != nil {
		signals = c.Window.appendDue(signals, sent, next)
	}
	return signals
}
