package measure

import (
	"errors"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// blankKeywords hide each variable for which pgconn would read a file, or which
// it reads otherwise than libpq does.
const blankKeywords = `host=/ port=5432 user=none passfile='' connect_timeout=0 sslcertmode=allow require_auth=''
	target_session_attrs=any channel_binding='' min_protocol_version='' max_protocol_version=''`

// blankConfig returns a Config to fill in. pgconn takes only a Config from its
// ParseConfig, which always reads the environment.
func blankConfig() (*pgconn.Config, error) {
	if os.Getenv("PGSERVICE") == "" {
		return pgconn.ParseConfig(blankKeywords)
	}
	// Only another service can hide that variable, so pgconn gets an empty one.
	file, err := os.CreateTemp("", "pgpress-service")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }() // It holds nothing of the user's.
	_, err = file.WriteString("[empty]\n")
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	path := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(file.Name())
	return pgconn.ParseConfig(blankKeywords + " service=empty servicefile='" + path + "'")
}
