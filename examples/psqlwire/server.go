package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/metrics"
)

type policy struct {
	PlainUsers []string // who get no compression
}

type server struct {
	policyPath string
	policy     atomic.Pointer[policy]
	totals     pgwire.Totals
	// conns holds each *pgwire.Conn under its net.Addr, which is all that psql-wire
	// tells a handler about its connection.
	conns sync.Map
}

func newServer(policyPath string) *server {
	s := &server{policyPath: policyPath}
	s.policy.Store(new(policy))
	s.totals.OnClose = func(remote net.Addr, _ pgwire.Stats) { s.conns.Delete(remote) }
	return s
}

func (s *server) serve(listener net.Listener) error {
	trace, closeTrace, err := pqtrace.FromEnv()
	if err != nil {
		return err
	}
	defer closeTrace()
	srv, err := wire.NewServer(s.parse)
	if err != nil {
		return err
	}
	// For TLS, set Config.TLS and not psql-wire's option: pgpress must see the plain bytes.
	config := &pgwire.Config{GetSettingsForClient: s.settingsFor, Totals: &s.totals, Trace: trace}
	return srv.Serve(pgwire.NewListener(listener, config))
}

func (s *server) settingsFor(conn *pgwire.Conn, parameters map[string]string) (guc.Settings, error) {
	s.conns.Store(conn.RemoteAddr(), conn)
	if slices.Contains(s.policy.Load().PlainUsers, parameters["user"]) {
		return guc.Settings{}, nil // no compression
	}
	return guc.Default(), nil
}

// reload reads the policy for the connections to come.
func (s *server) reload() error {
	if s.policyPath == "" {
		return nil
	}
	text, err := os.ReadFile(s.policyPath)
	if err != nil {
		return err
	}
	var next policy
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&next); err != nil {
		return fmt.Errorf("%s: %w", s.policyPath, err)
	}
	s.policy.Store(&next)
	return nil
}

func (s *server) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(&s.totals))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
