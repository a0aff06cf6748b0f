package rows

import (
	"iter"
	"slices"

	"github.com/pgpress/pgpress/internal/columns"
)

// An action is what a step yields after its text.
type action uint8

const (
	putNothing action = iota
	putLength         // of a message, which reaches to the type byte before the next
	putLoose          // bytes in the fixed code
	putAgain          // the latest value
	putValue          // a cell; NULL is the word
	putField          // a cell after its length; NULL is the length -1
	putTagged         // the same after a tag; NULL is the tag n
	actionBits = 3
)

func (a action) takesCell() bool { return a >= putValue }

var spelledNull = [...]string{putValue: "NULL", putField: "\xff\xff\xff\xff", putTagged: "n"}

// A step is some text, and then something that varies.
type step struct {
	action action
	// For a cell, text ends with what stands before the value, such as a quote. A NULL has
	// neither that nor what stands after the value.
	text, after string
	textForNull int // how much of text
	// spacesMinus puts a space before a value that begins with a minus, as psycopg does.
	spacesMinus   bool
	table, column uint16

	next   uint16 // the step that followed it the last time
	older  uint16 // at the writer, the column's step before it
	glance glance // at the writer
}

// The limits that bound a reader's memory.
const (
	maxSteps    = 8 << 10 // since the restart
	maxTables   = 1 << 10
	maxColumns  = 3 << 10 // in those tables
	maxText     = 4 << 10 // in a step
	maxStepText = 96 << 10
	maxCells    = 96 << 10 // in a batch
)

// A path is the steps that yield a batch's bytes, and the tables that they take cells from.
// A table's row ends where a step's column does not lie after the one before.
type path struct {
	steps    []step // the first stands for none
	last     uint16
	stepText int
	tables   []*pathTable
	columns  int

	codes  columns.List
	hasNew columns.Flag

	// For the current batch:
	ids       []uint16
	surprises []uint16 // at the writer: the id of each step that was not expected, and else 0
	used      []*pathTable
	cells     []columns.Cell // of each used table, row by row, and Null where no step takes one
}

type pathTable struct {
	columns columns.Table
	key     uint32   // at the writer
	steps   []uint16 // the latest of each column

	rows, width int
	first       int // in the batch's cells
	row, column int // where its latest row starts in them, and the latest column
}

func (p *path) restart() {
	clear(p.steps)
	clear(p.tables)
	clear(p.used)
	*p = path{steps: append(p.steps[:0], step{next: 1}), tables: p.tables[:0], ids: p.ids[:0], surprises: p.surprises[:0], used: p.used[:0], cells: p.cells[:0]}
}

// add adds a step, which expects the one that will be added after it. It reports false if
// that is beyond a limit.
func (p *path) add(s step) bool {
	if s.action.takesCell() {
		if int(s.table) == len(p.tables) {
			p.tables = append(p.tables, new(pathTable))
		}
		t := p.tables[s.table]
		missing := max(int(s.column)+1-len(t.steps), 0)
		if p.columns += missing; len(p.tables) > maxTables || p.columns > maxColumns {
			return false
		}
		t.steps = append(t.steps, make([]uint16, missing)...)
	}
	if p.stepText += len(s.text) + len(s.after); len(p.steps) == maxSteps || p.stepText > maxStepText {
		return false
	}
	if s.action.takesCell() {
		latest := &p.tables[s.table].steps[s.column]
		s.older, *latest = *latest, uint16(len(p.steps))
	}
	s.next = uint16(len(p.steps) + 1)
	p.steps = append(p.steps, s)
	return true
}

// measure finds the tables that the ids use, in the order of first use, and their sizes.
// It returns the count of their cells.
func (p *path) measure() (cells int) {
	for _, t := range p.used {
		t.rows, t.width = 0, 0
	}
	p.used = p.used[:0]
	for _, id := range p.ids {
		s := &p.steps[id]
		if !s.action.takesCell() {
			continue
		}
		t, column := p.tables[s.table], int(s.column)
		if t.rows == 0 {
			p.used = append(p.used, t)
		}
		if t.rows == 0 || column <= t.column {
			t.rows++
		}
		t.column, t.width = column, max(t.width, column+1)
	}
	for _, t := range p.used {
		t.first, t.row, t.column = cells, cells-t.width, t.width
		cells += t.rows * t.width
	}
	return cells
}

// isInProportion bounds the cells that no step takes, each of which costs the reader time.
func isInProportion(cells, size int) bool { return cells <= min(4*columns.MaxWidth+size, maxCells) }

// cellFor returns a step's next cell.
func (p *path) cellFor(s *step) *columns.Cell {
	t, column := p.tables[s.table], int(s.column)
	if column <= t.column {
		t.row += t.width
	}
	t.column = column
	return &p.cells[t.row+column]
}

// chunks yields the cells of a used table, as many at a time as its columns take.
func (p *path) chunks(t *pathTable, maxRows int) iter.Seq[[]columns.Cell] {
	return slices.Chunk(p.cells[t.first:][:t.rows*t.width], maxRows*t.width)
}

// texts are the longer texts of steps. They are SQL and names, so they outlast a set.
type texts struct {
	all  []string
	ids  map[string]int // at the writer
	size int
}

const (
	minKeptText = 6
	maxKeptText = 24 << 10
)

// keep adds a text. When they are too many, all the others go.
func (t *texts) keep(text string) {
	const entrySize = 32
	if t.size += len(text) + entrySize; t.size > maxKeptText {
		clear(t.ids)
		t.all, t.size = nil, len(text)+entrySize
	}
	t.all = append(t.all, text)
}
