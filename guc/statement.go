package guc

import (
	"fmt"

	"github.com/pgpress/pgpress/internal/sqlstate"
)

// A Result is what to answer to a statement that [Session.Exec] has carried out.
type Result struct {
	// Tag is for CommandComplete: SET, RESET or SHOW.
	Tag string
	// Column is empty unless the statement is SHOW, whose answer is one row with
	// one text column of this name, holding Value.
	Column, Value string
}

// Exec carries out one SQL statement if it is a SET, SET LOCAL, RESET or SHOW of a
// setting that this package [Owns]. It takes PostgreSQL's spellings, quoting and
// comments, but not UESCAPE. If a second statement follows, it is an error.
//
// For any other statement the Result and the error are nil, and the server runs the
// statement itself. That includes RESET ALL, of which Exec does this package's part.
func (s *Session) Exec(sql string) (*Result, error) {
	stmt, err := parse(sql)
	if err != nil {
		return nil, err
	}
	result := &Result{Tag: stmt.tag, Column: stmt.column()}
	switch stmt.action {
	case notOurs:
		return nil, nil
	case resetAll:
		s.ResetAll()
		return nil, nil
	case show:
		result.Value, err = s.Show(stmt.name)
	default:
		err = s.execSet(stmt)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Describe reports whether [Session.Exec] would answer sql, and with which
// Result.Column. It is for the extended protocol, which describes a statement
// before it runs it.
func Describe(sql string) (column string, ok bool) {
	stmt, _ := parse(sql) // Exec reports the error.
	return stmt.column(), stmt.tag != ""
}

func (s statement) column() string {
	if s.action != show {
		return ""
	}
	return canonical(s.name)
}

func (s *Session) execSet(stmt statement) error {
	p, err := lookUpSettable(stmt.name)
	if err != nil {
		return err
	}
	source := &s.initial
	switch {
	case stmt.action == setFromCurrent:
		source = s.local
	case len(stmt.values) > 1:
		return &Error{Code: sqlstate.InvalidParameterValue, Message: fmt.Sprintf("SET %s takes only one argument", p.name)}
	case stmt.action == setValue:
		_, source, err = s.check(stmt.name, stmt.values[0])
	}
	if err != nil {
		return err
	}
	if stmt.isLocal {
		s.copyLocal(p, source)
	} else {
		s.copyLasting(p, source)
	}
	return nil
}
