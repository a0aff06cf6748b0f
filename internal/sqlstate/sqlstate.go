// Package sqlstate names the PostgreSQL error codes that pgpress reports.
package sqlstate

// The names are those of the PostgreSQL manual's appendix.
const (
	FeatureNotSupported               = "0A000"
	InsufficientPrivilege             = "42501"
	InvalidAuthorizationSpecification = "28000"
	InvalidParameterValue             = "22023"
	ProtocolViolation                 = "08P01"
	SyntaxError                       = "42601"
	UndefinedObject                   = "42704"
)
