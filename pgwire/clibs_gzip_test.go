//go:build clibs

package pgwire_test

import (
	"slices"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/testkit/clib"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

func TestZlibReadsWhatWeWrite(t *testing.T) {
	zlib, err := clib.NewGzipDecoder()
	must(t, err)
	defer zlib.Close()
	s := newSender(t, messagesMode(compress.Gzip), setThreshold+"=0")
	for _, level := range []string{"1", "6", "9"} {
		s.script("G=gzip:" + level + " T30 D1 flush D300000 C9 D5 Z D70 end")
		s.put('D', noise(0, 200_000))
	}
	s.script("end")
	var got []byte
	members := 0
	for typ, body, rest, ok := wire.Cut(s.take()); ok; typ, body, rest, ok = wire.Cut(rest) {
		if typ != 'z' {
			got = wire.Append(got, typ, body)
			continue
		}
		var wrapper pgwire.CompressedMessages
		must(t, wrapper.Decode(body))
		var ended bool
		got, body, ended, err = zlib.Decode(got, wrapper.Payload)
		if err != nil || len(body) > 0 || wrapper.Algorithm != 1 {
			t.Fatalf("algorithm %d: %v, with %d bytes left", wrapper.Algorithm, err, len(body))
		}
		if ended {
			members++
		}
	}
	sameBytes(t, got, s.plain)
	if members != 6 {
		t.Errorf("zlib saw %d members end", members)
	}
}

func TestWeReadWhatZlibWrites(t *testing.T) {
	m := messagesMode(compress.Gzip)
	for level := range 10 {
		zlib, err := clib.NewGzipEncoder(level)
		must(t, err)
		defer zlib.Close()
		s := newSender(t, m)
		var payload, sent []byte
		for i, body := range [][]byte{prose(0, 200_000), nil, noise(0, 70_000), make([]byte, 300_000), prose(0, 30), prose(1, 900)} {
			s.plain = wire.Append(s.plain, 'D', body)
			payload, err = zlib.Encode(payload, msg('D', string(body)), clib.Directive(i%3))
			must(t, err)
		}
		for part := range slices.Chunk(payload, 1+level*level*level) {
			sent, err = (&pgwire.CompressedMessages{Algorithm: compress.Gzip, Payload: part}).Encode(sent)
			must(t, err)
		}
		s.verify(m, sent)
	}
}
