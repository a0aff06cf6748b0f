package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/pgwire"
)

// A bomb is a little input that asks for much memory.
type bomb struct {
	name    string
	routes  where
	window  int // configured; it counts towards the budget
	refused bool
	stream  func(t *testing.T, r route) io.Reader
}

func scripted(script string) func(*testing.T, route) io.Reader {
	return func(t *testing.T, r route) io.Reader { return bytes.NewReader(forge(t, r, script)) }
}

// hugeRow begins a row of 1 GiB, and has 17 MiB of it in one wrapper.
func hugeRow(t *testing.T, r route) io.Reader {
	if inZstd(r) {
		return bytes.NewReader(r.inOneWrapper(zstdHeader, zstdRaw(header('d', 1<<30)), zstdRun(17<<20)))
	}
	// Any block but the first of a run stands for all the others.
	encoder := codec.Encoder{Method: r.offer.Method}
	run := bytes.Repeat([]byte{'x'}, 64<<10)
	defer encoder.End(nil)
	first, err := encoder.Append(nil, append([]byte(header('d', 1<<30)), run...))
	must(t, err)
	next, err := encoder.Append(nil, run)
	must(t, err)
	return bytes.NewReader(r.inOneWrapper(string(first), strings.Repeat(string(next), 17<<20/len(run))))
}

const lz4LargestBlocks = "\x04\x22\x4d\x18\x40\x70\xdf"

var bombs = []bomb{
	{name: "a plain message's length", stream: scripted("r" + header('d', 2<<30-6) + "x")},
	{name: "a wrapper's length", refused: true, stream: scripted("r" + header('z', 2<<30-6))},
	{name: "a wrapper's length within the limit", routes: where{inStream}, stream: scripted("r" + header('z', 17<<20) + "\x03")},
	{name: "a wrapper of records within the limit", routes: where{inRecords}, stream: scripted("r" + header('z', records.MaxPayload) + "\x00")},
	{name: "an inner length", refused: true, stream: scripted("i" + header('d', 2<<30-6) + "|c|w")},
	{name: "an inner length within the limit", stream: scripted("i" + header('d', 1<<30) + "x|c|w")},
	{name: "a window of 2 TiB", routes: where{inZstd}, refused: true, stream: scripted("b" + zstdWindow(41, 0) + zstdRaw("d") + "|w")},
	{name: "a window of 128 MiB", routes: where{inZstd}, refused: true, stream: scripted("b" + zstdWindow(27, 0) + zstdRaw("d") + "|w")},
	{name: "a single segment of 4 GiB", routes: where{inZstd}, refused: true,
		stream: scripted("b" + zstdMagic + "\xe0\x00\x00\x00\x00\x01\x00\x00\x00" + zstdRaw("d") + "|w")},
	{name: "a content size of 1 EiB", routes: where{inZstd},
		stream: scripted("b" + zstdMagic + "\xc0\x30\x00\x00\x00\x00\x00\x00\x00\x10" + zstdRaw("d") + "|w")},
	{name: "the largest window", routes: where{inMessages, inZstd}, window: 8 << 20, stream: func(_ *testing.T, r route) io.Reader {
		return bytes.NewReader(r.inOneWrapper(zstdWindow(23, 0), zstdRaw(header('d', 1<<30)), zstdRun(17<<20)))
	}},
	{name: "a block of 2 GiB", routes: where{inLZ4}, refused: true, stream: scripted("b" + lz4Header + "\xff\xff\xff\x7f|w")},
	{name: "the largest blocks", routes: where{inLZ4}, window: 8 << 20,
		stream: scripted("b" + lz4LargestBlocks + "\x01\x00\x00\x80d" + "\x00\x00\x40\x00x|w")},
	{name: "a run beyond the output limit", routes: where{inData}, refused: true, stream: hugeRow},
	{name: "a run that streams", routes: where{inMessages}, stream: hugeRow},
	{name: "an endless list of types", routes: where{inMessages}, stream: func(_ *testing.T, r route) io.Reader {
		start := append([]byte(header('z', 256<<20)), byte(r.algorithm()))
		return io.MultiReader(bytes.NewReader(start), repeater(bytes.Repeat([]byte{'D'}, 1<<16), 8<<20))
	}},
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestBombsCostLittle(t *testing.T) {
	for _, b := range bombs {
		t.Run(b.name, func(t *testing.T) { eachRoute(t, b.try, b.routes...) })
	}
}

func (b bomb) try(t *testing.T, r route) {
	conn, _ := r.receiver(t, thenSilence(b.stream(t, r)), bounds{window: b.window})
	defer conn.Close()
	var err error
	if cost := allocatedBy(func() { _, err = io.Copy(io.Discard, conn) }); cost >= uint64(4<<20+b.window) {
		t.Errorf("it allocates %d KiB", cost>>10)
	}
	if errors.Is(err, pgwire.ErrProtocol) != b.refused || errors.Is(err, errWaited) == b.refused {
		t.Errorf("it ends in %v", err)
	}
}
