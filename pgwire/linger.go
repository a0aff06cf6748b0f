package pgwire

import "time"

// maxLingerPeriods bounds how long a steady trickle of rows can put off a flush.
const maxLingerPeriods = 20

// linger is the state of a server's wait for more output. The write lock guards it.
type linger struct {
	timer   *time.Timer
	periods int  // begun since output became pending; zero if none is
	written bool // during this period
}

// flushOrLinger follows each Write.
func (s *server) flushOrLinger() error {
	l := &s.linger
	if s.cfg.Linger < 0 || !s.stream.MayLinger() {
		if l.periods > 0 {
			l.timer.Stop()
			l.periods = 0
		}
		return s.stream.Flush()
	}
	if l.periods > 0 {
		l.written = true
	} else {
		s.beginLingerPeriod()
	}
	return nil
}

func (s *server) beginLingerPeriod() {
	l := &s.linger
	l.periods++
	l.written = false
	if l.timer == nil {
		l.timer = time.AfterFunc(s.cfg.Linger, s.endLingerPeriod)
	} else {
		l.timer.Reset(s.cfg.Linger)
	}
}

func (s *server) endLingerPeriod() {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	l := &s.linger
	if l.periods == 0 || s.socket.Err() != nil || s.closed.Load() {
		return
	}
	if l.written && l.periods < maxLingerPeriods {
		s.beginLingerPeriod()
		return
	}
	l.periods = 0
	s.socket.Fail(s.stream.Flush())
}
