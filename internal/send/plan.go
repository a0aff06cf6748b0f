package send

import (
	"cmp"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/history"
	"github.com/pgpress/pgpress/internal/records"
	"github.com/pgpress/pgpress/internal/wire"
)

// This file decides how each segment is sent, and how large the next one is. It changes nothing.

const (
	// shortSize is the size below which a segment costs next to nothing.
	shortSize = 2 << 10
	// shortReply is the size below which a sender with no memory does without a codec.
	shortReply = 4 << 10
	// bulkSize is the size from which a segment waits for its turn.
	bulkSize = 32 << 10
	// minSegmentSize holds any message that must not be cut.
	minSegmentSize = wire.WholeLimit + 1<<10
)

// conditions are all that a plan depends on, beside the segment itself.
type conditions struct {
	rules    *format.Rules
	settings *guc.Settings
	effort   effort
	grant    grant
	progress progress
}

// A grant is what the budget has room for.
type grant uint8

const (
	askedLevel   grant = iota
	defaultLevel       // in place of a costlier one
	noMemory           // the default level, and no state from one segment to the next
)

// progress is how far a long run of full segments has come.
type progress struct {
	carried  int // plain bytes, up to longRun
	lastWire int // the latest segment's size on the wire
}

// A plan says how one segment is sent.
type plan struct {
	route     route
	needsTurn bool // on a processor
	memory    records.Memory
	method    compress.Method
	window    int
	hurried   bool
}

func (c *conditions) plan(s *segment) plan {
	p := plan{route: wrapped, hurried: c.effort <= lowEffort}
	p.method, p.window = c.method(c.grant)
	switch size := len(s.Bytes); {
	case c.grant != noMemory:
		p.needsTurn = size >= bulkSize
	case size >= shortReply || s.isCut():
		p.memory, p.needsTurn = records.Borrow, true // The turns bound the codecs that are in use beyond the budget.
	case c.rules.Payload == format.Records:
		p.memory = records.FixedCodeOnly
	default:
		p.route = plain
	}
	return p
}

// skips reports whether a segment goes plain because the link is faster than any codec.
func (c *conditions) skips(s *segment) bool {
	return c.effort == noEffort && len(s.Bytes) >= shortSize && s.mayGoPlain()
}

// method returns the codec's method and window under a grant.
func (c *conditions) method(g grant) (method compress.Method, window int) {
	const defaultWindow = 512 << 10
	asked := c.settings.Compression
	window = min(cmp.Or(c.rules.Window, c.settings.MaxWindow), c.settings.MaxWindow)
	if c.effort == normalEffort && g == askedLevel {
		return asked, window
	}
	method = compress.Method{Algorithm: asked.Algorithm, Level: c.effort.level(asked, c.settings.MaxLevel)}
	if g != askedLevel {
		method.Level = min(method.Level, 0)
	}
	if method != asked {
		window = min(window, max(c.rules.Window, defaultWindow))
	}
	return method, window
}

// memory estimates what a sender holds between two segments under a grant.
func (c *conditions) memory(g grant) int {
	method, window := c.method(g)
	encoder := codec.Encoder{Method: method, MaxWindow: window}
	if c.rules.Payload == format.Records {
		return encoder.Memory() + 10*records.MaxSegment // the columns' state, and the buffers
	}
	return encoder.Memory() + 2*c.rules.SegmentSize
}

// The receiver's socket takes 100 KiB or more unasked, and only the ratio bounds what that
// stands for. So after longRun bytes, smaller segments hold the ratio to about maxRatio.
const (
	longRun  = 16 << 20
	maxRatio = 1024
)

// segmentSize returns the most plain bytes that the next segment should have.
func (c *conditions) segmentSize() int {
	const full = records.MaxSegment
	size := full
	switch {
	case c.grant == noMemory:
		return full / 2 // It is held while the sender waits for its turn.
	case c.rules.Payload != format.Records:
		return c.rules.SegmentSize
	case c.effort <= lowEffort:
		size = full - 1<<10 // With what does not shrink, the wrapper still fits a buffer of 128 KiB.
	case !c.rules.Records.Columns, c.progress.carried == 0 && c.rules.From == wire.FromServer: // The first row should arrive soon.
		size = full / 2
	}
	if c.progress.carried == longRun {
		return min(size, max(min(c.progress.lastWire, size)*maxRatio, minSegmentSize))
	}
	return size
}

// after returns the progress once a segment has been sent.
func (c *conditions) after(s *segment, wireSize int, then history.End) progress {
	if then != history.Nothing || !s.full && !c.rules.Rows[s.lastType()] {
		return progress{}
	}
	return progress{carried: min(c.progress.carried+len(s.Bytes), longRun), lastWire: wireSize}
}
