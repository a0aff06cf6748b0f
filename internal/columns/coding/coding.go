// Package coding is the top layer of the columns format. A coding turns a column
// of values into simpler columns, which have codings of their own and end as
// numbers or as text.
//
// Each coding has a file and a row in the table of kinds. None is ever wrong:
// the values that it does not fit form a column of exceptions.
package coding

import (
	"bytes"
	"encoding/binary"
	"strconv"
)

// A coding writes and reads the values that it fits, and may remember them.
type coding interface {
	// parameters passes to h all that the reader must know of the coding.
	parameters(h header)
	// findExceptions appends to exceptions the index of each value that the coding does not fit.
	// It may leave what it found in the Writer's scratch for encode, which comes next.
	findExceptions(w *Writer, values []Value, exceptions []int64) []int64
	// encode writes values that fit, and may overwrite them.
	encode(w *Writer, values []Value, at place)
	// decode gives their bytes to values that have only their rows.
	decode(r *Reader, values []Value, at place)
}

// A kind is a sort of coding.
type kind struct {
	name string
	// blank returns a coding whose parameters are yet to be read.
	blank func() coding
	// fit returns a coding that suits the sample, or nil.
	fit func(s *sample) coding
}

// kinds lists the codings by their ids, which are also the order of preference.
var kinds []kind

const (
	idBits     = 5
	frontID    = 16
	verbatimID = 17
)

func init() {
	kinds = []kind{
		0:          {"quotient", blankNumber[quotient], fitQuotient},
		1:          {"widened", blankNumber[widened], fitWidened},
		2:          {"halves", blank[halves], fitHalves},
		3:          {"decimal", blankNumber[decimal], fitDecimal},
		4:          {"timestamp", blankNumber[timestamp], fitTimestamp},
		5:          {"numeric", blankNumber[numeric], fitNumeric},
		6:          {"float", blankNumber[float], fitFloat},
		7:          {"integer", blankNumber[integer], fitInteger},
		8:          {"dictionary", blank[dictionary], fitDictionary},
		9:          {"hex", blank[hexadecimal], fitHex},
		10:         {"list", blank[list], fitList},
		11:         {"elements", blank[elements], fitElements},
		12:         {"array", blank[array], fitArray},
		13:         {"affixes", blank[affixes], fitAffixes},
		14:         {"template", blank[template], fitTemplate},
		15:         {"alphabet", blank[alphabet], fitAlphabet},
		frontID:    {"front", blank[front], fitFront},
		verbatimID: {"verbatim", blank[verbatim], fitVerbatim},
	}
}

func blank[T any, P interface {
	*T
	coding
}]() coding {
	return P(new(T))
}

// Limits that keep the reader's work and memory in proportion to its output.
const (
	// MaxTable is the most bytes that the values of one table may have in all.
	MaxTable = 129 << 10
	// maxDepth is how deep columns may nest. At this depth they are text.
	maxDepth = 10
	// maxCodings is how many codings other than text may be made between restarts.
	maxCodings = 4096
	// maxItems is how many parts lists, arrays and templates may cut a table's values into.
	maxItems = 66 << 10
	// maxMade is how many bytes of values, at all depths, the reader makes for a table.
	// Each depth may have a table's worth, and the slots of short numbers waste as much again.
	maxMade = 2 * (maxDepth + 1) * MaxTable
)

// A place is where a column stands. Only its depth is part of the format.
type place struct {
	depth int
	// aligned says that no row has more than one value.
	aligned bool
	// shared says that the column is worth offering to others as a source.
	shared bool
	// distinct says that a dictionary has already taken out the repeats.
	distinct bool
	// respelled says that the values are in an alphabet's ranks.
	respelled bool
}

// whole is the place of a column that has a changed form of each value.
func (p place) whole() place {
	p.depth++
	return p
}

// rest is the place of a column's exceptions.
func (p place) rest() place { return place{depth: p.depth + 1, distinct: p.distinct} }

// part is the place of a column that has one part of each value.
func (p place) part() place { return place{depth: p.depth + 1, shared: p.shared} }

// aside is the place of a column that does not line up with the rows.
func (p place) aside() place { return place{depth: p.depth + 1} }

// A header is where a coding's parameters go to or come from, so that one method
// of each coding serves the writer and the reader.
type header interface {
	boolean(b *bool)
	count(name string, n *int, limit int)
	// text is at most maxParameterText bytes.
	text(s *string)
}

const maxParameterText = 255

type headerWriter struct{ w *Writer }

func (h headerWriter) boolean(b *bool)               { h.w.Bool(*b) }
func (h headerWriter) count(_ string, n *int, _ int) { h.w.Count(*n) }
func (h headerWriter) text(s *string)                { h.w.WriteText([]byte(*s)) }

type headerReader struct{ r *Reader }

func (h headerReader) boolean(b *bool)                      { *b = h.r.Bool() }
func (h headerReader) count(name string, n *int, limit int) { *n = h.r.Count(name, limit) }
func (h headerReader) text(s *string)                       { *s = string(h.r.ReadText(maxParameterText)) }

// A description is a header for comparing codings.
type description []byte

func (d *description) boolean(b *bool)               { *d = strconv.AppendBool(*d, *b) }
func (d *description) count(_ string, n *int, _ int) { *d = binary.AppendVarint(*d, int64(*n)) }
func (d *description) text(s *string)                { *d = append(append(*d, byte(len(*s))), *s...) }

// haveSameParameters compares two codings of one kind.
func (w *Writer) haveSameParameters(a, b coding) bool {
	w.description = w.description[:0]
	a.parameters(&w.description)
	size := len(w.description)
	b.parameters(&w.description)
	return bytes.Equal(w.description[:size], w.description[size:])
}
