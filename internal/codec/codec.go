// Package codec holds the streaming codecs. They append to and decode from slices, do no
// I/O, start no goroutine, and hold their memory only while a frame is open.
package codec

import (
	"fmt"

	"github.com/pgpress/pgpress/compress"
)

// A codec is the implementation of an algorithm.
type codec struct {
	// tune maps a method onto the few configurations that the library has.
	tune func(m compress.Method, maxWindow int) tuning
	// memory estimates what an encoder holds.
	memory     func(tuning) int
	newEncoder func(tuning) (frameEncoder, error)
	newDecoder func() frameDecoder
}

var codecs = map[compress.Algorithm]*codec{
	compress.Gzip: {tuneGzip, gzipMemory, newGzipEncoder, func() frameDecoder { return new(gzipDecoder) }},
	compress.LZ4:  {tuneLZ4, lz4Memory, newLZ4Encoder, func() frameDecoder { return new(lz4Decoder) }},
	compress.Zstd: {tuneZstd, zstdMemory, newZstdEncoder, func() frameDecoder { return new(zstdDecoder) }},
}

func codecOf(a compress.Algorithm) (*codec, error) {
	if c := codecs[a]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("unknown compression algorithm id %d", uint8(a))
}
