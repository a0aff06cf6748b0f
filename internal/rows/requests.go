package rows

import (
	"bytes"

	"github.com/pgpress/pgpress/internal/wire"
)

const (
	// minRows is how many rows a set needs before columns are smaller than the fixed code.
	minRows = 12
	// One statement needs so many values too.
	minValues = 32
	// longValue is the size from which a value gains from being compressed by itself.
	longValue = 256
)

// A Scan describes the requests that ScanRequests has marked.
type Scan struct {
	Size int // of their bytes, from the start of the stretch
	// HasRows says that they belong to a set with many rows, or that one of them is cut.
	HasRows bool
}

// IsRequest lists the types that ScanRequests takes.
var IsRequest = wire.Only(wire.Query, wire.Parse, wire.Bind, wire.Describe, wire.Execute, wire.Close, wire.Flush)

// ScanRequests marks the requests at the front of a stretch: one Query, or what belongs to the executions
// of one statement. The caller then calls AppendScanned or DropScan. isUsualDialect is whether the server
// is known to read SQL as package sql does by default.
func (e *Encoder) ScanRequests(s wire.Stretch, isUsualDialect bool) (scan Scan) {
	r := &e.requests
	r.marks, r.scopeAll, r.isUsualDialect = e.beginScan(), e.ScopeAll, isUsualDialect
	r.group.firstMark, r.hasRows = 0, false
	for at, piece := range s.Pieces() {
		marked, isFirst := len(r.all), scan.Size == 0
		if !IsRequest[piece.Type] || piece.Type == wire.Query && !isFirst {
			break
		}
		end := at + len(piece.Body)
		if piece.First {
			r.missing = piece.Size
			r.length(at)
		}
		r.missing -= len(piece.Body)
		if !r.mark(s.Bytes[:end], at, piece, isFirst) {
			r.all = r.all[:marked]
			break
		}
		scan.Size = end
		r.hasRows = r.hasRows || !piece.First || !piece.Last
		if piece.Type == wire.Query {
			break
		}
	}
	r.closeGroup(len(r.all))
	r.marks = nil
	r.bind.end()
	scan.HasRows = r.hasRows
	return scan
}

// LongestValue returns where the longest value of the latest scan lies, and the size of all its values.
func (e *Encoder) LongestValue() (start, end, all int) {
	for _, m := range e.marks.all {
		if size := int(m.end - m.start); m.action.takesCell() || m.action == putLoose {
			if all += size; size > end-start {
				start, end = int(m.start), int(m.end)
			}
		}
	}
	return start, end, all
}

// requests follows a client's statements.
type requests struct {
	*marks
	scopeAll, isUsualDialect bool
	hasRows                  bool
	missing                  int // bytes of the latest message

	group  group
	groups uint32 // so far
	// prepared has, by their names, the statements whose placeholders lie in rows.
	prepared map[string]preparedStatement

	// Where the latest message stands:
	statement statement
	name      []byte // of the statement in a Parse
	next      requestPart
	bind      cursor
	parameter parameter
}

// A group is consecutive statements, or executions, with the same text but for their literals.
// No two groups share a table.
type group struct {
	skeleton uint64 // the hash of that text, or 0 if only the name is known
	name     []byte
	hasName  bool
	tables   uint32 // what the keys of its tables begin at
	runs     int    // statements or executions so far
	rows     int
	parses   int
	// Within the current scan:
	firstMark int
}

// The keys of a group's tables, less the first. A statement's lists take those from listTables on.
const (
	literalTable = iota
	nameTable
	formatTable
	parameterTable // and one more for each range of placeholders
	listTables     = parameterTable + 1 + maxRanges
	tablesPerGroup = 1 << 10
)

func (r *requests) endSet() { r.group = group{name: r.group.name[:0], firstMark: r.group.firstMark} }

// newTables returns the first key for the tables of a statement that is the first of its kind.
func (r *requests) newTables(identity uint64) uint32 {
	if r.scopeAll {
		return uint32(identity>>32^identity) * tablesPerGroup
	}
	r.groups++
	return r.groups * tablesPerGroup
}

func (r *requests) beginGroup(skeleton uint64, tables uint32, firstMark int) {
	r.closeGroup(firstMark)
	r.group = group{skeleton: skeleton, name: r.group.name[:0], tables: tables, firstMark: firstMark}
}

// closeGroup judges the group's marks before an index. Short values that stand alone take the fixed code.
func (r *requests) closeGroup(end int) {
	g := &r.group
	if end <= g.firstMark {
		return
	}
	r.hasRows = r.hasRows || g.rows >= minRows && (g.runs > 1 || end-g.firstMark >= minValues)
	if g.runs < minRows && g.runs < g.rows || g.rows < minRows {
		r.loosen(r.all[g.firstMark:end])
	}
	g.firstMark = end
}

func (r *requests) loosen(marks []mark) {
	for i, m := range marks {
		table := m.table % tablesPerGroup
		if m.action.takesCell() && m.end-m.start < longValue && (table == literalTable || table == parameterTable) && !r.scopeAll {
			if m.action == putValue && !m.isNull {
				m.from, m.to = m.start, m.end
			}
			marks[i] = mark{from: m.from, start: m.from, end: m.to, to: m.to, action: putLoose}
		}
	}
}

// A requestPart is the part of a message that comes next.
type requestPart uint8

const (
	unknownRequest requestPart = iota
	inSQL
	inTypes
	atParameterCount
	atParameter
	inResultFormats
)

// mark marks a piece of a request that ends the given bytes. Unless the piece is the scan's first, it
// reports false, and changes only marks, if the request is of another statement.
func (r *requests) mark(piece []byte, at int, message wire.Piece, isFirst bool) bool {
	switch message.Type {
	case wire.Query:
		if message.First {
			r.beginSQL(at)
		}
		r.markQuery(piece, at, !message.First)
	case wire.Parse:
		return r.markParse(piece, at, message.First, isFirst)
	case wire.Bind:
		r.bind.begin(r.marks, piece, at, message.First)
		if message.First && !r.markBindHead(isFirst) {
			return false
		}
		r.markParameters()
	default:
		r.markNamed(piece, at, message)
	}
	return true
}

// markNamed marks a Describe, Close, Execute or Flush.
func (r *requests) markNamed(piece []byte, at int, message wire.Piece) {
	isPortal := message.Type == wire.Execute
	if !isPortal && len(message.Body) > 0 {
		isPortal = piece[at] == 'P'
		at++
	}
	const rowLimitSize = 4
	name, rest, ok := bytes.Cut(piece[at:], []byte{0})
	switch {
	case !message.First || !message.Last || !ok || len(rest) > rowLimitSize:
		r.loose(at, len(piece))
	case isPortal || message.Type == wire.Close || r.namesVary():
		r.markName(bytes.IndexByte([]byte("DEC"), message.Type), at, at+len(name))
	}
}

// namesVary reports whether each execution seems to have a statement of its own.
func (r *requests) namesVary() bool { return r.group.parses > 2 }

// The columns of the table of names, after those of Describe, Execute and Close.
const (
	parsedName = 3 + iota
	boundPortal
	boundName
)

func (r *requests) markName(column, start, end int) {
	if start < end {
		r.value(slot{r.group.tables + nameTable, column}, start, end)
	}
}

// maxName is more than any name that PostgreSQL keeps whole.
const maxName = 128

// cutName returns where the name at an offset ends, or -1.
func cutName(piece []byte, at int) (end int) {
	if size := bytes.IndexByte(piece[at:min(at+maxName, len(piece))], 0); size >= 0 {
		return at + size
	}
	return -1
}
