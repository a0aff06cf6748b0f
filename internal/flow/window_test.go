package flow

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/internal/resource"
)

const segment = 128 << 10

// A sender writes segments that shrink a hundredfold, to a peer that answers probes.
type sender struct {
	*Window
	sent Bytes
}

func newSender() *sender {
	s := &sender{Window: NewWindow()}
	s.receive(WillAnswer)
	return s
}

// write reports whether it has sent a probe.
func (s *sender) write() bool {
	s.Await()
	signals := s.appendDue(nil, s.sent, segment)
	s.sent = Bytes{s.sent.Plain + segment, s.sent.Wire + segment/100}
	return len(signals) > 0 && signals[len(signals)-1] == Probe
}

func TestTheWindowFollowsTheReader(t *testing.T) {
	const roundTrip, lasts = 80 * time.Millisecond, 20 * time.Second
	for _, rate := range []float64{2e6, 200e6} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newSender(), time.Now()
			s.NoteRead()
			var taken time.Time // when the reader will have all that was sent
			for time.Since(start) < lasts {
				if arrival := time.Now().Add(roundTrip / 2); s.write() {
					if taken.Before(arrival) {
						taken = arrival
					}
					time.AfterFunc(time.Until(taken)+roundTrip/2, func() { s.receive(Answer) })
				}
				taken = taken.Add(time.Duration(segment / rate * 1e9))
			}
			ahead := float64(s.sent.Plain) - rate*lasts.Seconds()
			if ahead < -rate*lasts.Seconds()/50 || ahead > max(2*leastPlain, (gain+1)*rate*roundTrip.Seconds()) {
				t.Errorf("at %.0f MB/s, the sender is %.1f MB ahead", rate/1e6, ahead/1e6)
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestASenderWaitsOnlyForAnAnswerThatCanCome(t *testing.T) {
	for name, obstacle := range map[string]func(*sender){
		"this end stops reading": (*sender).NoteRead,
		"the peer pauses":        func(s *sender) { s.receive(Pause) },
	} {
		synctest.Test(t, func(t *testing.T) {
			s, done := newSender(), make(chan struct{})
			s.NoteRead()
			go func() {
				for s.sent.Plain < 2*firstPlain {
					s.write()
				}
				close(done)
			}()
			time.Sleep(time.Hour)
			if s.IsOpen() {
				t.Fatalf("%s: the window is open with no answer", name)
			}
			obstacle(s)
			<-done // A deadlock fails the test.
		})
	}
}

func TestAnEndThatIsBusyWithAnUploadWaitsOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := newSender(), time.Now()
		for s.sent.Plain < 4*firstPlain {
			s.write()
			s.NoteRead()
			s.NoteRead()
		}
		if took := time.Since(start); took != patience {
			t.Errorf("it has waited for %v", took)
		}
		s.NoteRead()
		time.Sleep(patience)
		if s.IsOpen() {
			t.Error("the window stays open when the upload has ended")
		}
	})
}

// A server that never reads such a signal would reset the connection when it closes, and lose its last rows.
func TestOnlyAPeerThatAlwaysReadsHearsOfMemoryAtOnce(t *testing.T) {
	for _, alwaysReads := range []bool{false, true} {
		c := Control{Window: NewWindow(), Budget: resource.NewBudget(0)}
		if c.Window.Flush = func() {}; alwaysReads {
			c.Receive(WillAnswer)
		}
		if c.Decoded(true); c.Window.isFlushing.Load() != alwaysReads {
			t.Errorf("the peer always reads: %t, but the flush is otherwise", alwaysReads)
		}
	}
}
