package main

import (
	"context"
	"net"
	"os"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
)

const signalHelp = `SIGHUP reloads the certificates. SIGTERM stops accepting and waits for the clients
to leave, for up to --drain-timeout; in the second half of that time it disconnects
those that are between transactions. SIGINT, or a second SIGTERM, disconnects all.`

// A supervisor turns signals into calls on a Proxy.
type supervisor struct {
	proxy        *proxy.Proxy
	log          *zap.Logger
	signals      <-chan os.Signal
	drainTimeout time.Duration
	beforeDrain  func() // may be nil
}

func (s supervisor) supervise(listeners []net.Listener) error {
	failed := make(chan error, len(listeners))
	for _, ln := range listeners {
		go func() { failed <- s.proxy.Serve(ln) }()
	}
	for {
		select {
		case err := <-failed:
			return err
		case received := <-s.signals:
			switch received {
			case syscall.SIGHUP:
				s.reload()
			case syscall.SIGTERM:
				s.drain(s.drainTimeout)
				return <-failed
			default:
				s.drain(0)
				return <-failed
			}
		}
	}
}

func (s supervisor) reload() {
	if err := s.proxy.Reload(); err != nil {
		s.log.Error("cannot reload; what failed stays as it was", zap.Error(err))
	} else {
		s.log.Info("reloaded the certificates")
	}
}

func (s supervisor) drain(timeout time.Duration) {
	if s.beforeDrain != nil {
		s.beforeDrain()
	}
	s.log.Info("draining", zap.Int64("open", s.proxy.Totals().Open), zap.Duration("timeout", timeout))
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	defer time.AfterFunc(timeout/2, s.proxy.DismissIdle).Stop()
	go s.cancelOnSignal(ctx, cancel)
	_ = s.proxy.Shutdown(ctx) // Each client that it disconnects has its own line.
	totals := s.proxy.Totals()
	both := totals.Both()
	s.log.Info("stopped", zap.Int64("logins", totals.Logins), zap.Int64("plain_bytes", both.Plain), zap.Int64("wire_bytes", both.Wire))
}

// cancelOnSignal lets a second signal cut a drain short.
func (s supervisor) cancelOnSignal(ctx context.Context, cancel context.CancelFunc) {
	for {
		select {
		case received := <-s.signals:
			if received != syscall.SIGHUP {
				cancel()
			}
		case <-ctx.Done():
			return
		}
	}
}
