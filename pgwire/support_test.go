package pgwire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

const (
	setMethod         = "protocol_backend_compression"
	setThreshold      = setMethod + "_threshold"
	setNumberMessages = setMethod + "_number_messages"
	setFraming        = setMethod + "_transaction_frame"

	// patience is how long a test waits for what must come.
	patience = 30 * time.Second
)

// A mode is a way to compress. A scenario is written once and runs in each.
type mode struct {
	name  string
	offer negotiate.Offer
}

var (
	dataMode = mode{"data", negotiate.Offer{Mode: negotiate.Require, Format: negotiate.CompressedData}}
	zstdMode = messagesMode(compress.Zstd)
	lz4Mode  = messagesMode(compress.LZ4)

	defaultMode  = mode{"default", negotiate.Offer{Mode: negotiate.Require}}
	scopeAllMode = extendedMode("scope-all", negotiate.Extensions{ScopeAll: true})
	columnsMode  = extendedMode("columns", negotiate.Extensions{Columns: true})
	repeatsMode  = extendedMode("repeats", negotiate.Extensions{Repeats: true})
	fullMode     = extendedMode("all-extensions", negotiate.Extensions{Columns: true, Repeats: true, ScopeAll: true})

	extendedModes = []mode{defaultMode, scopeAllMode, columnsMode, repeatsMode, fullMode}
)

// extendedMode has exactly the given extensions.
func extendedMode(name string, with negotiate.Extensions) mode {
	return mode{name, negotiate.Offer{Mode: negotiate.Require, Format: negotiate.CompressedData, Extensions: with}}
}

func (m mode) extensions() negotiate.Extensions { return m.offer.WithDefaultExtensions().Extensions }

// hasRecords reports whether the payloads are records, and not a codec's stream.
func (m mode) hasRecords() bool { return m.extensions().Columns || m.extensions().Repeats }

func messagesMode(a compress.Algorithm) mode {
	return mode{"messages-" + a.String(), negotiate.Offer{
		Mode: negotiate.Require, Method: compress.Method{Algorithm: a}, Format: negotiate.CompressedMessages,
	}}
}

func allModes() []mode {
	modes := []mode{dataMode}
	for _, a := range compress.Algorithms() {
		modes = append(modes, messagesMode(a))
	}
	return append(modes, extendedModes...)
}

func eachMode(t *testing.T, test func(*testing.T, mode)) {
	for _, m := range allModes() {
		t.Run(m.name, func(t *testing.T) { test(t, m) })
	}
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

func sameBytes(t failer, got, want []byte) {
	t.Helper()
	if bytes.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Fatalf("got %d bytes, want %d; from byte %d: %.40q against %.40q", len(got), len(want), at, got[at:], want[at:])
}

func msg(typ byte, body string) []byte { return wire.Append(nil, typ, []byte(body)) }

var (
	ready    = msg('Z', "I")
	greeting = append(msg('R', "\x00\x00\x00\x00"), ready...)
	hello    = startupPacket(pgproto3.ProtocolVersion30, "user", "u")
)

func startupPacket(version uint32, pairs ...string) []byte {
	m := startup.Message{Version: version}
	for i := 0; i < len(pairs); i += 2 {
		m.Parameters = append(m.Parameters, startup.Parameter{Name: pairs[i], Value: pairs[i+1]})
	}
	return m.Packet()
}

// prose returns bytes that compress about as well as rows do.
func prose(seed uint64, size int) []byte {
	r := rand.New(rand.NewPCG(seed, 1))
	p := make([]byte, 0, size+64)
	for len(p) < size {
		p = fmt.Appendf(p, "%d\tuser%d@example.com\tshipped\n", len(p), r.IntN(5000))
	}
	return p[:size]
}

func noise(seed byte, size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(p)
	return p
}

// A sender is a server's stack, past its first ReadyForQuery, writing to memory.
type sender struct {
	*pgwire.CompressWriter
	t        failer
	settings *guc.Session
	greeting []byte       // as it was on the wire
	wire     bytes.Buffer // what followed it
	plain    []byte       // and what that must decode to
}

// permissive returns settings that allow every mode.
func permissive() guc.Settings {
	settings := guc.Default()
	settings.AllowScopeAll = true
	settings.MaxLevel = 22
	return settings
}

func agree(t failer, m mode) *negotiate.Agreement {
	t.Helper()
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: m.offer.WithDefaultExtensions().Parameters(),
	}, permissive())
	must(t, err)
	return agreed
}

func pairedWriter(w io.Writer, agreed *negotiate.Agreement) *pgwire.CompressWriter {
	out := pgwire.NewCompressWriter(pgwire.NewSocketWriter(w), agreed)
	pgwire.NewReader(nil).Pair(out)
	return out
}

func newSender(t failer, m mode, settings ...string) *sender {
	t.Helper()
	agreed := agree(t, m)
	s := &sender{t: t, settings: agreed.Settings}
	s.CompressWriter = pairedWriter(&s.wire, agreed)
	s.set(settings...)
	s.put('R', make([]byte, 4))
	s.script("Z")
	s.greeting = s.take()
	s.plain = nil
	return s
}

func (s *sender) set(settings ...string) {
	s.t.Helper()
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		must(s.t, s.settings.Set(name, value))
	}
}

func (s *sender) put(typ byte, body []byte) {
	s.t.Helper()
	s.plain = wire.Append(s.plain, typ, body)
	must(s.t, s.PutMessage(typ, body))
}

func (s *sender) putAll(stream []byte) {
	s.t.Helper()
	for typ, body, rest, ok := wire.Cut(stream); ok; typ, body, rest, ok = wire.Cut(rest) {
		s.put(typ, body)
	}
}

// script runs steps such as "T20" (a message with 20 bytes of body), "Z" and
// "Zt" (ReadyForQuery, idle or in a transaction), "flush", "end" and "name=value".
func (s *sender) script(steps string) {
	s.t.Helper()
	for _, step := range strings.Fields(steps) {
		size, _ := strconv.Atoi(step[1:])
		switch {
		case step == "flush":
			must(s.t, s.Flush())
		case step == "end":
			must(s.t, s.EndFrame())
		case strings.Contains(step, "="):
			s.set(strings.Replace(step, "G", setMethod, 1))
		case step[0] == 'Z':
			s.put('Z', []byte(strings.ToUpper(step[1:] + "I")[:1]))
		default:
			s.put(step[0], prose(0, size))
		}
	}
}

// take flushes, and returns what has been written since the last take.
func (s *sender) take() []byte {
	s.t.Helper()
	must(s.t, s.Flush())
	return bytes.Clone(s.wire.Next(s.wire.Len()))
}

// A playback is a connection that reads from one thing and writes to another.
type playback struct {
	net.Conn
	io.Reader
	io.Writer
}

func (p playback) Read(b []byte) (int, error)     { return p.Reader.Read(b) }
func (p playback) Write(b []byte) (int, error)    { return p.Writer.Write(b) }
func (playback) Close() error                     { return nil }
func (playback) SetWriteDeadline(time.Time) error { return nil }
func (playback) RemoteAddr() net.Addr             { return &net.TCPAddr{} }

// clientOf returns a client that has read a greeting, and goes on with src.
func clientOf(t failer, m mode, greeting []byte, src io.Reader, sent io.Writer) *pgwire.Conn {
	t.Helper()
	c := pgwire.Client(playback{Reader: io.MultiReader(bytes.NewReader(greeting), src), Writer: sent}, &pgwire.ClientConfig{Offer: m.offer})
	send(t, c, hello)
	receive(t, c, len(greeting))
	return c
}

// verify checks that a client reads from the wire bytes all that s was given.
func (s *sender) verify(m mode, sent []byte) {
	s.t.Helper()
	got, err := io.ReadAll(clientOf(s.t, m, s.greeting, bytes.NewReader(sent), io.Discard))
	must(s.t, err)
	sameBytes(s.t, got, s.plain)
}

// shape describes a stream: a letter for each plain message, and for a wrapper
// the messages that it completes, as in z[TD], with $ if it ends the frame.
func shape(t failer, m mode, stream []byte) string {
	t.Helper()
	var words []string
	var inner []byte
	decoder := compress.Decoder{Algorithm: compress.Zstd}
	for typ, body, rest, ok := wire.Cut(stream); ok; typ, body, rest, ok = wire.Cut(rest) {
		if typ != 'z' {
			words = append(words, string(typ))
			continue
		}
		wrapper := pgwire.CompressedMessages{Algorithm: compress.Zstd, Payload: body}
		if m.offer.Format == negotiate.CompressedMessages {
			must(t, wrapper.Decode(body))
		}
		if wrapper.Algorithm != decoder.Algorithm && decoder.InFrame() {
			t.Fatalf("the algorithm changes inside a frame")
		}
		decoder.Algorithm = wrapper.Algorithm
		inner = decodeAll(t, &decoder, inner, wrapper.Payload)
		var completed []byte
		for typ, _, rest, ok := wire.Cut(inner); ok; typ, _, rest, ok = wire.Cut(inner) {
			completed = append(completed, typ)
			inner = rest
		}
		if wrapper.Types != nil && !bytes.Equal(wrapper.Types, completed) {
			t.Fatalf("a wrapper lists %q and completes %q", wrapper.Types, completed)
		}
		word := fmt.Sprintf("z[%s]", completed)
		if !decoder.InFrame() {
			word += "$"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func decodeAll(t failer, decoder *compress.Decoder, dst, src []byte) []byte {
	t.Helper()
	for {
		plain, n, err := decoder.Decode(src)
		dst = append(dst, plain...)
		src = src[n:]
		if errors.Is(err, io.EOF) && len(src) == 0 {
			return dst
		}
		if errors.Is(err, io.EOF) {
			continue
		}
		must(t, err)
		if len(plain) == 0 {
			return dst
		}
	}
}

func send(t failer, w io.Writer, parts ...[]byte) {
	t.Helper()
	_, err := w.Write(bytes.Join(parts, nil))
	must(t, err)
}

func receive(t failer, r io.Reader, n int) []byte {
	t.Helper()
	p := make([]byte, n)
	_, err := io.ReadFull(r, p)
	must(t, err)
	return p
}

func expect(t failer, r io.Reader, parts ...[]byte) {
	t.Helper()
	want := bytes.Join(parts, nil)
	sameBytes(t, receive(t, r, len(want)), want)
}

// socketPair returns the two ends of a TCP connection on loopback.
func socketPair(t testing.TB) (client, server net.Conn) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer ln.Close()
	client, err = net.Dial("tcp", ln.Addr().String())
	must(t, err)
	server, err = ln.Accept()
	must(t, err)
	for _, c := range []net.Conn{client, server} {
		_ = c.SetDeadline(time.Now().Add(patience))
		t.Cleanup(func() { _ = c.Close() })
	}
	return client, server
}

// connect returns both wrappers over a socket, past the first ReadyForQuery.
func connect(t testing.TB, m mode, cfg *pgwire.Config) (client, server *pgwire.Conn) {
	t.Helper()
	near, far := socketPair(t)
	client = pgwire.Client(near, &pgwire.ClientConfig{Offer: m.offer})
	server = pgwire.Server(far, cfg)
	t.Cleanup(func() {
		_ = client.Close()
		_ = server.Close()
	})
	send(t, client, hello)
	expect(t, server, hello)
	send(t, server, greeting)
	for backend := pgproto3.NewFrontend(client, nil); ; {
		m, err := backend.Receive()
		must(t, err)
		if _, ok := m.(*pgproto3.ReadyForQuery); ok {
			return client, server
		}
	}
}

// fatal reads r to its end, and returns the error that is its last message.
func fatal(t failer, r io.Reader) *pgproto3.ErrorResponse {
	t.Helper()
	all, err := io.ReadAll(r)
	must(t, err)
	e := new(pgproto3.ErrorResponse)
	for typ, body, rest, ok := wire.Cut(all); ok; typ, body, rest, ok = wire.Cut(rest) {
		if typ == 'E' && len(rest) == 0 {
			must(t, e.Decode(body))
		}
	}
	if e.Severity != "FATAL" {
		t.Fatalf("%.200q does not end in FATAL", all)
	}
	return e
}
