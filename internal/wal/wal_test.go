package wal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/testkit/streams"
	"github.com/pgpress/pgpress/internal/wire"
)

type failer interface{ Fatalf(string, ...any) }

// A pipe is both ends of a stream.
type pipe struct {
	splitter Splitter
	joiner   Joiner
}

// pass checks that a stretch comes out as it went in, and returns its description.
func (p *pipe) pass(t failer, s wire.Segment) (description []byte) {
	p.splitter.Split(wire.Stretch{Bytes: s.Bytes, Head: len(s.Head()), Continues: s.Continues}, func(piece []byte) { description = append(description, piece...) })
	if len(description) > MaxDescription(len(s.Bytes)) {
		t.Fatalf("%d bytes describe %d", len(description), len(s.Bytes))
	}
	got, err := p.joiner.Join([]byte("old"), description, len(s.Bytes))
	if err != nil || !bytes.Equal(got[len("old"):], s.Bytes) {
		t.Fatalf("a stretch of %d bytes came out as %d others: %v", len(s.Bytes), len(got)-len("old"), err)
	}
	return description
}

func whole(messages []byte) wire.Segment {
	return streams.Cut(messages, func() int { return len(messages) })[0]
}

func xLogDataAt(position uint64, data []byte) []byte {
	body := big.AppendUint64([]byte{xLogData}, position)
	body = big.AppendUint64(big.AppendUint64(body, position+uint64(len(data))), 1)
	return wire.Append(nil, wire.CopyData, append(body, data...))
}

// walOf returns the WAL in a stream's first XLogData.
func walOf(t testing.TB, name string) (position uint64, data []byte) {
	s := whole(streams.Read(t, name))
	message := s.Bytes[s.Starts[1]:]
	return big.Uint64(message[startAt:]), s.Message(1).Body[messageSize-wire.HeaderSize:]
}

func zstdSize(t *testing.T, p []byte) int {
	e := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd}}
	out, err := e.Append(nil, p)
	if err != nil {
		t.Fatal(err)
	}
	return len(e.End(out))
}

func TestRealStreamsCompressBetterOnceSplit(t *testing.T) {
	for _, name := range streams.Physical {
		s := whole(streams.Read(t, name))
		before, after := zstdSize(t, s.Bytes), zstdSize(t, new(pipe).pass(t, s))
		if float64(after) > 0.6*float64(before) {
			t.Errorf("%s takes %d bytes, and %d as it is", name, after, before)
		}
	}
}

func TestEveryWholeRecordLosesItsHeader(t *testing.T) {
	for _, name := range []string{"wal-15", "wal-18"} {
		position, data := walOf(t, name)
		description := new(pipe).pass(t, whole(xLogDataAt(position, data)))
		var headers, kept int
		for at := 0; at+headerSize < len(data); at += alignment {
			length := int(little.Uint32(data[at:]))
			if length >= headerSize && at+length <= len(data) && isBehind(little.Uint64(data[at+previousAt:]), position+uint64(at)) &&
				little.Uint64(data[at+previousAt:]) >= position {
				headers++
				kept += bytes.Count(description, data[at+previousAt:at+headerSize])
			}
		}
		if headers < 500 || kept > 1 { // the last record may be cut
			t.Errorf("%s: %d of %d headers were sent", name, kept, headers)
		}
	}
}

func TestAnyCutsDamageAndResetsPassUnchanged(t *testing.T) {
	var recorded [][]byte
	for _, name := range streams.Physical {
		recorded = append(recorded, streams.Read(t, name))
	}
	position, data := walOf(t, "wal-18")
	property.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		messages := slices.Clone(sample.Pick(r, recorded...))
		if r.IntN(2) == 0 { // Messages end anywhere, and a wrong position stands for another size of page.
			messages = nil
			shift := sample.Pick[uint64](r, 0, 0, 0, 3, 8, 4096, 1<<63)
			for at := r.IntN(pageSize); at < len(data); {
				end := min(len(data), at+r.IntN(sample.Pick(r, 100, 40000)))
				messages = append(messages, xLogDataAt(position+uint64(at)+shift, data[at:end])...)
				at = end
			}
		}
		s := whole(messages)
		for range sample.Pick(r, 0, 1, 200) {
			if body := s.Message(r.IntN(len(s.Starts))).Body; len(body) > 0 {
				body[r.IntN(len(body))] ^= 1 << r.IntN(8)
			}
		}
		var p pipe
		for _, s := range streams.Cut(messages, func() int { return 1 + r.IntN(sample.Pick(r, 50, 9000, 60000)) }) {
			if r.IntN(4) == 0 {
				p.splitter.Reset()
				p.joiner.Reset()
			}
			p.pass(t, s)
		}
	})
}

// sealed returns a record with a true length and CRC, and its padding.
func sealed(previous uint64, contents []byte) []byte {
	record := append(make([]byte, headerSize), contents...)
	little.PutUint32(record, uint32(len(record)))
	little.PutUint64(record[previousAt:], previous)
	little.PutUint32(record[crcAt:], checksum(record))
	return append(record, make([]byte, align(len(record))-len(record))...)
}

func TestMoreShapesThanSlots(t *testing.T) {
	var p pipe
	for round := range 12 {
		var data []byte
		for i := range 100 {
			block := make([]byte, 4+fileNameSize+4)
			little.PutUint32(block[4:], uint32((100*round+i)%(slotCount+50)))
			data = append(data, sealed(1, block)...)
		}
		if description := p.pass(t, whole(xLogDataAt(64, data))); bytes.Contains(description, data[previousAt:headerSize]) {
			t.Fatalf("round %d: a header was sent", round)
		}
	}
}

func TestTheFlagsOfAnImageAreReadByVersion(t *testing.T) {
	for _, c := range []struct {
		magic    uint64
		flags    byte
		holeSize []byte
	}{{0xd10d, 0x05, nil}, {0xd10d, 0x03, []byte{1, 1}}, {0xd110, 0x03, nil}, {0xd110, 0x05, []byte{1, 1}}} {
		contents := slices.Concat([]byte{0, hasImageFlag | sameFileFlag, 0, 0, 5, 0, 0, 0, c.flags}, c.holeSize, []byte("\x07\x00\x00\x00image"))
		header, record := pageHeader(c.magic, pageSize, 0), sealed(1, contents)
		if bytes.Contains(new(pipe).pass(t, whole(xLogDataAt(pageSize, append(header[:], record...)))), record[crcAt:headerSize]) {
			t.Errorf("%+v: the CRC was sent", c)
		}
	}
}

func TestAFalseRecordIsNotSearchedForOthers(t *testing.T) {
	inner := sealed(1, []byte("\xff\x02hi"))
	outer := sealed(1, inner)
	outer[crcAt]++
	if !bytes.Contains(new(pipe).pass(t, whole(xLogDataAt(64, outer))), outer) {
		t.Error("bytes were checked twice, so nested false records would take quadratic time")
	}
}

func TestUnfoldingUndoesFoldingOfAnyPage(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		hole := r.IntN(pageSize - 1000)
		image := sample.Noise(r, pageSize-hole)
		lower := pointersAt + pointerSize*(1+r.IntN(100))
		little.PutUint16(image[lowerAt:], uint16(lower))
		little.PutUint16(image[upperAt:], uint16(lower+hole))
		little.PutUint16(image[specialAt:], sample.Pick[uint16](r, pageSize, pageSize-16))
		copy(image[versionAt:], pageVersion)
		for at := pointersAt; at < lower; at += pointerSize { // Items overlap each other and the pointers.
			little.PutUint32(image[at:], uint32(1+r.IntN(40))<<lengthShift|uint32(hole+lower-20+r.IntN(200)))
		}
		got := slices.Clone(image)
		if foldPage(got); bytes.Equal(got, image) {
			t.Fatal("folding changed nothing")
		}
		if unfoldPage(got); !bytes.Equal(got, image) {
			t.Fatal("the page has changed")
		}
	})
}

func TestPageHeadersTellWAL(t *testing.T) {
	position, data := walOf(t, "wal-15")
	if !HasPageHeader(data[100:], position+100) || HasPageHeader(data, position+8) || HasPageHeader(make([]byte, 100), 0) {
		t.Error("a page header is one that names its position")
	}
}

func FuzzJoiner(f *testing.F) {
	for _, name := range streams.Physical {
		for _, s := range streams.Cut(streams.Read(f, name), func() int { return 12 << 10 })[:3] {
			f.Add(new(pipe).pass(f, s))
		}
	}
	f.Fuzz(func(t *testing.T, description []byte) {
		// The output's room is full of another connection's bytes, which must not show.
		var outputs [2][]byte
		for i := range outputs {
			out, err := new(Joiner).Join(bytes.Repeat([]byte{byte(i)}, 16<<10)[:0], description, 16<<10)
			if len(out) > 16<<10 || err != nil && !errors.Is(err, ErrCorrupt) {
				t.Fatalf("got %d bytes, %v", len(out), err)
			}
			if err == nil {
				outputs[i] = out
			}
		}
		if !bytes.Equal(outputs[0], outputs[1]) {
			t.Fatal("the output depends on old memory")
		}
	})
}

// The fuzzer cannot guess a CRC, so it gives the contents of a record, which lies across a page's end.
func FuzzRecord(f *testing.F) {
	f.Add([]byte("\xff\x02hi"), uint8(1))
	f.Add([]byte("\x00\xb0\x01\x00\x02\x00\x00\x00\x05\x09\x00\x07\x00\x00\x00\xfd\x01\x00\xfc\x01\x02\x03\x04\xfe\x01\x00\x00\x00imdm"), uint8(4))
	f.Fuzz(func(t *testing.T, contents []byte, words uint8) {
		record := sealed(1, contents)
		before := min(alignment*int(words), len(record), pageSize)
		remaining := max(0, headerSize+len(contents)-before)
		if before == 0 {
			remaining = 0
		}
		header := pageHeader(0xd110, 2*pageSize, remaining)
		new(pipe).pass(t, whole(xLogDataAt(uint64(2*pageSize-before), slices.Concat(record[:before], header[:], record[before:]))))
	})
}
