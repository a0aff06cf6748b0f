package records

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/rows"
)

func zstdRecord(t *testing.T, plain []byte, window int) []byte {
	text := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd, Level: 9}, MaxWindow: window}
	defer text.End(nil)
	payload, err := text.Append([]byte{byte(formZstd)}, plain)
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func lz4Record(t *testing.T, plain []byte) []byte {
	record, err := new(Encoder).appendLZ4(appendHeader(nil, formLZ4, dropNothing), plain)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Clip(record)
}

func TestABadPayloadIsRefusedWithItsCause(t *testing.T) {
	text := zstdRecord(t, []byte(prose(500)), Window)
	quick := lz4Record(t, []byte(prose(500)))
	for _, c := range []struct {
		options Options
		payload []byte
		want    string
	}{
		{server, []byte{0x80}, "a header is cut short"},
		{server, bytes.Repeat([]byte{0xff}, 11), "a header is cut short or too long"},
		{server, []byte{0x0f, 1}, "reserved value 3"},
		{server, quick[:len(quick)-1], "not exactly one LZ4 frame"},
		{server, append(quick, 0), "not exactly one LZ4 frame"},
		{server, lz4Record(t, make([]byte, MaxSegment+1)), "more than the limit"},
		{server, []byte{0x20, 1}, "a record of 2 bytes is longer than the 1 left"},
		{server, []byte{0x00}, "yields nothing"},
		{server, []byte{0x03, 0}, "follow the last message"},
		{server, make([]byte, 1+MaxSegment+1), "more than the limit"},
		{server, zstdRecord(t, make([]byte, MaxSegment+1), Window), "more than the limit"},
		{server, zstdRecord(t, make([]byte, 2*Window), 2*Window), "window too large"},
		{server, text[:len(text)-1], "ends inside a zstd block"},
		{server, slices.Concat(text, []byte{1, 0, 0}), "has a last block"},
		{Options{Repeats: true}, []byte{0x02, 1}, "columns were not agreed"},
		{Options{Columns: true}, []byte{0x03, 0xe0}, "repeats were not agreed"},
	} {
		if _, err := decodeAll(newDecoder(c.options), c.payload); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.20x: got %v, want %q", c.payload, err, c.want)
		}
	}
}

// FuzzDecoder decodes two payloads, so that the second meets a table and a frame.
func FuzzDecoder(f *testing.F) {
	for _, r := range recordings() {
		payloads := r.payloads(f)
		for _, payload := range payloads {
			f.Add(payloads[0], payload)
		}
	}
	f.Add(new(Encoder).AppendNotice(nil), []byte{})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := newDecoder(server)
		defer d.Shrink()
		defer d.EndFrame()
		for _, payload := range [][]byte{first, second} {
			for len(payload) > 0 {
				plain, rest, err := d.Next(payload)
				if err != nil {
					return
				}
				if (len(plain) == 0) != IsNotice(payload) || len(plain) > MaxSegment || len(rest) >= len(payload) {
					t.Fatalf("%d of %d bytes yield %d", len(payload)-len(rest), len(payload), len(plain))
				}
				payload = rest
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
		"a full batch":             {rows.FullBatch, rows.FullBatch, true},
		"too little scratch":       {1000, rows.FullBatch - 1, false},
		"a batch that outgrows it": {rows.MaxBatch, rows.FullBatch, false},
		"the largest batch of all": {rows.MaxBatch, rows.MaxBatch, true},
	} {
		t.Run(name, func(t *testing.T) {
			var encoder rows.Encoder
			defer encoder.Reset()
			l := newLink(server)
			plain := rowsOf(c.rows)
			buffer := make([]byte, 2*rows.MaxBatch)
			l.decoder.Scratch = buffer[:c.scratch]
			for range 2 { // The second batch refers to the first, which the caller has overwritten.
				payload, err := encoder.Append([]byte{byte(formColumns)}, columns.Effort{}, segmentOf(plain))
				if err != nil {
					t.Fatal(err)
				}
				got, _, err := l.decoder.Next(payload)
				if err != nil || !bytes.Equal(got, plain) {
					t.Fatalf("got %.100q, %v", got, err)
				}
				if inScratch := &got[0] == &buffer[0]; inScratch != c.inScratch {
					t.Errorf("decoded into Scratch: %t, want %t", inScratch, c.inScratch)
				}
				if len(bytes.Trim(buffer[c.scratch:], "\x00")) > 0 {
					t.Fatal("the decoder wrote past the end of Scratch")
				}
				clear(buffer)
			}
		})
	}
}
