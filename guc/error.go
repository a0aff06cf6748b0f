package guc

import "github.com/jackc/pgx/v5/pgproto3"

// An Error is a refusal that is meant for the client.
type Error struct {
	Code    string // the SQLSTATE
	Message string
	Hint    string // may be empty
}

// Error returns the message and the hint.
func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + ". " + e.Hint
}

// Response returns the error as a message. The severity is "ERROR" in answer to
// a statement, and "FATAL" during startup.
func (e *Error) Response(severity string) *pgproto3.ErrorResponse {
	return &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity,
		Code: e.Code, Message: e.Message, Hint: e.Hint,
	}
}
