//go:build clibs

package clib

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns an encoder for ZstdOptions or LZ4Options, and a decoder to match.
func open(t *testing.T, options any) (e Encoder, d *Decoder) {
	t.Helper()
	var encoderErr, decoderErr error
	switch options := options.(type) {
	case ZstdOptions:
		e, encoderErr = NewZstdEncoder(options)
		d, decoderErr = NewZstdDecoder(0)
	case LZ4Options:
		e, encoderErr = NewLZ4Encoder(options)
		d, decoderErr = NewLZ4Decoder()
	}
	check(t, encoderErr)
	check(t, decoderErr)
	t.Cleanup(e.Close)
	t.Cleanup(d.Close)
	return e, d
}

func text(size int) []byte {
	var b []byte
	for i := 0; len(b) < size; i++ {
		b = fmt.Appendf(b, "row %d of %d, ", i*i%1009, i/7)
	}
	return b[:size]
}

func TestOptionsShapeTheFrame(t *testing.T) {
	const size = 3 * room
	for _, tt := range []struct {
		options any
		header  string
	}{
		{ZstdOptions{}, "28b52ffd0058"},
		{ZstdOptions{Level: 1}, "28b52ffd0048"},
		{ZstdOptions{WindowLog: 16}, "28b52ffd0030"},
		{ZstdOptions{Long: true}, "28b52ffd0088"},
		{ZstdOptions{Checksum: true}, "28b52ffd0458"},
		{ZstdOptions{ContentSize: size}, "28b52ffda000000600"},
		{LZ4Options{}, "04224d184040c0"},
		{LZ4Options{Independent: true, BlockSize: Block4MiB}, "04224d186070"},
		{LZ4Options{Checksum: true, BlockChecksum: true}, "04224d185440"},
		{LZ4Options{ContentSize: size, Level: 9}, "04224d1848400000060000000000"},
	} {
		t.Run(tt.header, func(t *testing.T) {
			e, d := open(t, tt.options)
			want := text(size)
			frame, err := e.Encode(nil, want[:100], Continue)
			check(t, err)
			frame, err = e.Encode(frame, want[100:], Flush)
			check(t, err)
			if got := hex.EncodeToString(frame[:20]); !strings.HasPrefix(got, tt.header) {
				t.Errorf("the frame starts %s", got)
			}
			got, _, ended, err := d.Decode(nil, frame)
			if err != nil || ended || !bytes.Equal(got, want) {
				t.Fatalf("after Flush: %d bytes, ended %t, error %v", len(got), ended, err)
			}

			tail, err := e.Encode(nil, nil, End)
			check(t, err)
			tail, err = e.Encode(tail, []byte("next"), End)
			check(t, err)
			for _, want := range []string{"", "next"} {
				got, tail, ended, err = d.Decode(nil, tail)
				if err != nil || !ended || string(got) != want {
					t.Fatalf("after End: %q, ended %t, error %v; want %q", got, ended, err, want)
				}
			}
		})
	}
}

func TestLibraryErrorsAreReturned(t *testing.T) {
	if _, err := NewZstdEncoder(ZstdOptions{WindowLog: 99}); err == nil {
		t.Error("the encoder took a window log of 99")
	}
	if _, err := NewZstdDecoder(99); err == nil {
		t.Error("the decoder took a window log of 99")
	}
	for _, options := range []any{ZstdOptions{ContentSize: 9}, LZ4Options{ContentSize: 9}} {
		e, d := open(t, options)
		_, err := e.Encode(nil, []byte("short"), Flush)
		check(t, err)
		if _, err := e.Encode(nil, nil, End); err == nil {
			t.Errorf("%T: a false content size was written", options)
		}
		if _, _, _, err := d.Decode(nil, []byte("this is not a frame at all")); err == nil {
			t.Errorf("%T: text was decoded", options)
		}
	}
}
