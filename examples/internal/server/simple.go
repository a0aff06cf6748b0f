package server

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

// simpleQuery runs the statements of a Query message as one implicit transaction.
func (s *session) simpleQuery(ctx context.Context, sql string) error {
	s.idle = false
	sources, err := split(sql)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		s.send(&pgproto3.EmptyQueryResponse{})
		return s.commitImplicit()
	}
	for i, source := range sources {
		tag, err := s.simpleStatement(ctx, source)
		if err == nil && i == len(sources)-1 {
			err = s.commitImplicit() // first, so that no client hears of a success that is then undone
		}
		if err != nil {
			return err
		}
		s.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return nil
}

func (s *session) simpleStatement(ctx context.Context, source sqltext.Statement) (tag string, err error) {
	stmt, err := newStatement(source, nil)
	if err != nil {
		return "", err
	}
	if len(stmt.paramOIDs) > 0 {
		return "", errorf(undefinedParameter, "there is no parameter $%d", len(stmt.paramOIDs))
	}
	p := &portal{statement: stmt, simple: true}
	defer p.close()
	return s.execute(ctx, p, 0)
}
