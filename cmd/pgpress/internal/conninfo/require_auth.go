package conninfo

import (
	"fmt"
	"slices"
	"strings"
)

var authMethods = []string{"password", "md5", "gss", "sspi", "scram-sha-256", "oauth", "none"}

// authList returns the methods in require_auth, and whether they are the forbidden ones.
func (k Keywords) authList() (methods []string, negated bool) {
	list := k.Get("require_auth")
	if list == "" {
		return nil, true
	}
	list, negated = strings.CutPrefix(list, "!")
	if negated {
		return strings.Split(list, ",!"), true
	}
	return strings.Split(list, ","), false
}

func (k Keywords) validateAuth() error {
	methods, _ := k.authList()
	for _, method := range methods {
		if !slices.Contains(authMethods, method) {
			return fmt.Errorf(`%s is invalid: list some of %s, with a "!" before all or none of them, and no spaces`,
				k.quote("require_auth"), strings.Join(authMethods, ","))
		}
	}
	return nil
}

// CheckAuth returns an error if require_auth forbids a method, which has libpq's name.
func (k Keywords) CheckAuth(method string) error {
	if methods, negated := k.authList(); slices.Contains(methods, method) == negated {
		return fmt.Errorf("%s forbids the server's method of authentication, %q", k.quote("require_auth"), method)
	}
	return nil
}
