package records

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
)

func zstdRecord(t *testing.T, plain []byte, window int) []byte {
	text := compress.Encoder{Method: compress.Method{Algorithm: compress.Zstd, Level: 9}, MaxWindow: window}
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
