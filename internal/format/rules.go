// Package format holds the rules of each wire format, and the frame state machine
// that the sender and the receiver both follow. It does no I/O.
package format

import (
	"math/bits"

	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// Rules say what one direction of one format wraps, what it accepts, and how long its
// history lasts. An extension is a changed copy of them.
type Rules struct {
	From    wire.Direction
	Scope   history.Scope
	Payload Payload
	Records records.Options // if the payload is Records

	Sendable   *wire.TypeSet // what pgpress puts into wrappers
	Receivable *wire.TypeSet // what may come out of them
	// Rows are the messages that come in bulk. They are in both sets, at any size.
	Rows *wire.TypeSet
	// MayBeLong, if not nil, lists the types that may exceed shortLimit.
	MayBeLong *wire.TypeSet

	SegmentSize int   // the most plain bytes that pgpress puts into a wrapper of a stream
	Window      int   // if not zero, the most that the format permits
	MaxWrapper  int   // the largest body of a wrapper
	MaxOutput   int64 // the most that one wrapper may yield

	// PausesInCopyBoth means that no wrapper is sent during COPY BOTH.
	PausesInCopyBoth bool
	// OneMessage means that a wrapper holds bytes of one message at most.
	OneMessage bool
}

// A Payload is what the body of a wrapper consists of.
type Payload uint8

const (
	// Stream is the next bytes of a zstd frame.
	Stream Payload = iota
	// TypedStream is an algorithm, a list of types, and the next bytes of a frame.
	TypedStream
	// Records is whole records, between two pgpress ends.
	Records
)

// shortLimit is libpq's bound on the length of most messages.
const shortLimit = 30000

var (
	rowTypes       = wire.Only(wire.DataRow, wire.CopyData)
	copyData       = wire.Only(wire.CopyData)
	allButWrappers = wire.AllBut(wire.Wrapper)

	dataFromServer = &Rules{
		Sendable:    rowTypes,
		Receivable:  rowTypes,
		Rows:        rowTypes,
		SegmentSize: 64 << 10,
		Window:      64 << 10,
		MaxWrapper:  17 << 20,
		MaxOutput:   16 << 20,
	}

	dataFromClient = &Rules{
		From:             wire.FromClient,
		Sendable:         copyData,
		Receivable:       copyData,
		Rows:             copyData,
		SegmentSize:      dataFromServer.SegmentSize,
		Window:           dataFromServer.Window,
		MaxWrapper:       dataFromServer.MaxWrapper,
		MaxOutput:        dataFromServer.MaxOutput,
		PausesInCopyBoth: true,
		OneMessage:       true,
	}

	messagesFromServer = &Rules{
		Scope:   history.Session,
		Payload: TypedStream,
		// Poolers must see the first five, and libpq loses the next two if they
		// come in a wrapper while it is idle. A zero would end the list of types.
		Sendable: wire.AllBut(wire.ReadyForQuery, wire.ErrorResponse, wire.ParameterStatus, wire.CommandComplete,
			wire.BackendKeyData, wire.NoticeResponse, wire.NotificationResponse, wire.Wrapper, 0),
		Receivable:  allButWrappers,
		Rows:        rowTypes,
		MayBeLong:   wire.Only([]byte("dDEVNATt")...),
		SegmentSize: 128 << 10,
		// The C server lists types until 128 KiB of output has come together,
		// which for identical rows takes some hundred million of them.
		MaxWrapper: 256 << 20,
		MaxOutput:  16 << 30,
	}
)

// For returns the rules of both directions. They are nil for a direction that is
// not compressed.
func For(terms negotiate.Terms) (fromServer, fromClient *Rules) {
	switch terms.Format {
	case negotiate.CompressedData:
		return extend(dataFromServer, terms.Extensions), extend(dataFromClient, terms.Extensions)
	case negotiate.CompressedMessages:
		return messagesFromServer, nil
	}
	return nil, nil
}

// Wraps reports whether pgpress may put a message into a wrapper.
func (r *Rules) Wraps(typ byte, size int) bool {
	if r.Payload == Records && !r.Records.Takes(typ, size) {
		return false
	}
	return r.Sendable[typ] && r.PermitsSize(typ, size)
}

// ResemblesWrapper reports whether one flipped bit would turn a wrapper of records into a plain
// message of this type and size. PostgreSQL has no such message. A sender always wraps one, so
// that a receiver can refuse a plain one as damage.
func (r *Rules) ResemblesWrapper(typ byte, size int) bool {
	return r.Payload == Records && bits.OnesCount8(typ^wire.Wrapper) == 1 && (typ != wire.ReadyForQuery || size != 1)
}

// PermitsSize reports whether a message in a wrapper may have a body of that size.
func (r *Rules) PermitsSize(typ byte, size int) bool {
	return size+4 <= shortLimit || r.MayBeLong == nil || r.MayBeLong[typ]
}

// IsIncidental reports whether a message is wrapped only for the sake of repeats, and
// fits into one record. No flag asked for that, so MaxMessageSize must not refuse it.
func (r *Rules) IsIncidental(typ byte, size int) bool {
	return r.Records.Repeats && !r.Records.ScopeAll && !r.Rows[typ] && size <= records.MaxSegment
}

// IsBoundary reports whether a plain message of this type must find the frame ended.
func (r *Rules) IsBoundary(typ byte) bool { return r.Scope.IsBoundary(r.From, typ) }

// HasOneFrame reports whether only one frame may stand between two boundaries.
func (r *Rules) HasOneFrame() bool { return r.Scope == history.Exchange && r.Payload == Stream }

// ListSize returns how many bytes a wrapper spends on listing so many messages.
func (r *Rules) ListSize(messages int) int {
	if r.Payload == TypedStream {
		return messages
	}
	return 0
}
