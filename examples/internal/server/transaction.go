package server

import (
	"slices"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

type txState uint8

const (
	txNone     txState = iota
	txImplicit         // ends with the Query message, or at Sync
	txBlock            // after BEGIN
	txFailed           // a block in which a statement has failed
)

// transaction keeps SQLite, the settings and the notifications in step.
type transaction struct {
	state      txState
	readOnly   bool
	savepoints []savepoint
	actions    []channelAction
}

func (t *transaction) status() byte {
	switch t.state {
	case txBlock:
		return 'T'
	case txFailed:
		return 'E'
	default:
		return 'I'
	}
}

// admit refuses, in a failed block, every statement that does not lead out of it.
func (s *session) admit(stmt *statement) error {
	if s.tx.state == txFailed && !slices.Contains([]string{"", "commit", "end", "rollback", "abort"}, stmt.verb()) {
		return errAborted
	}
	return nil
}

func (s *session) beginImplicit() error {
	if s.tx.state != txNone {
		return nil
	}
	s.tx.state = txImplicit
	s.settings.Begin()
	return s.db.Exec("BEGIN") // takes no lock until a statement needs one
}

func (s *session) commitImplicit() error {
	if s.tx.status() != 'I' {
		return nil
	}
	return s.commitTransaction()
}

func (s *session) commitTransaction() error {
	s.closePortals()
	if s.tx.state == txNone {
		return nil
	}
	if err := s.db.Exec("COMMIT"); err != nil {
		s.tx.state = txImplicit // so that reporting the error rolls all of it back
		return err
	}
	s.settings.Commit()
	s.server.sessions.apply(s.peer, s.tx.actions)
	s.tx = transaction{}
	return nil
}

func (s *session) rollbackTransaction() {
	s.closePortals()
	if s.db.InTransaction() {
		if err := s.db.Exec("ROLLBACK"); err != nil {
			s.abandon(err)
		}
	}
	if s.tx.state != txNone {
		s.settings.Rollback()
	}
	s.tx = transaction{}
}

func (s *session) failTransaction() {
	if s.tx.status() == 'I' {
		s.rollbackTransaction()
		return
	}
	s.closePortals()
	s.tx.state = txFailed
}

func (s *session) begin(p *sqltext.Parser) (string, error) {
	p.Accept("work", "transaction")
	return "BEGIN", s.beginBlock(p)
}

func (s *session) startTransaction(p *sqltext.Parser) (string, error) {
	p.Expect("transaction")
	return "START TRANSACTION", s.beginBlock(p)
}

func (s *session) beginBlock(p *sqltext.Parser) error {
	readOnly := false
	for len(p.Rest()) > 0 {
		switch {
		case p.Accept("read only"):
			readOnly = true
		case p.Accept("isolation level"): // SQLite is always serializable, which satisfies all four
			p.Expect("serializable", "repeatable read", "read committed", "read uncommitted")
		default:
			p.Expect("read write", "deferrable", "not deferrable", ",")
		}
	}
	if err := p.End(); err != nil {
		return err
	}
	if s.tx.state == txBlock {
		s.warn(activeTransaction, "there is already a transaction in progress")
		return nil
	}
	s.tx.state = txBlock
	s.tx.readOnly = readOnly
	return nil
}

func (s *session) commit(p *sqltext.Parser) (string, error) {
	if s.tx.state == txFailed {
		return s.rollbackBlock(p)
	}
	if err := s.endOfBlock(p); err != nil {
		return "", err
	}
	return "COMMIT", s.commitTransaction()
}

func (s *session) rollback(p *sqltext.Parser) (string, error) {
	if p.Accept("to", "work to", "transaction to") {
		return "ROLLBACK", s.rollbackTo(p)
	}
	return s.rollbackBlock(p)
}

func (s *session) rollbackBlock(p *sqltext.Parser) (string, error) {
	if err := s.endOfBlock(p); err != nil {
		return "", err
	}
	s.rollbackTransaction()
	return "ROLLBACK", nil
}

// endOfBlock parses the rest of a COMMIT or ROLLBACK.
func (s *session) endOfBlock(p *sqltext.Parser) error {
	p.Accept("work", "transaction")
	err := p.End()
	if err == nil && s.tx.state == txImplicit {
		s.warn(noActiveTransaction, "there is no transaction in progress")
	}
	return err
}
