package launch

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// variables gives libpq's environment variable for each keyword that the
// command inherits. Those for TLS do nothing on a Unix socket, but go on
// protecting a connection that the command makes around us.
var variables = map[string]string{
	"application_name": "PGAPPNAME", "channel_binding": "PGCHANNELBINDING", "client_encoding": "PGCLIENTENCODING",
	"connect_timeout": "PGCONNECT_TIMEOUT", "database": "PGDATABASE", "dbname": "PGDATABASE",
	"krbsrvname": "PGKRBSRVNAME", "max_protocol_version": "PGMAXPROTOCOLVERSION",
	"min_protocol_version": "PGMINPROTOCOLVERSION", "options": "PGOPTIONS", "passfile": "PGPASSFILE",
	"password": "PGPASSWORD", "require_auth": "PGREQUIREAUTH", "sslcert": "PGSSLCERT", "sslkey": "PGSSLKEY",
	"sslmode": "PGSSLMODE", "sslrootcert": "PGSSLROOTCERT", "target_session_attrs": "PGTARGETSESSIONATTRS",
	"timezone": "PGTZ", "user": "PGUSER",
}

// withheld lists the variables that would lead the command past the listener,
// or ask of it what only the upstream has.
var withheld = []string{"PGHOSTADDR", "PGSERVICE", "PGCOMPRESSION"}

// unmet lists the demands that no proxy can meet, or that this one would
// otherwise drop in silence. An empty value stands for any.
var unmet = []struct{ variable, value, why string }{
	{"PGCHANNELBINDING", "require", "the command logs in, but pgpress holds the TLS connection; use sslmode=verify-full"},
	{"PGGSSENCMODE", "require", "pgpress encrypts with TLS only"},
	{"PGREQUIREPEER", "", "the command's peer is pgpress"},
	{"PGSSLCRL", "", "pgpress reads no revocation list"},
	{"PGSSLCRLDIR", "", "pgpress reads no revocation list"},
}

// An environment holds the variables that the command gets in place of ours.
type environment map[string]string

func newEnvironment(connString string) (environment, error) {
	given, err := keywords(connString)
	if err != nil {
		return nil, err
	}
	env := environment{}
	for keyword, value := range given {
		if name := variables[keyword]; name != "" {
			env[name] = value
		}
	}
	for _, demand := range unmet {
		if value := env.get(demand.variable); value != "" && (demand.value == "" || value == demand.value) {
			return nil, fmt.Errorf("%s=%s cannot be met: %s", demand.variable, value, demand.why)
		}
	}
	return env, nil
}

func (e environment) get(name string) string {
	if value, ok := e[name]; ok {
		return value
	}
	return os.Getenv(name)
}

func (e environment) list() []string {
	list := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := e[name]
		return replaced || slices.Contains(withheld, name)
	})
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}
