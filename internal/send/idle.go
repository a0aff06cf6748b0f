package send

import "time"

// idlePeriod is the idle timer's. A frame is parked after one to two such periods
// without a segment, whether the sender has nothing to say or its peer does not read.
const idlePeriod = 3 * time.Second

// An idleTimer parks an encoder's frame when it is not in use. It ticks rather than
// being reset, which would cost time on every segment. The encoder's lock guards it.
type idleTimer struct {
	timer *time.Timer
	state timerState
}

type timerState uint8

const (
	stopped timerState = iota
	used               // during this period
	unused
)

func (t *idleTimer) noteUse(e *encoder) {
	switch {
	case t.timer == nil:
		t.timer = time.AfterFunc(idlePeriod, func() { t.tick(e) })
	case t.state == stopped:
		t.timer.Reset(idlePeriod)
	}
	t.state = used
}

func (t *idleTimer) tick(e *encoder) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if t.state == used {
		t.state = unused
		t.timer.Reset(idlePeriod)
		return
	}
	t.state = stopped
	e.park()
}

func (t *idleTimer) stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
	t.state = stopped
}
