//go:build linux

package main

import (
	"slices"

	"github.com/pgpress/pgpress/internal/wire"
)

// sendBuffer is how much PostgreSQL writes at once, and how much psql puts in a CopyData.
const sendBuffer = 8 << 10

// A side is one end of a connection.
type side int

const (
	client side = iota
	server
)

// A turn is what one side says before it waits for the other.
type turn struct {
	sender    side
	plain     []byte
	due       []byte // the messages that the turn completes, if those are not plain itself
	writeSize int
	measured  bool // otherwise the turn only sets the scene
}

func (t turn) receiver() side {
	if t.sender == client {
		return server
	}
	return client
}

// delivered is what the receiver must get before anybody says more.
func (t turn) delivered() []byte {
	if t.due == nil {
		return t.plain
	}
	return t.due
}

// A conversation is turns that follow one another.
type conversation []turn

// plainSize is the size of the measured turns without compression.
func (c conversation) plainSize() (size int) {
	for _, t := range c {
		if t.measured {
			size += len(t.plain)
		}
	}
	return size
}

// exchange measures both a query and its reply.
func exchange(query string, reply []byte) conversation {
	request := queryMessage(query)
	return conversation{
		{sender: client, plain: request, writeSize: len(request), measured: true},
		{sender: server, plain: reply, writeSize: sendBuffer, measured: true},
	}
}

// download measures a reply alone.
func download(reply []byte) conversation {
	c := exchange("TABLE t", reply)
	c[0].measured = false
	return c
}

// upload measures a COPY FROM of the lines that a COPY TO delivered, with a
// Write for each CopyData.
func upload(copyReply []byte) conversation {
	var formats, lines, data []byte
	for typ, body := range messages(copyReply) {
		switch typ {
		case wire.CopyOutResponse:
			formats = body
		case wire.CopyData:
			lines = append(lines, body...)
		}
	}
	for piece := range slices.Chunk(lines, sendBuffer) {
		data = wire.Append(data, wire.CopyData, piece)
	}
	data = wire.Append(data, wire.CopyDone, nil)
	return conversation{
		{sender: client, plain: queryMessage("COPY t FROM STDIN"), writeSize: sendBuffer},
		{sender: server, plain: wire.Append(nil, wire.CopyInResponse, formats), writeSize: sendBuffer},
		{sender: client, plain: data, writeSize: wire.HeaderSize + sendBuffer, measured: true},
		{sender: server, plain: completion("COPY"), writeSize: sendBuffer},
	}
}
