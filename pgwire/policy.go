package pgwire

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A policy is all that sets one direction of one format apart. The writer and
// the reader are the same for all.
type policy struct {
	sendable   *wire.TypeSet // what goes into wrappers
	receivable *wire.TypeSet // what may come out of them
	rows       *wire.TypeSet // what comes in bulk, is in both sets, and needs no other check
	// mayBeLong, if not nil, lists the types that may exceed shortLimit.
	mayBeLong *wire.TypeSet
	segment   int // the most plain bytes that we put into a wrapper
	// window, if not zero, is the most that the format permits.
	window     int
	maxWrapper int
	maxOutput  int64 // of one wrapper
	// listsTypes: a wrapper begins with its algorithm and a list of types.
	listsTypes bool
	// boundary, if not nil, lists the messages that must find the frame ended.
	// There is at most one frame between two of them. Otherwise frames begin
	// and end anywhere.
	boundary *wire.TypeSet
	// copyIn: no wrapper is sent in COPY BOTH.
	copyIn bool
	// oneMessage: a wrapper holds bytes of one message at most.
	oneMessage bool
	// transform, if not nil, stands between the messages and the codec.
	transform transform
}

// A transform recodes the stream of messages in a way that the codec likes better.
type transform interface {
	over(codec *compress.Encoder) encoder
	under(codec *compress.Decoder) decoder
}

// shortLimit is libpq's bound on the length of most messages.
const shortLimit = 30000

var (
	comesInBulk    = wire.Only(wire.DataRow, wire.CopyData)
	allButWrappers = wire.AllBut(wire.Wrapper)

	dataFromServer = dataPolicy(comesInBulk, wire.Only(wire.ReadyForQuery), false)
	dataFromClient = dataPolicy(wire.Only(wire.CopyData), wire.Only(wire.CopyDone, wire.CopyFail), true)

	messagesFromServer = &policy{
		// Poolers must see the first five, and libpq loses the next two if they
		// come in a wrapper while it is idle. A zero would end the list of types.
		sendable: wire.AllBut(wire.ReadyForQuery, wire.ErrorResponse, wire.ParameterStatus, wire.CommandComplete,
			wire.BackendKeyData, wire.NoticeResponse, wire.NotificationResponse, wire.Wrapper, 0),
		receivable: allButWrappers,
		rows:       comesInBulk,
		mayBeLong:  wire.Only([]byte("dDEVNATt")...),
		segment:    128 << 10,
		// The C server lists types until 128 KiB of output has come together,
		// which for identical rows takes some hundred million of them.
		maxWrapper: 256 << 20,
		maxOutput:  16 << 30,
		listsTypes: true,
	}
)

func dataPolicy(types, boundary *wire.TypeSet, copyIn bool) *policy {
	return &policy{
		sendable: types, receivable: types, rows: types, boundary: boundary, copyIn: copyIn, oneMessage: copyIn,
		segment: 64 << 10, window: 64 << 10, maxWrapper: 17 << 20, maxOutput: 16 << 20,
	}
}

// policiesFor returns nil for a direction that is not compressed.
func policiesFor(terms negotiate.Terms) (fromServer, fromClient *policy) {
	switch terms.Format {
	case negotiate.CompressedData:
		return extend(dataFromServer, terms.Extensions), extend(dataFromClient, terms.Extensions)
	case negotiate.CompressedMessages:
		return messagesFromServer, nil
	}
	return nil, nil
}

func (p *policy) permitsSize(typ byte, size int) bool {
	return size+4 <= shortLimit || p.mayBeLong == nil || p.mayBeLong[typ]
}

func (p *policy) isBoundary(typ byte) bool { return p != nil && p.boundary != nil && p.boundary[typ] }
