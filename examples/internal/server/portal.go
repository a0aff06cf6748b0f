package server

import (
	"encoding/binary"
	"slices"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

// portal is a statement with its values, and how far it has run.
type portal struct {
	*statement
	args    []any
	formats []int16      // one per column
	simple  bool         // from a Query message, so not yet described
	started bool         // a portal runs once only
	cursor  *sqlite.Stmt // on the next row to send; nil when there is none
}

func (p *portal) suspended() bool { return p.cursor != nil }

func (p *portal) close() {
	if p.cursor != nil {
		p.cursor.Close()
		p.cursor = nil
	}
}

func (s *session) portal(name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, errorf(invalidCursorName, "portal %q does not exist", name)
}

func (s *session) closePortal(name string) {
	if p := s.portals[name]; p != nil {
		p.close()
		delete(s.portals, name)
	}
}

func (s *session) closePortals() {
	for name := range s.portals {
		s.closePortal(name)
	}
}

// fetch sends up to limit rows of the portal, or all if limit is 0, and returns how many it sent.
func (s *session) fetch(p *portal, limit int64) (rows int64, err error) {
	if !p.started {
		if err := s.start(p); err != nil {
			return 0, err
		}
	}
	var row []byte
	for ; p.suspended() && (limit == 0 || rows < limit); rows++ {
		row, err = s.appendRow(row[:0], p.cursor, p.columns, p.formats)
		if err != nil {
			return rows, err
		}
		s.put('D', row)
		if s.broken != nil {
			return rows, s.broken
		}
		more, err := p.cursor.Step()
		if err != nil {
			return rows, err
		}
		if !more {
			p.close()
		}
	}
	return rows, nil
}

// start runs the portal up to its first row. Only then has SQLite checked that the schema is current.
func (s *session) start(p *portal) (err error) {
	p.started = true
	p.cursor, err = s.openCursor(p.statement, p.args)
	if err != nil {
		return err
	}
	more, err := p.cursor.Step()
	if err != nil {
		return err
	}
	columns := declaredColumns(p.cursor)
	if p.simple && len(columns) > 0 {
		p.columns = withValueTypes(columns, p.cursor)
		p.formats = make([]int16, len(columns))
		s.send(rowDescription(p.columns, nil))
	} else if !slices.Equal(columns, p.columns) {
		return errorf(featureNotSupported, "cached plan must not change result type")
	}
	if !more {
		p.close()
	}
	return nil
}

// appendRow appends the cursor's row as the body of a DataRow, which is also a tuple of binary COPY.
func (s *session) appendRow(row []byte, cursor *sqlite.Stmt, columns []column, formats []int16) (_ []byte, err error) {
	const null = 0xFFFFFFFF
	row = binary.BigEndian.AppendUint16(row, uint16(len(columns)))
	for i := range columns {
		row = binary.BigEndian.AppendUint32(row, null)
		if cursor.Kind(i) == sqlite.Null {
			continue
		}
		start := len(row)
		row, err = s.codec.appendValue(row, cursor, i, &columns[i], formats[i])
		if err != nil {
			return nil, err
		}
		binary.BigEndian.PutUint32(row[start-4:], uint32(len(row)-start))
	}
	return row, nil
}
