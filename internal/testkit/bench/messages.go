//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

var (
	startupPacket = get(startupMessage(map[string]string{"user": "bench"}).Encode(nil))
	ready         = wire.Append(nil, wire.ReadyForQuery, []byte("I"))
	// greeting answers a login that needs no password.
	greeting = slices.Concat(wire.Append(nil, wire.Authentication, make([]byte, 4)), ready)
)

func startupMessage(parameters map[string]string) *pgproto3.StartupMessage {
	return &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: parameters}
}

// skipReply reads up to ReadyForQuery.
func skipReply(r io.Reader) error {
	for frontend := pgproto3.NewFrontend(r, nil); ; {
		msg, err := frontend.Receive()
		if _, done := msg.(*pgproto3.ReadyForQuery); done || err != nil {
			return err
		}
	}
}

// firstRows returns a reply's first rows, which come to size bytes or just over.
func firstRows(reply []byte, size int) (rows []byte) {
	for typ, body, rest, ok := wire.Cut(reply); ok && len(rows) < size; typ, body, rest, ok = wire.Cut(rest) {
		if typ == wire.DataRow {
			rows = wire.Append(rows, typ, body)
		}
	}
	return rows
}

// hugeRow returns a DataRow whose one field is the material over and over.
func hugeRow(material []byte, size int) []byte {
	const oneField = "\x00\x01"
	head := append(wire.AppendHeader(nil, wire.DataRow, len(oneField)+4+size), oneField...)
	field := bytes.Repeat(material, size/len(material)+1)[:size]
	return append(binary.BigEndian.AppendUint32(head, uint32(size)), field...)
}

// asReply ends rows as a server would.
func asReply(rows []byte) []byte {
	return slices.Concat(rows, wire.Append(nil, wire.CommandComplete, []byte("SELECT\x00")), ready)
}
