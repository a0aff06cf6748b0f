// Package sqlite is a thin layer over the C API of modernc.org/sqlite.
//
// The database/sql driver would be shorter to use, but it can interrupt a query only
// before its first row, and a server must honour a cancel request at any time.
package sqlite

import (
	"context"
	"time"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

const (
	busyTimeout    = 5 * time.Second
	interruptEvery = 5 * time.Millisecond
	pointerSize    = 8 // enough on every platform
)

func init() { lib.PatchIssue199() } // as the driver does: it sets the page size on arm64

// Error is a failure that SQLite reported.
type Error struct {
	Code    int // the extended result code
	Message string
}

func (e *Error) Error() string { return e.Message }

// Conn is a database connection. One goroutine at a time may use it and its statements.
type Conn struct {
	tls *libc.TLS
	db  uintptr
}

// Open opens the database file at path, creating it if need be.
func Open(path string) (*Conn, error) {
	name, err := libc.CString(path)
	if err != nil {
		return nil, err
	}
	c := &Conn{tls: libc.NewTLS()}
	var rc int32
	c.db = c.outPointer(func(out uintptr) {
		const flags = lib.SQLITE_OPEN_READWRITE | lib.SQLITE_OPEN_CREATE | lib.SQLITE_OPEN_NOMUTEX | lib.SQLITE_OPEN_EXRESCODE
		rc = lib.Xsqlite3_open_v2(c.tls, name, out, flags, 0)
	})
	libc.Xfree(c.tls, name)
	if err := c.check(rc); err != nil {
		c.Close()
		return nil, err
	}
	lib.Xsqlite3_busy_timeout(c.tls, c.db, int32(busyTimeout.Milliseconds()))
	// ATTACH and VACUUM INTO would let any client reach the server's other files.
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_ATTACHED, 0)
	return c, nil
}

// Close rolls back any open transaction. Close the statements first.
func (c *Conn) Close() {
	lib.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

// Exec runs one statement and drops its rows.
func (c *Conn) Exec(sql string) error {
	stmt, err := c.Prepare(sql)
	if err != nil {
		return err
	}
	defer stmt.Close()
	return stmt.Exec()
}

// Changes returns the number of rows that the last INSERT, UPDATE or DELETE touched.
func (c *Conn) Changes() int64 { return lib.Xsqlite3_changes64(c.tls, c.db) }

// InTransaction reports whether a transaction is open. Some errors end one unasked.
func (c *Conn) InTransaction() bool { return lib.Xsqlite3_get_autocommit(c.tls, c.db) == 0 }

// Watch interrupts the connection's statements from when ctx ends until stop is called.
func (c *Conn) Watch(ctx context.Context) (stop func()) {
	stopped := make(chan struct{})
	exited := make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		defer close(exited)
		tls := libc.NewTLS()
		defer tls.Close()
		for { // SQLite forgets an interrupt that lands between two statements
			lib.Xsqlite3_interrupt(tls, c.db)
			select {
			case <-stopped:
				return
			case <-time.After(interruptEvery):
			}
		}
	})
	return func() {
		if !unregister() {
			close(stopped)
			<-exited
		}
	}
}

// outPointer returns the pointer that call stores at out.
func (c *Conn) outPointer(call func(out uintptr)) uintptr {
	out := c.tls.Alloc(pointerSize)
	defer c.tls.Free(pointerSize)
	call(out)
	return libc.AtomicLoadPUintptr(out)
}

func (c *Conn) check(rc int32) error {
	if rc == lib.SQLITE_OK {
		return nil
	}
	return &Error{Code: int(rc), Message: libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db))}
}
