package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/pgpress/pgpress/pgwire"
)

const (
	// spareSockets may be open beyond MaxConnections, so that a full proxy can
	// still cancel queries and say that it is full. More wait in the backlog.
	spareSockets = 1024
	acceptPause  = 100 * time.Millisecond
)

// A Proxy relays each client to a connection of its own to the upstream. Its
// methods may be called concurrently.
type Proxy struct {
	cfg       Config
	clientLeg *pgwire.Config
	upstream  atomic.Pointer[Upstream]

	sockets    chan struct{} // a semaphore for the clients' sockets
	slots      chan struct{} // a semaphore for the sessions that have a backend
	running    sync.WaitGroup
	ledger     *ledger
	watchdog   watchdog
	backends   backends
	precedents precedents
	declined   sync.Map // the names of the extensions that have had their warning

	mu                sync.Mutex // orders running.Add before Shutdown's Wait
	draining, aborted context.Context
	drain, abort      context.CancelFunc
	dismissing        atomic.Bool // DismissIdle has been called
}

// New returns a Proxy that has yet to be given a listener.
func New(cfg Config) *Proxy {
	cfg = cfg.withDefaults()
	p := &Proxy{
		cfg:       cfg,
		clientLeg: cfg.clientLeg(),
		ledger:    newLedger(),
		watchdog:  watchdog{period: cfg.watchPeriod},
		sockets:   make(chan struct{}, cfg.MaxConnections+spareSockets),
		slots:     make(chan struct{}, cfg.MaxConnections),
	}
	p.upstream.Store(cfg.Upstream)
	p.draining, p.drain = context.WithCancel(context.Background())
	p.aborted, p.abort = context.WithCancel(context.Background())
	return p
}

// Serve accepts clients until Shutdown, and then returns nil. It closes ln.
func (p *Proxy) Serve(ln net.Listener) error {
	defer ln.Close()
	if !p.begin() {
		return nil
	}
	defer p.running.Done()
	defer context.AfterFunc(p.draining, func() { p.stopListening(ln) })()
	defer context.AfterFunc(p.aborted, func() { _ = ln.Close() })()
	for {
		select {
		case p.sockets <- struct{}{}:
		case <-p.aborted.Done():
			return nil
		}
		raw, err := p.accept(ln)
		if err != nil {
			<-p.sockets
			if p.draining.Err() != nil {
				return nil
			}
			return err
		}
		p.running.Add(1)
		go newSession(p, raw).run()
	}
}

// stopListening lets a listener on a shared port hand over to the others.
func (p *Proxy) stopListening(ln net.Listener) {
	shared, isShared := ln.(interface{ retire() error })
	if !isShared {
		_ = ln.Close()
		return
	}
	if err := shared.retire(); err != nil {
		p.cfg.Logger.Warn("a client that connects just as the shared port closes may be reset, unless net.ipv4.tcp_migrate_req is 1", zap.Error(err))
	}
}

func (p *Proxy) begin() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.draining.Err() != nil {
		return false
	}
	p.running.Add(1)
	return true
}

// accept outlasts errors that pass, such as a lack of file descriptors.
func (p *Proxy) accept(ln net.Listener) (net.Conn, error) {
	for {
		raw, err := ln.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) || p.draining.Err() != nil {
			return raw, err
		}
		p.cfg.Logger.Error("cannot accept a connection", zap.Error(err))
		time.Sleep(acceptPause)
	}
}

// Reload reads the certificates of both legs again, for connections to come.
// A leg whose files are unusable keeps what it had.
func (p *Proxy) Reload() error {
	upstream, err := p.cfg.Upstream.reread()
	if err == nil {
		p.upstream.Store(upstream)
	}
	if p.cfg.Certificate != nil {
		err = errors.Join(err, p.cfg.Certificate.load())
	}
	if p.cfg.ClientCA != nil {
		err = errors.Join(err, p.cfg.ClientCA.load())
	}
	return err
}
