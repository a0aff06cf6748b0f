package server

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

func (s *session) extendedQuery(ctx context.Context, message pgproto3.FrontendMessage) error {
	s.idle = false
	switch message := message.(type) {
	case *pgproto3.Parse:
		return s.parse(message)
	case *pgproto3.Bind:
		return s.bind(message)
	case *pgproto3.Describe:
		return s.describe(message)
	case *pgproto3.Execute:
		return s.executePortal(ctx, message)
	case *pgproto3.Close:
		return s.close(message)
	}
	s.abandon(errorf(protocolViolation, "unsupported frontend message %T", message))
	return s.broken
}

func (s *session) parse(message *pgproto3.Parse) error {
	if message.Name != "" && s.statements[message.Name] != nil {
		return errorf(duplicatePreparedStatement, "prepared statement %q already exists", message.Name)
	}
	delete(s.statements, message.Name)
	sources, err := split(message.Query)
	if err != nil {
		return err
	}
	if len(sources) > 1 {
		return errorf(syntaxError, "cannot insert multiple commands into a prepared statement")
	}
	var source sqltext.Statement
	if len(sources) == 1 {
		source = sources[0]
	}
	stmt, err := newStatement(source, message.ParameterOIDs)
	if err != nil {
		return err
	}
	stmt.columns, err = s.resultColumns(stmt)
	if err != nil {
		return err
	}
	s.statements[message.Name] = stmt
	s.send(&pgproto3.ParseComplete{})
	return nil
}

func (s *session) bind(message *pgproto3.Bind) error {
	stmt, err := s.statement(message.PreparedStatement)
	if err != nil {
		return err
	}
	name := message.DestinationPortal
	if name != "" && s.portals[name] != nil {
		return errorf(duplicateCursor, "portal %q already exists", name)
	}
	p := &portal{statement: stmt}
	p.args, err = s.decodeParameters(stmt, message)
	if err != nil {
		return err
	}
	p.formats, err = expandFormats(message.ResultFormatCodes, len(stmt.columns))
	if err != nil {
		return err
	}
	s.closePortal(name)
	s.portals[name] = p
	s.send(&pgproto3.BindComplete{})
	return nil
}

// decodeParameters returns the value for each of the statement's slots.
func (s *session) decodeParameters(stmt *statement, message *pgproto3.Bind) ([]any, error) {
	got := len(message.Parameters)
	if want := len(stmt.paramOIDs); got != want {
		return nil, errorf(protocolViolation, "bind message supplies %d parameters, but the statement requires %d", got, want)
	}
	formats, err := expandFormats(message.ParameterFormatCodes, len(stmt.paramOIDs))
	if err != nil {
		return nil, err
	}
	args := make([]any, len(stmt.slots))
	for slot, i := range stmt.slots {
		args[slot], err = s.codec.decode(stmt.paramOIDs[i], formats[i], message.Parameters[i])
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

// expandFormats returns one format code per value: Bind may give none, one for all, or one for each.
func expandFormats(codes []int16, values int) ([]int16, error) {
	if len(codes) > 1 && len(codes) != values {
		return nil, errorf(protocolViolation, "bind message has %d format codes for %d values", len(codes), values)
	}
	formats := make([]int16, values)
	for i := 0; i < values && len(codes) > 0; i++ {
		formats[i] = codes[i%len(codes)]
		if formats[i] != pgproto3.TextFormat && formats[i] != pgproto3.BinaryFormat {
			return nil, errorf(invalidParameterValue, "unsupported format code: %d", formats[i])
		}
	}
	return formats, nil
}

func (s *session) describe(message *pgproto3.Describe) error {
	switch message.ObjectType {
	case 'S':
		stmt, err := s.statement(message.Name)
		if err == nil {
			s.send(&pgproto3.ParameterDescription{ParameterOIDs: stmt.paramOIDs})
			s.send(rowDescription(stmt.columns, nil))
		}
		return err
	case 'P':
		p, err := s.portal(message.Name)
		if err == nil {
			s.send(rowDescription(p.columns, p.formats))
		}
		return err
	}
	return errorf(protocolViolation, "invalid Describe message subtype %q", message.ObjectType)
}

func (s *session) executePortal(ctx context.Context, message *pgproto3.Execute) error {
	p, err := s.portal(message.Portal)
	if err != nil {
		return err
	}
	if len(p.Tokens) == 0 {
		s.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	tag, err := s.execute(ctx, p, int64(message.MaxRows))
	switch {
	case err != nil:
		return err
	case p.suspended():
		s.send(&pgproto3.PortalSuspended{})
	default:
		s.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return nil
}

func (s *session) close(message *pgproto3.Close) error {
	switch message.ObjectType {
	case 'S':
		delete(s.statements, message.Name)
	case 'P':
		s.closePortal(message.Name)
	default:
		return errorf(protocolViolation, "invalid Close message subtype %q", message.ObjectType)
	}
	s.send(&pgproto3.CloseComplete{})
	return nil
}

func (s *session) statement(name string) (*statement, error) {
	if stmt := s.statements[name]; stmt != nil {
		return stmt, nil
	}
	return nil, errorf(invalidStatementName, "prepared statement %q does not exist", name)
}

func (s *session) deallocate(p *sqltext.Parser) (string, error) {
	p.Accept("prepare")
	if p.Accept("all") && p.End() == nil {
		clear(s.statements)
		return "DEALLOCATE ALL", nil
	}
	name := p.Name()
	if err := p.End(); err != nil {
		return "", err
	}
	_, err := s.statement(name)
	delete(s.statements, name)
	return "DEALLOCATE", err
}
