//go:build linux

package main

import (
	"bytes"
	"io"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

var (
	startupPacket = encode(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30,
		Parameters:      map[string]string{"user": "bench"},
	})
	ready = encode(&pgproto3.ReadyForQuery{TxStatus: 'I'})
	// greeting answers a login that needs no password.
	greeting = slices.Concat(
		encode(&pgproto3.AuthenticationOk{}),
		encode(&pgproto3.ParameterStatus{Name: "client_encoding", Value: "UTF8"}),
		encode(&pgproto3.ParameterStatus{Name: "standard_conforming_strings", Value: "on"}),
		ready)
)

func encode(m pgproto3.Message) []byte { return get(m.Encode(nil)) }

func queryMessage(sql string) []byte { return encode(&pgproto3.Query{String: sql}) }

// completion is how a reply ends.
func completion(tag string) []byte {
	return slices.Concat(encode(&pgproto3.CommandComplete{CommandTag: []byte(tag)}), ready)
}

// asReply ends rows as a server would.
func asReply(rows []byte) []byte { return slices.Concat(rows, completion("SELECT")) }

// messages yields the type and the body of each whole message in a stream.
func messages(stream []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for unread := stream; ; {
			typ, body, rest, ok := wire.Cut(unread)
			if !ok || !yield(typ, body) {
				return
			}
			unread = rest
		}
	}
}

// skipReply reads up to ReadyForQuery.
func skipReply(r io.Reader) error {
	frontend := pgproto3.NewFrontend(r, nil)
	for {
		msg, err := frontend.Receive()
		if err != nil {
			return err
		}
		if _, done := msg.(*pgproto3.ReadyForQuery); done {
			return nil
		}
	}
}

// firstRows returns the start of a reply: its RowDescription, and rows up to
// size bytes or just over. If the reply is shorter, that is all its rows.
func firstRows(reply []byte, size int) (rows []byte) {
	for typ, body := range messages(reply) {
		if len(rows) >= size {
			break
		}
		if typ == wire.RowDescription || typ == wire.DataRow {
			rows = wire.Append(rows, typ, body)
		}
	}
	return rows
}

// splitResult returns the body of a reply's RowDescription, and each DataRow whole.
func splitResult(reply []byte) (description []byte, rows [][]byte) {
	for typ, body := range messages(reply) {
		switch typ {
		case wire.RowDescription:
			description = body
		case wire.DataRow:
			rows = append(rows, wire.Append(nil, typ, body))
		}
	}
	return description, rows
}

// hugeRow returns a DataRow whose one field is the material over and over.
func hugeRow(material []byte, size int) []byte {
	field := bytes.Repeat(material, size/len(material)+1)[:size]
	return encode(&pgproto3.DataRow{Values: [][]byte{field}})
}
