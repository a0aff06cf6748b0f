package main

import (
	"cmp"
	"maps"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/pgwire"
)

// offerFlags say what compression to ask of the upstream.
type offerFlags struct{ mode, level, format, columns, scope string }

func (f *offerFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.mode, "compression", "Z", "",
		"`MODE` is off, prefer, or a method to require: zstd, lz4 or gzip, perhaps with a level, as in zstd:5 (default $PGCOMPRESSION, or prefer)")
	flags.StringVar(&f.level, "compression-level", "", "use level `N` of the method")
	flags.StringVar(&f.format, "format", "", "wire `FORMAT`: data or messages (default: what suits the method)")
	flags.StringVar(&f.columns, "columns", "", "compress rows column by column, if pgpress is at the other end; `BOOL` is on or off")
	flags.Lookup("columns").NoOptDefVal = "on"
	flags.StringVar(&f.scope, "scope", "", "`SCOPE` is rows, or all to compress every message, if the server has pgpress.allow_scope_all=on (default rows)")
}

// apply sets the Offer of cfg, whose Upstream is set. The flags override the
// upstream's connection string, and that overrides PGCOMPRESSION.
func (f *offerFlags) apply(cfg *proxy.Config) (err error) {
	keywords := maps.Clone(cfg.Upstream.Keywords)
	for keyword, value := range map[string]string{
		"compression": f.mode, "compression_level": f.level, "compression_format": f.format,
		"compression_columns": f.columns, "compression_scope": f.scope,
	} {
		keywords[keyword] = cmp.Or(value, keywords[keyword])
	}
	cfg.Offer, err = new(pgwire.ClientConfig).Resolve(keywords)
	return err
}
