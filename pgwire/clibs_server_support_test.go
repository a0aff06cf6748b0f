//go:build clibs

package pgwire_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/clib"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	clibMethod         = "protocol_backend_compression"
	clibThreshold      = clibMethod + "_threshold"
	clibNumberMessages = clibMethod + "_number_messages"
	clibFraming        = clibMethod + "_transaction_frame"
)

type clibMode struct {
	format negotiate.Format
	method string
}

func (m clibMode) String() string { return m.format.String() + "/" + m.method }

func (m clibMode) startup() *pgproto3.StartupMessage {
	offer := clibFormats[m.format]
	return &pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30,
		Parameters:      map[string]string{"user": "u", offer.option: offer.value, clibMethod: m.method},
	}
}

// clibServer is our writer, with libpq at the other end.
type clibServer struct {
	t        clibFataler
	out      *pgwire.CompressWriter
	settings *guc.Session
	libpq    *clib.Receiver
	want     []byte
	checked  int // how much of want has been compared
}

// clibServe finishes the startup, runs script, and checks all that libpq got.
func clibServe(t clibFataler, mode clibMode, script func(*clibServer)) *clib.Receiver {
	t.Helper()
	s := &clibServer{t: t, libpq: clibFormats[mode.format].newClient()}
	defer s.libpq.Close()
	settings := guc.Default()
	settings.MaxLevel = 22
	agreed, err := negotiate.Server(mode.startup(), settings)
	s.check(err)
	s.out = pgwire.NewCompressWriter(pgwire.NewSocketWriter(s.libpq), agreed)
	s.settings = agreed.Settings
	defer s.out.Close()

	s.put('R', make([]byte, 4))
	s.want = append(s.want, clibAcknowledgement(mode.format)...)
	s.ready('I')
	script(s)
	s.flush()
	s.check(s.libpq.Close())
	clibCheckWrappers(t, mode.format, s.libpq)
	return s.libpq
}

// clibCheckWrappers checks what pgpress promises beyond what libpq demands.
func clibCheckWrappers(t clibFataler, format negotiate.Format, libpq *clib.Receiver) {
	t.Helper()
	if format == negotiate.CompressedMessages && !libpq.TypesExact() {
		t.Fatalf("a types list is not exact: %+v", libpq.Wrappers())
	}
	for _, w := range libpq.Wrappers() {
		if w.Payload == 0 || w.Output > 128<<10 || strings.ContainsAny(w.Completed, "ZESCKNA") {
			t.Fatalf("unexpected wrapper %+v", w)
		}
	}
}

func (s *clibServer) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%v", err)
	}
}

func (s *clibServer) set(name string, value any) {
	s.t.Helper()
	s.check(s.settings.Set(name, fmt.Sprint(value)))
}

func (s *clibServer) put(typ byte, body []byte) {
	s.t.Helper()
	s.want = append(s.want, clib.Message(typ, body)...)
	s.check(s.out.PutMessage(typ, body))
}

// flush also checks that libpq can decode all that was put.
func (s *clibServer) flush() {
	s.t.Helper()
	s.check(s.out.Flush())
	clibEqual(s.t, s.libpq.Plain()[s.checked:], s.want[s.checked:])
	s.checked = len(s.want)
}

func (s *clibServer) ready(status byte) {
	s.t.Helper()
	s.put('Z', []byte{status})
	s.flush()
}

// query answers a query with these rows.
func (s *clibServer) query(status byte, rows ...[]byte) {
	s.t.Helper()
	s.libpq.Sent("Q")
	s.put('T', clibText(0, 30))
	for _, row := range rows {
		s.put('D', row)
	}
	s.put('C', []byte("SELECT\x00"))
	s.ready(status)
}

func clibRows(count, size int) [][]byte {
	return slices.Collect(slices.Chunk(clibText(count, count*size), size))
}
