package measure

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/negotiate"
)

// A candidate is a way to compress, spelt as the flags that ask for it.
type candidate struct {
	format negotiate.Format
	method string
}

// candidates has a level from each of the codecs' tiers that a server permits
// by default.
var candidates = []candidate{
	{negotiate.CompressedData, "zstd"},
	{negotiate.CompressedData, "zstd:6"},
	{negotiate.CompressedData, "zstd:9"},
	{negotiate.CompressedMessages, "zstd"},
	{negotiate.CompressedMessages, "zstd:6"},
	{negotiate.CompressedMessages, "zstd:9"},
	{negotiate.CompressedMessages, "lz4"},
	{negotiate.CompressedMessages, "lz4:9"},
}

func (c candidate) offer() (negotiate.Offer, error) {
	method, err := compress.ParseMethod(c.method)
	return negotiate.Offer{Mode: negotiate.Require, Method: method, Format: c.format}, err
}
