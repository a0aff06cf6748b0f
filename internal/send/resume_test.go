package send

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
)

func TestTheProofTellsWhichLevelsCanResumeAFrame(t *testing.T) {
	for level, want := range map[int]bool{-1: true, 3: true, 6: true, 9: true, 19: false} {
		if got := proveResumable(level); got != want {
			t.Errorf("level %d: got %t", level, got)
		}
	}
}

func TestRawBlocksContinueAFrame(t *testing.T) {
	text := lines(1, 200_000)
	encoder := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd}, MaxWindow: 64 << 10}
	frame, err := encoder.Append(nil, text[:1000])
	must(t, err)
	frame = encoder.End(appendRawBlocks(frame, text[1000:]))
	decoder, err := zstd.NewReader(nil)
	must(t, err)
	defer decoder.Close()
	if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, text) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}
