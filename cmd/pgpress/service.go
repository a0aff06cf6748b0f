package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
)

const (
	metricsPort = 9432
	httpTimeout = 30 * time.Second
)

// serve runs a proxy until a signal ends it.
func (f *serviceFlags) serve(cfg proxy.Config) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGTERM, os.Interrupt)
	defer signal.Stop(signals)
	defer f.outputs.flush()

	listeners, err := f.clientListeners()
	if err != nil {
		return err
	}
	for _, ln := range listeners {
		defer ln.Close()
		if cfg.Upstream.Includes(ln.Addr()) {
			return fmt.Errorf("--listen and --upstream are both %s, so the proxy would connect to itself", ln.Addr())
		}
	}
	running, stop := context.WithCancel(context.Background())
	defer stop()
	go keepMemorySmall(running)
	p := proxy.New(cfg)
	s := supervisor{proxy: p, log: cfg.Logger, signals: signals, drainTimeout: time.Duration(f.drainTimeout)}
	build := thisBuild()
	metrics := zap.Skip()
	if f.metrics != "" {
		monitor, err := f.listenOn(f.metrics, metricsPort)
		if err != nil {
			return fmt.Errorf("cannot use --metrics %s: %w", f.metrics, err)
		}
		server := serveHTTP(monitor, p.Monitor(prometheus.CollectorFunc(f.outputs.collect), build.metric()), cfg.Logger)
		defer server.Close()
		if f.reusePort {
			// Otherwise this process would fail some of its successor's health checks.
			s.beforeDrain = func() { _ = server.Close() }
		}
		metrics = zap.Stringer("metrics", monitor.Addr())
	}
	cfg.Logger.Info("listening", zap.String("address", addressesOf(listeners)), zap.Stringer("upstream", cfg.Upstream),
		metrics, zap.String("version", build.version), zap.String("commit", build.commit))
	warnOfRisks(cfg)
	return s.supervise(listeners)
}

func serveHTTP(ln net.Listener, handler http.Handler, log *zap.Logger) *http.Server {
	server := &http.Server{Handler: handler, ReadTimeout: httpTimeout, WriteTimeout: httpTimeout, ErrorLog: zap.NewStdLog(log)}
	go func() { _ = server.Serve(ln) }() // It ends with Close, and logs what it outlasts.
	return server
}

func warnOfRisks(cfg proxy.Config) {
	if cfg.AllowTrust {
		cfg.Logger.Warn("--allow-trust: whoever reaches this proxy gets every login that pg_hba.conf grants it without a password")
	}
	if unused := cfg.Upstream.Unused(cfg.Role); unused != nil {
		cfg.Logger.Warn("these options of the upstream have no effect here; those for a login belong to the clients", zap.Strings("options", unused))
	}
}
