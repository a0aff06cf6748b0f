package proxy

import (
	"maps"
	"strings"
	"sync"
)

// Totals describe all that a Proxy has done, open connections included.
type Totals struct {
	Connections int64 // accepted, whatever became of them
	Logins      int64 // that reached their first ReadyForQuery
	Compressed  int64 // logins that agreed on compression
	Open        int64
	Traffic

	ended [len(outcomeNames)]int64
}

// Totals returns a snapshot.
func (p *Proxy) Totals() Totals {
	t, _ := p.ledger.read()
	leg := p.cfg.totals.Stats()
	t.Logins = leg.Logins
	for _, logins := range leg.Formats {
		t.Compressed += logins
	}
	return t
}

// An account is whom the traffic of a session that has logged in is put down to.
type account struct{ application, user, database string }

const (
	// maxAccounts bounds the metrics. Beyond it a new application counts as otherName,
	// and beyond twice as many so do a new user and database.
	maxAccounts = 500
	otherName   = "(other)"
	// maxName is the length at which PostgreSQL cuts a name.
	maxName = 63
)

func labelOf(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxName)], "\uFFFD")
}

// A ledger counts clients, their traffic and how they end.
type ledger struct {
	mu       sync.Mutex
	totals   Totals
	accounts map[account]Traffic
	open     map[*session]*entry // those that have logged in
}

// An entry is an open session's account, and what it has put down so far.
type entry struct {
	account account
	booked  Traffic
}

func newLedger() *ledger {
	return &ledger{accounts: map[account]Traffic{}, open: map[*session]*entry{}}
}

func (l *ledger) enter() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals.Connections++
	l.totals.Open++
}

// assign puts a session's traffic down to an application from now on.
func (l *ledger) assign(s *session, application string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.open[s]
	if e == nil {
		e = new(entry)
		l.open[s] = e
	} else {
		l.book(s, e)
	}
	e.account = account{labelOf(application), labelOf(s.user), labelOf(s.database)}
	if _, exists := l.accounts[e.account]; !exists && len(l.accounts) >= maxAccounts {
		e.account.application = otherName
	}
	if _, exists := l.accounts[e.account]; !exists && len(l.accounts) >= 2*maxAccounts {
		e.account = account{otherName, otherName, otherName}
	}
	l.book(s, e)
}

// book adds a session's new traffic. Its counters are read one after another, so a reading
// can be a little high, and the next one lower. A metric must never fall.
func (l *ledger) book(s *session, e *entry) {
	growth := func(now, booked Bytes) Bytes {
		return Bytes{max(now.Plain-booked.Plain, 0), max(now.Wire-booked.Wire, 0)}
	}
	now := s.traffic()
	added := Traffic{growth(now.ToClient, e.booked.ToClient), growth(now.ToServer, e.booked.ToServer)}
	e.booked = e.booked.plus(added)
	l.accounts[e.account] = l.accounts[e.account].plus(added)
	l.totals.Traffic = l.totals.plus(added)
}

func (l *ledger) leave(s *session, how outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.open[s]; e != nil {
		l.book(s, e)
		delete(l.open, s)
	} else {
		l.totals.Traffic = l.totals.plus(s.traffic())
	}
	l.totals.Open--
	l.totals.ended[how]++
}

func (l *ledger) read() (Totals, map[account]Traffic) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s, e := range l.open {
		l.book(s, e)
	}
	return l.totals, maps.Clone(l.accounts)
}
