//go:build linux

package main

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/bench/cpeer"
	"github.com/pgpress/pgpress/internal/testkit/workload"
	"github.com/pgpress/pgpress/negotiate"
)

// A mode is a way to compress, and what is expected of it. A target that is
// left out is not checked.
type mode struct {
	name  string
	offer negotiate.Offer
	flags []string     // that make pgpress connect offer the same; none for its default
	peer  cpeer.Design // what it is compared with

	meanBytes, worstBytes target // against the peer
	base64Saving          target // percent
	writing, reading      target // throughput against the peer
	busyHeap              target // MiB

	// A mode beyond the proposals has no C twin. Its bytes are compared with the
	// peer's all the same, and its speed with the default mode's.
	beyond      bool
	bytesOf     map[string]target // by workload, against the peer
	overDefault target            // bytes, in the worst workload
	ordersSpeed target            // each way
}

var modes = []mode{
	{
		name: "data", offer: require(negotiate.CompressedData, compress.Zstd), peer: cpeer.Data,
		meanBytes: atMost(1.02), worstBytes: atMost(1.2), base64Saving: atLeast(24),
		writing: atLeast(1), reading: atLeast(0.9), busyHeap: atMost(1.1),
	},
	{
		name: "messages/zstd", offer: require(negotiate.CompressedMessages, compress.Zstd), peer: cpeer.MessagesZstd,
		flags:     []string{"--format=messages", "-Z", "zstd"},
		meanBytes: atMost(1.04), worstBytes: atMost(1.2), base64Saving: atLeast(24),
		writing: atLeast(1), reading: atLeast(0.9), busyHeap: atMost(2),
	},
	{
		name: "messages/lz4", offer: require(negotiate.CompressedMessages, compress.LZ4), peer: cpeer.MessagesLZ4,
		flags:     []string{"-Z", "lz4"},
		meanBytes: atMost(1.02),
		writing:   atLeast(1.3), reading: atLeast(1.2), busyHeap: atMost(2),
	},
	{
		name: "columns", offer: extend(negotiate.Extensions{Columns: true}), peer: cpeer.Data,
		flags: []string{"--columns"}, beyond: true,
		bytesOf: map[string]target{
			"orders": atMost(0.60), "orders_copy": atMost(0.70), "accounts": atMost(0.15), "uuids": atMost(0.82), "events": atMost(0.90),
		},
		overDefault: atMost(1.02), ordersSpeed: atLeast(0.7),
	},
	{
		name: "scope all", offer: extend(negotiate.Extensions{ScopeAll: true}), peer: cpeer.Data,
		flags: []string{"--scope=all"}, beyond: true,
	},
	{
		name: "messages/gzip", offer: require(negotiate.CompressedMessages, compress.Gzip), peer: cpeer.MessagesZstd,
		flags: []string{"-Z", "gzip"}, beyond: true,
	},
}

func extend(with negotiate.Extensions) negotiate.Offer {
	offer := require(negotiate.CompressedData, compress.Zstd)
	offer.Extensions = with
	return offer
}

// defaults permits every mode, and changes nothing else.
func defaults() guc.Settings {
	settings := guc.Default()
	settings.AllowScopeAll = true
	return settings
}

// framed gives each reply a frame of its own, so that a reply that is sent
// again gains nothing from the time before.
func framed() guc.Settings {
	settings := defaults()
	settings.TransactionFrame = true
	return settings
}

func require(f negotiate.Format, a compress.Algorithm) negotiate.Offer {
	return negotiate.Offer{Mode: negotiate.Require, Format: f, Method: compress.Method{Algorithm: a}}
}

// ifStandard drops a target for a mode beyond the proposals, which trades speed for bytes.
func (m mode) ifStandard(t target) target {
	if m.beyond {
		return target{}
	}
	return t
}

// peerBytes is what the C server that m is compared with sends.
func (m mode) peerBytes(w workload.Workload) int {
	return [...]int{cpeer.Data: w.C.Data, cpeer.MessagesZstd: w.C.MessagesZstd, cpeer.MessagesLZ4: w.C.MessagesLZ4}[m.peer]
}
