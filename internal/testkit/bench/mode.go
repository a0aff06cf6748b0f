//go:build linux

package main

import (
	"fmt"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/workload"
	"github.com/pgpress/pgpress/negotiate"
)

// A mode is a way to compress, and what is expected of it.
type mode struct {
	name  string
	offer negotiate.Offer
	flags []string // that make pgpress connect offer the same

	targets targets
}

// The targets of a mode on the generated workloads. One that is left out is not checked.
type targets struct {
	meanBytes, worstBytes target // against the peer
	base64Saving          target // percent
	narrowRow, wideRow    target // share of the plain rate of queries
	busyHeap              target // MiB
}

var (
	defaultMode = mode{
		name: "default",
		targets: targets{
			narrowRow: atLeast(0.9),
			wideRow:   atLeast(0.9),
			busyHeap:  atMost(3),
		},
	}
	standardMode = mode{
		name:  "data",
		offer: require(negotiate.CompressedData, compress.Zstd),
		flags: []string{"--format=data"},
		targets: targets{
			meanBytes:    atMost(1.02),
			worstBytes:   atMost(1.2),
			base64Saving: atLeast(24),
			narrowRow:    atLeast(0.97),
			busyHeap:     atMost(1.1),
		},
	}
	messagesZstdMode = mode{
		name:  "messages/zstd",
		offer: require(negotiate.CompressedMessages, compress.Zstd),
		flags: []string{"--format=messages", "-Z", "zstd"},
		targets: targets{
			meanBytes:    atMost(1.04),
			worstBytes:   atMost(1.2),
			base64Saving: atLeast(24),
			narrowRow:    atLeast(0.97),
			busyHeap:     atMost(2),
		},
	}
	messagesLZ4Mode = mode{
		name:  "messages/lz4",
		offer: require(negotiate.CompressedMessages, compress.LZ4),
		flags: []string{"-Z", "lz4"},
		targets: targets{
			meanBytes: atMost(1.02),
			narrowRow: atLeast(0.97),
			busyHeap:  atMost(2),
		},
	}
	messagesGzipMode = mode{
		name:  "messages/gzip",
		offer: require(negotiate.CompressedMessages, compress.Gzip),
		flags: []string{"-Z", "gzip"},
	}
	scopeAllMode = mode{
		name:  "scope all",
		offer: negotiate.Offer{Extensions: negotiate.Extensions{ScopeAll: true}},
		flags: []string{"--scope=all"},
	}

	// offMode is the pair without compression.
	offMode = mode{name: "-Z off", flags: []string{"-Z", "off"}}

	modes = []mode{defaultMode, standardMode, messagesZstdMode, messagesLZ4Mode, messagesGzipMode, scopeAllMode}
)

func require(f negotiate.Format, a compress.Algorithm) negotiate.Offer {
	return negotiate.Offer{Mode: negotiate.Require, Format: f, Method: compress.Method{Algorithm: a}}
}

func (m mode) is(other mode) bool { return m.name == other.name }

// checkTerms keeps a figure from being credited to the wrong mode.
func (m mode) checkTerms(got negotiate.Terms) error {
	asOffered := got.Format == m.offer.Format && got.Extensions == m.offer.Extensions
	if m.offer.Format == negotiate.NoFormat {
		asOffered = got.Format == negotiate.CompressedData && got.ScopeAll == m.offer.ScopeAll
	}
	if !asOffered {
		return fmt.Errorf("%s was negotiated as %+v", m.name, got)
	}
	return nil
}

// peerBytes is what the C server that m is compared with sends.
func (m mode) peerBytes(w workload.Workload) int {
	switch m.name {
	case messagesZstdMode.name, messagesGzipMode.name:
		return w.C.MessagesZstd
	case messagesLZ4Mode.name:
		return w.C.MessagesLZ4
	default:
		return w.C.Data
	}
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
