// Package wire finds the boundaries of PostgreSQL protocol messages: a type
// byte, then a big-endian length that counts itself, then the body.
package wire

import (
	"encoding/binary"
	"fmt"
	"math"
)

const (
	// HeaderSize is the size of the type byte and the length.
	HeaderSize = 5
	// MaxBody is the largest body that a length field can describe.
	MaxBody = math.MaxInt32 - HeaderSize
	// WholeLimit is the largest body that is ever collected. Larger ones stream.
	WholeLimit = 32 << 10
)

// A TypeSet is a set of message types.
type TypeSet [256]bool

// Only returns the set of the given types.
func Only(types ...byte) *TypeSet {
	var set TypeSet
	for _, typ := range types {
		set[typ] = true
	}
	return &set
}

// AllBut returns the set of all types except the given ones.
func AllBut(types ...byte) *TypeSet {
	set := Only(types...)
	for typ := range set {
		set[typ] = !set[typ]
	}
	return set
}

// AppendHeader appends the header of a message whose body has the given size.
func AppendHeader(dst []byte, typ byte, size int) []byte {
	return binary.BigEndian.AppendUint32(append(dst, typ), uint32(size+4))
}

// PutHeader is AppendHeader into a place that has been made for it.
func PutHeader(place []byte, typ byte, size int) {
	place[0] = typ
	binary.BigEndian.PutUint32(place[1:], uint32(size+4))
}

// Append appends a whole message.
func Append(dst []byte, typ byte, body []byte) []byte {
	return append(AppendHeader(dst, typ, len(body)), body...)
}

// BodySize reads the size of the body from a complete header.
func BodySize(header []byte) (int, error) {
	length := binary.BigEndian.Uint32(header[1:])
	if length-4 > MaxBody {
		return 0, fmt.Errorf("message of type %q has the invalid length %d", header[0], length)
	}
	return int(length - 4), nil
}

// SizeAt is BodySize for a header that is known to be valid.
func SizeAt(header []byte) int { return int(binary.BigEndian.Uint32(header[1:])) - 4 }

// Cut takes the first message from p. It reports false if that message is
// incomplete or its length is invalid.
func Cut(p []byte) (typ byte, body, rest []byte, ok bool) {
	if len(p) < HeaderSize {
		return 0, nil, p, false
	}
	size := uint(binary.BigEndian.Uint32(p[1:]) - 4)
	if size > uint(len(p)-HeaderSize) {
		return 0, nil, p, false
	}
	return p[0], p[HeaderSize : HeaderSize+size], p[HeaderSize+size:], true
}

// Span measures the run of whole messages at the front of p whose types are in
// the set, and returns the type of the last one.
func Span(p []byte, types *TypeSet) (n int, last byte) {
	for n+HeaderSize <= len(p) {
		header := p[n : n+HeaderSize]
		size := uint(binary.BigEndian.Uint32(header[1:]) - 4)
		if size > uint(len(p)-n-HeaderSize) || !types[header[0]] {
			break
		}
		n += HeaderSize + int(size)
		last = header[0]
	}
	return n, last
}
