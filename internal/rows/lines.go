package rows

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
)

// A lineEnd is where scanLine stopped.
type lineEnd struct {
	// at follows the last delimiter or newline.
	at int
	// complete says that the line has ended. If not, quoted says whether the bytes
	// end inside quotes.
	complete, quoted bool
}

// scanLine appends the whole fields of the line at buf[at:]. It gives up when they
// are more than columns.MaxWidth. buf has 8 bytes of capacity to spare.
//
// Unless the delimiter is a tab, nothing splits a field between double quotes,
// as in CSV. The quotes stay in the field.
func scanLine(cells []columns.Cell, buf []byte, at int, s shape, quoted bool) ([]columns.Cell, lineEnd) {
	line := buf[at:]
	newline := bytes.IndexByte(line, '\n')
	if newline >= 0 {
		line = line[:newline]
	}
	if s.delimiter != '\t' && (quoted || bytes.IndexByte(line, '"') >= 0) {
		return scanQuotedLine(cells, buf, at, s.delimiter, quoted)
	}
	end := at + len(line)
	most := min(len(line), columns.MaxWidth) + 1
	cells = slices.Grow(cells, most+1)
	fields := cells[len(cells) : len(cells)+most+1]
	count, at := split(fields[:most], buf[:end], at, s.delimiter)
	complete := newline >= 0 && count < most
	if complete {
		fields[count] = columns.NewCell(at, end)
		count++
		at = end + 1
	}
	markNulls(fields[:count], buf, s.delimiter)
	return cells[:len(cells)+count], lineEnd{at: at, complete: complete}
}

// split fills in the fields of buf[at:] that a delimiter follows, as far as there is
// room. It returns their count, and where the rest begins.
func split(fields []columns.Cell, buf []byte, at int, delimiter byte) (count, rest int) {
	for block := at; block < len(buf); block += 8 {
		found := columns.Matches(binary.LittleEndian.Uint64(buf[block:block+8]), delimiter)
		for ; found != 0; found &= found - 1 {
			end := block + bits.TrailingZeros64(found)>>3
			if end >= len(buf) || count >= len(fields) {
				return count, at
			}
			fields[count] = columns.NewCell(at, end)
			count++
			at = end + 1
		}
	}
	return count, at
}

func scanQuotedLine(cells []columns.Cell, buf []byte, at int, delimiter byte, quoted bool) ([]columns.Cell, lineEnd) {
	before := len(cells)
	complete := false
	for i := at; i < len(buf) && !complete && len(cells)-before <= columns.MaxWidth; i++ {
		if quoted {
			closing := bytes.IndexByte(buf[i:], '"')
			if closing < 0 {
				break
			}
			i += closing
		}
		switch buf[i] {
		case '"':
			quoted = !quoted
		case delimiter, '\n':
			cells = append(cells, columns.NewCell(at, i))
			complete = buf[i] == '\n'
			at = i + 1
		}
	}
	markNulls(cells[before:], buf, delimiter)
	return cells, lineEnd{at: at, complete: complete, quoted: quoted}
}

// markNulls makes a NULL of each field that is spelled as one.
func markNulls(fields []columns.Cell, buf []byte, delimiter byte) {
	for i, v := range fields {
		isNull := v.Size() == 0
		if delimiter == '\t' {
			isNull = buf[v.Start()] == '\\' && v.Size() == 2 && buf[v.Start()+1] == 'N'
		}
		if isNull {
			fields[i] = columns.Null
		}
	}
}

// likelyDelimiter guesses the delimiter from a line.
func likelyDelimiter(line []byte) byte {
	best, bestCount := byte('\t'), 0
	if bytes.IndexByte(line, '\t') >= 0 || bytes.IndexAny(line, "{[") == 0 {
		return best
	}
	for _, delimiter := range []byte(",;|") {
		if count := bytes.Count(line, []byte{delimiter}); count > bestCount {
			best = delimiter
			bestCount = count
		}
	}
	return best
}

// linesSize returns the size of the table's rows, given that of its values.
func (t *table) linesSize(values, nulls int) int {
	return values + nulls*len(t.shape.null()) + len(t.cells)
}

// putFields writes fields to out[at:], each with the delimiter after it, and returns
// where they end.
func putFields(out []byte, at int, buf []byte, fields []columns.Cell, delimiter byte) int {
	for _, v := range fields {
		at = columns.Copy(out, at, buf, v)
		if v.IsNull() && delimiter == '\t' {
			out[at] = '\\'
			out[at+1] = 'N'
			at += 2
		}
		out[at] = delimiter
		at++
	}
	return at
}
