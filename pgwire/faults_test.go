package pgwire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// Each test here is a kind of fault that other compressors and drivers have shipped.

func copyData(body []byte) []byte { return wire.Append(nil, 'd', body) }

// sample is a short exchange with plain and compressed messages, and two frames.
func (r route) sample() [][]byte {
	return [][]byte{
		copyData(prose(1, 150)), msg('N', "plain"), copyData(noise(1, 110)), r.boundary(), copyData(prose(1, 150)),
	}
}

func TestNoStallAfterAFlush(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		near, far := net.Pipe()
		defer near.Close()
		_ = far.SetDeadline(time.Now().Add(patience))
		sender, raw := r.sender(t)
		receiver, _ := r.receiver(t, far, bounds{})
		raw.Writer = near
		for _, size := range []int{1, 200, 5000} {
			message := copyData(prose(1, size))
			for _, buffer := range []int{1, len(message) - 1, len(message), len(message) + 1} {
				written := background(func() error { _, err := sender.Write(message); return err })
				var got []byte
				for p := make([]byte, buffer); len(got) < len(message); {
					n, err := receiver.Read(p)
					must(t, err)
					got = append(got, p[:n]...)
				}
				must(t, written())
				sameBytes(t, got, message)
			}
		}
	})
}

// A stutterer times out before each of its pieces.
type stutterer struct {
	pieces [][]byte
	waited bool
}

func (s *stutterer) Read(p []byte) (int, error) {
	if len(s.pieces) == 0 {
		return 0, io.EOF
	}
	s.waited = !s.waited
	if s.waited {
		return 0, os.ErrDeadlineExceeded
	}
	n := copy(p, s.pieces[0])
	s.pieces[0] = s.pieces[0][n:]
	if len(s.pieces[0]) == 0 {
		s.pieces = s.pieces[1:]
	}
	return n, nil
}

// readThroughTimeouts reads to the end, as pgx would, and counts the timeouts.
func readThroughTimeouts(t *testing.T, r io.Reader) (all []byte, timeouts int) {
	for ; ; timeouts++ {
		p, err := io.ReadAll(r)
		var timeout net.Error
		all = append(all, p...)
		if !errors.As(err, &timeout) || !timeout.Timeout() || timeouts > 10_000 {
			must(t, err)
			return all, timeouts
		}
	}
}

func TestATimeoutAtEveryByteLosesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		stream := r.sent(t, r.sample()...)
		for _, piece := range []int{1, 2, 7} {
			pieces := slices.Collect(slices.Chunk(stream, piece))
			conn, _ := r.receiver(t, &stutterer{pieces: slices.Clone(pieces)}, bounds{})
			got, timeouts := readThroughTimeouts(t, conn)
			sameBytes(t, got, slices.Concat(r.sample()...))
			if timeouts != len(pieces) {
				t.Errorf("%d timeouts of %d reach the user", timeouts, len(pieces))
			}
			must(t, conn.Close())
		}
	})
}

func TestATimeoutDuringStartupLosesNothing(t *testing.T) {
	bytewise := func(p []byte) *tape { return newTape(&stutterer{pieces: slices.Collect(slices.Chunk(p, 1))}) }
	eachRoute(t, func(t *testing.T, r route) {
		server := pgwire.Server(bytewise(r.offerPacket(t)), unbuffered())
		defer server.Close()
		got, _ := readThroughTimeouts(t, server)
		sameBytes(t, got, hello)

		client := pgwire.Client(bytewise(append(versionReply(v30, "_pq_.pgpress_x"), r.acceptance(t)...)), &pgwire.ClientConfig{Offer: r.offer})
		send(t, client, hello)
		got, _ = readThroughTimeouts(t, client)
		sameBytes(t, got, r.acceptance(t))
	}, toClient)
}

func TestTruncationIsNoCleanEnd(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		stream := r.sent(t, r.sample()...)
		plain := slices.Concat(r.sample()...)
		between := map[int]bool{0: true}
		for _, _, rest, ok := wire.Cut(stream); ok; _, _, rest, ok = wire.Cut(rest) {
			between[len(stream)-len(rest)] = true
		}
		for at := range len(stream) + 1 {
			got := r.read(t, bytes.NewReader(stream[:at]), 1<<16)
			if !bytes.HasPrefix(plain, got.plain) || (got.err == nil) != between[at] || errors.Is(got.err, pgwire.ErrProtocol) {
				t.Fatalf("%d bytes of %d read as %v", at, len(stream), got)
			}
		}
		for _, script := range []string{"mda row|c3|w", "mda row|c7|w", "mda row|c|w3", "mdone|c|w|md" + strings.Repeat("x", 99) + "|c|w5"} {
			if got := r.read(t, bytes.NewReader(forge(t, r, script)), 1<<16); !errors.Is(got.err, io.ErrUnexpectedEOF) {
				t.Errorf("the whole wrappers of %q read as %v", script, got)
			}
		}
	})
}

// A hesitater returns nothing, and no error, on every other Read.
type hesitater struct {
	io.Reader
	hesitated bool
}

func (h *hesitater) Read(p []byte) (int, error) {
	h.hesitated = !h.hesitated
	if h.hesitated {
		return 0, nil
	}
	return h.Reader.Read(p)
}

func TestOddReaders(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		stream := r.sent(t, r.sample()...)
		plain := slices.Concat(r.sample()...)
		for name, odd := range map[string]func(io.Reader) io.Reader{
			"one byte": iotest.OneByteReader, "half": iotest.HalfReader, "EOF with the data": iotest.DataErrReader,
			"empty reads": func(src io.Reader) io.Reader { return &hesitater{Reader: iotest.HalfReader(src)} },
		} {
			conn, raw := r.receiver(t, nil, bounds{})
			raw.Reader = odd(bytes.NewReader(stream))
			if err := iotest.TestReader(conn, plain); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			must(t, conn.Close())
		}
		conn, raw := r.receiver(t, nil, bounds{})
		raw.Reader = inPieces(stream, 0)
		if err := readSome(conn)(); !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("a source that never returns anything gives %v", err)
		}
	})
}

// passes checks that some Writes come out as they went in, each before the next is made.
func (r route) passes(t *testing.T, writes ...[]byte) {
	t.Helper()
	sender, raw := r.sender(t)
	receiver, in := r.receiver(t, nil, bounds{})
	defer receiver.Close()
	defer sender.Close()
	in.Reader = &raw.written
	for _, p := range writes {
		send(t, sender, p)
		expect(t, receiver, p)
	}
	if sender.Stats().Sent.Wrappers == 0 {
		t.Fatal("nothing was compressed")
	}
}

// around returns messages whose bodies, or whole sizes, are at each size and one either side.
func around(source []byte, sizes ...int) (messages [][]byte) {
	for _, size := range sizes {
		for _, off := range []int{-wire.HeaderSize - 1, -wire.HeaderSize, -wire.HeaderSize + 1, -1, 0, 1} {
			messages = append(messages, copyData(source[:max(size+off, 0)]))
		}
	}
	return messages
}

// The larger sizes are in TestExactMultiplesOfLargeSizes.
func TestExactMultiples(t *testing.T) {
	source := slices.Concat(prose(0, 20_000), make([]byte, 120_000))
	messages := around(source, 0, 64, 100, 1<<10, 4<<10, 8<<10, 30_000, 32<<10, 64<<10, 128<<10)
	eachRoute(t, func(t *testing.T, r route) { r.passes(t, messages...) })
}

func TestCallersBuffersAreNotKept(t *testing.T) {
	scribble := func(p []byte) { copy(p, bytes.Repeat([]byte{'!'}, len(p))) }
	eachRoute(t, func(t *testing.T, r route) {
		receiver, sender := connect(t, r.mode, &pgwire.Config{Settings: permissive()}) // Rows leave from a timer.
		if r.toServer {
			receiver, sender = sender, receiver
		}
		want := slices.Concat(slices.Concat(r.sample()...), copyData(prose(0, 70_000)), copyData([]byte("held")), copyData(prose(0, 9000)))
		written := background(func() error {
			for p := range slices.Chunk(bytes.Clone(want), 701) {
				if _, err := sender.Write(p); err != nil {
					return err
				}
				scribble(p)
			}
			return nil
		})
		for p := range slices.Chunk(want, 997) {
			got := receive(t, receiver, len(p))
			sameBytes(t, got, p)
			scribble(got)
		}
		must(t, written())
	})
	eachMode(t, func(t *testing.T, m mode) {
		s := newSender(t, m)
		for _, size := range []int{20, 20, 500, 200_000} {
			body := prose(0, size)
			s.put('D', body)
			scribble(body)
		}
		s.verify(m, s.take())
	})
}

const secret = "SECRET"

// fillPools leaves the secret in the buffers, and in the route's codecs.
func (r route) fillPools(t *testing.T) {
	var buffers []*pool.Buffer
	for size := 2 << 10; size <= 512<<10; size *= 2 {
		for range 2 {
			b := new(pool.Buffer)
			b.Grow(size)
			b.B = append(b.B, bytes.Repeat([]byte(secret), cap(b.B)/len(secret))...)
			buffers = append(buffers, b)
		}
	}
	for _, b := range buffers {
		b.Release()
	}
	r.passes(t, copyData(bytes.Repeat([]byte(secret), 12_000)))
}

// backReference returns a block that repeats the 600 bytes before it.
func backReference(t *testing.T, a compress.Algorithm) string {
	encoder := compress.Encoder{Method: compress.Method{Algorithm: a}, MaxWindow: 64 << 10}
	defer encoder.End(nil)
	_, err := encoder.Append(nil, noise(0, 600))
	must(t, err)
	block, err := encoder.Append(nil, noise(0, 600))
	must(t, err)
	if len(block) > 100 || bytes.Contains(block, []byte("|")) {
		t.Fatalf("the block is %q", block)
	}
	return string(block)
}

func TestOldMemoryStaysHidden(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		reach := "i" + header('d', 600) + "|c|b" + backReference(t, r.algorithm()) + "|w"
		earlierFrame := "md" + strings.Repeat("x", 700) + "|c|e|w|B|"
		for script, want := range map[string]error{
			reach:                                 pgwire.ErrProtocol,
			earlierFrame + reach:                  pgwire.ErrProtocol,
			"i" + header('d', 60_000) + "x|c|w":   io.ErrUnexpectedEOF,
			"r" + header('d', 60_000) + "x":       io.ErrUnexpectedEOF,
			"i" + header('d', 60_000) + "x|c|e|w": nil, // either
		} {
			r.fillPools(t)
			got := r.read(t, bytes.NewReader(forge(t, r, script)), 1<<16)
			if got.err == nil || want != nil && !errors.Is(got.err, want) || bytes.Contains(got.plain, []byte(secret[:3])) {
				t.Errorf("%.60q reads as %v", script, got)
			}
		}
	}, inStream)
	eachRoute(t, func(t *testing.T, r route) {
		const zstdRecord = "pz\x01"
		earlierReply := string(r.sent(t, copyData(bytes.Repeat([]byte(secret), 200)), r.boundary()))
		reach := zstdRecord + zstdHeader + zstdRaw(header('d', 600)) + backReference(t, compress.Zstd)
		r.fillPools(t)
		stream := append([]byte(earlierReply), forge(t, r, reach)...)
		if got := r.read(t, bytes.NewReader(stream), 1<<16); !errors.Is(got.err, pgwire.ErrProtocol) {
			t.Errorf("a match that reaches before its frame reads as %v", got)
		}
	}, inRecords, rowsOnly)
}

func TestASendersOutputOwesNothingToEarlierConnections(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		guess := copyData([]byte(strings.Repeat(secret, 40)))
		r.passes(t, copyData(prose(0, 70_000)))
		before := r.sent(t, guess, guess)
		r.fillPools(t)
		sameBytes(t, r.sent(t, guess, guess), before)
	})
}

func TestHistorySurvivesBlocksThatDoNotShrink(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for _, size := range []int{200, 3000, 20_000} {
			text := copyData(prose(0, size))
			random := copyData(noise(0, size))
			r.passes(t, text, random, text, random, copyData(slices.Concat(random, text)))
		}
	})
}

func TestWrappersCutInsideAHeader(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for at := 1; at <= wire.HeaderSize; at++ {
			stream := forge(t, r, fmt.Sprintf("mdone|c%d|w|c|w|mdtwo|c%[1]d|w|c|w", at))
			r.accepts(t, bytes.NewReader(stream), bounds{}, forge(t, r, "pdone|pdtwo"))
		}
	})
}

// operations are scripts in which a line from the client and one from the server take turns.
var operations = map[string][]string{
	"query":       {"Q", "T D D C Z"},
	"error":       {"Q", "T D E Z"},
	"cancel":      {"Q", "T D D", "", "D E Z"},
	"pipeline":    {"P B D E H", "1 2 T D s", "E S B E S", "D C Z 2 D C Z"},
	"COPY FROM":   {"Q", "G", "d d c", "C Z"},
	"COPY TO":     {"Q", "H d d c C Z"},
	"failed COPY": {"Q d", "G E Z", "d d c", ""},
	"CopyFail":    {"Q", "G", "d f", "E Z"},
}

func spell(line string, seed uint64) (stream []byte) {
	for i, typ := range []byte(strings.ReplaceAll(line, " ", "")) {
		if typ == 'Z' {
			stream = append(stream, ready...)
		} else {
			stream = wire.Append(stream, typ, prose(seed+uint64(i), 200))
		}
	}
	return stream
}

func TestNoOperationUpsetsTheNext(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for first, one := range operations {
			for second, other := range operations {
				t.Run(first+" then "+second, func(t *testing.T) { converse(t, r.mode, slices.Concat(one, other)) })
			}
		}
	}, toClient)
}

// converse checks that both ends read what they would on a plain connection.
func converse(t *testing.T, m mode, lines []string) {
	client, near := route{m, false}.receiver(t, nil, bounds{})
	server, far := route{m, true}.receiver(t, nil, bounds{})
	defer server.Close()
	defer client.Close()
	near.Reader = &far.written
	far.Reader = &near.written
	from := client
	to := server
	for i, line := range lines {
		stream := spell(line, uint64(i))
		send(t, from, stream)
		expect(t, to, stream)
		from, to = to, from
	}
}

var errBroken = errors.New("the link broke")

// A breaker writes half of one Write and fails it. It would take later ones.
type breaker struct {
	left  int // Writes before that one
	after int // Writes since
}

func (b *breaker) Write(p []byte) (int, error) {
	b.left--
	if b.left == -1 {
		return len(p) / 2, errBroken
	}
	if b.left < -1 {
		b.after++
	}
	return len(p), nil
}

func TestNothingFollowsAFailedWrite(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		writes := append(r.sample(), copyData(noise(0, 140_000)), r.boundary())
		for turn := 0; ; turn++ {
			conn, raw := r.sender(t)
			link := &breaker{left: turn}
			raw.Writer = link
			for _, p := range writes {
				if _, err := conn.Write(p); errors.Is(err, errBroken) != (link.left < 0) {
					t.Fatalf("write %d breaks, and with %d to go Write gives %v", turn, link.left, err)
				}
			}
			_ = conn.Close()
			if link.after > 0 {
				t.Fatalf("%d writes follow the failure of write %d", link.after, turn)
			}
			if link.left >= 0 {
				return
			}
		}
	})
}

func TestNothingFollowsAFailedWriteOfTheStack(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		for turn := 0; ; turn++ {
			link := &breaker{left: turn}
			w := pgwire.NewCompressWriter(pgwire.NewSocketWriter(link), agree(t, m))
			put := func(typ byte, body []byte) func() error { return func() error { return w.PutMessage(typ, body) } }
			for i, call := range []func() error{
				put('Z', []byte("I")), w.Flush, put('D', prose(0, 500)), w.Flush, put('D', noise(0, 140_000)),
				w.EndFrame, put('D', []byte("x")), put('Z', []byte("I")), w.Flush,
			} {
				if err := call(); errors.Is(err, errBroken) != (link.left < 0) || link.after > 0 {
					t.Fatalf("write %d breaks; call %d gives %v, after %d more writes", turn, i, err, link.after)
				}
			}
			_ = w.Close()
			if link.left >= 0 {
				return
			}
		}
	})
}

func TestALevelReachesTheCodec(t *testing.T) {
	words := strings.Fields("the a of level codec frame history window table row column byte link socket sender")
	var text []byte // with no digits or fields, so that columns leave it to the codec
	for _, b := range noise(0, 6000) {
		text = append(text, words[int(b)%len(words)]+" "...)
	}
	data := copyData(text)
	eachRoute(t, func(t *testing.T, r route) {
		r.offer.Extensions = r.extensions()
		r.offer.Format = agree(t, r.mode).Format
		at := func(level int) []byte {
			r.offer.Method = compress.Method{Algorithm: r.algorithm(), Level: level}
			stream := r.sent(t, data)
			r.accepts(t, bytes.NewReader(stream), bounds{}, data)
			return stream
		}
		if low, high := at(1), at(9); len(low) == len(high) {
			t.Errorf("levels 1 and 9 both give %d bytes", len(low))
		}
	})
}
