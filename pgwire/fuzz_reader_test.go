package pgwire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// The fuzz targets keep windows and outputs small, for speed.
const fuzzWindow, fuzzOutput = 1 << 20, 1 << 20

// addScripts seeds a fuzz target with scripts for forge.
func addScripts(f *testing.F, routes []route) {
	for i, r := range routes {
		for _, script := range []string{
			"mdone row|c|w|pNnote|mdanother row|c|w|e|w|B",
			"mdone row|mDand a row, and a row|c3|w|c9|w4|w|c|e|w|B|mdx|c|w",
			"mdcut|c7|a2|w|c|a3|w|pEerror|B",
			"b\x28\xb5\x2f\xfd\x00\x30|w|b\x30\x00\x00d\x00\x00\x00\x05x|w5|w|b\x01\x00\x00|w|B",
			"b\x50\x2a\x4d\x18\x01\x00\x00\x00x|w|B|pW|pG|i" + header('T', 30_000) + "|c|w",
			"r" + string(r.sent(f, msg('d', string(prose(0, 400))), r.boundary())),
		} {
			f.Add(byte(i), script, byte(len(script)%7))
		}
	}
}

// A reading is what a receiver made of a stream.
type reading struct {
	plain []byte
	err   error
}

func (r reading) String() string {
	return fmt.Sprintf("%d bytes (%.80q), %v", len(r.plain), r.plain, r.err)
}

var errTooMuch = errors.New("more output than a fuzz target keeps")

// read plays a stream to its end. It checks that a server answers a refusal.
func (r route) read(t failer, src io.Reader, bufferSize int) (got reading) {
	t.Helper()
	conn, raw := r.receiver(t, src, bounds{window: fuzzWindow})
	defer conn.Close()
	got.plain, got.err = io.ReadAll(io.LimitReader(&dribble{Reader: conn, sizes: []int{bufferSize}}, fuzzOutput))
	switch {
	case len(got.plain) == fuzzOutput:
		got.err = errTooMuch
	case errors.Is(got.err, pgwire.ErrProtocol):
		r.checkRefusal(t, conn, raw, got.err)
	case got.err != nil && !errors.Is(got.err, io.ErrUnexpectedEOF):
		t.Fatalf("the error is of no known kind: %v", got.err)
	}
	return got
}

// checkRefusal checks what follows an ErrProtocol: it is final, and a server
// has told its client and closed.
func (r route) checkRefusal(t failer, conn *pgwire.Conn, raw *tape, refusal error) {
	t.Helper()
	if n, err := conn.Read(make([]byte, 1)); n > 0 || !errors.Is(err, refusal) {
		t.Fatalf("after %q, Read gives %d bytes and %v", refusal, n, err)
	}
	if !r.toServer {
		return
	}
	client, _ := route{r.mode, false}.receiver(t, &raw.written, bounds{})
	defer client.Close()
	if e := fatal(t, client); e.Code != "08P01" || e.Message != refusal.Error() || !raw.closed {
		t.Fatalf("%q is answered with %+v; closed: %t", refusal, e, raw.closed)
	}
}

func agreeSoFar(a, b []byte) bool { return bytes.HasPrefix(a, b) || bytes.HasPrefix(b, a) }

// FuzzReader plays forged streams to the client and the server in every mode.
func FuzzReader(f *testing.F) {
	routes := allRoutes()
	addScripts(f, routes)
	f.Fuzz(func(t *testing.T, which byte, script string, cut byte) {
		r := routes[int(which)%len(routes)]
		stream := forge(t, r, script)
		whole := r.read(t, bytes.NewReader(stream), 1<<16)
		pieces := r.read(t, inPieces(stream, 1+int(cut)), 1+13*int(cut))
		refused := errors.Is(whole.err, pgwire.ErrProtocol)
		switch {
		case !agreeSoFar(whole.plain, pieces.plain):
		case errors.Is(whole.err, errTooMuch), errors.Is(pieces.err, errTooMuch):
			return
		case refused != errors.Is(pieces.err, pgwire.ErrProtocol):
		case refused:
			return
		case errors.Is(whole.err, pieces.err) && len(whole.plain) == len(pieces.plain):
			if whole.err == nil {
				checkAccepted(t, r, stream, whole.plain)
			}
			return
		}
		t.Fatalf("%s\nwhole: %v\nin pieces: %v", r, whole, pieces)
	})
}

// checkAccepted compares a reader's output with the plainest way to unwrap.
func checkAccepted(t *testing.T, r route, stream, got []byte) {
	for rest := got; len(rest) > 0; {
		typ, _, after, ok := wire.Cut(rest)
		rest = after
		if !ok || typ == 'z' {
			t.Fatalf("%s: the output holds a wrapper or a broken message: %.80q", r, got)
		}
	}
	if !r.hasRecords() {
		sameBytes(t, got, unwrap(t, r, stream))
	}
}

func unwrap(t *testing.T, r route, stream []byte) (plain []byte) {
	decoder := codec.Decoder{Algorithm: compress.Zstd}
	defer decoder.Reset()
	for typ, body, rest, ok := wire.Cut(stream); ok; typ, body, rest, ok = wire.Cut(rest) {
		if typ != 'z' {
			plain = wire.Append(plain, typ, body)
			continue
		}
		wrapper := pgwire.CompressedMessages{Algorithm: compress.Zstd, Payload: body}
		if r.listsTypes() {
			must(t, wrapper.Decode(body))
		}
		if wrapper.Algorithm != decoder.Algorithm {
			decoder.Reset()
			decoder.Algorithm = wrapper.Algorithm
		}
		plain = decodeAll(t, &decoder, plain, wrapper.Payload)
	}
	return plain
}
