package measure

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

const sampleRows = 8000

func sampleReply(t *testing.T) []byte {
	var out bytes.Buffer
	backend := pgproto3.NewBackend(nil, &out)
	backend.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("line")}}})
	for i := range sampleRows - 1 {
		backend.Send(&pgproto3.DataRow{Values: [][]byte{fmt.Appendf(nil, "order %d of customer %d", i, i*i%977)}})
	}
	backend.Send(&pgproto3.DataRow{Values: [][]byte{bytes.Repeat([]byte("more than a chunk "), chunkSize/16)}})
	backend.Send(&pgproto3.CommandComplete{CommandTag: fmt.Appendf(nil, "SELECT %d", sampleRows)})
	backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'T'})
	pgtest.Check(t, backend.Flush())
	return out.Bytes()
}

// sentByWriter is what a server that is built on the writer stack sends.
func sentByWriter(t *testing.T, c candidate, reply []byte) int64 {
	offer, err := c.offer()
	pgtest.Check(t, err)
	hello := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: maps.Clone(offer.Parameters())}
	settings := guc.Default()
	settings.AllowScopeAll = true
	agreed, err := negotiate.Server(hello, settings)
	pgtest.Check(t, err)

	var socket bytes.Buffer
	w := pgwire.NewCompressWriter(pgwire.NewSocketWriter(&socket), agreed)
	defer w.Close()
	pgwire.NewReader(nil).Pair(w)
	pgtest.Check(t, errors.Join(w.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'}), w.Flush()))
	socket.Reset()
	for len(reply) > 0 {
		typ, body, rest, _ := wire.Cut(reply) // The sample holds whole messages.
		pgtest.Check(t, w.PutMessage(typ, body))
		reply = rest
	}
	pgtest.Check(t, w.Flush())
	return int64(socket.Len())
}

func compare(t *testing.T, src io.Reader) (*Report, error) {
	c, err := newComparison(false)
	pgtest.Check(t, err)
	defer c.close()
	return &c.report, c.add(src, func(Progress) {})
}

type smallReads struct{ io.Reader }

func (r smallReads) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(len(p), 1001)]) }

func TestBytesAreTheWritersHoweverTheReplyArrives(t *testing.T) {
	reply := sampleReply(t)
	for _, src := range []io.Reader{bytes.NewReader(reply), smallReads{bytes.NewReader(reply)}} {
		report, err := compare(t, src)
		pgtest.Check(t, err)
		if report.Rows != sampleRows || report.Plain.Bytes != int64(len(reply)) {
			t.Errorf("%T: %d rows in %d bytes, want %d in %d", src, report.Rows, report.Plain.Bytes, sampleRows, len(reply))
		}
		for i, c := range candidates {
			if got, want := report.Compressed[i].Bytes, sentByWriter(t, c, reply); got != want {
				t.Errorf("%T, %v: %d bytes, want %d", src, c, got, want)
			}
		}
	}
}

func TestEveryFormatAndLevelDiffers(t *testing.T) {
	report, err := compare(t, bytes.NewReader(sampleReply(t)))
	pgtest.Check(t, err)
	seen := map[int64]Result{}
	for _, result := range report.Compressed[len(choices)-1:] { // Scope and repeats gain nothing on one reply.
		if twin, ok := seen[result.Bytes]; ok {
			t.Errorf("%v and %v come to the same", twin, result)
		}
		seen[result.Bytes] = result
	}
}

func TestCutReplyIsAnError(t *testing.T) {
	reply := sampleReply(t)
	src := iotest.DataErrReader(bytes.NewReader(reply[:len(reply)-1]))
	if report, err := compare(t, src); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, %v; want EOF", report, err)
	}
}
