package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// Parts of frames, for scripts.
const (
	zstdMagic   = "\x28\xb5\x2f\xfd"
	zstdHeader  = zstdMagic + "\x00\x30" // a 64 KiB window
	zstdEnd     = "\x01\x00\x00"
	lz4Header   = "\x04\x22\x4d\x18\x40\x40\xc0"
	skippable   = "\x50\x2a\x4d\x18\x01\x00\x00\x00x"
	emptyFrame  = zstdMagic + "\x24\x00" + zstdEnd + "\x99\xe9\xd8\x51" // with a size and a checksum
	rawBlock    = 0
	repeatBlock = 1
)

func zstdBlockHeader(kind, size int) string {
	h := size<<3 | kind<<1
	return string([]byte{byte(h), byte(h >> 8), byte(h >> 16)})
}

func zstdRaw(content string) string { return zstdBlockHeader(rawBlock, len(content)) + content }

type where = []func(route) bool

// A rule is a script for forge, and what the receivers on some routes make of it.
type rule struct {
	name   string
	routes where
	script string
	want   string // a refusal's cause, or else the output as a script
}

var refusals = []rule{
	{"no body", nil, "r" + header('z', 0), "empty"},
	{"a length below 4", nil, "rz\x00\x00\x00\x03", "invalid length 3"},
	{"a negative length", nil, "rz\xff\xff\xff\xff", "invalid length"},
	{"not a frame", where{inStream}, "bthis is no frame|w", "magic number"},
	{"a new header in an open frame", where{inZstd}, "mdx|c|w|b" + zstdHeader + "|w", "zstd: "},
	{"a reserved block", where{inZstd}, "b" + zstdHeader + "\x06\x00\x00|w", "reserved type"},
	{"a corrupt block", where{inZstd}, "b" + zstdHeader + "\x24\x00\x00\xff\xff\xff\xff|w", "zstd: "},
	{"a wrong checksum", where{inZstd}, "b" + emptyFrame[:len(emptyFrame)-1] + "x|w", "CRC"},
	{"a wrong content size", where{inZstd}, "b" + zstdMagic + "\x20\x09" + zstdRaw(header('d', 0)) + zstdEnd + "|w", "size"},
	{"a dictionary", where{inZstd}, "b" + zstdMagic + "\x01\x30\x07" + zstdEnd + "|w", "dictionary"},
	{"a block above the window", where{inZstd}, "b" + zstdHeader + zstdBlockHeader(rawBlock, 1<<16+1) + "|w", "block of 65537 bytes"},
	{"a new header in an open frame", where{inLZ4}, "mdx|c|w|b" + lz4Header + "|w", "lz4: "},
	{"the legacy format", where{inLZ4}, "b\x02\x21\x4c\x18\x06\x00\x00\x00\x50hello|w", "magic number"},
	{"a wrong header checksum", where{inLZ4}, "b" + lz4Header[:6] + "x|w", "checksum"},
	{"a wrong checksum", where{inLZ4}, "b\x04\x22\x4d\x18\x64\x40\xa7\x00\x00\x00\x00oops|w", "checksum"},
	{"a corrupt block", where{inLZ4}, "b" + lz4Header + "\x02\x00\x00\x00\xf0\xff|w", "corrupt"},

	{"a reserved header", where{inRecords}, "pz\x0fx", "reserved"},
	{"a record beyond its wrapper", where{inRecords}, "pz\x70x", "longer than"},

	{"an inner length below 4", nil, "id\x00\x00\x00\x03|c|w", "invalid length 3"},
	{"a nested wrapper", nil, "mzinner|c|w", "type 'z' is not allowed"},
	{"a plain message in an inner header", nil, "mdrow|c3|w|pHx", "interrupts"},
	{"an error in an inner body", nil, "mdrow|c6|w|pEx", "interrupts"},

	{"a query inside", where{inData}, "mQx|c|w", "type 'Q' is not allowed"},
	{"CopyDone inside", where{inData}, "mc|c|w", "type 'c' is not allowed"},
	{"a window of 72 KiB", where{inData}, "b" + zstdMagic + "\x00\x31|w", "window"},
	{"a single segment of 65,537 bytes", where{inData}, "b" + zstdMagic + "\x60\x01\xff|w", "window"},
	{"a frame that ends inside a message", where{inData}, "mdrow|c6|e|w", "ends inside a message"},
	{"a byte after the frame's end", where{inData}, "mdrow|c|e|bx|w", "follows the end of the frame"},
	{"a second frame", where{inData}, "mdrow|c|e|w|pdplain|mdrow|c|w", "follows the end of the frame"},
	{"a frame after a skippable one", where{inData}, "b" + skippable + "|w|mdrow|c|w", "follows the end of the frame"},
	{"a frame that is open at its boundary", where{inData}, "mdrow|c|w|B", "still open"},

	{"a frame that is open at CopyFail", where{dataToServer}, "mdrow|c|w|pfx", "still open"},
	{"a frame that a query does not end", where{dataToServer}, "mdrow|c|e|w|pQx|mdrow|c|w", "follows the end of the frame"},
	{"an error inside", where{toClient, inRecords, rowsOnly}, "mEx|c|w", "type 'E' is not allowed"},
	{"a password inside", where{toServer, rowsOnly}, "mpx|c|w", "type 'p' is not allowed"},
	{"Describe inside", where{dataToServer}, "mDx|c|w", "type 'D' is not allowed"},
	{"two messages", where{dataToServer}, "mdone|mdtwo|c|w", "more than one message"},
	{"a message and a byte", where{dataToServer}, "mdone|id|c|w", "more than one message"},
	{"the end of a message and another", where{dataToServer}, "mdone|mdtwo|c6|w|c|w", "more than one message"},
	{"a plain message after no output", where{dataToServer}, "b" + zstdHeader + "|w|pH", "yielded nothing"},

	{"algorithm 0", where{inMessages}, "pz\x00\x00x", "unknown algorithm 0"},
	{"algorithm 200", where{inMessages}, "pz\xc8\x00x", "unknown algorithm 200"},
	{"no end to the types", where{inMessages}, "pz\x03TD", "list of types"},
	{"a long CommandComplete", where{inMessages}, "i" + header('C', 29_997) + "|c|w", "type 'C' cannot have"},
	{"a window of 256 MiB", where{inMessages, inZstd}, "b" + zstdMagic + "\x00\x90|w", "window"},
	{"a frame resumed after a change of algorithm", where{inMessages, inZstd},
		"mdx|c|w|pz\x02\x00|b" + zstdRaw(header('d', 0)) + "|w", "magic number"},
}

var acceptances = []rule{
	{"no compression", nil, "pdrow|B", "pdrow|B"},
	{"an empty CopyData", nil, "md|c|w|e|w|B", "pd|B"},
	{"the end with the data", nil, "mdrow|c|e|w|B", "pdrow|B"},
	{"a frame left open", nil, "mdrow|c|w|pEx", "pdrow|pEx"},
	{"a message over many wrappers", nil, "mdrow|c2|w|c4|w|c|w", "pdrow"},
	{"cuts inside headers and blocks", nil, "mda row|c|e|w1|w2|w4|w1|w3|w|B", "pda row|B"},
	{"plain messages in an open frame", nil, "mdone|c|w|pdtwo|pH|pS|mdthree|c|w", "pdone|pdtwo|pH|pS|pdthree"},
	{"a plain row after the end", nil, "mdone|c|e|w|pdtwo|B", "pdone|pdtwo|B"},
	{"a frame for each boundary", nil, "mdone|c|e|w|B|mdtwo|c|e|w|B", "pdone|B|pdtwo|B"},
	{"an empty frame with a checksum", where{inZstd}, "b" + emptyFrame + "|w|B", "B"},
	{"a skippable frame", where{inZstd}, "b" + skippable + "|w|B", "B"},
	{"a skippable frame", where{inLZ4}, "b" + skippable + "|w|B", "B"},
	{"a single segment of 65,536 bytes", where{inZstd},
		"b" + zstdMagic + "\x60\x00\xff" + zstdRaw(header('d', 1<<16-5)) + zstdBlockHeader(repeatBlock, 1<<16-5) + "x|w|b" + zstdEnd + "|w",
		"pd" + strings.Repeat("x", 1<<16-5)},
	{"a frame that CopyFail follows", where{dataToServer}, "mdone|c|e|w|pfx|mdtwo|c|w", "pdone|pfx|pdtwo"},
	{"a frame that outlives a query", where{dataToServer}, "mdone|c|w|pQx|mdtwo|c|w", "pdone|pQx|pdtwo"},
	{"several messages and a part", where{toClient}, "mDone|mdtwo|mDthree|c17|w|c|w", "pDone|pdtwo|pDthree"},
	{"a plain message after no output", where{toClient, inStream}, "mDrow|c|w3|pNx|w", "pNx|pDrow"},

	{"an empty payload", where{inMessages}, "w|mDrow|c|w|w", "pDrow"},
	{"a false list of types", where{inMessages, inZstd}, "pz\x03AZz\x00" + zstdHeader + zstdRaw(header('D', 0)), "pD"},
	{"a frame across ReadyForQuery", where{inMessages}, "mDone|c|w|B|mDtwo|c|w", "pDone|B|pDtwo"},
	{"several frames in a wrapper", where{inMessages}, "mDone|c|e|mDtwo|c|e|w", "pDone|pDtwo"},
	{"a message across algorithms", where{inMessages}, "mDa row|c3|e|w|a2|c3|e|w|a3|c|w", "pDa row"},
	{"a change of algorithm in an open frame", where{inMessages, inLZ4},
		"mDone|c|w|pz\x03\x00" + zstdHeader + zstdRaw(header('D', 0)), "pDone|pD"},
	{"CommandComplete inside", where{inMessages}, "mC" + strings.Repeat("x", 29_996) + "|c|w", "pC" + strings.Repeat("x", 29_996)},
}

func eachRule(t *testing.T, rules []rule, test func(*testing.T, route, rule)) {
	for _, c := range rules {
		t.Run(c.name, func(t *testing.T) {
			eachRoute(t, func(t *testing.T, r route) { test(t, r, c) }, c.routes...)
		})
	}
}

var errWaited = errors.New("the receiver waited for more input")

// thenSilence is a peer that sends something and keeps the connection open.
func thenSilence(src io.Reader) io.Reader { return io.MultiReader(src, iotest.ErrReader(errWaited)) }

func wantViolation(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, pgwire.ErrProtocol) || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want a protocol violation that mentions %q", err, cause)
	}
}

// refuses checks that the receiver refuses src without waiting for more.
func (r route) refuses(t *testing.T, src io.Reader, b bounds, cause string) {
	t.Helper()
	conn, raw := r.receiver(t, thenSilence(src), b)
	defer conn.Close()
	_, err := io.Copy(io.Discard, conn)
	wantViolation(t, err, cause)
	r.checkRefusal(t, conn, raw, err)
}

// accepts checks that the receiver delivers want without waiting for more.
func (r route) accepts(t *testing.T, src io.Reader, b bounds, want []byte) {
	t.Helper()
	conn, _ := r.receiver(t, thenSilence(src), b)
	defer conn.Close()
	expect(t, conn, want)
	if n, err := conn.Read(make([]byte, 1)); n > 0 || !errors.Is(err, errWaited) {
		t.Fatalf("at the end Read gives %d bytes and %v", n, err)
	}
}

func TestRefusals(t *testing.T) {
	eachRule(t, refusals, func(t *testing.T, r route, c rule) {
		stream := forge(t, r, c.script)
		r.refuses(t, bytes.NewReader(stream), bounds{}, c.want)
		r.refuses(t, inPieces(stream, 1), bounds{}, c.want)
	})
}

func TestAcceptances(t *testing.T) {
	eachRule(t, acceptances, func(t *testing.T, r route, c rule) {
		stream := forge(t, r, c.script)
		want := forge(t, r, c.want)
		r.accepts(t, bytes.NewReader(stream), bounds{}, want)
		r.accepts(t, inPieces(stream, 1), bounds{}, want)
	})
}

var (
	askPassword   = msg('R', "\x00\x00\x00\x03")
	authenticated = msg('R', "\x00\x00\x00\x00")
)

func TestAServerRefusesAWrapperOutOfPlace(t *testing.T) {
	offer := dataMode.offerPacket(t)
	for name, c := range map[string]struct {
		settings     guc.Settings
		packet, said []byte
		cause        string
	}{
		"no offer":                 {guc.Default(), hello, greeting, "not negotiated"},
		"a declined offer":         {guc.Settings{}, offer, greeting, "not negotiated"},
		"CompressedMessages":       {guc.Default(), zstdMode.offerPacket(t), greeting, "not negotiated"},
		"at once":                  {guc.Default(), offer, nil, "before authentication"},
		"in place of the password": {guc.Default(), offer, askPassword, "before authentication"},
		"before ReadyForQuery":     {guc.Default(), offer, authenticated, "before authentication"},
		"scope all, too early":     {permissive(), scopeAllMode.offerPacket(t), authenticated, "before authentication"},
		"COPY BOTH":                {guc.Default(), offer, slices.Concat(greeting, msg('W', "x")), "COPY BOTH"},
	} {
		t.Run(name, func(t *testing.T) {
			client, server := serve(t, &pgwire.Config{Settings: c.settings})
			send(t, client, c.packet)
			expect(t, server, hello)
			send(t, server, c.said)
			send(t, client, []byte(header('z', 100))) // The header is enough.
			wantViolation(t, readSome(server)(), c.cause)
			if e := fatal(t, client); e.Code != "08P01" || !strings.Contains(e.Message, c.cause) {
				t.Errorf("the client hears %+v", e)
			}
		})
	}
}

func TestAClientRefusesAWrapperOutOfPlace(t *testing.T) {
	for name, c := range map[string]struct {
		offer negotiate.Offer
		said  []byte
		cause string
	}{
		"no offer":                   {negotiate.Offer{Mode: negotiate.Off}, greeting, "not negotiated"},
		"a declined offer":           {negotiate.Offer{}, append(versionReply(v30, offerData), greeting...), "not negotiated"},
		"data, at once":              {dataMode.offer, nil, "before authentication"},
		"data, before ReadyForQuery": {dataMode.offer, authenticated, "before authentication"},
		"messages, at once":          {zstdMode.offer, nil, "before authentication"},
		"messages, in the dialogue":  {lz4Mode.offer, askPassword, "before authentication"},
	} {
		t.Run(name, func(t *testing.T) {
			raw := newTape(bytes.NewReader(c.said), thenSilence(strings.NewReader(header('z', 100))))
			client := pgwire.Client(raw, &pgwire.ClientConfig{Offer: c.offer})
			send(t, client, hello)
			_, err := io.ReadAll(client)
			wantViolation(t, err, c.cause)
		})
	}
}

func TestAnUnpairedReaderRefusesWrappers(t *testing.T) {
	got, err := io.ReadAll(pgwire.NewReader(bytes.NewReader(append(bytes.Clone(hello), header('z', 100)...))))
	wantViolation(t, err, "not negotiated")
	sameBytes(t, got, hello)
}

// The C server keeps its decoder when it fails a COPY, and so must ours.
func TestAClientsFrameOutlivesAFailedCopy(t *testing.T) {
	r := route{dataMode, true}
	server, _ := r.receiver(t, bytes.NewReader(forge(t, r, "mdthe same row|c|w|mdthe same row|c|w|e|w|B")), bounds{})
	defer server.Close()
	expect(t, server, msg('d', "the same row"))
	send(t, server, msg('E', "x"), ready)
	expect(t, server, msg('d', "the same row"), r.boundary())
}

func TestAFatalNeverLandsInsideAMessage(t *testing.T) {
	for _, size := range []int{1000, 100_000} { // one is collected, the other streams
		server, raw := route{dataMode, true}.receiver(t, strings.NewReader(header('z', 0)), bounds{})
		begun := msg('V', string(prose(0, size)))[:size/2]
		send(t, server, begun)
		wantViolation(t, readSome(server)(), "empty")
		if sent := raw.written.Bytes(); !bytes.Equal(sent, begun) && sent[0] != 'E' || !raw.closed {
			t.Errorf("half of %d bytes and a refusal give %d bytes; closed: %t", size, len(sent), raw.closed)
		}
	}
}
