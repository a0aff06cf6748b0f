package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// FuzzStartup gives any bytes to the server as the opening of a connection, to
// the client as a driver's startup packet, and to the client as a server's answer.
func FuzzStartup(f *testing.F) {
	for _, seed := range [][]byte{
		hello, cancelRequest, gssRequest, startupPacket(2 << 16), zstdMode.offerPacket(f), scopeAllMode.offerPacket(f),
		startupPacket(v39999, offerData, "lz4", "_pq_.x", "", "options", `-c a=b\ c --pgpress.max_level=3`, setThreshold, "8kB"),
		startupPacket(v32, "compression", "lz4:3", "compression_format", "messages", "options", "-c a=b", "replication", "on"),
		startupPacket(v30, "compression", "lz4", "options", `-c a=b\ `), // It once lost its last space.
		slices.Concat([]byte("size"), versionReply(v30, offerData, "_pq_.x"), acknowledged, row),
		slices.Concat([]byte("size"), msg('E', "C08P01\x00Munsupported startup parameter: _pq_.compression\x00\x00")),
	} {
		f.Add(seed[4:], byte(0))
	}
	f.Fuzz(func(t *testing.T, body []byte, cut byte) {
		t.Setenv("PGCOMPRESSION", "")
		piece := 1 + int(cut)
		packet := wire.Append(nil, 0, body)[1:]
		checkOpening(t, body, piece)
		checkOpening(t, packet, piece)
		checkDriversPacket(t, packet, piece)
		checkAnswer(t, body, piece)
	})
}

// open returns what an inner server reads, and what the wrapper itself has answered.
func open(src io.Reader) (got reading, answer []byte) {
	raw := newTape(src)
	server := pgwire.Server(raw, unbuffered())
	defer server.Close()
	got.plain, got.err = io.ReadAll(server)
	return got, raw.written.Bytes()
}

func checkOpening(t *testing.T, stream []byte, piece int) {
	whole, answer := open(bytes.NewReader(stream))
	pieces, otherAnswer := open(inPieces(stream, piece))
	if whole.String() != pieces.String() || !bytes.Equal(whole.plain, pieces.plain) || !bytes.Equal(answer, otherAnswer) {
		t.Fatalf("whole: %v and %q\nin pieces: %v and %q", whole, answer, pieces, otherAnswer)
	}
	if errors.Is(whole.err, pgwire.ErrProtocol) || errors.As(whole.err, new(*guc.Error)) {
		if e := fatal(t, bytes.NewReader(answer)); !strings.Contains(whole.err.Error(), e.Message) || len(e.Code) != 5 {
			t.Fatalf("%v is answered with %+v", whole.err, e)
		}
	} else if len(answer) > 0 {
		t.Fatalf("the wrapper says %q by itself", answer)
	}
	if asked, err := startup.Read(bytes.NewReader(stream)); err == nil && asked.IsMessage() {
		checkHandover(t, asked, whole)
	}
}

// checkHandover sees that the inner server gets all but our parameters, in order.
func checkHandover(t *testing.T, asked startup.Packet, got reading) {
	decoded, err := pgwire.ReadStartup(bytes.NewReader(asked))
	if len(got.plain) == 0 {
		if (err != nil) != errors.Is(got.err, pgwire.ErrProtocol) || got.err == nil {
			t.Fatalf("the wrapper refuses with %v, and ReadStartup with %v", got.err, err)
		}
		return
	}
	must(t, err)
	before := parameters(t, asked)
	after := parameters(t, got.plain)
	if !slices.Equal(theirs(before), theirs(after)) || slices.ContainsFunc(after, isOurs) {
		t.Fatalf("%q reaches the server as %q", before, after)
	}
	if !slices.ContainsFunc(before, isOurs) && !bytes.HasPrefix(got.plain, asked) {
		t.Fatalf("%q says nothing to us, and reaches the server as %q", asked, got.plain)
	}
	for _, p := range before {
		if _, ok := decoded.(*pgproto3.StartupMessage).Parameters[p.Name]; !ok {
			t.Fatalf("ReadStartup loses %q", p.Name)
		}
	}
}

func parameters(t *testing.T, stream []byte) []startup.Parameter {
	packet, err := startup.Read(bytes.NewReader(stream))
	must(t, err)
	m, err := packet.Message()
	must(t, err)
	return m.Parameters
}

func isOurs(p startup.Parameter) bool {
	settings, _ := startup.SplitOptions(p.Value, guc.Owns)
	return startup.IsOurOption(p.Name) || guc.Owns(p.Name) || p.Name == "options" && settings != nil
}

// theirs returns what some parameters say to an inner server.
func theirs(all []startup.Parameter) (rest []startup.Parameter) {
	for _, p := range all {
		if p.Name == "options" {
			// With a setting of ours in front, the spaces between words are always normalised.
			_, p.Value = startup.SplitOptions("--pgpress.x "+p.Value, guc.Owns)
			if p.Value == "" {
				continue
			}
		}
		if !isOurs(p) {
			rest = append(rest, p)
		}
	}
	return rest
}

func isKeyword(p startup.Parameter) bool {
	left := map[string]string{p.Name: ""}
	_, _ = negotiate.Offer{}.With(left)
	return len(left) == 0
}

// checkDriversPacket sees that a client adds its offer and changes nothing else.
func checkDriversPacket(t *testing.T, packet []byte, piece int) {
	write := func(piece int) ([]byte, error) {
		raw := newTape()
		_, err := io.Copy(struct{ io.Writer }{pgwire.Client(raw, nil)}, inPieces(packet, piece))
		return raw.written.Bytes(), err
	}
	sent, err := write(len(packet))
	if other, otherErr := write(piece); !bytes.Equal(sent, other) || (err == nil) != (otherErr == nil) {
		t.Fatalf("whole: %q, %v\nin pieces: %q, %v", sent, err, other, otherErr)
	}
	switch {
	case err != nil:
		sameBytes(t, sent, nil)
	case bytes.Equal(sent, packet), len(sent) > startup.MaxSize:
	default:
		before := slices.DeleteFunc(parameters(t, packet), isKeyword)
		after := parameters(t, sent)
		if !slices.Equal(theirs(before), theirs(after)) || !bytes.Equal(sent[4:8], packet[4:8]) {
			t.Fatalf("%q is sent as %q", packet, sent)
		}
	}
}

// checkAnswer sees that a driver reads the same however an answer is cut, and
// never a refusal of options that it did not send.
func checkAnswer(t *testing.T, answer []byte, piece int) {
	read := func(src io.Reader) (got reading, stats pgwire.Stats) {
		client := pgwire.Client(newTape(src), nil)
		defer client.Close()
		send(t, client, hello)
		got.plain, got.err = io.ReadAll(io.LimitReader(client, fuzzOutput))
		return got, client.Stats()
	}
	whole, stats := read(bytes.NewReader(answer))
	pieces, otherStats := read(inPieces(answer, piece))
	if !agreeSoFar(whole.plain, pieces.plain) || stats.Terms != otherStats.Terms || (whole.err == nil) != (pieces.err == nil) {
		t.Fatalf("whole: %v, %+v\nin pieces: %v, %+v", whole, stats, pieces, otherStats)
	}
	var reply pgproto3.NegotiateProtocolVersion
	if typ, body, _, ok := wire.Cut(whole.plain); ok && typ == 'v' && len(body) <= wire.WholeLimit {
		must(t, reply.Decode(body))
		if slices.ContainsFunc(reply.UnrecognizedOptions, startup.IsOurOption) {
			t.Fatalf("the driver reads %+v", reply)
		}
	}
}
