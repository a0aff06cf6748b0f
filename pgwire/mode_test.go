package pgwire_test

import (
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
)

// A mode is a way to compress. A scenario is written once and runs in each.
type mode struct {
	name  string
	offer negotiate.Offer
}

var (
	dataMode = mode{"data", negotiate.Offer{Mode: negotiate.Require, Format: negotiate.CompressedData}}
	zstdMode = messagesMode(compress.Zstd)
	lz4Mode  = messagesMode(compress.LZ4)

	defaultMode  = mode{"default", negotiate.Offer{Mode: negotiate.Require}}
	scopeAllMode = extendedMode("scope-all", negotiate.Extensions{ScopeAll: true})
	columnsMode  = extendedMode("columns", negotiate.Extensions{Columns: true})
	repeatsMode  = extendedMode("repeats", negotiate.Extensions{Repeats: true})
	fullMode     = extendedMode("all-extensions", negotiate.Extensions{Columns: true, Repeats: true, ScopeAll: true})

	extendedModes = []mode{defaultMode, scopeAllMode, columnsMode, repeatsMode, fullMode}
)

// extendedMode has exactly the given extensions.
func extendedMode(name string, with negotiate.Extensions) mode {
	return mode{name, negotiate.Offer{Mode: negotiate.Require, Format: negotiate.CompressedData, Extensions: with}}
}

func (m mode) extensions() negotiate.Extensions { return m.offer.WithDefaultExtensions().Extensions }

// hasRecords reports whether the payloads are records, and not a codec's stream.
func (m mode) hasRecords() bool { return m.extensions().Columns || m.extensions().Repeats }

func messagesMode(a compress.Algorithm) mode {
	return mode{"messages-" + a.String(), negotiate.Offer{
		Mode: negotiate.Require, Method: compress.Method{Algorithm: a}, Format: negotiate.CompressedMessages,
	}}
}

func allModes() []mode {
	modes := []mode{dataMode}
	for _, a := range compress.Algorithms() {
		modes = append(modes, messagesMode(a))
	}
	return append(modes, extendedModes...)
}

func eachMode(t *testing.T, test func(*testing.T, mode)) {
	for _, m := range allModes() {
		t.Run(m.name, func(t *testing.T) { test(t, m) })
	}
}

// permissive returns settings that allow every mode.
func permissive() guc.Settings {
	settings := guc.Default()
	settings.AllowScopeAll = true
	settings.MaxLevel = 22
	return settings
}

func agree(t failer, m mode) *negotiate.Agreement {
	t.Helper()
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: m.offer.WithDefaultExtensions().Parameters(),
	}, permissive())
	must(t, err)
	return agreed
}
