package conninfo

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Keywords are what a connection string and its service say, by libpq's names.
type Keywords map[string]string

// variables gives libpq's environment variable for each keyword that is read
// here, or that a command should inherit.
var variables = map[string]string{
	"application_name": "PGAPPNAME", "channel_binding": "PGCHANNELBINDING", "client_encoding": "PGCLIENTENCODING",
	"connect_timeout": "PGCONNECT_TIMEOUT", "dbname": "PGDATABASE", "gssencmode": "PGGSSENCMODE", "host": "PGHOST",
	"hostaddr": "PGHOSTADDR", "krbsrvname": "PGKRBSRVNAME", "max_protocol_version": "PGMAXPROTOCOLVERSION",
	"min_protocol_version": "PGMINPROTOCOLVERSION", "options": "PGOPTIONS", "passfile": "PGPASSFILE",
	"password": "PGPASSWORD", "require_auth": "PGREQUIREAUTH", "requirepeer": "PGREQUIREPEER", "service": "PGSERVICE",
	"servicefile": "PGSERVICEFILE", "ssl_max_protocol_version": "PGSSLMAXPROTOCOLVERSION",
	"ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION", "sslcert": "PGSSLCERT", "sslcrl": "PGSSLCRL",
	"sslcrldir": "PGSSLCRLDIR", "sslkey": "PGSSLKEY", "sslmode": "PGSSLMODE", "sslrootcert": "PGSSLROOTCERT",
	"target_session_attrs": "PGTARGETSESSIONATTRS", "timezone": "PGTZ", "user": "PGUSER",
}

// Get returns a keyword's value, or else its variable's. As in libpq, an empty
// value hides the variable too.
func (k Keywords) Get(keyword string) string {
	if value, given := k[keyword]; given {
		return value
	}
	return os.Getenv(variables[keyword])
}

// Quote returns a setting as the user wrote it, with its keyword or its
// variable, for an error. It is not for passwords.
func (k Keywords) Quote(keyword string) string {
	if value, given := k[keyword]; given {
		return keyword + "=" + value
	}
	return variables[keyword] + "=" + k.Get(keyword)
}

// Variables returns the environment variables that say the same to libpq.
func (k Keywords) Variables() map[string]string {
	env := map[string]string{}
	for keyword, value := range k {
		if name := variables[keyword]; name != "" {
			env[name] = value
		}
	}
	return env
}

// Passfile returns the path of the password file, which may not exist.
func (k Keywords) Passfile() string {
	return cmp.Or(k.Get("passfile"), userFile(".pgpass", "pgpass.conf"))
}

// canonical translates the spellings of other drivers and of old versions.
func canonical(keyword, value string) (string, string) {
	switch {
	case keyword == "database":
		return "dbname", value
	case keyword == "ssl" && value == "true", keyword == "requiressl" && strings.HasPrefix(value, "1"):
		return "sslmode", "require"
	}
	return keyword, value
}

// userFile is where libpq looks for one of the user's files.
func userFile(name, windowsName string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("APPDATA"), "postgresql", windowsName)
	}
	home, _ := os.UserHomeDir() // without one, no file is found
	return filepath.Join(home, string(filepath.Separator), name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
