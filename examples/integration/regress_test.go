package integration

import (
	"bufio"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/examples/internal/servertest"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

var update = flag.Bool("update", false, "rewrite the golden traces")

// TestRegress runs each testdata/NAME.sql against the example server, with zstd in each format, and
// compares the client's trace with testdata/NAME.FORMAT.trace. A line of a script is one of:
//
//	-- text        a comment, copied to the trace
//	SQL            a simple query; the lines after a COPY FROM are one CopyData each, up to \. or \fail
//	\extended SQL  Parse, Bind, Describe, Execute and Sync
//	\aside SQL     a query on a second connection, which is not traced
//	\wait          waits for a notification
func TestRegress(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts (%v)", err)
	}
	for _, script := range scripts {
		for _, format := range []negotiate.Format{negotiate.CompressedData, negotiate.CompressedMessages} {
			golden := fmt.Sprintf("%s.%s.trace", strings.TrimSuffix(script, ".sql"), format)
			t.Run(filepath.Base(golden), func(t *testing.T) { compareGolden(t, golden, runScript(t, script, format)) })
		}
	}
}

func compareGolden(t *testing.T, path, got string) {
	if *update {
		check(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	gotLines := strings.Split(got+"(end)", "\n")
	wantLines := strings.Split(string(want)+"(end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Fatalf("%s:%d:\n got %s\nwant %s\nIf that is intended, run with -update.", path, i+1, gotLines[i], wantLines[i])
		}
	}
}

// scriptRun drives pgproto3 itself. pgx reads while it writes, which would shuffle the trace.
type scriptRun struct {
	t        *testing.T
	lines    *bufio.Scanner
	frontend *pgproto3.Frontend
	other    *servertest.Conn
	trace    strings.Builder
}

func runScript(t *testing.T, path string, format negotiate.Format) (trace string) {
	script, err := os.Open(path)
	check(t, err)
	defer script.Close()
	srv := servertest.Start(t, func(c *server.Config) { c.Orders = 10 })
	r := &scriptRun{t: t, lines: bufio.NewScanner(script), other: servertest.Connect(t, srv.URL()+servertest.Plain)}

	raw, err := net.Dial("tcp", srv.Addr().String())
	check(t, err)
	conn := pgwire.Client(raw, &pgwire.ClientConfig{
		Offer: negotiate.Offer{Mode: negotiate.Require, Format: format},
		Trace: pgwire.Trace{Writer: &r.trace, Regress: true},
	})
	defer conn.Close()
	r.frontend = pgproto3.NewFrontend(conn, conn)
	r.exchange(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "regress"}})
	for r.lines.Scan() {
		r.runLine(r.lines.Text())
	}
	check(t, r.lines.Err())
	return r.trace.String()
}

func (r *scriptRun) runLine(line string) {
	switch command, sql, _ := strings.Cut(line, " "); command {
	case "", "--":
		r.trace.WriteString(line + "\n")
	case `\extended`:
		r.exchange(&pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Sync{})
	case `\aside`:
		r.other.Rows(sql)
	case `\wait`:
		if _, ok := r.receive().(*pgproto3.NotificationResponse); !ok {
			r.t.Fatalf("no notification in:\n%s", &r.trace)
		}
	default:
		r.exchange(&pgproto3.Query{String: line})
	}
}

// exchange sends messages and reads up to ReadyForQuery.
func (r *scriptRun) exchange(messages ...pgproto3.FrontendMessage) {
	r.send(messages...)
	for {
		switch r.receive().(type) {
		case *pgproto3.CopyInResponse:
			r.sendCopyData()
		case *pgproto3.ReadyForQuery:
			return
		}
	}
}

func (r *scriptRun) sendCopyData() {
	for r.lines.Scan() {
		switch line := r.lines.Text(); line {
		case `\.`:
			r.send(&pgproto3.CopyDone{})
			return
		case `\fail`:
			r.send(&pgproto3.CopyFail{Message: "the script says so"})
			return
		default:
			r.send(&pgproto3.CopyData{Data: []byte(line + "\n")})
		}
	}
	r.t.Fatal(`COPY data without \. or \fail`)
}

func (r *scriptRun) send(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		r.frontend.Send(message)
	}
	check(r.t, r.frontend.Flush())
}

func (r *scriptRun) receive() pgproto3.BackendMessage {
	message, err := r.frontend.Receive()
	if err != nil {
		r.t.Fatalf("%v after:\n%s", err, &r.trace)
	}
	return message
}
