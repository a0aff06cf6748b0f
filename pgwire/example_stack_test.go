package pgwire_test

import (
	"net"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/pgwire"
)

// A complete server on the stack. It answers every query with a thousand rows.
func ExampleAccept() {
	ln, _ := net.Listen("tcp", "127.0.0.1:0")
	defer ln.Close()
	go func() {
		raw, _ := ln.Accept()
		_ = serveOnStack(raw, nil)
	}()

	fetchWithPgx(ln.Addr(), "compression=prefer")
	// Output: 1000 rows in the format data with zstd, in under a tenth of the bytes: true
}

func serveOnStack(raw net.Conn, cfg *pgwire.Config) error {
	stack, err := pgwire.Accept(raw, cfg)
	if err != nil {
		return err
	}
	defer stack.Close()
	if stack.Cancel != nil {
		return nil // No query here runs for long enough.
	}
	in := pgproto3.NewBackend(stack.Reader, stack.Conn)
	out := stack.Writer // These messages always encode, and Flush reports a failed write.
	_ = out.Send(&pgproto3.AuthenticationOk{})
	for {
		_ = out.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		if err := out.Flush(); err != nil {
			return err
		}
		message, err := in.Receive()
		if _, isQuery := message.(*pgproto3.Query); !isQuery {
			return err // nil after Terminate
		}
		_ = out.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("greeting")}}})
		for range 1000 {
			_ = out.Send(&pgproto3.DataRow{Values: [][]byte{[]byte("hello")}})
		}
		_ = out.Send(&pgproto3.CommandComplete{CommandTag: []byte("SELECT 1000")})
	}
}
