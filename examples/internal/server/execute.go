package server

import (
	"context"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

// commands holds the statements that the server runs itself, by verb. Each returns its tag.
var commands = map[string]func(*session, *sqltext.Parser) (string, error){
	"begin":      (*session).begin,
	"start":      (*session).startTransaction,
	"commit":     (*session).commit,
	"end":        (*session).commit,
	"rollback":   (*session).rollback,
	"abort":      (*session).rollback,
	"savepoint":  (*session).savepoint,
	"release":    (*session).release,
	"discard":    (*session).discard,
	"deallocate": (*session).deallocate,
	"listen":     (*session).listen,
	"unlisten":   (*session).unlisten,
	"notify":     (*session).notify,
}

// execute runs a portal, or goes on with it, and returns its tag.
func (s *session) execute(ctx context.Context, p *portal, limit int64) (tag string, err error) {
	if err := s.admit(p.statement); err != nil {
		return "", err
	}
	if err := s.beginImplicit(); err != nil {
		return "", err
	}
	if p.changesSetting() {
		return s.set(p.statement)
	}
	if command := commands[p.verb()]; command != nil {
		return command(s, p.arguments())
	}

	stop := s.db.Watch(ctx)
	if p.verb() == "copy" {
		tag, err = s.copy(ctx, p.statement)
	} else {
		var rows int64
		rows, err = s.fetch(p, limit)
		tag = p.tag(rows, s.db.Changes())
	}
	stop()
	if ctx.Err() != nil { // even after a success: SQLite stays interrupted until every cursor is closed
		return "", errCanceled
	}
	return tag, err
}

// resultColumns returns the columns that stmt will yield, without running it.
func (s *session) resultColumns(stmt *statement) ([]column, error) {
	if err := s.admit(stmt); err != nil {
		return nil, err
	}
	if len(stmt.Tokens) == 0 || stmt.verb() == "copy" || stmt.changesSetting() || commands[stmt.verb()] != nil {
		return nil, nil
	}
	cursor, err := s.openCursor(stmt, make([]any, len(stmt.slots)))
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	return declaredColumns(cursor), nil
}

func (s *session) openCursor(stmt *statement, args []any) (*sqlite.Stmt, error) {
	sql := stmt.sql
	if stmt.verb() == "show" {
		name, value, err := s.show(stmt)
		if err != nil {
			return nil, err
		}
		sql = "SELECT ? AS " + sqltext.QuoteName(name)
		args = []any{value}
	}
	cursor, err := s.prepare(sql)
	if err != nil {
		return nil, err
	}
	if err := cursor.Bind(args...); err != nil {
		cursor.Close()
		return nil, errorf(syntaxError, "%v: write parameters as $1, $2 and so on", err)
	}
	return cursor, nil
}

func (s *session) prepare(sql string) (*sqlite.Stmt, error) {
	cursor, err := s.db.Prepare(sql)
	if err == nil && s.tx.readOnly && !cursor.ReadOnly() {
		cursor.Close()
		return nil, errorf(readOnlyTransaction, "cannot write in a read-only transaction")
	}
	return cursor, err
}
