package proxy

import (
	"context"
	"time"
)

// Shutdown stops accepting and waits for the clients to leave. If ctx ends
// first, it disconnects them with FATAL 57P01, which takes up to a second more,
// and returns ctx's error. Afterwards the Totals are final.
func (p *Proxy) Shutdown(ctx context.Context) error {
	p.mu.Lock()
	p.drain()
	p.mu.Unlock()
	stop := context.AfterFunc(ctx, p.abort)
	p.running.Wait()
	if stop() {
		return nil
	}
	return ctx.Err()
}

// DismissIdle ends each session with FATAL 57P01 as soon as it is between
// transactions, from now on. It is for a Shutdown that waits on a pool, whose
// connections never leave by themselves.
func (p *Proxy) DismissIdle() {
	p.dismissing.Store(true)
	for _, w := range p.watchdog.watches() {
		w.dismissIfDue()
	}
}

// dismissIfDue makes receive end the session, if DismissIdle applies to it now.
func (s *session) dismissIfDue() {
	if !s.proxy.dismissing.Load() || s.clientIsDone.Load() || s.clientSocket.hasInput() {
		return
	}
	if s.activity.dismissIfIdle() {
		_ = s.upstream.socket.SetReadDeadline(time.Now())
	}
}
