package proxy

import (
	"bytes"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The methods have the names that require_auth gives them.
const (
	noMethod    = "none"
	scramMethod = "scram-sha-256"
)

var methodOfChallenge = map[uint32]string{
	pgproto3.AuthTypeCleartextPassword: "password",
	pgproto3.AuthTypeMD5Password:       "md5",
	pgproto3.AuthTypeGSS:               "gss",
	pgproto3.AuthTypeSSPI:              "sspi",
	pgproto3.AuthTypeSASL:              scramMethod,
}

// checkMethod holds an Authentication message to the upstream's require_auth, before
// the client can answer it. Not every client of run knows that keyword.
func (l *login) checkMethod(code uint32, m message) *ending {
	method, isChallenge := methodOfChallenge[code]
	if code == pgproto3.AuthTypeSASL && bytes.Contains(m, []byte("OAUTHBEARER")) {
		method = "oauth"
	}
	switch {
	case code == pgproto3.AuthTypeOk:
		method = l.method
	case code == pgproto3.AuthTypeSASLFinal:
		l.method = scramMethod // Only this message shows that the server knows the password.
		return nil
	case !isChallenge:
		return nil
	case method != scramMethod:
		l.method = method
	}
	if err := l.proxy.upstream.Load().Keywords.CheckAuth(method); err != nil {
		return errDenied("pgpress refuses its upstream: "+err.Error(), "")
	}
	return nil
}
