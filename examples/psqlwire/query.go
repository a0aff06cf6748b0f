package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgtype"
	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	wireerrors "github.com/jeroenrinzema/psql-wire/errors"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

const rows = 1000

func (s *server) parse(_ context.Context, query wire.Query) (wire.PreparedStatements, error) {
	column, isSetting := guc.Describe(query.Query)
	if !isSetting {
		column = "greeting"
	}
	var columns wire.Columns
	if column != "" {
		columns = wire.Columns{{Name: column, Oid: pgtype.TextOID, Width: -1}}
	}
	run := func(ctx context.Context, writer wire.DataWriter, _ []wire.Parameter) error {
		conn, isOpen := s.conns.Load(wire.RemoteAddress(ctx))
		if !isOpen {
			return net.ErrClosed
		}
		return execute(conn.(*pgwire.Conn), query.Query, writer)
	}
	return wire.Prepared(wire.NewStatement(run, wire.WithColumns(columns))), nil
}

func execute(conn *pgwire.Conn, sql string, writer wire.DataWriter) error {
	result, err := conn.Settings().Exec(sql)
	if err != nil {
		return withSQLState(err)
	}
	if result == nil {
		return greet(writer) // The statement is the server's own.
	}
	if result.Column != "" {
		if err := writer.Row([]any{result.Value}); err != nil {
			return err
		}
	}
	return writer.Complete(result.Tag)
}

func withSQLState(err error) error {
	var refusal *guc.Error
	if errors.As(err, &refusal) {
		return wireerrors.WithCode(err, codes.Code(refusal.Code))
	}
	return err
}

func greet(writer wire.DataWriter) error {
	for i := range rows {
		if err := writer.Row([]any{fmt.Sprintf("hello from row %d", i+1)}); err != nil {
			return err
		}
	}
	return writer.Complete(fmt.Sprintf("SELECT %d", rows))
}
