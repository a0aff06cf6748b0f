package measure

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/internal/wire"
)

// A pgpress serve sends the rows that it holds when the server falls quiet, and
// regularly while they keep coming. Measuring slows the stream, so a session
// imitates that without the writer's timers.
const (
	// nearPause is the silence after which serve has flushed for certain.
	nearPause = 2 * time.Millisecond
	// farPause applies across a network, whose gaps a serve beside the server would not see.
	farPause = 20 * time.Millisecond
	// maxHeld is about what a server sends in the longest time that serve holds rows.
	maxHeld = 2 << 20
)

// A Workload adds up what each choice would have sent for many sessions. Its
// methods may be called concurrently.
type Workload struct {
	mu     sync.Mutex
	report WorkloadReport
	err    error // the first failure of a link
}

// NewWorkload returns a Workload with no sessions.
func NewWorkload() *Workload {
	w := new(Workload)
	for _, c := range choices {
		w.report.Compressed = append(w.report.Compressed, Traffic{Flags: c.flags})
	}
	w.report.Plain.Flags = plainFlags
	return w
}

// Report returns the totals so far, unless some traffic could not be measured.
func (w *Workload) Report() (*WorkloadReport, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return nil, fmt.Errorf("a connection could not be measured: %w", w.err)
	}
	report := w.report
	report.Compressed = slices.Clone(report.Compressed)
	return &report, nil
}

func (w *Workload) update(change func(*WorkloadReport)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.report)
}

func (w *Workload) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = cmp.Or(w.err, err)
}

// A Session replays one connection, from its startup packet on, through a link
// for each choice. Its methods may be called concurrently.
type Session struct {
	workload  *Workload
	pause     time.Duration
	encrypted encryption

	mu       sync.Mutex
	links    []*link      // nil once the session has ended or failed
	held     []byte       // from the server, since the last flush
	position wire.Scanner // in what the server has sent
}

// NewSession begins a connection. The pair is taken to have TLS if that connection has.
func (w *Workload) NewSession(leg proxy.Leg) *Session {
	s := &Session{workload: w, pause: farPause, encrypted: leg.HandshakeToClient > 0}
	if leg.IsLocal {
		s.pause = nearPause
	}
	if s.encrypted {
		w.update(func(report *WorkloadReport) {
			const pairToClient, pairToServer = 1775, 1575 // the handshake with serve's own key
			report.Plain.ToClient.Bytes += leg.HandshakeToClient
			report.Plain.ToServer.Bytes += leg.HandshakeToServer
			for i := range report.Compressed {
				report.Compressed[i].ToClient.Bytes += pairToClient
				report.Compressed[i].ToServer.Bytes += pairToServer
			}
		})
	}
	for _, c := range choices {
		l, err := newLink(c, atEachWrite, s.encrypted)
		if err != nil {
			s.fail(err)
			break
		}
		s.links = append(s.links, l)
	}
	return s
}

// ToServer measures a batch of what the client sent.
func (s *Session) ToServer(p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replay(p, (*link).toServer, func(t *Traffic) *Cost { return &t.ToServer })
}

// ToClient measures what the server sent after a silence.
func (s *Session) ToClient(p []byte, silence time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if silence >= s.pause {
		s.flush()
	}
	s.held = append(s.held, p...)
	_ = s.position.Skip(p) // The links refuse a bad length.
	last := s.position.Last()
	moreIsDue := !s.position.AtBoundary() || last == wire.DataRow || last == wire.CopyData
	if !moreIsDue || len(s.held) >= maxHeld {
		s.flush()
	}
	if !moreIsDue {
		s.held = nil // An idle session keeps no buffer.
	}
}

// Close measures what is still held.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	s.closeLinks()
}

func (s *Session) flush() {
	s.replay(s.held, (*link).toClient, func(t *Traffic) *Cost { return &t.ToClient })
	s.held = s.held[:0]
}

// replay passes p over each link, and adds the costs to one direction of the report.
func (s *Session) replay(p []byte, pass func(*link, []byte) (Cost, error), direction func(*Traffic) *Cost) {
	if len(p) == 0 || s.links == nil {
		return
	}
	var costs []Cost
	for _, l := range s.links {
		cost, err := pass(l, p)
		if err != nil {
			s.fail(err)
			return
		}
		costs = append(costs, cost)
	}
	s.workload.update(func(report *WorkloadReport) {
		direction(&report.Plain).Bytes += s.encrypted.carried(int64(len(p)), postgresRecord)
		for i, cost := range costs {
			direction(&report.Compressed[i]).add(cost)
		}
	})
}

func (s *Session) fail(err error) {
	s.workload.fail(err)
	s.closeLinks()
}

func (s *Session) closeLinks() {
	for i, l := range s.links {
		s.workload.update(func(report *WorkloadReport) {
			report.Compressed[i].ToClient.Bytes += l.answers(l.server)
			report.Compressed[i].ToServer.Bytes += l.answers(l.client)
		})
		l.close()
	}
	s.links = nil
}
