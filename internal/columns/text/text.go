// Package text is the layer of the columns format that holds what is no number.
// A column with much text in a batch has a section, which is compressed apart from
// all others: by itself, or against the column's own earlier text. All other text is
// the remainder, which is not compressed.
package text

// MaxText is the most bytes of text in one batch.
const MaxText = 224 << 10

// An Effort says how hard a Writer works. The zero Effort is the default.
type Effort struct {
	// Level is zstd's, on the C library's scale. Zero is its default.
	Level int
	// Hurry is several times as fast and saves much less. It ignores the Level.
	Hurry bool
}

// A method is how a section is compressed.
type method uint8

const (
	stored method = iota
	zstdAlone
	zstdWithHistory
	snappy

	methodBits = 2
)

// The bounds on history. The columns that have any share sharedHistory equally. One that
// has fallen silent keeps its old share, so all history ends once there is maxHeld of it.
const (
	maxHistory    = 64 << 10
	sharedHistory = 256 << 10
	maxHeld       = 2 * sharedHistory
)

// A Column is the text of one column. The zero Column is ready.
type Column struct {
	window int    // how much of latest is its history
	latest []byte // nil before its first section
	batch  uint64 // the last one in which the Column had text

	// At the writing end:
	first, last int // the indexes of its pieces in that batch
	size        int // of those pieces
	trial       trial

	// At the reading end:
	unread *Span
}

func (c *Column) history() []byte { return c.latest[max(len(c.latest)-c.window, 0):] }

// histories are the Columns that have had a section. Both ends change them alike.
type histories struct {
	columns []*Column
	held    int // the sum of their histories
}

// Restart forgets all Columns.
func (h *histories) Restart() {
	for _, c := range h.columns {
		c.latest, c.window = nil, 0
	}
	clear(h.columns)
	h.columns, h.held = h.columns[:0], 0
}

func (h *histories) beginBatch() {
	if h.held > maxHeld {
		h.Restart()
	}
}

// remember adds a section to a history. It lets a quarter more pile up, so that
// short sections seldom move the rest.
func (h *histories) remember(c *Column, section []byte) {
	if c.latest == nil {
		h.columns = append(h.columns, c)
	}
	old := c.history()
	c.window = min(sharedHistory/len(h.columns)+1, maxHistory, len(old)+len(section))
	h.held += c.window - len(old)
	section = section[max(len(section)-c.window, 0):]
	if len(c.latest)+len(section) > cap(c.latest) || cap(c.latest) > 2*c.window {
		kept := old[len(old)+len(section)-c.window:]
		if cap(c.latest) < c.window+len(kept)/8 || cap(c.latest) > 2*c.window {
			c.latest = make([]byte, 0, c.window+len(kept)/4)
		}
		c.latest = append(c.latest[:0], kept...)
	}
	c.latest = append(c.latest, section...)
}
