package records

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/rows"
)

// sealed returns a payload of one record, with the check of the given bytes.
func sealed(k kind, content, plain []byte) []byte {
	var p payload
	p.begin(k, dropNothing)
	p.bytes = append(p.bytes, content...)
	return p.seal(plain)
}

func zstdBlocks(t *testing.T, plain []byte, window int) []byte {
	encoder := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd, Level: 9}, MaxWindow: window}
	defer encoder.End(nil)
	blocks, err := encoder.Append(nil, plain)
	if err != nil {
		t.Fatal(err)
	}
	return blocks
}

func TestABadPayloadIsRefusedWithItsCause(t *testing.T) {
	text, long := []byte(prose(500)), []byte(prose(shortYield))
	blocks := zstdBlocks(t, text, Window)
	shortened := sealed(stored, long, long)
	shortened = slices.Concat([]byte{byte(toShortCheck)}, long, shortened[len(shortened)-shortCheckSize:])
	for _, c := range []struct {
		options Options
		payload []byte
		want    string
	}{
		{server, []byte{0x01, 1}, "the check is missing"},
		{server, []byte{0x00, 1, 'a'}, "the check is missing"},
		{server, []byte{0x00, 0x80}, "longer than the rest"},
		{server, []byte{0x00, 2, 'a'}, "longer than the rest"},
		{server, []byte{0x03, 0, 0}, "reserved value"},
		{server, []byte{0x0d, 0, 0}, "reserved value"},
		{server, []byte{0xf1, 0, 0}, "unknown kind 15"},
		{server, sealed(stored, text, text[1:]), "CRC-32C does not match"},
		{server, sealed(stored, long, slices.Concat(long, text)), "CRC-32C does not match"},
		{server, shortened, "CRC-32C does not match"},
		{server, sealed(stored, nil, nil), "yields nothing"},
		{server, sealed(notice, text, nil), "a notice has content"},
		{server, sealed(stored, make([]byte, MaxSegment+1), nil), "more than the limit"},
		{server, sealed(zstd, zstdBlocks(t, make([]byte, MaxSegment+1), Window), nil), "more than the limit"},
		{server, sealed(zstd, zstdBlocks(t, make([]byte, 2*Window), 2*Window), nil), "window too large"},
		{server, sealed(zstd, blocks[:len(blocks)-1], text), "ends inside a zstd block"},
		{server, sealed(zstd, slices.Concat(blocks, []byte{1, 0, 0}), text), "has a last block"},
		{Options{Repeats: true}, sealed(batch, []byte{1}, nil), "columns were not agreed"},
	} {
		if _, err := decodeAll(newDecoder(c.options), c.payload); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.20x: got %v, want %q", c.payload, err, c.want)
		}
	}
}

// FuzzDecoder decodes two payloads, so that the second meets a table and a set. It goes on after
// a wrong check, which a peer could have got right.
func FuzzDecoder(f *testing.F) {
	for _, r := range recordings(f) {
		payloads := r.payloads(f)
		for _, payload := range payloads {
			f.Add(r.options.FromClient, payloads[0], payload)
		}
	}
	f.Fuzz(func(t *testing.T, fromClient bool, first, second []byte) {
		d := newDecoder(Options{Columns: true, Repeats: true, FromClient: fromClient})
		defer d.Shrink()
		defer d.Release()
		for _, payload := range [][]byte{first, second} {
			plain, err := d.Decode(payload, nil)
			if len(plain) > MaxSegment || err != nil && plain != nil {
				t.Fatalf("%d bytes yield %d, and %v", len(payload), len(plain), err)
			}
			if err != nil && !errors.Is(err, errMismatch) {
				return
			}
		}
	})
}

func TestABatchIsDecodedIntoScratchIfItFits(t *testing.T) {
	rowsOf := func(size int) (rows []byte) {
		for i, word := range strings.Fields(prose(size)) {
			next := row(strconv.Itoa(i), word, "{1,2}", `{"word": "`+word+`"}`)
			if len(rows)+len(next) > size {
				break
			}
			rows = append(rows, next...)
		}
		return rows
	}
	for name, c := range map[string]struct {
		rows, scratch int
		inScratch     bool
	}{
		"a full batch":       {rows.MaxBatch, rows.MaxBatch, true},
		"too little scratch": {2000, rows.MaxBatch - 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLink(server)
			plain := rowsOf(c.rows)
			buffer := make([]byte, 2*rows.MaxBatch)
			for range 2 { // The second batch refers to the first, which the caller has overwritten.
				payload, err := l.encoder.Append(nil, segmentOf(plain), history.Nothing)
				if err != nil {
					t.Fatal(err)
				}
				got, err := l.decoder.Decode(payload, buffer[:c.scratch])
				if err != nil || !bytes.Equal(got, plain) {
					t.Fatalf("got %.100q, %v", got, err)
				}
				if inScratch := &got[0] == &buffer[0]; inScratch != c.inScratch {
					t.Errorf("decoded into scratch: %t, want %t", inScratch, c.inScratch)
				}
				if len(bytes.Trim(buffer[c.scratch:], "\x00")) > 0 {
					t.Fatal("the decoder wrote past the end of scratch")
				}
				clear(buffer)
			}
		})
	}
}
