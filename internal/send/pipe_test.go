package send

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/internal/resource"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// A direction is one way through a connection on some terms.
type direction struct {
	from      link.End
	terms     negotiate.Terms
	algorithm compress.Algorithm
}

func (d direction) String() string {
	sender := "server"
	if d.from == link.Client {
		sender = "client"
	}
	return fmt.Sprintf("%s,%s,%s", sender, d.algorithm, d.terms.Acknowledgement())
}

func dataFrom(from link.End, with negotiate.Extensions) direction {
	return direction{from, negotiate.Terms{Format: negotiate.CompressedData, Extensions: with}, compress.Zstd}
}

var defaultExtensions = negotiate.Extensions{Columns: true, Repeats: true}

func allDirections() (all []direction) {
	for _, a := range compress.Algorithms() {
		all = append(all, direction{link.Server, negotiate.Terms{Format: negotiate.CompressedMessages}, a})
	}
	for _, with := range []negotiate.Extensions{
		{}, defaultExtensions, {Columns: true}, {Repeats: true}, {ScopeAll: true}, {Columns: true, Repeats: true, ScopeAll: true},
	} {
		all = append(all, dataFrom(link.Server, with), dataFrom(link.Client, with))
	}
	return all
}

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// letPoolsExpire ends a test on a false clock, with which the pools' timers must not die.
func letPoolsExpire() { time.Sleep(time.Minute) }

// A pipe is an adaptive Stream whose output a Reader checks. Both are past the startup.
type pipe struct {
	*Stream
	t       failer
	session *guc.Session
	encoder *encoder
	reader  *receive.Reader

	wire    bytes.Buffer
	unread  []byte // what the Reader has yet to yield
	onWrite func() // runs in each write to the socket, if it is not nil
}

func newPipe(t failer, d direction, memory *resource.Budget) *pipe {
	settings := guc.Default()
	settings.Compression = compress.Method{Algorithm: d.algorithm}
	settings.Adaptive = true
	session, err := guc.NewSession(settings, nil, func(compress.Method) error { return nil })
	must(t, err)
	near := readyLink(d.from, d.terms)
	near.Flow.Budget = memory
	far := readyLink(link.Client, d.terms)
	if d.from == link.Client {
		far = readyLink(link.Server, d.terms)
	}
	p := &pipe{t: t, session: session}
	p.Stream = NewStream(NewWriter(&Socket{W: pipeSocket{p}}, near, session))
	p.encoder = &p.writer.packer.encoder
	p.reader = receive.NewReader(&p.wire, far, receive.Options{})
	return p
}

func readyLink(end link.End, terms negotiate.Terms) *link.Link {
	l := link.New(end)
	l.Agree(terms, true)
	l.Observe(wire.ReadyForQuery)
	return l
}

type pipeSocket struct{ *pipe }

func (s pipeSocket) Write(p []byte) (int, error) {
	if s.onWrite != nil {
		s.onWrite()
	}
	return s.wire.Write(p)
}

func (p *pipe) close() {
	p.Close()
	p.reader.Close()
}

func (p *pipe) set(setting string) {
	p.t.Helper()
	name, value, _ := strings.Cut(setting, "=")
	must(p.t, p.session.Set("protocol_backend_compression"+name, value))
}

func (p *pipe) write(stream []byte) {
	p.t.Helper()
	p.unread = append(p.unread, stream...)
	must(p.t, p.Write(stream))
}

// verify flushes, and checks that all has arrived. It returns the bytes that took.
func (p *pipe) verify() (wireSize int) {
	p.t.Helper()
	must(p.t, p.Flush())
	wireSize = p.wire.Len()
	got, err := io.ReadAll(p.reader)
	must(p.t, err)
	if !bytes.Equal(got, p.unread) {
		p.t.Fatalf("the %d bytes that arrive differ from the %d that were written", len(got), len(p.unread))
	}
	p.unread = nil
	return wireSize
}

// lines returns the text of a COPY.
func lines(seed uint64, size int) []byte {
	r := rand.New(rand.NewPCG(seed, 1))
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, "%d\tuser%d@example.com\t%d.%02d\n", len(text), r.IntN(5000), r.IntN(90), r.IntN(100))
	}
	return text[:size]
}

// rowsOf returns a message of the given type for each line.
func rowsOf(typ byte, text []byte) (stream []byte) {
	for line := range bytes.Lines(text) {
		if typ == wire.CopyData {
			stream = wire.Append(stream, typ, line)
		} else {
			stream, _ = (&pgproto3.DataRow{Values: bytes.Fields(line)}).Encode(stream)
		}
	}
	return stream
}

func noise(seed byte, size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(p)
	return p
}
