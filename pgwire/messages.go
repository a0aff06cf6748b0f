package pgwire

import (
	"bytes"
	"errors"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/wire"
)

// CompressedData is that format's wrapper, as a pgproto3 message, for programs
// that frame messages themselves. Its type byte is 'z'.
type CompressedData struct {
	Payload []byte // the next bytes of a zstd frame
}

// Backend marks the message as one that a server sends.
func (*CompressedData) Backend() {}

// Frontend marks the message as one that a client sends.
func (*CompressedData) Frontend() {}

// Decode reads the message's body, and keeps a reference to it.
func (m *CompressedData) Decode(body []byte) error {
	if len(body) == 0 {
		return format.ErrEmptyWrapper
	}
	m.Payload = body
	return nil
}

// Encode appends the message, with its type and length.
func (m *CompressedData) Encode(dst []byte) ([]byte, error) {
	switch size := len(m.Payload); {
	case size == 0:
		return nil, format.ErrEmptyWrapper
	case size > wire.MaxBody:
		return nil, errTooLarge(size)
	}
	return wire.Append(dst, wire.Wrapper, m.Payload), nil
}

// CompressedMessages is that format's wrapper, as a pgproto3 message, for
// programs that frame messages themselves. Its type byte is 'z'.
type CompressedMessages struct {
	Algorithm compress.Algorithm
	// Types has a byte for each message that the wrapper completes. That is
	// exact from pgpress, and only a hint from the C server.
	Types   []byte
	Payload []byte // the next bytes of a frame
}

// Backend marks the message as one that a server sends.
func (*CompressedMessages) Backend() {}

// Decode reads the message's body, and keeps a reference to it.
func (m *CompressedMessages) Decode(body []byte) error {
	types, payload, ok := bytes.Cut(body[min(1, len(body)):], []byte{0})
	if !ok {
		return format.ErrUnendedTypes
	}
	*m = CompressedMessages{Algorithm: compress.Algorithm(body[0]), Types: types, Payload: payload}
	return nil
}

// Encode appends the message, with its type and length.
func (m *CompressedMessages) Encode(dst []byte) ([]byte, error) {
	size := len(m.Types) + 2 + len(m.Payload)
	switch {
	case bytes.IndexByte(m.Types, 0) >= 0:
		return nil, errors.New("a list of types cannot hold a zero byte")
	case size > wire.MaxBody:
		return nil, errTooLarge(size)
	}
	dst = wire.AppendHeader(dst, wire.Wrapper, size)
	dst = append(dst, byte(m.Algorithm))
	dst = append(dst, m.Types...)
	dst = append(dst, 0)
	return append(dst, m.Payload...), nil
}
