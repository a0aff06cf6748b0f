package wire

// A Direction says who sends a message. A type byte means nothing without one: C, D, E, H
// and S each name one message of the server's and another of the client's.
type Direction uint8

// The two directions.
const (
	FromServer Direction = iota
	FromClient
)

// Opposite returns the other direction.
func (d Direction) Opposite() Direction { return FromClient - d }

// ServerType returns typ if it is to be compared with the types of a server's messages, or with
// those that either end sends. For any other message of a client's it returns zero. Code that
// serves both directions asks this first, so that it does not take Execute for ErrorResponse.
func (d Direction) ServerType(typ byte) byte {
	if d == FromServer || typ == CopyData || typ == CopyDone || typ == Wrapper {
		return typ
	}
	return 0
}

// The types of the messages that either end sends.
const (
	CopyData = 'd'
	CopyDone = 'c'
	Wrapper  = 'z'
)

// The types of a server's messages.
const (
	Authentication           = 'R'
	BackendKeyData           = 'K'
	BindComplete             = '2'
	CloseComplete            = '3'
	CommandComplete          = 'C'
	CopyBothResponse         = 'W'
	CopyInResponse           = 'G'
	CopyOutResponse          = 'H'
	DataRow                  = 'D'
	EmptyQueryResponse       = 'I'
	ErrorResponse            = 'E'
	NegotiateProtocolVersion = 'v'
	NoData                   = 'n'
	NoticeResponse           = 'N'
	NotificationResponse     = 'A'
	ParameterDescription     = 't'
	ParameterStatus          = 'S'
	ParseComplete            = '1'
	PortalSuspended          = 's'
	ReadyForQuery            = 'Z'
	RowDescription           = 'T'
)

// The types of a client's messages.
const (
	Bind            = 'B'
	Close           = 'C'
	CopyFail        = 'f'
	Describe        = 'D'
	Execute         = 'E'
	Flush           = 'H'
	FunctionCall    = 'F'
	Parse           = 'P'
	PasswordMessage = 'p'
	Query           = 'Q'
	Sync            = 'S'
	Terminate       = 'X'
)
