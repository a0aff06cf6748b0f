package proxy

import (
	"maps"
	"sync"

	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// Bytes counts traffic on the compressed leg, inside any TLS.
type Bytes struct {
	Plain int64 // what it comes to without compression
	Wire  int64 // what it came to
}

func (b Bytes) plus(other Bytes) Bytes { return Bytes{b.Plain + other.Plain, b.Wire + other.Wire} }

// SavedPercent is how much less crossed the wire.
func (b Bytes) SavedPercent() float64 {
	if b.Plain == 0 {
		return 0
	}
	return 100 * float64(b.Plain-b.Wire) / float64(b.Plain)
}

// Totals describe all that a Proxy has done, open connections included.
type Totals struct {
	Connections int64 // accepted, whatever became of them
	Logins      int64 // that reached their first ReadyForQuery
	Compressed  int64 // logins that agreed on compression
	Open        int64

	ToClient, ToServer Bytes
	// Terms are those of one of the logins that agreed on compression.
	Terms negotiate.Terms

	ended      [len(outcomeNames)]int64
	extensions map[string]int64 // logins, by the extensions in force
}

// Both adds up the two directions.
func (t Totals) Both() Bytes { return t.ToClient.plus(t.ToServer) }

// WhyPlainUpload names the flag that would have compressed a large upload, if any.
func (t Totals) WhyPlainUpload() string { return whyPlainUpload(t.Terms, t.ToServer) }

// Totals returns a snapshot.
func (p *Proxy) Totals() Totals { return p.ledger.totals() }

// A ledger adds up sessions when asked, so that relaying shares no counter.
type ledger struct {
	mu     sync.Mutex
	open   map[*session]struct{}
	closed Totals
}

func (l *ledger) enter(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[*session]struct{}{}
		l.closed.extensions = map[string]int64{}
	}
	l.open[s] = struct{}{}
}

func (l *ledger) leave(s *session, how outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, s)
	l.closed.add(s)
	l.closed.ended[how]++
}

func (l *ledger) totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.closed
	t.extensions = maps.Clone(t.extensions)
	for s := range l.open {
		t.add(s)
		t.Open++
	}
	return t
}

func (t *Totals) add(s *session) {
	stats, toClient, toServer := s.traffic()
	t.ToClient = t.ToClient.plus(toClient)
	t.ToServer = t.ToServer.plus(toServer)
	t.Connections++
	if s.hasLoggedIn() {
		t.Logins++
		if stats.Confirmed {
			t.Compressed++
			t.Terms = stats.Terms
		}
		for _, name := range extensionNames(stats.Extensions) {
			t.extensions[name]++
		}
	}
}

func (s *session) traffic() (stats pgwire.Stats, toClient, toServer Bytes) {
	if leg := s.compressedLeg.Load(); leg != nil {
		stats = leg.Stats()
	}
	sent := Bytes{stats.Sent.PlainBytes, stats.Sent.WireBytes}
	received := Bytes{stats.Received.PlainBytes, stats.Received.WireBytes}
	if s.proxy.cfg.Role == Serve {
		return stats, sent, received
	}
	return stats, received, sent
}
