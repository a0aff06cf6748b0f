// Package sqlstate names the PostgreSQL error codes that pgpress reports.
package sqlstate

// The names are those of the PostgreSQL manual's appendix.
const (
	AdminShutdown                     = "57P01"
	CannotConnectNow                  = "57P03"
	ConnectionFailure                 = "08006"
	FeatureNotSupported               = "0A000"
	InsufficientPrivilege             = "42501"
	InvalidAuthorizationSpecification = "28000"
	InvalidCatalogName                = "3D000"
	InvalidParameterValue             = "22023"
	InvalidPassword                   = "28P01"
	ProtocolViolation                 = "08P01"
	SyntaxError                       = "42601"
	TooManyConnections                = "53300"
	UndefinedObject                   = "42704"
)
