package server

import (
	"slices"
	"strconv"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

type savepoint struct {
	name    string
	actions int // how many channel actions precede it
}

func (s *session) savepoint(p *sqltext.Parser) (string, error) {
	name, err := s.savepointName(p)
	if err == nil {
		err = s.db.Exec("SAVEPOINT " + sqliteSavepoint(len(s.tx.savepoints)))
	}
	if err != nil {
		return "", err
	}
	s.settings.Savepoint(name)
	s.tx.savepoints = append(s.tx.savepoints, savepoint{name, len(s.tx.actions)})
	return "SAVEPOINT", nil
}

func (s *session) release(p *sqltext.Parser) (string, error) {
	i, err := s.unwind("RELEASE ", p)
	if err != nil {
		return "", err
	}
	s.settings.Release(s.tx.savepoints[i].name)
	s.tx.savepoints = s.tx.savepoints[:i]
	return "RELEASE", nil
}

func (s *session) rollbackTo(p *sqltext.Parser) error {
	i, err := s.unwind("ROLLBACK TO ", p)
	if err != nil {
		return err
	}
	target := s.tx.savepoints[i]
	s.settings.RollbackTo(target.name)
	s.tx.state = txBlock
	s.tx.savepoints = s.tx.savepoints[:i+1]
	s.tx.actions = s.tx.actions[:target.actions]
	return nil
}

// unwind gives SQLite the command for the newest savepoint of the name that p holds, and returns its index.
func (s *session) unwind(command string, p *sqltext.Parser) (int, error) {
	p.Accept("savepoint")
	name, err := s.savepointName(p)
	if err != nil {
		return 0, err
	}
	if !s.db.InTransaction() {
		return 0, errorf(invalidSavepoint, "savepoint %q is lost: SQLite has rolled back the whole transaction", name)
	}
	for i, candidate := range slices.Backward(s.tx.savepoints) {
		if candidate.name == name {
			return i, s.db.Exec(command + sqliteSavepoint(i))
		}
	}
	return 0, errorf(invalidSavepoint, "savepoint %q does not exist", name)
}

func (s *session) savepointName(p *sqltext.Parser) (string, error) {
	name := p.Name()
	if err := p.End(); err != nil {
		return "", err
	}
	if s.tx.state == txImplicit {
		return "", errorf(noActiveTransaction, "savepoints can only be used in transaction blocks")
	}
	return name, nil
}

// sqliteSavepoint names savepoints by depth, because SQLite ignores the case of a name.
func sqliteSavepoint(index int) string { return "s" + strconv.Itoa(index) }
