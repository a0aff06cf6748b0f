package proxy

import (
	"context"
	"crypto/subtle"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
)

// cancelKeyOffset is where a CancelRequest repeats the body of BackendKeyData.
const cancelKeyOffset = 8

// A backend is the upstream's end of a session.
type backend struct {
	key  []byte         // its process ID and secret
	host *conninfo.Host // with the address that the session reached
}

// backends remembers where each session's cancel requests must go. A host's name
// does not say: it may stand for several servers, as a reader endpoint does.
type backends struct {
	mu        sync.Mutex
	bySession map[*session]backend
}

func (b *backends) add(s *session, key []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bySession == nil {
		b.bySession = map[*session]backend{}
	}
	b.bySession[s] = backend{key: key, host: s.upstream.host}
}

func (b *backends) remove(s *session) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.bySession, s)
}

func (b *backends) has(key []byte) bool {
	matching, _ := b.hosts(key)
	return len(matching) > 0
}

// hosts returns, by address, the hosts of the backends with the key and those of all.
func (b *backends) hosts(key []byte) (matching, all map[string]*conninfo.Host) {
	matching = map[string]*conninfo.Host{}
	all = map[string]*conninfo.Host{}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, backend := range b.bySession {
		all[backend.host.Address] = backend.host
		if subtle.ConstantTimeCompare(backend.key, key) == 1 {
			matching[backend.host.Address] = backend.host
		}
	}
	return matching, all
}

// cancelTargets returns the server that has the key's session. If the session
// belongs to another proxy behind the same balancer, it returns every server
// that this one knows of. The wrong ones ignore the key.
func (p *Proxy) cancelTargets(ctx context.Context, key []byte) []*conninfo.Host {
	matching, all := p.backends.hosts(key)
	if len(matching) > 0 {
		return slices.Collect(maps.Values(matching))
	}
	for _, host := range p.upstream.Load().Hosts {
		servers, err := p.resolve(ctx, host)
		if err != nil {
			servers = []*conninfo.Host{host} // The dial reports it.
		}
		for _, server := range servers {
			all[server.Address] = server
		}
	}
	return slices.Collect(maps.Values(all))
}

func (s *session) forwardCancel(ctx context.Context, packet startup.Packet) {
	hosts := s.proxy.cancelTargets(ctx, packet[cancelKeyOffset:])
	errs := make([]error, len(hosts))
	var wg sync.WaitGroup
	for i, h := range hosts {
		wg.Go(func() { errs[i] = s.cancelOn(ctx, h, packet) })
	}
	wg.Wait()
	if slices.Contains(errs, nil) {
		s.finish(cancelRequest, nil)
	} else {
		s.finish(upstreamDown, errUpstreamDown(errors.Join(errs...)))
	}
}

// cancelOn waits for the host to close: until then the request could still hit
// the client's next query.
func (s *session) cancelOn(ctx context.Context, h *conninfo.Host, packet startup.Packet) error {
	conn, _, err := s.dial(ctx, h, tlsFirst(h.TLSAttempts)) // No answer would tell of a refusal.
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.Write(packet); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn) // PostgreSQL closes without ending TLS.
	return nil
}
