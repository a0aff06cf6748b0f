package proxy

import (
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/pgpress/pgpress/negotiate"
)

func (s *session) log(how outcome, reason *ending) {
	fields := []zap.Field{
		zap.Stringer("outcome", how), zap.Stringer("client", s.origin.addr()),
		zap.Duration("duration", time.Since(s.began).Round(time.Millisecond)),
	}
	if s.origin.balancer != nil {
		fields = append(fields, zap.Stringer("balancer", s.origin.balancer))
	}
	if s.user != "" {
		fields = append(fields, zap.String("user", s.user), zap.String("database", s.database), zap.Bool("tls", s.clientHasTLS()))
	}
	if s.upstream != nil {
		fields = append(fields, zap.String("upstream", s.upstream.host.Address), zap.Bool("upstream_tls", s.upstream.hasTLS))
	}
	if s.hasLoggedIn() {
		fields = append(fields, s.savings()...)
	}
	if reason != nil {
		fields = append(fields, zap.String("sqlstate", reason.reason.Code), zap.Error(reason))
	}
	level := how.level()
	if reason == errLeftForTLS {
		level = zap.InfoLevel // No warning, since under sslmode=prefer pgx leaves too, and comes back without.
	}
	s.proxy.cfg.Logger.Log(level, "connection closed", fields...)
}

func (s *session) savings() []zap.Field {
	stats, toClient, toServer := s.traffic()
	fields := []zap.Field{zap.Stringer("format", stats.Format)}
	if stats.Format != negotiate.NoFormat {
		fields = append(fields, zap.Stringer("algorithm", stats.Algorithm), zap.Strings("extensions", extensionNames(stats.Extensions)))
	}
	if stats.Sent.Wrappers+stats.Received.Wrappers == 0 {
		fields = append(fields, zap.String("why_plain", s.whyPlain(stats)))
	}
	if why := whyPlainUpload(stats.Terms, toServer); why != "" {
		fields = append(fields, zap.String("why_plain_upload", why))
	}
	both := toClient.plus(toServer)
	return append(fields, zap.Int64("plain_bytes", both.Plain), zap.Int64("wire_bytes", both.Wire),
		zap.Float64("saved_percent", math.Round(10*both.SavedPercent())/10))
}
