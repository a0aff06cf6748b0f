package proxy

import (
	"time"

	"github.com/pgpress/pgpress/internal/startup"
)

// refusalTimeout is how long a client that will be refused has to send its startup packet.
const refusalTimeout = 2 * time.Second

// admit returns the StartupMessage or CancelRequest of a client that may reach the upstream.
func (s *session) admit() (startup.Packet, *ending) {
	switch e := s.readHeader(); {
	case e == errNoHeader:
		return nil, s.awaitStartupToRefuse(e)
	case e != nil:
		return nil, e
	case !s.origin.isAllowedBy(&s.proxy.cfg.Allow):
		return nil, s.awaitStartupToRefuse(errNotAllowed(s.origin.addr()))
	}
	packet, e := s.readStartup()
	switch {
	case e != nil:
		return nil, e
	case !s.lacksCertificate():
		return packet, nil
	case packet.Code() == startup.CancelRequest && s.proxy.backends.has(packet[cancelKeyOffset:]):
		// Before version 17 libpq cancels in the clear. The key shows that the
		// request comes from a client that had a certificate.
		return packet, nil
	}
	return nil, errNoCertificate
}

// awaitStartupToRefuse returns the refusal once the client can show it: libpq
// hides an error that comes in answer to its request for TLS. A peer that leaves
// without a packet was a probe, and is not worth a warning.
func (s *session) awaitStartupToRefuse(refusal *ending) *ending {
	_ = s.client.SetDeadline(time.Now().Add(min(refusalTimeout, time.Until(s.loginDeadline()))))
	if _, e := s.readStartup(); e == errAbandoned {
		return e
	}
	return refusal
}

func (s *session) lacksCertificate() bool {
	return s.proxy.cfg.ClientCA != nil && len(s.client.ConnectionState().VerifiedChains) == 0
}
