package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	lib "modernc.org/sqlite/lib"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
	"github.com/pgpress/pgpress/examples/internal/sqltext"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

// SQLSTATEs, under the names that the PostgreSQL manual gives them.
const (
	protocolViolation          = "08P01"
	featureNotSupported        = "0A000"
	dataException              = "22000"
	characterNotInRepertoire   = "22021"
	invalidParameterValue      = "22023"
	invalidTextRepresentation  = "22P02"
	badCopyFileFormat          = "22P04"
	notNullViolation           = "23502"
	foreignKeyViolation        = "23503"
	uniqueViolation            = "23505"
	checkViolation             = "23514"
	activeTransaction          = "25001"
	readOnlyTransaction        = "25006"
	noActiveTransaction        = "25P01"
	inFailedTransaction        = "25P02"
	invalidStatementName       = "26000"
	invalidCursorName          = "34000"
	invalidSavepoint           = "3B001"
	serializationFailure       = "40001"
	syntaxError                = "42601"
	undefinedColumn            = "42703"
	undefinedObject            = "42704"
	datatypeMismatch           = "42804"
	undefinedFunction          = "42883"
	undefinedTable             = "42P01"
	undefinedParameter         = "42P02"
	duplicateCursor            = "42P03"
	duplicatePreparedStatement = "42P05"
	duplicateTable             = "42P07"
	lockNotAvailable           = "55P03"
	queryCanceled              = "57014"
	internalError              = "XX000"
)

var (
	errCanceled = errorf(queryCanceled, "canceling statement due to user request")
	errAborted  = errorf(inFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
)

type sqlError struct{ code, message string }

func (e *sqlError) Error() string { return e.message }

func errorf(code, format string, args ...any) error {
	return &sqlError{code, fmt.Sprintf(format, args...)}
}

func errorResponse(severity string, err error) *pgproto3.ErrorResponse {
	var refusal *guc.Error
	if errors.As(err, &refusal) {
		return refusal.Response(severity)
	}
	message := strings.ReplaceAll(err.Error(), "\x00", "") // a NUL would end the field
	return &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: sqlState(err), Message: message}
}

// receiveError classes a failed read: unless the client is gone, it has broken the protocol.
func receiveError(err error) error {
	if isDisconnect(err) && !errors.Is(err, pgwire.ErrProtocol) {
		return err
	}
	return errorf(protocolViolation, "%v", err)
}

func isDisconnect(err error) bool {
	var socket *net.OpError
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, &socket)
}

func sqlState(err error) string {
	var (
		own    *sqlError
		syntax *sqltext.SyntaxError
		engine *sqlite.Error
	)
	switch {
	case errors.As(err, &own):
		return own.code
	case errors.As(err, &syntax):
		return syntaxError
	case errors.As(err, &engine):
		return sqliteState(engine)
	}
	return internalError
}

var stateByCode = map[int]string{
	lib.SQLITE_BUSY:                  lockNotAvailable,
	lib.SQLITE_BUSY_SNAPSHOT:         serializationFailure,
	lib.SQLITE_CONSTRAINT_CHECK:      checkViolation,
	lib.SQLITE_CONSTRAINT_FOREIGNKEY: foreignKeyViolation,
	lib.SQLITE_CONSTRAINT_NOTNULL:    notNullViolation,
	lib.SQLITE_CONSTRAINT_PRIMARYKEY: uniqueViolation,
	lib.SQLITE_CONSTRAINT_UNIQUE:     uniqueViolation,
	lib.SQLITE_MISMATCH:              datatypeMismatch,
}

// Most mistakes share the code SQLITE_ERROR, and only their text tells them apart.
var stateByText = []struct{ text, state string }{
	{"no such table", undefinedTable},
	{"no such column", undefinedColumn},
	{"no such function", undefinedFunction},
	{"already exists", duplicateTable},
	{"syntax error", syntaxError},
	{"incomplete input", syntaxError},
	{"unrecognized token", syntaxError},
}

func sqliteState(err *sqlite.Error) string {
	if state, ok := stateByCode[err.Code]; ok {
		return state
	}
	if err.Code != lib.SQLITE_ERROR {
		return internalError
	}
	for _, known := range stateByText {
		if strings.Contains(err.Message, known.text) {
			return known.state
		}
	}
	return dataException
}
