package proxy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// An upload of at least notableUpload bytes that saves less than
// poorSavingPercent gets an explanation.
const (
	notableUpload     = 100_000
	poorSavingPercent = 10
)

// extensionNames lists the extensions that are on, as the acknowledgement names them.
func extensionNames(extensions negotiate.Extensions) []string {
	terms := negotiate.Terms{Format: negotiate.CompressedData, Extensions: extensions}
	return strings.Split(terms.Acknowledgement(), ",")[1:]
}

// warnOfDeclinedExtensions speaks once for each extension, since a login does not
// fail for want of one.
func (s *session) warnOfDeclinedExtensions() {
	stats, _, _ := s.traffic()
	if stats.Format == negotiate.NoFormat {
		return // Each connection's why_plain says more.
	}
	granted := extensionNames(stats.Extensions)
	for _, name := range extensionNames(s.proxy.cfg.Offer.Extensions) {
		if slices.Contains(granted, name) {
			continue
		}
		if _, warned := s.proxy.declined.LoadOrStore(name, true); !warned {
			s.proxy.cfg.Warn(fmt.Sprintf("the upstream declined the extension %s, so connections go on without it: "+
				"the upstream must be a pgpress that has it, with pgpress.allow_%[1]s=on", name))
		}
	}
}

// warnOfSettings returns Connect's policy for its clients, who get no compression. It
// speaks once if one of them sets what would matter only on the upstream's leg. Passing
// that on would make a stock server refuse the login.
func warnOfSettings(warn func(text string)) func(*pgwire.Conn, map[string]string) (guc.Settings, error) {
	warnOnce := sync.OnceFunc(func() {
		warn("a client gave compression settings, which do not reach the upstream: " +
			"use this command's flags, such as -Z off, or -c for pgpress serve")
	})
	return func(_ *pgwire.Conn, parameters map[string]string) (guc.Settings, error) {
		inOptions, _ := guc.SplitOptions(parameters["options"])
		if len(inOptions) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(parameters)), guc.Owns) {
			warnOnce()
		}
		return guc.Settings{}, nil
	}
}

// whyPlain explains a connection that has carried nothing compressed.
func (s *session) whyPlain(stats pgwire.Stats) string {
	switch {
	case stats.Format == negotiate.NoFormat:
		return stats.Reason
	case !stats.Confirmed:
		return "the upstream neither confirmed nor declined the offer, and compressed nothing: it may ignore protocol options"
	case s.proxy.cfg.Role == Connect:
		return "no reply both reached the upstream's protocol_backend_compression_threshold and shrank, or its protocol_backend_compression is none"
	case s.client.Settings().Current().Compression.Algorithm == compress.None:
		return "protocol_backend_compression is none"
	}
	return "no reply both reached protocol_backend_compression_threshold and shrank"
}

// whyPlainUpload names the flag that would compress a large upload that has
// hardly shrunk. It is empty if there is no such upload or no such flag.
func whyPlainUpload(terms negotiate.Terms, upload Bytes) string {
	switch {
	case upload.Plain < notableUpload || upload.SavedPercent() >= poorSavingPercent:
		return ""
	case terms.Format == negotiate.CompressedMessages:
		return "the messages format compresses nothing towards the server: --format data compresses COPY FROM, and --scope all compresses queries too"
	case terms.Format == negotiate.CompressedData && !terms.ScopeAll && !terms.Repeats:
		return "without repeats, queries go plain: the default has repeats, which suit small queries, and large ones need --scope all"
	case terms.Format == negotiate.CompressedData && !terms.ScopeAll:
		return "large queries and parameters are compressed only with --scope all, which needs pgpress.allow_scope_all=on at the server"
	}
	return ""
}
