// Package text is the layer of the columns format that holds what is no number.
// A column with much text in a batch has a section, which is compressed apart from
// all others: by itself, or against the column's own earlier text. All other text is
// the remainder, which is not compressed.
package text

import "slices"

// MaxText is the most bytes of text in one batch.
const MaxText = 288 << 10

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

// MaxHistory is the largest Window of a Column.
const MaxHistory = 64 << 10

// A Column is the text of one column. The zero Column keeps no history.
type Column struct {
	// Window is how much of its latest text the Column keeps as its history.
	Window int

	latest []byte // ends with the history
	batch  uint64 // the last one in which the Column had text

	// At the writing end:
	first, last int // the indexes of its pieces in that batch
	size        int // of those pieces
	trial       trial

	// At the reading end:
	unread *Span
}

func (c *Column) history() []byte { return c.latest[max(len(c.latest)-c.Window, 0):] }

// remember adds a section to the history. It lets a quarter more pile up, so that
// short sections seldom move the rest.
func (c *Column) remember(section []byte) {
	section = section[max(len(section)-c.Window, 0):]
	limit := c.Window + c.Window/4
	if len(c.latest)+len(section) > limit {
		c.latest = slices.Delete(c.latest, 0, len(c.latest)+len(section)-c.Window)
	}
	if size := len(c.latest) + len(section); size > cap(c.latest) {
		c.latest = append(make([]byte, 0, min(size+len(c.latest), limit)), c.latest...)
	}
	c.latest = append(c.latest, section...)
}
