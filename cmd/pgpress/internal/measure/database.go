package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/user"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/sqlstate"
)

// A Database is where to run the query. No compression is asked of it, since the
// reply must come plain.
type Database struct {
	// Ignored names the keywords that have no effect.
	Ignored []string
	// PassfileWarning, unless it is nil, says why the password file is not used.
	PassfileWarning error

	info     *conninfo.Info
	login    *pgconn.Config // all but the host and its password
	passfile conninfo.Passfile
}

var databaseName = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)

// ConnString turns a database's name into a connection string, as psql does. It
// leaves any other text as it is.
func ConnString(text string) string {
	if databaseName.MatchString(text) {
		return "dbname=" + text
	}
	return text
}

// ParseConninfo reads a database's name, or else what [conninfo.Parse] reads.
func ParseConninfo(text string) (*Database, error) {
	info, err := conninfo.Parse(ConnString(text))
	if err != nil {
		return nil, err
	}
	if err := info.Keywords.Check(conninfo.Measure); err != nil {
		return nil, err
	}
	login, err := loginConfig(info)
	if err != nil {
		return nil, err
	}
	db := &Database{Ignored: info.Keywords.Ignored(conninfo.Measure), info: info, login: login}
	if login.Password == "" {
		db.passfile, db.PassfileWarning = info.Keywords.ReadPassfile()
	}
	return db, nil
}

func loginConfig(info *conninfo.Info) (*pgconn.Config, error) {
	k := info.Keywords
	cfg, err := blankConfig()
	if err != nil {
		return nil, err
	}
	cfg.User = k.Get("user")
	if cfg.User == "" {
		account, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("give a user, since this account has no name: %w", err)
		}
		cfg.User = account.Username[strings.LastIndex(account.Username, `\`)+1:] // Windows puts a domain first.
	}
	cfg.Database = cmp.Or(k.Get("dbname"), cfg.User)
	cfg.Password = k.Get("password")
	cfg.RuntimeParams = startupParameters(k)
	cfg.RequireAuth = k.Get("require_auth")
	cfg.ChannelBinding = cmp.Or(k.Get("channel_binding"), "prefer")
	cfg.MinProtocolVersion = k.Get("min_protocol_version")
	cfg.MaxProtocolVersion = cmp.Or(k.Get("max_protocol_version"), cfg.MinProtocolVersion)
	cfg.SSLCertMode = k.Get("sslcertmode")
	cfg.SSLNegotiation = k.Get("sslnegotiation")
	cfg.ConnectTimeout = info.ConnectTimeout
	return cfg, nil
}

// startupParameters are all that the server is told, besides the user and the database.
func startupParameters(k conninfo.Keywords) map[string]string {
	parameters := k.ServerSettings()
	if name := k.ApplicationName(); name != "" {
		parameters["application_name"] = name
	}
	for _, keyword := range []string{"options", "client_encoding", "timezone", "datestyle", "geqo"} {
		if value := k.Get(keyword); value != "" {
			parameters[keyword] = value
		}
	}
	if parameters["client_encoding"] == "auto" {
		delete(parameters, "client_encoding") // It means the terminal's, and no row is shown.
	}
	return parameters
}

// sessionChecks gives, for each target_session_attrs, the check of each pass over the hosts.
var sessionChecks = map[string][]pgconn.ValidateConnectFunc{
	"any":            {nil},
	"read-write":     {pgconn.ValidateConnectTargetSessionAttrsReadWrite},
	"read-only":      {pgconn.ValidateConnectTargetSessionAttrsReadOnly},
	"primary":        {pgconn.ValidateConnectTargetSessionAttrsPrimary},
	"standby":        {pgconn.ValidateConnectTargetSessionAttrsStandby},
	"prefer-standby": {pgconn.ValidateConnectTargetSessionAttrsStandby, nil},
}

// finalRefusals are the errors after which no other host is tried.
var finalRefusals = []string{sqlstate.InvalidPassword, sqlstate.InvalidCatalogName, sqlstate.InsufficientPrivilege}

// connect tries the hosts itself, because pgconn has one password for them all.
func (db *Database) connect(ctx context.Context) (*pgconn.PgConn, error) {
	var failures []error
	for _, check := range sessionChecks[cmp.Or(db.info.Keywords.Get("target_session_attrs"), "any")] {
		for _, h := range db.info.InOrder(db.info.Hosts) {
			cfg := db.configFor(h)
			cfg.ValidateConnect = check
			conn, err := pgconn.ConnectConfig(ctx, cfg)
			if err == nil {
				return conn, nil
			}
			code := sqlstateOf(err)
			if code == sqlstate.InvalidPassword && cfg.Password == "" {
				err = fmt.Errorf("%w; no password was given, and the password file has none for this login", err)
			}
			failures = append(failures, err)
			if ctx.Err() != nil || slices.Contains(finalRefusals, code) {
				return nil, errors.Join(failures...)
			}
		}
	}
	return nil, errors.Join(failures...)
}

// sqlstateOf returns nothing for an error that is not the server's.
func sqlstateOf(err error) string {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return ""
}

func (db *Database) configFor(h *conninfo.Host) *pgconn.Config {
	cfg := db.login.Copy()
	cfg.Password = cmp.Or(cfg.Password, db.passfile.Password(h, cfg.Database, cfg.User))
	cfg.Host = h.Name
	cfg.Port = h.PortNumber()
	cfg.TLSConfig = h.TLSAttempts[0]
	for _, attempt := range h.TLSAttempts[1:] {
		cfg.Fallbacks = append(cfg.Fallbacks, &pgconn.FallbackConfig{Host: cfg.Host, Port: cfg.Port, TLSConfig: attempt})
	}
	cfg.LookupFunc = func(ctx context.Context, _ string) ([]string, error) {
		servers, err := h.Resolve(ctx)
		var addresses []string
		for _, server := range db.info.InOrder(servers) {
			addresses = append(addresses, server.Address)
		}
		return addresses, err
	}
	cfg.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if network == "unix" {
			address = h.Address // pgconn knows only sockets that are named as PostgreSQL's are.
		}
		return db.info.Dialer(0).DialContext(ctx, network, address)
	}
	return cfg
}
