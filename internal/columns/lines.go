package columns

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/pgpress/pgpress/internal/columns/coding"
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
// are more than maxWidth. buf has 8 bytes of capacity to spare.
//
// Unless the delimiter is a tab, nothing splits a field between double quotes,
// as in CSV. The quotes stay in the field.
func scanLine(cells []coding.Value, buf []byte, at int, s shape, quoted bool) ([]coding.Value, lineEnd) {
	quote, null := byte('"'), s.null()
	if s.delimiter == '\t' {
		quote = '\n'
	}
	limit := len(cells) + maxWidth
	for block := at; block < len(buf) && len(cells) <= limit; block += 8 {
		eight := binary.LittleEndian.Uint64(buf[block : block+8])
		found := coding.Matches(eight, s.delimiter) | coding.Matches(eight, '\n') | coding.Matches(eight, quote)
		for ; found != 0; found &= found - 1 {
			end := block + bits.TrailingZeros64(found)/8
			if end >= len(buf) {
				break
			}
			if buf[end] == '"' {
				quoted = !quoted
				continue
			}
			if quoted {
				continue
			}
			field := coding.NewValue(at, end, 0)
			if end-at == len(null) && (null == "" || string(buf[at:at+2]) == `\N`) {
				field = coding.Null(0)
			}
			cells = append(cells, field)
			at = end + 1
			if buf[end] == '\n' {
				return cells, lineEnd{at: at, complete: true}
			}
		}
	}
	return cells, lineEnd{at: at, quoted: quoted}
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
func putFields(out []byte, at int, buf []byte, fields []coding.Value, delimiter byte) int {
	for _, v := range fields {
		at = coding.Copy(out, at, buf, v)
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
