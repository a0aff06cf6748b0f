package sqlite

import (
	"errors"
	"fmt"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// Kind is the storage class of one value. SQLite types values, not columns.
type Kind int32

// The storage classes.
const (
	Integer Kind = lib.SQLITE_INTEGER
	Float   Kind = lib.SQLITE_FLOAT
	Text    Kind = lib.SQLITE_TEXT
	Blob    Kind = lib.SQLITE_BLOB
	Null    Kind = lib.SQLITE_NULL
)

const transient = ^uintptr(0) // SQLITE_TRANSIENT: SQLite copies what is bound

// Stmt is a compiled statement and the cursor over its rows. Indexes start at zero.
type Stmt struct {
	conn *Conn
	tls  *libc.TLS
	ptr  uintptr
}

// Prepare compiles the first statement in sql.
func (c *Conn) Prepare(sql string) (*Stmt, error) {
	text, err := libc.CString(sql)
	if err != nil {
		return nil, err
	}
	defer libc.Xfree(c.tls, text)
	var rc int32
	ptr := c.outPointer(func(out uintptr) { rc = lib.Xsqlite3_prepare_v2(c.tls, c.db, text, -1, out, 0) })
	if err := c.check(rc); err != nil {
		return nil, err
	}
	if ptr == 0 {
		return nil, errors.New("empty statement")
	}
	return &Stmt{conn: c, tls: c.tls, ptr: ptr}, nil
}

// Close frees the statement.
func (s *Stmt) Close() {
	lib.Xsqlite3_finalize(s.tls, s.ptr)
	s.ptr = 0
}

// ReadOnly reports whether the statement leaves the database unchanged.
func (s *Stmt) ReadOnly() bool { return lib.Xsqlite3_stmt_readonly(s.tls, s.ptr) != 0 }

// Bind sets the parameters, in order. Each is nil, an int64, a float64, a string or a []byte.
func (s *Stmt) Bind(args ...any) error {
	count := int(lib.Xsqlite3_bind_parameter_count(s.tls, s.ptr))
	if count != len(args) {
		return fmt.Errorf("the statement has %d parameters but got %d values", count, len(args))
	}
	for i, arg := range args {
		if err := s.bind(int32(i+1), arg); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stmt) bind(position int32, arg any) error {
	switch v := arg.(type) {
	case nil:
		return s.conn.check(lib.Xsqlite3_bind_null(s.tls, s.ptr, position))
	case int64:
		return s.conn.check(lib.Xsqlite3_bind_int64(s.tls, s.ptr, position, v))
	case float64:
		return s.conn.check(lib.Xsqlite3_bind_double(s.tls, s.ptr, position, v))
	case string:
		return s.bindCopy(lib.Xsqlite3_bind_text, position, v)
	case []byte:
		return s.bindCopy(lib.Xsqlite3_bind_blob, position, string(v))
	}
	return fmt.Errorf("cannot bind a %T", arg)
}

type bindFunc func(tls *libc.TLS, stmt uintptr, position int32, data uintptr, size int32, free uintptr) int32

func (s *Stmt) bindCopy(bind bindFunc, position int32, value string) error {
	data, err := libc.CString(value)
	if err != nil {
		return err
	}
	defer libc.Xfree(s.tls, data)
	return s.conn.check(bind(s.tls, s.ptr, position, data, int32(len(value)), transient))
}

// Step moves to the next row and reports whether there is one.
func (s *Stmt) Step() (bool, error) {
	rc := lib.Xsqlite3_step(s.tls, s.ptr)
	if rc == lib.SQLITE_ROW || rc == lib.SQLITE_DONE {
		return rc == lib.SQLITE_ROW, nil
	}
	return false, s.conn.check(rc)
}

// Exec binds args, runs the statement to its end and leaves it ready to run again.
func (s *Stmt) Exec(args ...any) error {
	defer lib.Xsqlite3_reset(s.tls, s.ptr)
	err := s.Bind(args...)
	for more := true; more && err == nil; {
		more, err = s.Step()
	}
	return err
}

// Columns returns the number of result columns.
func (s *Stmt) Columns() int { return int(lib.Xsqlite3_column_count(s.tls, s.ptr)) }

// Name returns the name of column i.
func (s *Stmt) Name(i int) string {
	return libc.GoString(lib.Xsqlite3_column_name(s.tls, s.ptr, int32(i)))
}

// DeclaredType returns the type of column i as CREATE TABLE gave it, or "" for an expression.
func (s *Stmt) DeclaredType(i int) string {
	return libc.GoString(lib.Xsqlite3_column_decltype(s.tls, s.ptr, int32(i)))
}

// Kind returns the storage class of column i in the current row.
func (s *Stmt) Kind(i int) Kind { return Kind(lib.Xsqlite3_column_type(s.tls, s.ptr, int32(i))) }

// Int returns column i of the current row as an integer.
func (s *Stmt) Int(i int) int64 { return lib.Xsqlite3_column_int64(s.tls, s.ptr, int32(i)) }

// Float returns column i of the current row as a float.
func (s *Stmt) Float(i int) float64 { return lib.Xsqlite3_column_double(s.tls, s.ptr, int32(i)) }

// Bytes returns a text or blob in the current row. It is valid until the next Step.
func (s *Stmt) Bytes(i int) []byte {
	data := lib.Xsqlite3_column_blob(s.tls, s.ptr, int32(i))
	return libc.GoBytes(data, int(lib.Xsqlite3_column_bytes(s.tls, s.ptr, int32(i))))
}
