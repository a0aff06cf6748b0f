// Package startup reads and writes the untyped packets that open a connection.
// Unlike pgproto3 it takes any minor version, and keeps the parameters' order.
package startup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// What a packet has in place of a protocol version.
const (
	CancelRequest = 1234<<16 | 5678
	SSLRequest    = 1234<<16 | 5679
	GSSEncRequest = 1234<<16 | 5680
)

const (
	// MaxSize is PostgreSQL's limit on a packet.
	MaxSize = 10_000 + 4
	// TLSHandshake is the first byte of a TLS connection.
	TLSHandshake = 0x16

	headerSize = 8
)

// ErrInvalid is matched by the errors for packets that PostgreSQL would refuse.
var ErrInvalid = errors.New("invalid startup packet")

// A Packet is a whole packet, its length included.
type Packet []byte

// Request returns the packet that consists of a code alone.
func Request(code uint32) Packet {
	return binary.BigEndian.AppendUint32([]byte{0, 0, 0, headerSize}, code)
}

// Missing returns how many more bytes, at least, the packet that begins p
// needs. It is zero or less when p holds all of it.
func Missing(p []byte) (int, error) {
	if len(p) < 4 {
		return 4 - len(p), nil
	}
	size := binary.BigEndian.Uint32(p)
	if size < headerSize || size > MaxSize {
		return 0, fmt.Errorf("%w: its length is %d and must be from %d to %d", ErrInvalid, size, headerSize, MaxSize)
	}
	return int(size) - len(p), nil
}

// Read reads one packet, and nothing beyond it.
func Read(r io.Reader) (Packet, error) {
	var p []byte
	for {
		n, err := Missing(p)
		if n <= 0 {
			return p, err
		}
		p = append(p, make([]byte, n)...)
		if _, err := io.ReadFull(r, p[len(p)-n:]); err != nil {
			return nil, err
		}
	}
}

// Code returns the packet's protocol version, or its request code.
func (p Packet) Code() uint32 { return binary.BigEndian.Uint32(p[4:]) }

// IsMessage reports whether the packet is a StartupMessage of protocol 3.
func (p Packet) IsMessage() bool { return p.Code()>>16 == 3 }

// A Message is a StartupMessage.
type Message struct {
	Version    uint32
	Parameters []Parameter
}

// A Parameter is one of a Message's settings or protocol options.
type Parameter = struct{ Name, Value string }

// Message parses the packet as a StartupMessage.
func (p Packet) Message() (*Message, error) {
	m := &Message{Version: p.Code()}
	for rest := string(p[headerSize:]); rest != "\x00"; {
		name, after, _ := strings.Cut(rest, "\x00")
		value, after, complete := strings.Cut(after, "\x00")
		if name == "" || !complete {
			return nil, fmt.Errorf("%w: it must hold names and values and end with a zero byte", ErrInvalid)
		}
		m.Parameters = append(m.Parameters, Parameter{name, value})
		rest = after
	}
	return m, nil
}

// IsProtocolOption reports whether a parameter is one that a server may decline.
func IsProtocolOption(name string) bool { return strings.HasPrefix(name, "_pq_.") }

// Get returns a parameter's value. Of several, the last one counts.
func (m *Message) Get(name string) (value string, ok bool) {
	for _, p := range m.Parameters {
		if p.Name == name {
			value = p.Value
			ok = true
		}
	}
	return value, ok
}

// Map returns the parameters as pgproto3 holds them.
func (m *Message) Map() map[string]string {
	all := make(map[string]string, len(m.Parameters))
	for _, p := range m.Parameters {
		all[p.Name] = p.Value
	}
	return all
}

// Packet encodes the message.
func (m *Message) Packet() Packet {
	p := Request(m.Version)
	for _, param := range m.Parameters {
		p = append(p, param.Name+"\x00"+param.Value+"\x00"...)
	}
	p = append(p, 0)
	binary.BigEndian.PutUint32(p, uint32(len(p)))
	return p
}

// Decode returns the packet as a pgproto3 message.
func (p Packet) Decode() (pgproto3.FrontendMessage, error) {
	var request pgproto3.FrontendMessage
	switch code := p.Code(); {
	case p.IsMessage():
		m, err := p.Message()
		if err != nil {
			return nil, err
		}
		return &pgproto3.StartupMessage{ProtocolVersion: m.Version, Parameters: m.Map()}, nil
	case code == CancelRequest:
		request = new(pgproto3.CancelRequest)
	case code == SSLRequest:
		request = new(pgproto3.SSLRequest)
	case code == GSSEncRequest:
		request = new(pgproto3.GSSEncRequest)
	default:
		return nil, fmt.Errorf("%w: protocol %d.%d is not supported", ErrInvalid, code>>16, code&0xffff)
	}
	return request, request.Decode(p[4:])
}
