//go:build clibs

package clib

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Violation is the reason why a C peer would not accept a stream.
type Violation string

func (v Violation) Error() string { return "protocol violation: " + string(v) }

func violationf(format string, args ...any) error {
	return Violation(fmt.Sprintf(format, args...))
}

// Wrapper describes a wrapper that was received.
type Wrapper struct {
	Algorithm byte
	Listed    string // the types list; CompressedData has none
	Completed string // the types of the messages whose last byte it held
	Payload   int    // compressed bytes
	Output    int    // the bytes that they decoded to
	EndsFrame bool
}

func (w Wrapper) shape() string {
	if w.EndsFrame {
		return "z[" + w.Completed + "]$"
	}
	return "z[" + w.Completed + "]"
}

// Receiver plays one C peer. Write it all that the other side sends, in any
// pieces, and tell it through Sent what the peer itself sends meanwhile.
type Receiver struct {
	peer   peer
	format format

	needsStartup bool   // the next message has no type byte
	wire         []byte // an incomplete outer message
	inner        []byte // an incomplete compressed message
	err          error

	plain    []byte
	wrappers []Wrapper
	shape    []string
}

// peer holds the rules that depend on the side and on where the session stands.
type peer interface {
	sent(typ byte)
	// admit judges an outer message, plain or wrapper.
	admit(typ byte, body []byte) error
	// checkLength judges the length field of a message, outer or inner.
	checkLength(typ byte, length int) error
}

// format holds the rules of a wire format.
type format interface {
	// unwrap appends the output of a wrapper's body to dst.
	unwrap(dst, body []byte) ([]byte, Wrapper, error)
	// checkWrapper judges what a wrapper held. rest begins a further message.
	checkWrapper(w Wrapper, rest []byte) error
	checkPlain(typ byte) error
	close()
}

// Sent reports, by their types, messages that the peer itself has sent. A
// client is idle after ReadyForQuery unless it has sent another request. A
// server takes no wrapper before it has sent ReadyForQuery, nor in COPY BOTH.
func (r *Receiver) Sent(types string) {
	for _, typ := range []byte(types) {
		r.peer.sent(typ)
	}
}

// Write takes bytes from the wire. An error is a Violation, and is final.
func (r *Receiver) Write(p []byte) (int, error) {
	if r.err == nil {
		r.wire = append(r.wire, p...)
		r.err = r.drain()
	}
	if r.err != nil {
		return 0, r.err
	}
	return len(p), nil
}

// Close frees the decoder and returns the stream's Violation, if any. Ending
// inside a message is one; ending inside a frame is not.
func (r *Receiver) Close() error {
	r.format.close()
	if r.err == nil && len(r.wire)+len(r.inner) > 0 {
		r.err = Violation("the stream ends inside a message")
	}
	return r.err
}

// Plain returns the whole messages so far, with wrappers replaced by their content.
func (r *Receiver) Plain() []byte { return r.plain }

// Wrappers describes the wrappers so far.
func (r *Receiver) Wrappers() []Wrapper { return r.wrappers }

// TypesExact reports whether every CompressedMessages wrapper listed exactly the
// messages that it completed. libpq does not care, but a pooler may.
func (r *Receiver) TypesExact() bool {
	return !slices.ContainsFunc(r.wrappers, func(w Wrapper) bool { return w.Listed != w.Completed })
}

// Shape outlines the outer messages so far, as in "z[TD] C z[]$ Z": a wrapper
// shows the messages that it completes, and $ if it ends the frame.
func (r *Receiver) Shape() string { return strings.Join(r.shape, " ") }

func (r *Receiver) drain() error {
	if r.needsStartup {
		if err := r.takeStartup(); err != nil || r.needsStartup {
			return err
		}
	}
	for {
		message, err := r.next(&r.wire)
		if message == nil {
			return err
		}
		if err := r.take(message); err != nil {
			return err
		}
	}
}

func (r *Receiver) takeStartup() error {
	if len(r.wire) < 4 {
		return nil
	}
	length := int(binary.BigEndian.Uint32(r.wire))
	if length < 8 || length > 10000 {
		return violationf("startup packet of length %d", length)
	}
	if len(r.wire) < length {
		return nil
	}
	packet := r.wire[:length]
	r.wire = r.wire[length:]
	r.plain = append(r.plain, packet...)
	r.needsStartup = false
	return r.peer.admit(startupType, packet[4:])
}

// next cuts a message off the front of buffer, or returns nil if none is whole.
func (r *Receiver) next(buffer *[]byte) ([]byte, error) {
	b := *buffer
	if len(b) < 5 {
		return nil, nil
	}
	length := int(int32(binary.BigEndian.Uint32(b[1:])))
	if length < 4 {
		return nil, violationf("%q with length %d, below 4", b[0], length)
	}
	if err := r.peer.checkLength(b[0], length); err != nil || len(b) <= length {
		return nil, err
	}
	*buffer = b[1+length:]
	return b[:1+length], nil
}

func (r *Receiver) take(message []byte) error {
	typ := message[0]
	body := message[5:]
	if err := r.peer.admit(typ, body); err != nil {
		return err
	}
	if typ == 'z' {
		return r.takeWrapper(body)
	}
	if len(r.inner) > 0 {
		return violationf("plain %q inside a compressed message", typ)
	}
	if err := r.format.checkPlain(typ); err != nil {
		return err
	}
	r.plain = append(r.plain, message...)
	r.shape = append(r.shape, string(typ))
	return nil
}

func (r *Receiver) takeWrapper(body []byte) error {
	inner, w, err := r.format.unwrap(r.inner, body)
	if err != nil {
		if !errors.As(err, new(Violation)) {
			err = Violation(err.Error())
		}
		return err
	}
	w.Output = len(inner) - len(r.inner)
	r.inner = inner
	w.Completed, err = r.skipWholeMessages()
	if err != nil {
		return err
	}
	if err := r.format.checkWrapper(w, r.inner); err != nil {
		return err
	}
	r.plain = append(r.plain, inner[:len(inner)-len(r.inner)]...)
	r.wrappers = append(r.wrappers, w)
	r.shape = append(r.shape, w.shape())
	return nil
}

// skipWholeMessages advances r.inner and returns the types that it passed.
func (r *Receiver) skipWholeMessages() (string, error) {
	var types []byte
	for {
		message, err := r.next(&r.inner)
		if message == nil {
			return string(types), err
		}
		types = append(types, message[0])
	}
}
