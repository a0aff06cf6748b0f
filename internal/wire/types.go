package wire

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
	Parse           = 'P'
	PasswordMessage = 'p'
	Query           = 'Q'
	Sync            = 'S'
	Terminate       = 'X'
)
