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

func TestLevelOfZstdKeepsCompressedData(t *testing.T) {
	for _, c := range []struct {
		variable, upstream string
		flags              offerFlags
		data, columns      bool
	}{
		{flags: offerFlags{mode: "zstd:9"}, data: true, columns: true},
		{flags: offerFlags{mode: "zstd", level: "6"}, data: true, columns: true},
		{upstream: "compression=zstd:9", data: true, columns: true},
		{upstream: "compression=zstd compression_level=-1", data: true, columns: true},
		{variable: "zstd:9", data: true, columns: true},
		{flags: offerFlags{mode: "zstd:9", columns: "off"}, data: true},
		{flags: offerFlags{mode: "zstd:9", format: "messages"}},
		{flags: offerFlags{mode: "zstd:level=9,long"}},
		{flags: offerFlags{mode: "lz4:9"}},
	} {
		t.Setenv("PGCOMPRESSION", c.variable)
		upstream, err := proxy.ParseUpstream("host=db " + c.upstream)
		if err != nil {
			t.Fatal(err)
		}
		cfg := proxy.Config{Upstream: upstream}
		if err := c.flags.apply(&cfg); err != nil {
			t.Fatal(err)
		}
		_, data := cfg.Offer.Parameters()["_pq_.compression"]
		if data != c.data || cfg.Offer.WithDefaultExtensions().Columns != c.columns {
			t.Errorf("%+v gives %+v", c, cfg.Offer)
		}
	}
}
