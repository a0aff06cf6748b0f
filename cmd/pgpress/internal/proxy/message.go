package proxy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

// Only the messages of a login are ever held whole.
const (
	maxAnswerSize   = 64 << 10 // PostgreSQL's limit on an authentication token
	maxGreetingSize = 1 << 20
)

var errBadMessage = errors.New("not a message of PostgreSQL's login")

// A message is a whole message, its header included.
type message []byte

// readMessage reads nothing beyond the message.
func readMessage(r io.Reader, limit int) (message, error) {
	m := make(message, wire.HeaderSize)
	if _, err := io.ReadFull(r, m); err != nil {
		return nil, err
	}
	size, err := wire.BodySize(m)
	if err != nil || size > limit {
		return nil, fmt.Errorf("%w: its type is %q and its length is not within %d bytes", errBadMessage, m.kind(), limit)
	}
	m = append(m, make([]byte, size)...)
	_, err = io.ReadFull(r, m.body())
	return m, err
}

// encode is for messages far below the 1 GB at which Encode fails.
func encode(msg pgproto3.Message) message {
	m, _ := msg.Encode(nil)
	return m
}

func (m message) kind() byte { return m[0] }

func (m message) body() []byte { return m[wire.HeaderSize:] }

// authType returns a pgproto3.AuthType constant, if m is an Authentication message.
func (m message) authType() (code uint32, ok bool) {
	if m.kind() != wire.Authentication || len(m.body()) < 4 {
		return 0, false
	}
	return binary.BigEndian.Uint32(m.body()), true
}
