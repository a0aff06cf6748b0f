package trace

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

// FuzzTrace prints any body as a message of any type, and as a startup packet,
// and then as a stream of its own.
func FuzzTrace(f *testing.F) {
	for _, typ := range []byte("ABCDEFGKPRSTdptvz?") {
		f.Add(typ, []byte("\x00\x02\x00\x00\x00\x02é\xff\xff\xff\xffname\x00\n\x1b[2J\x00"), typ)
	}
	f.Add(byte('K'), []byte("\x04\xd2\x16\x2epid!key!"), byte(0))
	f.Add(byte('E'), wire.Append(nil, 'E', []byte("Mno\x00L7\x00\x00")), byte(3))
	f.Fuzz(func(t *testing.T, typ byte, body []byte, flags byte) {
		r := tracing{t, []wire.Direction{wire.FromServer, wire.FromClient}[flags&1], flags&2 != 0, flags&4 != 0, 1 + int(flags>>3)}
		r.checkStream(append(wire.Append(nil, typ, body), body...))
		r.checkSecrets(body)
		if len(body) >= 4 {
			r.checkLines(r.lines(func(s *Stream) { s.Startup(append(make([]byte, 4), body...)) }), 1)
		}
	})
}

type tracing struct {
	*testing.T
	direction           wire.Direction
	regress, listsTypes bool
	piece               int
}

// lines returns what use has printed, without the times.
func (r tracing) lines(use func(*Stream)) (lines []string) {
	var out strings.Builder
	use(New(&out, r.direction, r.regress))
	for line := range strings.Lines(out.String()) {
		if !r.regress {
			_, line, _ = strings.Cut(line, "\t")
		}
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func (r tracing) outer(stream []byte, piece int) []string {
	return r.lines(func(s *Stream) {
		for p := range slices.Chunk(stream, piece) {
			s.Outer(p, r.listsTypes)
		}
	})
}

func (r tracing) checkStream(stream []byte) {
	messages := 0
	for _, _, rest, ok := wire.Cut(stream); ok; _, _, rest, ok = wire.Cut(rest) {
		messages++
	}
	whole := r.outer(stream, len(stream))
	cut := r.outer(stream, r.piece)
	r.checkLines(whole, messages)
	if !slices.Equal(whole, cut) {
		r.Fatalf("whole it prints %q, and in pieces %q", whole, cut)
	}
}

// checkLines sees that a peer can forge no line or column, and drive no terminal.
func (r tracing) checkLines(lines []string, want int) {
	if len(lines) != want {
		r.Fatalf("%d messages print as %q", want, lines)
	}
	for _, line := range lines {
		columns := strings.Split(line, "\t")
		unprintable := strings.ContainsFunc(strings.Join(columns, ""), func(c rune) bool { return !unicode.IsPrint(c) })
		if len(columns) < 3 || len(columns) > 4 || columns[0] != string("BF"[r.direction]) || unprintable || !utf8.ValidString(line) {
			r.Fatalf("the line is %q", line)
		}
	}
}

// checkSecrets sees that what is printed does not depend on a secret.
func (r tracing) checkSecrets(secret []byte) {
	printed := func(secret []byte) []string {
		return r.lines(func(s *Stream) {
			if r.direction == wire.FromClient {
				s.Outer(wire.Append(nil, wire.PasswordMessage, secret), r.listsTypes)
				s.Startup(slices.Concat(startup.Request(startup.CancelRequest), []byte("pid!"), secret))
			} else {
				s.Outer(wire.Append(nil, wire.BackendKeyData, append([]byte("pid!"), secret...)), r.listsTypes)
				s.Inner(wire.Append(nil, wire.Authentication, append([]byte{0, 0, 0, 11}, secret...)))
			}
		})
	}
	if got, want := printed(secret), printed(bytes.Repeat([]byte{'x'}, len(secret))); !slices.Equal(got, want) {
		r.Fatalf("one secret prints as %q, and another as %q", got, want)
	}
}
