package main

import (
	"cmp"
	"maps"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/pgwire"
)

// offerFlags say what compression to ask of the upstream.
type offerFlags struct{ mode, level, format, columns, repeats, scope, adaptive string }

const adaptiveUsage = "compress only as hard as the link's speed repays, to save time rather than bytes"

func (f *offerFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.mode, "compression", "Z", "",
		"`MODE` is off, prefer, or a method to require: zstd, lz4 or gzip, perhaps with a level, as in zstd:5 (default $PGCOMPRESSION, or prefer)")
	flags.StringVar(&f.level, "compression-level", "", "use level `N` of the method")
	flags.StringVar(&f.format, "format", "",
		"`FORMAT` is data or messages, for exactly that proposal (default: data with columns and repeats for zstd, otherwise messages)")
	flags.StringVar(&f.columns, "columns", "", "send rows column by column; `BOOL` is on or off (default on, unless --format is given)")
	flags.Lookup("columns").NoOptDefVal = "on"
	flags.StringVar(&f.repeats, "repeats", "", "send an index for SQL text and descriptions seen before; `BOOL` is on or off (default as --columns)")
	flags.Lookup("repeats").NoOptDefVal = "on"
	flags.StringVar(&f.scope, "scope", "", "`SCOPE` is rows, or all to compress every message, if the server has pgpress.allow_scope_all=on (default rows)")
	flags.StringVar(&f.adaptive, "adaptive", "", adaptiveUsage+"; `BOOL` is on or off (default off)")
	flags.Lookup("adaptive").NoOptDefVal = "on"
}

// apply sets the Offer of cfg, whose Upstream is set. The flags
// override the upstream's connection string, and that overrides PGCOMPRESSION.
func (f *offerFlags) apply(cfg *proxy.Config) (err error) {
	flags := map[string]string{
		"compression":          f.mode,
		"compression_level":    f.level,
		"compression_format":   f.format,
		"compression_columns":  f.columns,
		"compression_repeats":  f.repeats,
		"compression_adaptive": f.adaptive,
		"compression_scope":    f.scope,
	}
	keywords := maps.Clone(cfg.Upstream.Keywords)
	for keyword, flag := range flags {
		keywords[keyword] = cmp.Or(flag, keywords[keyword])
	}
	cfg.Offer, err = new(pgwire.ClientConfig).Resolve(keywords)
	return err
}
