package guc

type savepoint struct {
	name string
	values
}

// Begin starts a transaction, explicit or implicit. Inside one it does nothing.
func (s *Session) Begin() {
	if len(s.undo) == 0 {
		s.undo = append(s.undo, savepoint{values: s.values})
	}
}

// Commit ends the transaction: SET stays and SET LOCAL is undone.
func (s *Session) Commit() {
	s.undo = s.undo[:0]
	s.undoTo(values{s.lasting, s.lasting})
}

// Rollback ends the transaction and undoes all that it changed.
func (s *Session) Rollback() {
	if len(s.undo) > 0 {
		s.undoTo(s.undo[0].values)
		s.undo = s.undo[:0]
	}
}

// Savepoint is SAVEPOINT name. Names are compared exactly, so fold their case first.
func (s *Session) Savepoint(name string) {
	s.Begin()
	s.undo = append(s.undo, savepoint{name, s.values})
}

// RollbackTo is ROLLBACK TO SAVEPOINT name. An unknown name does nothing.
func (s *Session) RollbackTo(name string) {
	if i := s.find(name); i > 0 {
		s.undo = s.undo[:i+1]
		s.undoTo(s.undo[i].values)
	}
}

// Release is RELEASE SAVEPOINT name. An unknown name does nothing.
func (s *Session) Release(name string) {
	if i := s.find(name); i > 0 {
		s.undo = s.undo[:i]
	}
}

// find returns the place of the newest savepoint of that name, or less than 1.
func (s *Session) find(name string) int {
	i := len(s.undo) - 1
	for i > 0 && s.undo[i].name != name {
		i--
	}
	return i
}

// undoTo is restore, at no cost to the many transactions that change nothing.
func (s *Session) undoTo(v values) {
	if v != s.values {
		s.restore(v)
	}
}
