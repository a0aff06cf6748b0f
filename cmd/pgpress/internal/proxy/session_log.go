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
		fields = append(fields, zap.String("upstream", s.upstream.host.Address), zap.Bool("upstream_tls", s.upstream.hasTLS()))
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
	stats := s.stats()
	fields := []zap.Field{zap.String("application", s.application), zap.Uint32("backend_pid", s.backendPID), zap.Stringer("format", stats.Format)}
	if stats.Format != negotiate.NoFormat {
		fields = append(fields, zap.Stringer("algorithm", stats.Algorithm), zap.Strings("extensions", stats.Names()))
	}
	if stats.Sent.Wrappers+stats.Received.Wrappers == 0 {
		fields = append(fields, zap.String("why_plain", s.whyPlain(stats)))
	}
	t := s.traffic()
	return append(fields,
		zap.Int64("to_client_plain_bytes", t.ToClient.Plain), zap.Int64("to_client_wire_bytes", t.ToClient.Wire),
		zap.Int64("to_server_plain_bytes", t.ToServer.Plain), zap.Int64("to_server_wire_bytes", t.ToServer.Wire),
		zap.Int64("plain_bytes", t.Both().Plain), zap.Int64("wire_bytes", t.Both().Wire),
		zap.Float64("saved_percent", math.Round(10*t.Both().SavedPercent())/10))
}
