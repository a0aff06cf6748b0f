package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
)

// forwardCancel sends a cancel request to all of the upstream's hosts. The
// session may belong to another proxy behind the same balancer, so this one
// cannot know which host has it. The others ignore the key.
func (s *session) forwardCancel(ctx context.Context, packet startup.Packet) {
	hosts := s.proxy.upstream.Load().Hosts
	errs := make([]error, len(hosts))
	var wg sync.WaitGroup
	for i, h := range hosts {
		wg.Go(func() { errs[i] = s.proxy.cancelOn(ctx, h, packet) })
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
func (p *Proxy) cancelOn(ctx context.Context, h *conninfo.Host, packet startup.Packet) error {
	conn, _, err := p.dial(ctx, h, encryptionFirst(h.Ways))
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

// encryptionFirst is for a request that gets no answer to tell a refusal by.
func encryptionFirst(ways []*tls.Config) []*tls.Config {
	if len(ways) == 2 && ways[0] == nil {
		return []*tls.Config{ways[1], nil}
	}
	return ways
}
