package rows

import (
	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

// A layout is a way in which fields make up a row.
type layout uint8

const (
	tuples layout = iota // DataRow and binary COPY
	lines                // COPY in text or CSV
)

// A shape is what the rows of a table have in common.
type shape struct {
	layout layout
	// message is the type of the message that each row is the body of. It is 0 for
	// rows that lie in an envelope, without regard to its messages.
	message   byte
	delimiter byte // of lines
	width     int  // fields in a row
}

// flows reports whether a table may begin and end inside a row.
func (s shape) flows() bool { return s.layout == lines && s.message == 0 }

// null returns how a line spells NULL.
func (s shape) null() string {
	if s.delimiter == '\t' {
		return `\N`
	}
	return ""
}

func (s shape) write(w *columns.Writer, enveloped bool) {
	if !enveloped {
		w.Bool(s.message == wire.CopyData)
	}
	if s.message != wire.DataRow {
		w.Bool(s.layout == lines)
	}
	if s.layout == lines {
		w.Bits(uint64(s.delimiter), 8)
	}
	w.Count(s.width - 1)
}

func readShape(r *columns.Reader, enveloped bool) shape {
	var s shape
	if !enveloped {
		s.message = wire.DataRow
		if r.Bool() {
			s.message = wire.CopyData
		}
	}
	if s.message != wire.DataRow && r.Bool() {
		s.layout = lines
		s.delimiter = byte(r.Bits(8))
	}
	s.width = 1 + r.Count("the count of columns less one", columns.MaxWidth-1)
	return s
}
