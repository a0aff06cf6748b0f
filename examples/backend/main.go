// Backend adds compression to a server written on pgproto3, by wrapping its connections.
// The server answers every simple query with the same thousand rows.
//
//	go run ./examples/backend -listen 127.0.0.1:5434
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

const rows = 1000

func main() {
	address := flag.String("listen", "127.0.0.1:5434", "`address` to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Println("listening on", listener.Addr())
	log.Fatal(serve(listener))
}

func serve(listener net.Listener) error {
	trace, closeTrace, err := pqtrace.FromEnv()
	if err != nil {
		return err
	}
	defer closeTrace()
	config := &pgwire.Config{Settings: guc.Default(), Trace: trace}
	for {
		raw, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			conn := pgwire.Server(raw, config) // all that pgpress needs
			defer conn.Close()
			err := session(pgproto3.NewBackend(conn, conn), conn)
			if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				log.Println(err)
			}
		}()
	}
}

// session knows nothing of compression.
func session(backend *pgproto3.Backend, conn io.Writer) error {
	if err := startup(backend, conn); err != nil {
		return err
	}
	for {
		backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		if err := backend.Flush(); err != nil {
			return err
		}
		message, err := backend.Receive()
		if err != nil {
			return err
		}
		switch message.(type) {
		case *pgproto3.Query:
			answer(backend)
		case *pgproto3.Terminate:
			return nil
		default:
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "0A000", Message: "this server takes only simple queries"})
			return backend.Flush()
		}
	}
}

func startup(backend *pgproto3.Backend, conn io.Writer) error {
	for {
		message, err := backend.ReceiveStartupMessage()
		if err != nil {
			return err
		}
		switch message.(type) {
		case *pgproto3.StartupMessage:
			backend.Send(&pgproto3.AuthenticationOk{})
			return nil
		case *pgproto3.CancelRequest:
			return io.EOF
		}
		if _, err := io.WriteString(conn, "N"); err != nil { // no encryption
			return err
		}
	}
}

func answer(backend *pgproto3.Backend) {
	backend.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{
		{Name: []byte("greeting"), DataTypeOID: pgtype.TextOID, DataTypeSize: -1, TypeModifier: -1},
	}})
	for i := range rows {
		backend.Send(&pgproto3.DataRow{Values: [][]byte{fmt.Appendf(nil, "hello from row %d", i+1)}})
	}
	backend.Send(&pgproto3.CommandComplete{CommandTag: fmt.Appendf(nil, "SELECT %d", rows)})
}
