package proxy

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A watchdog ends the sessions that cannot end by themselves. A direction that
// is blocked in a write reads nothing, so it misses the end of its source.
type watchdog struct {
	period time.Duration

	mu       sync.Mutex
	sessions map[*session]*watch // nil while the watchdog's goroutine is not running
}

func (d *watchdog) add(s *session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.sessions == nil {
		d.sessions = map[*session]*watch{}
		go d.run()
	}
	d.sessions[s] = &watch{session: s}
}

func (d *watchdog) remove(s *session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.sessions, s)
}

func (d *watchdog) run() {
	for {
		time.Sleep(d.period)
		watches := d.nextRound()
		if len(watches) == 0 {
			return
		}
		for _, w := range watches {
			w.checkUpload()
			w.checkDownload()
			w.dismissIfDue()
		}
	}
}

// nextRound returns the sessions to check. If there are none, the goroutine must end.
func (d *watchdog) nextRound() []*watch {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.sessions) == 0 {
		d.sessions = nil
	}
	return slices.Collect(maps.Values(d.sessions))
}

func (d *watchdog) watches() []*watch {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.sessions))
}

// A watch is what the watchdog remembers of one session.
type watch struct {
	*session
	upload, download progress
}

// checkUpload looks for a client that has gone while send was not reading from it.
func (w *watch) checkUpload() {
	upstream := w.upstream.socket
	isReading := !upstream.isWriting() && !w.clientIsDone.Load()
	if isReading || w.phase.load() != relaying {
		return
	}
	switch w.clientSocket.peerState() {
	case peerFailed:
		w.dropUpstream(errClientGone)
	case peerClosed:
		// It closed in order, so what it sent counts while the upstream takes it.
		if w.upload.stalledFor(upstream) >= w.proxy.cfg.departureGrace && upstream.hasBacklog() {
			w.dropUpstream(errClientGone)
		}
	}
}

// checkDownload looks for a client that has stopped taking what is sent to it.
func (w *watch) checkDownload() {
	if !w.clientSocket.isWriting() && w.phase.load() == relaying {
		return
	}
	stalled := w.download.stalledFor(w.clientSocket)
	if stalled == 0 {
		return
	}
	if w.phase.load() == relaying && w.upstream.socket.peerHasEnded() {
		w.noteUpstreamEnded()
	}
	if limit := w.proxy.cfg.StallTimeout; limit > 0 && stalled >= limit {
		w.dropUpstream(errStalled)
		w.clientSocket.resetIfBacklogged()
		_ = w.clientSocket.Close()
	}
}

// progress notices whether a socket's peer is taking data. A Write alone does
// not show that: megabytes of it may wait in the system's queue.
type progress struct {
	written int64
	queued  int
	movedAt time.Time
}

// stalledFor returns zero if the peer has taken something since the last call,
// and otherwise the time since it was last seen to.
func (p *progress) stalledFor(s *socket) time.Duration {
	now := progress{written: s.sent.bytes.Load(), queued: s.queued(), movedAt: time.Now()}
	if now.written != p.written || now.queued != p.queued {
		*p = now
	}
	return now.movedAt.Sub(p.movedAt)
}
