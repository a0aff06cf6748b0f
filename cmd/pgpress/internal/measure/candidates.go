package measure

import (
	"cmp"
	"slices"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/negotiate"
)

// A candidate is a way to compress.
type candidate struct {
	flags      string           // that ask connect or run for it
	format     negotiate.Format // none if the method implies CompressedMessages
	method     string
	extensions negotiate.Extensions
}

var (
	defaultExtensions = negotiate.Offer{}.WithDefaultExtensions().Extensions
	scopeAll          = negotiate.Extensions{Columns: defaultExtensions.Columns, Repeats: defaultExtensions.Repeats, ScopeAll: true}
)

// choices are the candidates that are worth a user's thought. The default is first.
var choices = []candidate{
	{flags: "", format: negotiate.CompressedData, method: "zstd", extensions: defaultExtensions},
	{flags: "--scope all", format: negotiate.CompressedData, method: "zstd", extensions: scopeAll},
	{flags: "-Z zstd:9", format: negotiate.CompressedData, method: "zstd:9", extensions: defaultExtensions},
	{flags: "--format data", format: negotiate.CompressedData, method: "zstd"},
}

// candidates adds, for the proposals' formats, a level from each of the codecs'
// tiers that a server permits by default, and each extension by itself.
var candidates = slices.Concat(choices, []candidate{
	{flags: "--format data -Z zstd:6", format: negotiate.CompressedData, method: "zstd:6"},
	{flags: "--format data -Z zstd:9", format: negotiate.CompressedData, method: "zstd:9"},
	{flags: "--format data --columns", format: negotiate.CompressedData, method: "zstd", extensions: negotiate.Extensions{Columns: true}},
	{flags: "--format data --scope all", format: negotiate.CompressedData, method: "zstd", extensions: negotiate.Extensions{ScopeAll: true}},
	{flags: "--format messages", format: negotiate.CompressedMessages, method: "zstd"},
	{flags: "--format messages -Z zstd:6", format: negotiate.CompressedMessages, method: "zstd:6"},
	{flags: "--format messages -Z zstd:9", format: negotiate.CompressedMessages, method: "zstd:9"},
	{flags: "-Z lz4", method: "lz4"},
	{flags: "-Z lz4:9", method: "lz4:9"},
	{flags: "-Z gzip", method: "gzip"},
})

func (c candidate) offer() (negotiate.Offer, error) {
	method, err := compress.ParseMethod(c.method)
	return negotiate.Offer{Mode: negotiate.Require, Method: method, Format: c.format, Extensions: c.extensions}, err
}

// blankResult names the candidate. With the default's extensions its format is
// "default", so that "data" finds only what --format data sends.
func (c candidate) blankResult() Result {
	result := Result{Flags: c.flags, Format: cmp.Or(c.format, negotiate.CompressedMessages).String(), Method: c.method}
	if c.extensions.Repeats {
		result.Format = "default"
	}
	switch {
	case c.extensions.ScopeAll:
		result.Extension = "--scope=all"
	case c.extensions.Columns && !c.extensions.Repeats:
		result.Extension = "--columns"
	}
	return result
}
