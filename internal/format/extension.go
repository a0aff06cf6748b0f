package format

import (
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// extend returns the rules of CompressedData as the extensions change them.
func extend(standard *Rules, with negotiate.Extensions) *Rules {
	if with == (negotiate.Extensions{}) {
		return standard
	}
	r := *standard
	r.OneMessage = false
	if with.ScopeAll {
		r.Sendable = allButWrappers
		r.Scope = history.Session
		r.PausesInCopyBoth = false
	}
	if with.Columns || with.Repeats {
		r.Payload = Records
		r.PausesInCopyBoth = r.PausesInCopyBoth && !with.Repeats
		r.Records = records.Options{
			Columns:    with.Columns,
			Repeats:    with.Repeats,
			ScopeAll:   with.ScopeAll,
			FromClient: r.From == wire.FromClient,
		}
		r.Sendable = r.Records.Carries()
		r.Window = records.Window
		r.MaxWrapper = records.MaxPayload
	}
	r.Receivable = r.Sendable
	return &r
}
