package measure

import (
	"bytes"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

// A reply follows the answer to a query, to count its rows and find its end.
type reply struct {
	Progress
	scanner wire.Scanner
	body    []byte // of the ErrorResponse or CommandComplete, which come once
	done    bool
}

// scan follows the next part of the reply. It returns the server's error, if p completes one.
func (r *reply) scan(p []byte) error {
	r.Bytes += int64(len(p))
	for len(p) > 0 {
		piece, rest, err := r.scanner.Next(p)
		if err != nil {
			return err
		}
		if piece.Type == wire.ErrorResponse || piece.Type == wire.CommandComplete {
			r.body = append(r.body, piece.Body...)
		}
		p = rest
		if !piece.Last {
			continue
		}
		if err := r.complete(piece.Type); err != nil {
			return err
		}
	}
	return nil
}

func (r *reply) complete(typ byte) error {
	switch typ {
	case wire.DataRow, wire.CopyData:
		r.Rows++
	case wire.CommandComplete:
		// COPY's header and trailer are CopyData too, so the server counts better.
		if bytes.HasPrefix(r.body, []byte("COPY ")) {
			r.Rows = pgconn.NewCommandTag(string(bytes.TrimRight(r.body, "\x00"))).RowsAffected()
		}
		r.body = nil
	case wire.ReadyForQuery:
		r.done = true
	case wire.ErrorResponse:
		var msg pgproto3.ErrorResponse
		if err := msg.Decode(r.body); err != nil {
			return err
		}
		return pgconn.ErrorResponseToPgError(&msg)
	}
	return nil
}
