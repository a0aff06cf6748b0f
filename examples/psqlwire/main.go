// Psqlwire adds compression to a psql-wire server, by wrapping its listener.
// The server answers every query with the same thousand rows.
//
//	go run ./examples/psqlwire -listen 127.0.0.1:5435
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"

	"github.com/jackc/pgx/v5/pgtype"
	wire "github.com/jeroenrinzema/psql-wire"

	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

const rows = 1000

func main() {
	address := flag.String("listen", "127.0.0.1:5435", "`address` to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err == nil {
		err = serve(listener)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func serve(listener net.Listener) error {
	trace, closeTrace, err := pqtrace.FromEnv()
	if err != nil {
		return err
	}
	defer closeTrace()
	srv, err := wire.NewServer(parse)
	if err != nil {
		return err
	}
	// For TLS, set Config.TLS and not psql-wire's option: pgpress must see the plain bytes.
	return srv.Serve(pgwire.NewListener(listener, &pgwire.Config{Settings: guc.Default(), Trace: trace}))
}

func parse(context.Context, wire.Query) (wire.PreparedStatements, error) {
	columns := wire.Columns{{Name: "greeting", Oid: pgtype.TextOID, Width: -1}}
	return wire.Prepared(wire.NewStatement(answer, wire.WithColumns(columns))), nil
}

func answer(_ context.Context, writer wire.DataWriter, _ []wire.Parameter) error {
	for i := range rows {
		if err := writer.Row([]any{fmt.Sprintf("hello from row %d", i+1)}); err != nil {
			return err
		}
	}
	return writer.Complete(fmt.Sprintf("SELECT %d", rows))
}
