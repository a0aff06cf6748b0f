package pgwire_test

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

// An existing server changes one line.
func ExampleNewListener() {
	ln, _ := net.Listen("tcp", "127.0.0.1:0")
	ln = pgwire.NewListener(ln, &pgwire.Config{Settings: guc.Default()})
	defer ln.Close()
	go serveOnce(ln)

	fetchWithPgx(ln.Addr(), "compression=zstd")
	// Output: 1000 rows in the format data with zstd, in under a tenth of the bytes: true
}

// A server that keeps its own TLS and startup adds these lines once it has the StartupMessage.
func ExampleUpgrade() {
	ln, _ := net.Listen("tcp", "127.0.0.1:0")
	defer ln.Close()
	go func() {
		conn, _ := ln.Accept()
		first, _ := pgwire.ReadStartup(conn)
		startup := first.(*pgproto3.StartupMessage)

		conn, err := pgwire.Upgrade(conn, startup, nil)
		if err != nil {
			return // The client has been told, and the connection is closed.
		}
		defer conn.Close()
		backend := pgproto3.NewBackend(conn, conn)
		answer(backend)
	}()

	fetchWithPgx(ln.Addr(), "compression=zstd")
	// Output: 1000 rows in the format data with zstd, in under a tenth of the bytes: true
}

// The policy decides for each connection. To reload, it can read an atomic.Pointer.
func ExampleConfig_getSettingsForClient() {
	cfg := &pgwire.Config{
		GetSettingsForClient: func(_ *pgwire.Conn, parameters map[string]string) (guc.Settings, error) {
			if parameters["user"] == "vault" {
				return guc.Settings{}, nil // no compression
			}
			return guc.Default(), nil
		},
	}
	ln, _ := net.Listen("tcp", "127.0.0.1:0")
	defer ln.Close()
	for _, user := range []string{"shop", "vault"} {
		go serveOnce(pgwire.NewListener(ln, cfg))
		fetchWithPgx(ln.Addr(), "user="+user)
	}
	// Output:
	// 1000 rows in the format data with zstd, in under a tenth of the bytes: true
	// 1000 rows in the format none with none, in under a tenth of the bytes: false
}

func ExampleTotals() {
	ended := make(chan pgwire.Stats)
	totals := &pgwire.Totals{OnClose: func(_ net.Addr, final pgwire.Stats) { ended <- final }}
	ln, _ := net.Listen("tcp", "127.0.0.1:0")
	ln = pgwire.NewListener(ln, &pgwire.Config{Settings: guc.Default(), Totals: totals})
	defer ln.Close()
	go serveOnce(ln)

	fetchWithPgx(ln.Addr(), "compression=off")
	fmt.Println((<-ended).Reason)
	stats := totals.Stats()
	fmt.Println(stats.Connections, stats.Open, stats.Formats, stats.Plain["not_offered"])
	// Output:
	// 1000 rows in the format none with none, in under a tenth of the bytes: false
	// the client did not offer compression
	// 1 0 map[data:0 messages:0] 1
}

// The parts that Accept puts together, for a server that has its own startup or
// its own Comm. This one expects no request for encryption.
func ExampleNewCompressWriter() {
	ln, _ := net.Listen("tcp", "127.0.0.1:0")
	defer ln.Close()
	go func() {
		conn, _ := ln.Accept()
		defer conn.Close()
		startup, _ := pgwire.ReadStartup(conn)
		agreed, _ := negotiate.Server(startup.(*pgproto3.StartupMessage), guc.Default())

		out := pgwire.NewCompressWriter(pgwire.NewSocketWriter(conn), agreed)
		defer out.Close()
		in := pgwire.NewReader(conn)
		defer in.Close()
		in.Pair(out)
		if agreed.Reply != nil {
			_ = out.Send(agreed.Reply)
		}

		backend := pgproto3.NewBackend(in, conn)
		for _, reply := range replies() {
			for _, m := range reply {
				_ = out.Send(m)
			}
			_ = out.Flush()
			_, _ = backend.Receive()
		}
	}()

	fetchWithPgx(ln.Addr(), "compression=lz4")
	// Output: 1000 rows in the format messages with lz4, in under a tenth of the bytes: true
}

// Any driver that is given a connection can be given a wrapped one.
func ExampleClient() {
	ln, _ := net.Listen("tcp", "127.0.0.1:0")
	defer ln.Close()
	go serveOnce(pgwire.NewListener(ln, nil))

	raw, _ := net.Dial("tcp", ln.Addr().String())
	conn := pgwire.Client(raw, &pgwire.ClientConfig{Offer: negotiate.Offer{Mode: negotiate.Require}})
	defer conn.Close()

	driver := pgproto3.NewFrontend(conn, conn)
	driver.Send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "me"}})
	_ = driver.Flush()
	for range 3 {
		m, _ := driver.Receive()
		fmt.Printf("%T\n", m)
	}
	fmt.Println(conn.Stats().Format, conn.Stats().Confirmed)
	// Output:
	// *pgproto3.AuthenticationOk
	// *pgproto3.ParameterStatus
	// *pgproto3.ReadyForQuery
	// data true
}

// replies returns a server's answers to the startup and to one query.
func replies() [][]pgproto3.BackendMessage {
	ready := &pgproto3.ReadyForQuery{TxStatus: 'I'}
	result := []pgproto3.BackendMessage{&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("word")}}}}
	for range 1000 {
		result = append(result, &pgproto3.DataRow{Values: [][]byte{[]byte(strings.Repeat("la", 30))}})
	}
	return [][]pgproto3.BackendMessage{{&pgproto3.AuthenticationOk{}, ready}, append(result, &pgproto3.CommandComplete{}, ready)}
}

func serveOnce(ln net.Listener) {
	conn, _ := ln.Accept()
	defer conn.Close()
	_ = servePlainly(conn)
}

// servePlainly is a server that knows nothing of compression.
func servePlainly(conn net.Conn) error {
	backend := pgproto3.NewBackend(conn, conn)
	if _, err := backend.ReceiveStartupMessage(); err != nil {
		return err
	}
	answer(backend)
	return nil
}

func answer(backend *pgproto3.Backend) {
	for _, reply := range replies() {
		for _, m := range reply {
			backend.Send(m)
		}
		_ = backend.Flush()
		_, _ = backend.Receive()
	}
}

func fetchWithPgx(server net.Addr, keywords string) {
	ctx := context.Background()
	cfg, _ := pgconn.ParseConfig(fmt.Sprintf("postgres://%s?sslmode=disable&%s", server, keywords))
	_ = pgxpress.Configure(cfg)
	conn, _ := pgconn.ConnectConfig(ctx, cfg)
	defer conn.Close(ctx)
	results, _ := conn.Exec(ctx, "SELECT word").ReadAll()

	stats := pgxpress.Stats(conn)
	fmt.Printf("%d rows in the format %s with %s, in under a tenth of the bytes: %t\n",
		len(results[0].Rows), stats.Format, stats.Algorithm, stats.Received.WireBytes < stats.Received.PlainBytes/10)
}
