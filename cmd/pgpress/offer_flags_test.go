package main

import (
	"testing"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/negotiate"
)

func TestOfferPrecedence(t *testing.T) {
	t.Setenv("PGCOMPRESSION", "off")
	lz4 := negotiate.Offer{Mode: negotiate.Require, Method: compress.Method{Algorithm: compress.LZ4}}
	level := negotiate.Offer{Method: compress.Method{Algorithm: compress.Zstd, Level: 5}, Format: negotiate.CompressedMessages}
	for _, c := range []struct {
		upstream string
		flags    offerFlags
		want     negotiate.Offer
	}{
		{"host=db", offerFlags{}, negotiate.Offer{Mode: negotiate.Off}},
		{"host=db compression=LZ4", offerFlags{}, lz4},
		{"host=db compression=lz4", offerFlags{mode: "on", level: "5", format: "Messages"}, level},
	} {
		upstream, err := proxy.ParseUpstream(c.upstream)
		if err != nil {
			t.Fatal(err)
		}
		cfg := proxy.Config{Upstream: upstream}
		if err := c.flags.apply(&cfg); err != nil || cfg.Offer != c.want {
			t.Errorf("%s with %+v gives %+v, %v", c.upstream, c.flags, cfg.Offer, err)
		}
	}
}
