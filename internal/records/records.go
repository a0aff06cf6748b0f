// Package records turns segments of the message stream into the payloads of wrappers, and back,
// for two ends that have agreed on columns or repeats. docs/records.md specifies the format.
//
// A payload is a sequence of records, and then a check of the plain bytes that they yield. Each
// record holds a stretch of the stream: as it is, in the compact form of package repeats, as a
// batch of package rows, or through zstd, perhaps after package wal has prepared it.
package records

import (
	"errors"
	"fmt"

	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/rows"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// Window is the most history, in bytes, that a zstd frame may declare.
	Window = 256 << 10
	// MaxSegment is the most plain bytes that a payload may yield.
	MaxSegment = rows.MaxBatch
	// MaxPayload is the size of the largest payload.
	MaxPayload = MaxSegment + MaxSegment/4
	// maxRecords leaves room for a notice and the check.
	maxRecords = MaxPayload - 16
)

// Options are what the two ends agreed on, and the direction. At least one of
// Columns and Repeats is set.
type Options struct{ Columns, Repeats, ScopeAll, FromClient bool }

var (
	everyType    = wire.AllBut(wire.Wrapper)
	clientRows   = wire.Only(wire.CopyData)
	serverRows   = wire.Only(wire.DataRow, wire.CopyData)
	requestTypes = union(clientRows, repeats.ClientTypes)
	replyTypes   = union(serverRows, repeats.ServerTypes)
)

func union(a, b *wire.TypeSet) *wire.TypeSet {
	var both wire.TypeSet
	for typ := range both {
		both[typ] = a[typ] || b[typ]
	}
	return &both
}

// Carries returns the types of the messages that go into wrappers. The caller
// must not change the set.
func (o Options) Carries() *wire.TypeSet {
	switch {
	case o.ScopeAll:
		return everyType
	case !o.Repeats:
		return o.rowTypes()
	case o.FromClient:
		return requestTypes
	}
	return replyTypes
}

// Takes reports whether a message of a carried type, with a body of this size,
// is worth wrapping. A request that is too large for the compact form is not,
// unless it can go as columns: its values may not go through zstd.
func (o Options) Takes(typ byte, size int) bool {
	return size <= wire.WholeLimit || o.Columns || o.ScopeAll || !o.FromClient || typ == wire.CopyData
}

func (o Options) splitsRequests() bool { return o.FromClient && o.Columns && (o.Repeats || o.ScopeAll) }

func (o Options) direction() wire.Direction {
	if o.FromClient {
		return wire.FromClient
	}
	return wire.FromServer
}

func (o Options) rowTypes() *wire.TypeSet {
	if o.FromClient {
		return clientRows
	}
	return serverRows
}

// ErrCorrupt is matched by the error for a payload that breaks the rules of
// records. The forms inside them have errors of their own.
var ErrCorrupt = errors.New("corrupt record")

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}
