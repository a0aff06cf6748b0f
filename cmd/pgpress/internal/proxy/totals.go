package proxy

import (
	"sync"

	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// Bytes counts traffic on the compressed leg, inside any TLS.
type Bytes struct {
	Plain int64 // what it comes to without compression
	Wire  int64 // what it came to
}

func bytesOf(t pgwire.Traffic) Bytes { return Bytes{t.PlainBytes, t.WireBytes} }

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
	// Terms have a format that some login agreed on, and repeats and scope all if any did.
	Terms negotiate.Terms

	ended [len(outcomeNames)]int64
}

// Both adds up the two directions.
func (t Totals) Both() Bytes { return t.ToClient.plus(t.ToServer) }

// WhyPlainUpload names the flag that would have compressed a large upload, if any.
func (t Totals) WhyPlainUpload() string { return whyPlainUpload(t.Terms, t.ToServer) }

// Totals returns a snapshot.
func (p *Proxy) Totals() Totals {
	t := p.ledger.totals()
	leg := p.cfg.totals.Stats()
	t.Logins = leg.Logins
	t.ToClient = bytesOf(leg.ToClient)
	t.ToServer = bytesOf(leg.ToServer)
	for _, format := range []negotiate.Format{negotiate.CompressedMessages, negotiate.CompressedData} {
		if logins := leg.Formats[format.String()]; logins > 0 {
			t.Compressed += logins
			t.Terms.Format = format
		}
	}
	t.Terms.Repeats = leg.Extensions["repeats"] > 0
	t.Terms.ScopeAll = leg.Extensions["scope_all"] > 0
	return t
}

// A ledger counts clients and how they end. The compressed leg's totals cannot,
// since under connect a client may never get that leg.
type ledger struct {
	mu     sync.Mutex
	counts Totals
}

func (l *ledger) enter() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Connections++
	l.counts.Open++
}

func (l *ledger) leave(how outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Open--
	l.counts.ended[how]++
}

func (l *ledger) totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts
}

func (s *session) traffic() (stats pgwire.Stats, toClient, toServer Bytes) {
	if leg := s.compressedLeg.Load(); leg != nil {
		stats = leg.Stats()
	}
	sent := bytesOf(stats.Sent)
	received := bytesOf(stats.Received)
	if s.proxy.cfg.Role == Serve {
		return stats, sent, received
	}
	return stats, received, sent
}
