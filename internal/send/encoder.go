package send

import (
	"sync"
	"time"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/resource"
	"github.com/pgpress/pgpress/internal/wire"
)

// An encoder turns segments into the bodies of wrappers. It finds the memory and the
// processor for each plan, and gives the memory back when it is not in use.
type encoder struct {
	// mu shares the encoder with its idle timer. It is never held during a write.
	mu sync.Mutex
	conditions
	link     *link.Link
	encoding encoding
	frame    format.Frame // stays Closed if the payload is records
	adapter  adapter
	account  resource.Account
	reserved int // bytes of the budget
	timer    *time.Timer
	activity activity
}

// An encoding makes the bodies of one format's wrappers.
type encoding interface {
	// encode appends a body, which is empty if there is nothing to say, and then ends some
	// history. The route is plain if the segment must follow that wrapper as it is.
	encode(dst []byte, s *segment, p plan, then history.End) ([]byte, route, error)
	// pass follows a message that goes plain outside any segment.
	pass(piece wire.Piece)
	holdsMemory() bool
	// park gives that memory back. The next call of encode makes up for it.
	park()
}

func (e *encoder) configure(l *link.Link, rules *format.Rules, settings *guc.Settings) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.link, e.rules, e.settings = l, rules, settings
	switch {
	case e.encoding != nil:
	case rules.Payload == format.Records:
		e.encoding = recordEncoding{records.NewEncoder(rules.Records, l.History), &l.Sent}
	default:
		e.encoding = &standardEncoding{conditions: &e.conditions, link: l, frame: &e.frame}
	}
}

// encode is encoding.encode, into room that it borrows in out.
func (e *encoder) encode(out *pool.Buffer, s *segment, then history.End) (body []byte, way route, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.prepare(s)
	if p.needsTurn {
		resource.Encoding.Wait(&e.account)
		defer resource.Encoding.Done(&e.account)
	}
	const headers = 128
	if p.route == wrapped {
		// Of what does not shrink, LZ4 makes the most. CompressedMessages lists the types too.
		out.Grow(len(s.Bytes) + len(s.Bytes)/255 + headers + e.rules.ListSize(len(s.Starts)))
	} else {
		out.Grow(headers)
	}
	body, way, err = e.encoding.encode(out.B, s, p, then)
	if way == wrapped {
		e.link.NoteAlgorithm(p.method.Algorithm)
		if e.grant != askedLevel && len(s.Bytes) >= shortSize {
			e.link.Flow.Budget.CountCheaper(len(s.Bytes))
		}
	}
	if e.encoding.holdsMemory() && e.grant != noMemory {
		e.noteUse()
	} else {
		e.park()
	}
	return body, way, err
}

// prepare returns a segment's plan, once it has the memory for it.
func (e *encoder) prepare(s *segment) plan {
	if len(s.Bytes) == 0 {
		return plan{route: plain}
	}
	if wanted := e.wantedEffort(); wanted != e.effort {
		e.park()
		e.effort = wanted
	}
	if e.skips(s) {
		e.park() // The frame may have to end inside the segment.
		return plan{route: plain}
	}
	if e.link.Flow.PeerIsShort() {
		e.park()
		e.grant = noMemory
	} else if !e.encoding.holdsMemory() {
		e.reserve() // before waiting, so that waiting senders do not overcommit the budget
	}
	p := e.plan(s)
	if p.route == plain {
		e.link.Flow.Budget.CountPlain(len(s.Bytes))
	}
	return p
}

func (e *encoder) pass(piece wire.Piece) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.encoding.pass(piece)
	if !e.encoding.holdsMemory() {
		e.park()
	}
}

func (e *encoder) wantedEffort() effort {
	if !e.settings.Adaptive {
		return normalEffort
	}
	return e.adapter.effort
}

// reserve takes the best grant that the budget has room for.
func (e *encoder) reserve() {
	budget := e.link.Flow.Budget
	if budget == nil {
		e.grant = askedLevel
		return
	}
	asked, cheap := e.memory(askedLevel), e.memory(defaultLevel)
	switch {
	case (asked <= cheap || budget.FitsEasily(asked)) && budget.Reserve(asked):
		e.grant, e.reserved = askedLevel, asked
	case budget.Reserve(cheap):
		e.grant, e.reserved = defaultLevel, cheap
	default:
		e.grant = noMemory
	}
}

// park gives back all memory. The caller holds the lock.
func (e *encoder) park() {
	e.encoding.park()
	if e.reserved > 0 {
		e.link.Flow.Budget.Release(e.reserved)
		e.reserved = 0
	}
}

// release is park for a caller that does not hold the lock. It also stops the idle timer.
func (e *encoder) release() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.encoding != nil {
		e.park()
	}
	if e.timer != nil {
		e.timer.Stop()
		e.activity = stopped
	}
}

// idlePeriod is the idle timer's. An encoder is parked after one to two such periods without a
// segment, whether it has nothing to say or its peer does not read. The timer ticks rather
// than being reset, which would cost time on every segment.
const idlePeriod = 3 * time.Second

// An activity is what the idle timer knows.
type activity uint8

const (
	stopped activity = iota
	used             // during this period
	unused
)

func (e *encoder) noteUse() {
	switch {
	case e.timer == nil:
		e.timer = time.AfterFunc(idlePeriod, e.tick)
	case e.activity == stopped:
		e.timer.Reset(idlePeriod)
	}
	e.activity = used
}

func (e *encoder) tick() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.activity == used && e.encoding.holdsMemory() {
		e.activity = unused
		e.timer.Reset(idlePeriod)
		return
	}
	e.activity = stopped
	e.park()
}
