package pgwire

import (
	"maps"
	"net"
	"runtime"
	"sync"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/negotiate"
)

// Stats is a snapshot of one connection.
type Stats struct {
	// Terms holds the format, or the reason why there is none.
	negotiate.Terms
	// Confirmed is false on a client whose offer has met only silence. Either
	// the server accepted as the C servers do, or it ignores protocol options.
	Confirmed bool
	// Algorithm is that of the latest wrapper, and none before the first.
	Algorithm      compress.Algorithm
	Sent, Received Traffic
}

// Traffic counts one direction of a connection, inside any TLS that pgpress
// or the driver beneath it has set up.
type Traffic struct {
	PlainBytes int64 // what the messages come to without compression
	WireBytes  int64 // what they came to
	Wrappers   int64
	Frames     int64 // begun
	// Damaged counts the received wrappers that failed the check which columns and repeats
	// carry, or could not be decoded. The first one ends its connection.
	Damaged int64
}

func statsOf(l *link.Link) Stats {
	status := l.Status()
	return Stats{
		Terms:     status.Terms,
		Confirmed: status.Confirmed,
		Algorithm: l.Algorithm(),
		Sent:      Traffic(l.Sent.Counts()),
		Received:  Traffic(l.Received.Counts()),
	}
}

// Totals adds up the connections of each [Config] and [ClientConfig] that names it.
// Connections count for themselves and are read on demand, so traffic is no slower.
//
// The zero Totals is ready for use, and must not be copied afterwards.
type Totals struct {
	// OnClose, if not nil, is called once when each connection ends, from any
	// goroutine. A connection that is dropped without Close ends when the garbage
	// collector finds it, and its remote address is then nil.
	OnClose func(remote net.Addr, final Stats)

	mu     sync.Mutex
	open   map[*link.Link]struct{} // A Link does not keep its Conn alive.
	closed TotalStats
}

// TotalStats is a snapshot of [Totals]. It includes open connections, and every
// number but Open only grows. Each map has all its keys from the start.
type TotalStats struct {
	Connections int64
	Open        int64
	// Logins counts the connections that were seen to reach ReadyForQuery.
	Logins int64

	ToClient, ToServer Traffic

	// Formats counts compressed logins: "data" and "messages".
	Formats map[string]int64
	// Extensions counts those that have "columns", "repeats" or "scope_all".
	Extensions map[string]int64
	// Plain counts the other connections, each as soon as its reason is certain:
	//
	//	not_offered     the client did not offer compression
	//	declined        the server lacks, or does not allow, what was offered
	//	unconfirmed     the server ignored the offer until the connection ended
	//	own_tls         the server or driver above pgpress encrypts for itself
	//	cancel_request  the connection carried a cancel request
	//	no_login        the connection ended before it had logged in
	//	unsupported     anything else, such as a protocol older than version 3
	Plain map[string]int64
}

// Stats may be called at any time, from any goroutine. It visits every open connection.
func (t *Totals) Stats() TotalStats {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.init()
	sum := t.closed
	sum.Formats = maps.Clone(sum.Formats)
	sum.Extensions = maps.Clone(sum.Extensions)
	sum.Plain = maps.Clone(sum.Plain)
	sum.Open = int64(len(t.open))
	for l := range t.open {
		sum.add(l, false)
	}
	return sum
}

func (t *Totals) init() {
	if t.open != nil {
		return
	}
	t.open = map[*link.Link]struct{}{}
	t.closed.Formats = zeroCounts([]string{negotiate.CompressedData.String(), negotiate.CompressedMessages.String()})
	t.closed.Extensions = zeroCounts(negotiate.Extensions{Columns: true, Repeats: true, ScopeAll: true}.Names())
	t.closed.Plain = zeroCounts(link.Causes)
}

func zeroCounts[Key ~string](keys []Key) map[string]int64 {
	counts := map[string]int64{}
	for _, key := range keys {
		counts[string(key)] = 0
	}
	return counts
}

// track starts to count a connection. A nil Totals counts nothing.
func (t *Totals) track(c *Conn) {
	if t == nil {
		return
	}
	c.totals = t
	c.cleanup = runtime.AddCleanup(c, t.abandon, c.link)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.init()
	t.open[c.link] = struct{}{}
}

// abandon ends a connection that has been collected.
func (t *Totals) abandon(l *link.Link) {
	if t.retire(l) && t.OnClose != nil {
		go t.OnClose(nil, statsOf(l)) // A slow hook must not hold up other cleanups.
	}
}

// leaveTotals ends the counting of c. Only the first call does anything.
func (c *Conn) leaveTotals() {
	c.cleanup.Stop() // A proxy's Link leads back to its Conn, which the cleanup would keep for good.
	t := c.totals
	if t != nil && t.retire(c.link) && t.OnClose != nil {
		t.OnClose(c.RemoteAddr(), c.Stats())
	}
}

// retire moves a connection to the closed ones, and reports whether it was open.
func (t *Totals) retire(l *link.Link) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, isOpen := t.open[l]
	if isOpen {
		delete(t.open, l)
		t.closed.add(l, true)
	}
	return isOpen
}

func (s *TotalStats) add(l *link.Link, hasEnded bool) {
	s.Connections++
	toClient := &l.Sent
	toServer := &l.Received
	if l.End == link.Client {
		toClient = &l.Received
		toServer = &l.Sent
	}
	s.ToClient.add(toClient.Counts())
	s.ToServer.add(toServer.Counts())

	hasLoggedIn := l.Phase() == link.Ready
	if hasLoggedIn {
		s.Logins++
	}
	// The terms can change until the login, and an unconfirmed offer until the end.
	switch status := l.Status(); {
	case hasLoggedIn && status.Confirmed:
		s.Formats[status.Format.String()]++
		for _, name := range status.Names() {
			s.Extensions[name]++
		}
	case status.IsOpaque, hasLoggedIn && status.Format == negotiate.NoFormat:
		s.Plain[string(status.Cause)]++
	case hasEnded && hasLoggedIn:
		s.Plain[string(link.Unconfirmed)]++
	case hasEnded:
		s.Plain[string(link.NoLogin)]++
	}
}

func (t *Traffic) add(counts link.Counts) {
	t.PlainBytes += counts.PlainBytes
	t.WireBytes += counts.WireBytes
	t.Wrappers += counts.Wrappers
	t.Frames += counts.Frames
	t.Damaged += counts.Damaged
}
