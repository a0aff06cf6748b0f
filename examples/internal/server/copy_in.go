package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

// copyIn inserts rows as they arrive. After an error, dispatch drops what the client still sends.
func (s *session) copyIn(ctx context.Context, spec *copySpec) (rows int64, err error) {
	insert, columns, err := s.prepareInsert(spec)
	if err != nil {
		return 0, err
	}
	defer insert.Close()
	s.send(&pgproto3.CopyInResponse{OverallFormat: byte(spec.format), ColumnFormatCodes: spec.formatCodes(len(columns))})
	s.flush()

	stream := &copyStream{ctx: ctx, session: s}
	next := newRowReader(stream, spec.format)
	for ; ; rows++ {
		fields, err := next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // an end marker comes before CopyDone
			return rows, err
		}
		if err == nil {
			err = s.insertRow(insert, columns, spec.format, fields)
		}
		if err != nil {
			return rows, fmt.Errorf("COPY row %d: %w", rows+1, err)
		}
	}
}

func (s *session) prepareInsert(spec *copySpec) (*sqlite.Stmt, []column, error) {
	probe, err := s.prepare(spec.query)
	if err != nil {
		return nil, nil, err
	}
	columns := declaredColumns(probe)
	probe.Close()
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	insert, err := s.prepare(fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)",
		spec.table, quoteNames(names, ", "), strings.Repeat(", ?", len(names)-1)))
	return insert, columns, err
}

func (s *session) insertRow(insert *sqlite.Stmt, columns []column, format int16, fields [][]byte) (err error) {
	if len(fields) != len(columns) {
		return errorf(badCopyFileFormat, "row has %d fields, expected %d", len(fields), len(columns))
	}
	values := make([]any, len(fields))
	for i, field := range fields {
		values[i], err = s.codec.decode(columns[i].oid, format, field)
		if err != nil {
			return err
		}
	}
	return insert.Exec(values...)
}

// copyStream joins the client's CopyData, which need not be cut at rows. CopyDone is its end.
type copyStream struct {
	ctx     context.Context
	session *session
	data    []byte
	err     error
}

func (c *copyStream) Read(p []byte) (int, error) {
	for len(c.data) == 0 {
		if c.err != nil {
			return 0, c.err
		}
		c.data, c.err = c.receive()
	}
	n := copy(p, c.data)
	c.data = c.data[n:]
	return n, nil
}

func (c *copyStream) receive() ([]byte, error) {
	message, err := c.session.in.Receive()
	if err != nil {
		c.session.abandon(receiveError(err))
		return nil, errorf(protocolViolation, "connection lost during COPY") // never io.EOF, which would commit
	}
	switch message := message.(type) {
	case *pgproto3.CopyData:
		return message.Data, c.ctx.Err()
	case *pgproto3.CopyDone:
		return nil, io.EOF
	case *pgproto3.CopyFail:
		return nil, errorf(queryCanceled, "COPY from stdin failed: %s", message.Message)
	case *pgproto3.Flush, *pgproto3.Sync: // sent by clients that did not know that the statement is a COPY
		return nil, nil
	}
	err = errorf(protocolViolation, "unexpected %T during COPY from stdin", message)
	c.session.abandon(err)
	return nil, err
}
