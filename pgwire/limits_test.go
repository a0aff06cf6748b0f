package pgwire_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// waits checks that the receiver finds no fault with src.
func (r route) waits(t *testing.T, src io.Reader, b bounds) {
	t.Helper()
	conn, _ := r.receiver(t, thenSilence(src), b)
	defer conn.Close()
	if _, err := io.Copy(io.Discard, conn); !errors.Is(err, errWaited) {
		t.Fatalf("got %v", err)
	}
}

// limitIs checks that the receiver takes the stream made for limit, and refuses
// the one for one more as soon as it has that much.
func (r route) limitIs(t *testing.T, limit int, b bounds, cause string, stream func(n int) []byte) {
	t.Helper()
	r.waits(t, bytes.NewReader(stream(limit)), b)
	r.refuses(t, bytes.NewReader(stream(limit+1)), b, cause)
}

// inOneWrapper wraps a payload that may hold the script's divider.
func (r route) inOneWrapper(payload ...string) []byte {
	return r.wrap(r.algorithm(), []byte(strings.Join(payload, "")))
}

func TestLimitOfAWrapper(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		limit := 17 << 20
		if r.listsTypes() {
			limit = 256 << 20
		} else if r.hasRecords() {
			limit = records.MaxPayload
		}
		r.limitIs(t, limit, bounds{}, "a wrapper of", func(n int) []byte { return []byte(header('z', n)) })
	})
}

// zstdRun is blocks that repeat one byte.
func zstdRun(size int) string {
	const most = 64 << 10
	return strings.Repeat(zstdBlockHeader(repeatBlock, most)+"x", size/most) + zstdBlockHeader(repeatBlock, size%most) + "x"
}

func TestLimitOfAWrappersOutput(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		r.limitIs(t, 16<<20, bounds{}, "yields more than", func(n int) []byte {
			return r.inOneWrapper(zstdHeader, zstdRaw(header('d', 1<<30)), zstdRun(n-wire.HeaderSize))
		})
	}, inData)
}

func TestLimitOfAnInnerMessage(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		r.limitIs(t, 1<<30, bounds{}, "MaxMessageSize", func(n int) []byte { return forge(t, r, "i"+header('d', n)+"|c|w") })
		r.limitIs(t, 500, bounds{message: 500}, "MaxMessageSize", func(n int) []byte {
			return forge(t, r, "md"+strings.Repeat("x", n)+"|c|w")
		})
	})
}

func TestMaxMessageSizeSparesWhatOnlyRepeatsWrap(t *testing.T) {
	limit := bounds{message: 500}
	for toServer, message := range map[bool][]byte{
		true:  encode(&pgproto3.Query{String: strings.Repeat("SELECT a; ", 2000)}),
		false: encode(&pgproto3.RowDescription{Fields: make([]pgproto3.FieldDescription, 1664)}),
	} {
		r := route{defaultMode, toServer}
		sent := r.sent(t, message)
		if sent[0] != wire.Wrapper {
			t.Fatalf("a message of type %q goes plain", message[0])
		}
		r.accepts(t, bytes.NewReader(sent), limit, message)

		receiver, _ := r.receiver(t, bytes.NewReader(r.sent(t, msg('d', strings.Repeat("x", 501)))), limit)
		if _, err := io.ReadAll(receiver); !errors.Is(err, pgwire.ErrProtocol) {
			t.Errorf("CopyData above the limit gives %v", err)
		}
		_ = receiver.Close()
	}
}

func TestANegativeLimitIsTheDefault(t *testing.T) {
	r := route{mode: zstdMode}
	negative := bounds{window: -1, message: -1}
	r.accepts(t, bytes.NewReader(forge(t, r, "mDrow|c|w")), negative, msg('D', "row"))
	r.refuses(t, bytes.NewReader(r.inOneWrapper(zstdWindow(23, 1))), negative, "the limit is 8MB")
}

func TestLimitOfASkippableFrame(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		r.limitIs(t, 1<<20, bounds{}, "skippable", func(n int) []byte {
			return r.wrap(r.algorithm(), binary.LittleEndian.AppendUint32([]byte(skippable[:4]), uint32(n)))
		})
	}, func(r route) bool { return inZstd(r) || inLZ4(r) })
}

// zstdWindow is the header of a frame whose window is 1<<log, and some eighths of that.
func zstdWindow(log, eighths int) string {
	return zstdMagic + string([]byte{0, byte((log-10)<<3 | eighths)})
}

func TestLimitOfTheWindow(t *testing.T) {
	asking := func(m compress.Method) route {
		r := route{mode: zstdMode}
		r.offer.Method = m
		r.offer.Method.Algorithm = compress.Zstd
		return r
	}
	for name, c := range map[string]struct {
		route           route
		configured, log int
		cause           string
	}{
		"by default":        {route{mode: zstdMode}, 0, 23, "ClientConfig.MaxWindow"},
		"level 19":          {asking(compress.Method{Level: 19}), 0, 23, "ClientConfig.MaxWindow"},
		"level 20":          {asking(compress.Method{Level: 20}), 0, 27, "ClientConfig.MaxWindow"},
		"long":              {asking(compress.Method{Long: true}), 0, 27, "ClientConfig.MaxWindow"},
		"raised":            {route{mode: zstdMode}, 128 << 20, 27, "ClientConfig.MaxWindow"},
		"lowered with long": {asking(compress.Method{Long: true}), 1 << 20, 20, "ClientConfig.MaxWindow"},
		"data, to a client": {route{dataMode, false}, 128 << 20, 16, "the limit is 64kB"},
		"data, to a server": {route{dataMode, true}, 0, 16, "the limit is 64kB"},
		"scope all":         {route{scopeAllMode, true}, 0, 16, "the limit is 64kB"},
	} {
		t.Run(name, func(t *testing.T) {
			c.route.limitIs(t, 0, bounds{window: c.configured}, c.cause, func(eighths int) []byte {
				return c.route.inOneWrapper(zstdWindow(c.log, eighths))
			})
		})
	}
}

// A repeater reads as its pattern, over and over, up to a size.
func repeater(pattern []byte, size int64) io.Reader {
	return io.LimitReader(&cycle{pattern: pattern}, size)
}

type cycle struct {
	pattern []byte
	at      int
}

func (c *cycle) Read(p []byte) (int, error) {
	n := copy(p, c.pattern[c.at:])
	c.at = (c.at + n) % len(c.pattern)
	return n, nil
}

func TestLimitOfInputThatYieldsNothing(t *testing.T) {
	const opened = "mdrow|c|w"
	framesEndAnywhere := func(r route) bool { return r.listsTypes() || r.offer.ScopeAll }
	inGzip := func(r route) bool { return r.algorithm() == compress.Gzip }
	eachRule(t, []rule{
		{name: "empty payloads", routes: where{inMessages}, script: "w"},
		{name: "empty blocks", routes: where{inZstd}, script: "b\x00\x00\x00|w"},
		{name: "empty blocks", routes: where{inLZ4}, script: "b\x00\x00\x00\x80|w"},
		{name: "empty blocks", routes: where{inGzip}, script: "b\x00\x00\x00\xff\xff|w"},
		{name: "empty frames", routes: where{inZstd, framesEndAnywhere}, script: "b" + zstdEnd + zstdHeader + "|w"},
		{name: "skippable frames", routes: where{inZstd, framesEndAnywhere}, script: "b" + zstdEnd + skippable + zstdHeader + "|w"},
	}, func(t *testing.T, r route, c rule) {
		after := func(times int) io.Reader {
			return bytes.NewReader(append(forge(t, r, opened), bytes.Repeat(forge(t, r, c.script), times)...))
		}
		r.waits(t, after(300), bounds{})
		r.refuses(t, after(1025), bounds{}, "yield nothing")
	})
}

func TestLimitOfVersionReplies(t *testing.T) {
	flood := repeater(versionReply(v30, "_pq_.pgpress_x"), 100_000)
	client := pgwire.Client(newTape(thenSilence(flood)), &pgwire.ClientConfig{Offer: dataMode.offer})
	send(t, client, hello)
	_, err := io.Copy(io.Discard, client)
	wantViolation(t, err, "NegotiateProtocolVersion")
}

func TestLimitOfTheStartupPacket(t *testing.T) {
	largest := startupPacket(v30, "a", strings.Repeat("x", 10_004-len(startupPacket(v30, "a", ""))))
	got, _ := open(bytes.NewReader(largest))
	must(t, got.err)
	sameBytes(t, got.plain, largest)

	got, answer := open(thenSilence(bytes.NewReader(binary.BigEndian.AppendUint32(nil, 10_005))))
	wantViolation(t, got.err, "its length is 10005")
	if e := fatal(t, bytes.NewReader(answer)); e.Code != "08P01" {
		t.Errorf("the client hears %+v", e)
	}
}

func TestLimitOfRequestsForEncryption(t *testing.T) {
	got, _ := open(thenSilence(repeater(gssRequest, 1000)))
	wantViolation(t, got.err, "too many requests")
	sameBytes(t, got.plain, slices.Concat(gssRequest, gssRequest))
}

func TestLimitOfTheStartupTime(t *testing.T) {
	for name, c := range map[string]struct {
		asked, said []byte
		closed      bool
	}{
		"silence":                  {nil, nil, true},
		"half a packet":            {hello[:6], nil, true},
		"no password":              {dataMode.offerPacket(t), askPassword, true},
		"no password and no offer": {hello, askPassword, false},
		"a finished startup":       {hello, greeting, false},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T) {
				client, server := servePipe(t, nil)
				go func() { _, _ = client.Write(c.asked) }()
				if c.said != nil {
					expect(t, server, hello)
					go func() { _, _ = server.Write(c.said) }()
					expect(t, client, c.said)
				}
				go func() { _, _ = io.Copy(io.Discard, server) }()
				for _, step := range []struct {
					wait   time.Duration
					closed bool
				}{{59 * time.Second, false}, {2 * time.Second, c.closed}} {
					_ = client.SetReadDeadline(time.Now().Add(step.wait))
					if err := readSome(client)(); errors.Is(err, io.EOF) != step.closed {
						t.Fatalf("after %v more the client reads %v", step.wait, err)
					}
				}
			})
		})
	}
}

func TestAMegabyteOfTypesDecodes(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		const rows = 1 << 20
		encoder := codec.Encoder{Method: r.offer.Method}
		plain := bytes.Repeat(msg('D', "\x00\x00"), rows)
		payload, err := encoder.Append(nil, plain)
		must(t, err)
		wrapper := pgwire.CompressedMessages{Algorithm: r.algorithm(), Types: bytes.Repeat([]byte{'D'}, rows), Payload: encoder.End(payload)}
		stream, err := wrapper.Encode(nil)
		must(t, err)
		r.accepts(t, bytes.NewReader(stream), bounds{}, plain)
	}, inMessages, inZstd)
}
