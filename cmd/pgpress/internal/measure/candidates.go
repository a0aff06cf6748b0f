package measure

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/negotiate"
)

// A candidate is a way to compress, spelt as the flags that ask for it.
type candidate struct {
	format     negotiate.Format
	method     string
	extensions negotiate.Extensions
}

// candidates has a level from each of the codecs' tiers that a server permits
// by default, and each extension.
var candidates = []candidate{
	{format: negotiate.CompressedData, method: "zstd"},
	{format: negotiate.CompressedData, method: "zstd:6"},
	{format: negotiate.CompressedData, method: "zstd:9"},
	{format: negotiate.CompressedData, method: "zstd", extensions: negotiate.Extensions{Columns: true}},
	{format: negotiate.CompressedData, method: "zstd", extensions: negotiate.Extensions{ScopeAll: true}},
	{format: negotiate.CompressedMessages, method: "zstd"},
	{format: negotiate.CompressedMessages, method: "zstd:6"},
	{format: negotiate.CompressedMessages, method: "zstd:9"},
	{format: negotiate.CompressedMessages, method: "lz4"},
	{format: negotiate.CompressedMessages, method: "lz4:9"},
	{format: negotiate.CompressedMessages, method: "gzip"},
}

func (c candidate) offer() (negotiate.Offer, error) {
	method, err := compress.ParseMethod(c.method)
	return negotiate.Offer{Mode: negotiate.Require, Method: method, Format: c.format, Extensions: c.extensions}, err
}

// flag returns the flag that asks for the candidate's extension, if it has one.
func (c candidate) flag() string {
	switch {
	case c.extensions.Columns:
		return "--columns"
	case c.extensions.ScopeAll:
		return "--scope=all"
	}
	return ""
}
