package pgwire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// A sender is a server's stack, past its first ReadyForQuery, writing to memory.
type sender struct {
	*pgwire.CompressWriter
	t        failer
	settings *guc.Session
	greeting []byte       // as it was on the wire
	wire     bytes.Buffer // what followed it
	plain    []byte       // and what that must decode to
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
	decoder := codec.Decoder{Algorithm: compress.Zstd}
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

func decodeAll(t failer, decoder *codec.Decoder, dst, src []byte) []byte {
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
