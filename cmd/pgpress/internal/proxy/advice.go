package proxy

import (
	"fmt"
	"slices"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// warnOfDeclinedExtensions speaks once for each extension, since a login does not
// fail for want of one.
func (s *session) warnOfDeclinedExtensions() {
	stats := s.stats()
	if stats.Format == negotiate.NoFormat {
		return // Each connection's why_plain says more.
	}
	granted := stats.Names()
	for _, name := range s.offer.Names() {
		if slices.Contains(granted, name) {
			continue
		}
		if _, warned := s.proxy.declined.LoadOrStore(name, true); !warned {
			s.proxy.cfg.Warn(fmt.Sprintf("the upstream declined the extension %s, so connections go on without it: "+
				"the upstream must be a pgpress that has it, with pgpress.allow_%[1]s=on", name))
		}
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
