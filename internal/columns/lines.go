package columns

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/wire"
)

// A delimiter parts the fields of a line of COPY. Quotes and escapes are not
// understood: at worst a field lands in the wrong column.
type delimiter byte

const tab, comma delimiter = '\t', ','

const textNull = `\N`

// null returns how a NULL is spelled.
func (d delimiter) null() string {
	if d == tab {
		return textNull
	}
	return ""
}

// chooseDelimiter sets the table's width from its first line.
func (w *writer) chooseDelimiter(line []byte) delimiter {
	d := comma
	if bytes.IndexByte(line, byte(tab)) >= 0 {
		d = tab
	}
	w.width = 1 + bytes.Count(line, []byte{byte(d)})
	return d
}

// addLine adds data[start:end] as a row, unless it has too few fields. Any
// extra ones stay in the last.
func (w *writer) addLine(start, end int, d delimiter) bool {
	cells, line, spelling := w.cells, w.data[:end], d.null()
	for left := w.width; left > 0; left-- {
		size := end - start
		if left > 1 {
			if size = bytes.IndexByte(line[start:], byte(d)); size < 0 {
				return false
			}
		}
		cell := spanOf(start, start+size)
		if string(cell.in(line)) == spelling {
			cell = null
		}
		cells, start = append(cells, cell), start+size+1
	}
	w.cells = cells
	return true
}

// parseLines takes the CopyData messages at the front of p that each hold one
// line, as a server sends them, and returns their size.
func (w *writer) parseLines(p []byte) (n int) {
	var d delimiter
	for w.data = p; ; {
		typ, body, _, ok := wire.Cut(p[n:])
		if !ok || typ != wire.CopyData || len(body) == 0 || bytes.IndexByte(body, '\n') != len(body)-1 {
			break
		}
		if n == 0 {
			d = w.chooseDelimiter(body)
			w.head = append(w.head, byte(layoutLines), byte(d))
		}
		start := n + wire.HeaderSize
		if !w.addLine(start, start+len(body)-1, d) {
			break
		}
		n = start + len(body)
	}
	return n
}

func (r *reader) readLines() []byte {
	d := delimiter(r.byte())
	rows, size := r.readLineTable(d)
	start, ok := r.output(rows*wire.HeaderSize + size)
	if !ok {
		return nil
	}
	at := start
	for row := range rows {
		end := r.arena.putLine(at+wire.HeaderSize, r.row(row), d)
		r.arena.putHeader(at, end, wire.CopyData)
		at = end
	}
	return r.arena[start:at]
}

// readLineTable returns the number of lines and their size.
func (r *reader) readLineTable(d delimiter) (rows, size int) {
	rows, nulls, size := r.readTable()
	return rows, size + nulls*len(d.null()) + rows*r.width
}

func (a *arena) putLine(at int, cells []span, d delimiter) int {
	for _, cell := range cells {
		switch {
		case uint32(cell.size) <= slack:
			at = a.putShort(at, cell)
		case !cell.isNull():
			at = a.put(at, cell)
		case d == tab:
			at += copy(a.window(at)[:], textNull)
		}
		a.window(at)[0] = byte(d)
		at++
	}
	a[at-1] = '\n'
	return at
}
