// Package streams holds what real servers sent to replication clients, and cuts it into
// segments for tests. See testdata/README.md.
package streams

import (
	"embed"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/internal/wire"
)

//go:embed testdata/*.zst
var files embed.FS

// The names of the streams.
var (
	Logical  = []string{"pgoutput1-15", "pgoutput3-15", "pgoutput4-18", "test_decoding-15"}
	Physical = []string{"wal-15", "wal-18", "backup-15"}
)

// Read returns the messages of a stream, from the one that begins the COPY.
func Read(tb testing.TB, name string) []byte {
	tb.Helper()
	compressed, err := files.ReadFile("testdata/" + name + ".zst")
	if err != nil {
		tb.Fatal(err)
	}
	messages, err := zstd.DecodeTo(nil, compressed)
	if err != nil {
		tb.Fatal(err)
	}
	return messages
}

// Cut cuts messages into segments of the sizes that next returns, or a few bytes more where
// that would cut a header. Unlike a sender, it cuts a body of any size.
func Cut(messages []byte, next func() int) (segments []wire.Segment) {
	var typ byte
	for left := 0; len(messages) > 0; {
		s, size, at := wire.Segment{Continues: typ}, min(next(), len(messages)), left
		for at < size {
			var body []byte
			typ, body, _, _ = wire.Cut(messages[at:])
			s.Starts = append(s.Starts, int32(at))
			size = max(size, at+wire.HeaderSize)
			at += wire.HeaderSize + len(body)
		}
		s.Bytes, messages, left = messages[:size:size], messages[size:], at-size
		segments = append(segments, s)
	}
	return segments
}
